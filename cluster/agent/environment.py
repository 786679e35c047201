"""The variables that a task is given, and `${…}` in its settings."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from cluster.agent.protocol import Assignment, TaskRun
from cluster.taskspec import CONTAINER_DRIVERS

_REFERENCE = re.compile(r"\$(\$?)\{([^${}]*)\}")
_ODD_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.]")


class Places(NamedTuple):
    """Where a task finds its folders."""

    shared: str
    local: str
    secrets: str


ISOLATED = Places("/alloc", "/local", "/secrets")


def interpolate(value: Any, variables: Mapping[str, str]) -> Any:
    """Fill in each text within `value`, once. An unknown name is left for the task's shell."""

    def fill(found: re.Match[str]) -> str:
        return found[0][1:] if found[1] else variables.get(found[2].strip(), found[0])

    match value:
        case str():
            return _REFERENCE.sub(fill, value)
        case list() | tuple():
            return [interpolate(item, variables) for item in value]
        case dict():
            return {key: interpolate(item, variables) for key, item in value.items()}
    return value


def place_variables(places: Places) -> dict[str, str]:
    return dict(
        zip(("NOMAD_ALLOC_DIR", "NOMAD_TASK_DIR", "NOMAD_SECRETS_DIR"), places, strict=True)
    )


def task_environment(
    assignment: Assignment, task: TaskRun, places: Places, from_templates: Mapping[str, str] = {}
) -> dict[str, str]:
    """What placement granted comes last, so that nothing in the job can claim more."""
    granted = task.granted | _visible_cards(assignment, task)
    facts = _identity(assignment, task) | place_variables(places)
    for key, value in interpolate(task.meta, assignment.variables | facts | granted).items():
        name = _ODD_IN_A_NAME.sub("_", key)
        facts[f"NOMAD_META_{name}"] = facts[f"NOMAD_META_{name.upper()}"] = value
    own: dict[str, str] = interpolate(task.env, assignment.variables | facts | granted)
    return facts | own | dict(from_templates) | granted


def held_gpus(task: TaskRun) -> list[str]:
    return [card.id for card in task.cards if card.type == "gpu"]


def _visible_cards(assignment: Assignment, task: TaskRun) -> dict[str, str]:
    if not assignment.manages_gpus:
        return {}
    ids = ",".join(held_gpus(task))
    visible = {"NVIDIA_VISIBLE_DEVICES": ids or "void"}  # CUDA's images say "all".
    return visible if task.driver in CONTAINER_DRIVERS else visible | {"CUDA_VISIBLE_DEVICES": ids}


def _identity(assignment: Assignment, task: TaskRun) -> dict[str, str]:
    values = {
        "ALLOC_ID": assignment.uuid,
        "SHORT_ALLOC_ID": assignment.uuid[:8],
        "ALLOC_NAME": assignment.name,
        "ALLOC_INDEX": str(assignment.index),
        "TASK_NAME": task.name,
        "GROUP_NAME": assignment.group,
        "JOB_ID": assignment.job,
        "JOB_NAME": assignment.job_name or assignment.job,
        "JOB_PARENT_ID": assignment.parent,
        "NAMESPACE": assignment.namespace,
        "REGION": assignment.region,
        "DC": assignment.variables.get("node.datacenter", ""),
    }
    return {f"NOMAD_{name}": value for name, value in values.items() if value}
