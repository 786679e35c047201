"""Fills in what a document leaves out, and checks each field against its own rules.

The result is the job as it will run. Two documents that mean the same give the same result, which
is why hashes and diffs are taken from it.
"""

from collections.abc import Callable
from typing import Any

from cluster.durations import HOUR, MINUTE, SECOND, show_duration
from cluster.hcl import Record, one_of, place_of
from cluster.problems import Problem
from scheduling.jobspec.documents import Document, each_block, like
from scheduling.jobspec.meta import lift_additions
from scheduling.jobspec.schema import JOB, Child, Field, Part
from scheduling.jobspec.schema.fields import DURATION, ZEROS
from scheduling.jobspec.spec import JobType

_RESTART = {"Delay": 15 * SECOND, "Mode": "fail", "RenderTemplates": False}
_SERVICE_RESTART = {**_RESTART, "Attempts": 2, "Interval": 30 * MINUTE}
_BATCH_RESTART = {**_RESTART, "Attempts": 3, "Interval": 24 * HOUR}
_MIGRATE = {
    "MaxParallel": 1,
    "HealthCheck": "checks",
    "MinHealthyTime": 10 * SECOND,
    "HealthyDeadline": 5 * MINUTE,
}
_UPDATE = {
    **_MIGRATE,
    "Stagger": 30 * SECOND,
    "ProgressDeadline": 10 * MINUTE,
    "Canary": 0,
    "AutoRevert": False,
    "AutoPromote": False,
}
_SERVICE_RESCHEDULE = {
    "Attempts": 0,
    "Interval": 0,
    "Delay": 30 * SECOND,
    "DelayFunction": "exponential",
    "MaxDelay": HOUR,
    "Unlimited": True,
}
_BATCH_RESCHEDULE = {
    "Attempts": 1,
    "Interval": 24 * HOUR,
    "Delay": 5 * SECOND,
    "DelayFunction": "constant",
    "MaxDelay": 0,
    "Unlimited": False,
}
POLICIES: dict[str, dict[str, Document]] = {
    JobType.SERVICE: {
        "RestartPolicy": _SERVICE_RESTART,
        "ReschedulePolicy": _SERVICE_RESCHEDULE,
        "Update": _UPDATE,
        "Migrate": _MIGRATE,
    },
    JobType.BATCH: {"RestartPolicy": _BATCH_RESTART, "ReschedulePolicy": _BATCH_RESCHEDULE},
    JobType.SYSTEM: {"RestartPolicy": _SERVICE_RESTART, "Update": _UPDATE},
    JobType.SYSBATCH: {"RestartPolicy": _BATCH_RESTART},
}
_JOB_KEYS = {"ReschedulePolicy": "Reschedule", "Update": "Update", "Migrate": "Migrate"}
_DEFAULT_CPU_MHZ = 100


def with_defaults(document: Document, problems: list[Problem]) -> Document:
    """Policies end up on the groups, and `restart` on the tasks."""
    job = _filled(lift_additions(document, problems), JOB, "the job", problems)
    defaults = POLICIES.get(job["Type"], POLICIES[JobType.SERVICE])
    from_job = {key: job.pop(job_key, None) for key, job_key in _JOB_KEYS.items()}
    for group in job.get("TaskGroups", ()):
        group.setdefault("Count", group.get("Scaling", {}).get("Min", 1))
        for key, outer in from_job.items():
            policy = _merged(defaults.get(key), outer, group.pop(key, None))
            # A Nomad server writes zeros for a policy that this type of job does not have.
            if key in defaults or any(policy.values()):
                group[key] = policy
        _drop_server_additions(group)
        restart = group.pop("RestartPolicy", None)
        for task in group.get("Tasks", ()):
            _fill_task(task, defaults["RestartPolicy"], restart)
    return job


def _fill_task(task: Document, default_restart: Document, group_restart: Document | None) -> None:
    _drop_server_additions(task)
    task["RestartPolicy"] = _merged(default_restart, group_restart, task.get("RestartPolicy"))
    resources = task["Resources"]
    counts_cores = "Cores" in resources or "MilliCores" in resources
    resources.setdefault("CPU", 0 if counts_cores else _DEFAULT_CPU_MHZ)
    for artifact in task.get("Artifacts", ()):
        name = artifact["GetterSource"].partition("?")[0].rpartition("/")[2]
        is_file = artifact["GetterMode"] == "file"
        artifact.setdefault("RelativeDest", f"local/{name}" if is_file else "local/")


def _drop_server_additions(holder: Document) -> None:
    """A Nomad server adds blocks that ask for nothing, and a job that it exports carries them."""
    if "Identity" in holder and holder["Identity"].keys().isdisjoint(("Env", "File")):
        del holder["Identity"]
    if holder.get("Consul") == {"Cluster": "default"}:
        del holder["Consul"]
    for key in ("ID", "Namespace", "CreateIndex", "ModifyIndex") if "Scaling" in holder else ():
        holder["Scaling"].pop(key, None)


def _merged(default: Document | None, outer: Document | None, own: Document | None) -> Document:
    if not (outer or own):
        return default or {}
    merged = like(own or outer or {})
    for layer in filter(None, (default, outer, own)):
        merged.update(layer)
        if isinstance(layer, Record) and isinstance(merged, Record):
            merged.places.update(layer.places)
    return merged


def _filled(record: Document, part: Part, name: str, problems: list[Problem]) -> Document:
    filled = like(record)
    filled.update(part.defaults)
    for key, value in record.items():
        field = part.by_key[key]
        if isinstance(field, Child):
            if value or not (field.many or field.keyed):
                filled[key] = each_block(field, value, _filled, field.name, problems)
        elif value or field.keeps_zero:
            filled[key] = value
            if (field.choices or field.least is not None) and (fault := _fault(field, value)):
                problems.append(Problem(f'"{field.name}" {fault}', place_of(record, key)))
    for child in part.implied:
        if child.key not in filled:
            filled[child.key] = dict(child.schema.defaults)
    for field in part.needed:
        if field.key not in filled:
            problems.append(Problem(f'{name} needs "{field.name}"', place_of(record)))
            filled[field.key] = ZEROS[field.kind.convert]  # So that the other checks can go on.
    return filled


def _fault(field: Field, value: Any) -> str:
    if field.least is not None and value < field.least:
        show: Callable[[Any], str] = show_duration if field.kind is DURATION else str
        return f"must be at least {show(field.least)}, not {show(value)}"
    if field.most is not None and value > field.most:
        return f"must be at most {field.most:,}, not {value:,}"
    if field.choices and value not in field.choices:
        try:
            one_of(*field.choices).convert(value)
        except ValueError as error:
            return str(error)
    return ""
