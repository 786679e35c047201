"""A file as people save or type it reads as a clean one does, or is refused with the cause."""

import pytest

from cluster.nodespec import read_client, read_cluster
from cluster.problems import InvalidInput
from scheduling.engine import simulate
from scheduling.jobspec import read_job
from tests.cli.command import bayplan
from tests.jobspec.support import block, hcl, rule

JOB = """# Trains José's model.
variable "copies" { default = 1 }
job "train" {
  meta { owner = "José" }
  group "main" {
    count = var.copies
    task "main" {
      driver = "docker"
      config { image = "a" }
      template {
        destination = "local/note"
        data        = <<EOT
line
EOT
      }
      resources { memory = "16 GiB" }
    }
  }
}
"""
VARIABLES = "# For the lab.\ncopies = 3\n"
CLUSTER = '# The lab.\nnode "é" {\n  cores = 4\n  memory = "32 GiB"\n}\n'
CLIENT = "# The lab.\nclient {\n  reserved { memory = 2000 }\n}\n"

SAVED = {
    "with a byte-order mark": lambda text: f"\ufeff{text}",
    "with CRLF": lambda text: text.replace("\n", "\r\n"),
    "with CR": lambda text: text.replace("\n", "\r"),
    "with tabs": lambda text: text.replace("  ", "\t"),
    "with no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "with trailing spaces": lambda text: text.replace("\n", " \n").replace("line ", "line"),
    "with no last line break": str.rstrip,
}
saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@saved
def test_the_command_line(save, tmp_path):
    job, variables, cluster = (tmp_path / f"{name}.hcl" for name in ("job", "vars", "cluster"))
    for path, text in ((job, JOB), (variables, VARIABLES), (cluster, CLUSTER)):
        path.write_bytes(save(text).encode())
    [plan] = bayplan("simulate", "--json", "--cluster", cluster, "-var-file", variables, job).json
    assert [placement["node"] for placement in plan["placed"]] == ["é", "é"]
    assert plan["unplaced"][0]["count"] == 1


@saved
@pytest.mark.django_db
def test_an_upload(save, client_as):
    upload = {"source": save(JOB), "var_files": {"vars.hcl": save(VARIABLES)}}
    job = client_as("operator").post("/api/parse", upload, format="json").json()["job"]
    [group] = job["TaskGroups"]
    [task] = group["Tasks"]
    assert (job["Meta"], group["Count"]) == ({"owner": "José"}, 3)
    assert task["Resources"]["MemoryMB"] == 16384
    assert task["Templates"][0]["EmbeddedTmpl"] == "line\n"


@saved
def test_a_client_config(save):
    assert read_client(save(CLIENT)).reserved == {"memory": 2000}


SIZES = {"16GB": 15258, "16 GB": 15258, "16 GiB": 16384, "16Gi": 16384, "16\xa0GiB": 16384}


def card_of_at_least(size, *settings):
    return block('device "gpu"', rule("${device.attr.memory}", ">=", size), *settings)


@pytest.mark.parametrize(("size", "mib"), SIZES.items())
def test_a_size_means_the_same_wherever_it_is_written(size, mib):
    memory = f'memory = "{size}"'
    cluster = block(
        'node "n"',
        memory,
        block('device "nvidia/gpu/T4"', memory),
        block('resource "scratch"', 'type = "scalar"', f'amount = "{size}"'),
    )
    device = card_of_at_least(size, memory)
    job = read_job(hcl(resources=f'{memory}\nscratch = "{size}"\n{device}', group="count = 2"))
    [plan] = simulate(read_cluster(cluster), [job.spec])
    [placement] = plan.placed
    env = placement.tasks["app"].env
    assert env["NOMAD_MEMORY_LIMIT"] == env["BAYPLAN_GPU_MEMORY_LIMIT"] == str(mib)
    assert len(plan.unplaced[0].reasons) == 3  # Each of them is full, to the byte.


def test_a_size_that_is_compared_as_text_is_pointed_out():
    job = read_job(hcl(group=rule("${attr.memory.totalbytes}", ">=", "16GB")))
    assert '"16GB" is compared as text' in job.spec.notices[0]


def test_a_model_that_is_named_in_part_is_answered_with_the_full_name():
    cluster = read_cluster('node "n" {\ndevice "nvidia/gpu/NVIDIA L4" { memory = "24 GiB" }\n}')
    [plan] = simulate(cluster, [read_job(hcl(resources='device "nvidia/gpu/L4" {}')).spec])
    assert "(it has nvidia/gpu/NVIDIA L4 of 24 GiB)" in plan.unplaced[0].reasons[0].message


def test_a_gang_that_is_too_large_is_told_how_many_would_fit():
    job = read_job(hcl(group="count = 3\nplacement { gang = true }", resources="memory = 16000"))
    [plan] = simulate(read_cluster(CLUSTER), [job.spec])
    assert "has 3 instances, and an empty cluster holds 2" in plan.unplaced[0].reasons[0].message


def mesos(resources="cpus:2;mem:2048", attributes=""):
    settings = f'mesos_resources = "{resources}"', f'mesos_attributes = "{attributes}"'
    return block('node "n"', *settings)


PASTED = {
    "spaces and a last semicolon": (" cpus : 2 ; mem : 2048 ; ports:[80 - 81] ;", " rack : r2 ;"),
    "a line each": (r"cpus:2\nmem:2GiB\nports:[80-81]", r"rack:r2\n"),
    "flags": ("--resources='cpus:2;mem:2048;ports:[80-81]'", "--attributes=rack:r2"),
    "smart quotes": ("“cpus:2;mem:2048;ports:[80-81]”", "“rack:r2”"),
}


@pytest.mark.parametrize("strings", PASTED.values(), ids=PASTED)
def test_mesos_strings(strings):
    [node] = read_cluster(mesos(*strings)).nodes
    assert (node.resources["cpu"].amount, node.resources["memory"].amount) == (5000, 2048)
    assert (node.resources["ports"].values.spans, node.meta) == (((80, 81),), {"rack": "r2"})


def asking(line):
    return read_job, hcl(resources=line)


MISTAKES = {
    "a unit with no quotes": (
        *asking("memory = 16GB"),
        '10:14: an amount with a unit is written in quotes: "16GB"',
    ),
    "the same on one line": (read_cluster, 'node "n" { memory = 16 GiB }', 'quotes: "16 GiB"'),
    "an exponent is no unit": (*asking("cpu = 1e3\nmemory = ?"), "? was not expected"),
    "half a unit": (*asking('memory = "512m"'), 'write "512 MiB" (1024s) or "512 MB" (1000s)'),
    "half a unit in a constraint": (*asking(card_of_at_least("16G")), '"16G" is ambiguous'),
    "smart quotes": (*asking("memory = “16 GiB”"), "written in plain double quotes"),
    "smart quotes in JSON": (read_job, "{“name”: “a”}", "written in plain double quotes"),
    "a no-break space in JSON": (read_job, '{\xa0"name": "a"}', "invisible character U+00A0"),
    "a last comma in JSON": (read_job, '{"name": "a",\n}', "cannot have a comma after it"),
    "a comment in JSON": (read_job, '{"name": "a" // b\n}', "cannot have comments"),
    "a comment above JSON": (read_job, '// b\n{"name": "a"}', "cannot have comments"),
    "a list of jobs": (read_job, '[{"name": "a"}]', "1:1: a JSON job is one object"),
    "a setting one level out": (read_job, hcl(task="memory = 5"), 'belongs in a "resources" block'),
    "ports with no comma": (read_cluster, mesos("ports:[80 81]"), '"80 81" is not a whole number'),
    "attributes with commas": (
        read_cluster,
        mesos(attributes="rack:r2, lib:hadoop"),
        'entries are separated by ";"',
    ),
}


@pytest.mark.parametrize(("read", "text", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(InvalidInput) as refusal:
        read(text)
    assert cause in str(refusal.value)
