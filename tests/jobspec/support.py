import pytest

from cluster.problems import InvalidInput
from scheduling.jobspec import read_job


def hcl(job="", group="", task="", resources="", driver="docker", config='image = "app"'):
    """Each part stands on a line of its own: 2, 4, 8 and 10."""
    return f"""job "web" {{
    {job}
    group "main" {{
    {group}
    task "app" {{
    driver = "{driver}"
    config {{ {config} }}
    {task}
    resources {{
    {resources}
    }}
    }}
    }}
    }}"""


def read(**parts):
    return read_job(hcl(**parts), file="f")


def group_of(**parts):
    return read(**parts).spec.groups[0]


def problems(reader=read, *arguments, **options):
    with pytest.raises(InvalidInput) as refusal:
        reader(*arguments, **options)
    return [str(problem) for problem in refusal.value.problems]


def block(name, *lines):
    return "\n".join([f"{name} {{", *lines, "}"])


def rule(attribute, operator, value, kind="constraint"):
    return block(
        kind, f'attribute = "{attribute}"', f'operator = "{operator}"', f'value = "{value}"'
    )
