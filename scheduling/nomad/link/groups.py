"""The Nomad job that carries a job's allocations: one pinned group for each. Pure."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from cluster.agent.protocol import Assignment, BoundPort, HealthRule, TaskRun
from cluster.durations import HOUR, SECOND
from cluster.nodespec.spec import NodeSpec
from scheduling.jobspec.defaults import with_defaults
from scheduling.jobspec.documents import Document
from scheduling.jobspec.spec import JobKey

MARK = "managed_by_bayplan"  # In the job's meta.
HARMLESS_PRIORITY = 10  # Nomad preempts only work that is 10 lower, and the lowest is 1.

# No node passes it, so it lets an allocation that exists run on, and lets no other be placed.
_SEAL = {"LTarget": "${meta.bayplan_has_started_this_once}", "Operand": "is_set"}
_NODE_ID = "${node.unique.id}"
_NO_RESCHEDULING = {"Attempts": 0, "Unlimited": False}
_NO_DEPLOYMENT = {"MaxParallel": 0}
_KEPT_OF_A_GROUP = ("EphemeralDisk", "Services", "Consul", "ShutdownDelay")
_DECIDED_FOR_A_TASK = ("Constraints", "Affinities", "ScalingPolicies", "TimeLimit")
_KEPT_OF_RESOURCES = ("MemoryMB", "MemoryMaxMB", "Cores", "SecretsMB", "NUMA")
_OURS_TO_SET = ("NOMAD_RESOURCE_", "NOMAD_DEVICE_IDS_")  # Nomad sets the rest of NOMAD_*.


def group_name(work: Assignment) -> str:
    return f"{work.group}-{work.uuid[:8]}"


def filled(work: Assignment) -> Document:
    """The job as it will run, with what was said in `bayplan_*` meta keys taken out of meta."""
    return with_defaults(work.document or {}, [])


def carrier(key: JobKey, like: Document, groups: Iterable[Document], mark: str) -> Document:
    """It holds nothing whose change would restart the groups that other job versions made."""
    job = {
        "ID": key.id,
        "Namespace": key.namespace,
        **{field: like.get(field) for field in ("Name", "Type", "Priority", "UI")},
        "Datacenters": ["*"],
        "NodePool": "all",
        "Meta": {MARK: mark},
        "TaskGroups": list(map(_with_own_constraints, groups)),
    }
    return job | {"Update": _NO_DEPLOYMENT} if like["Type"] == "service" else job


def _with_own_constraints(group: Document) -> Document:
    """Nomad adds those that a group implies, and some of them once more on every write."""
    own = (_NODE_ID, _SEAL["LTarget"])
    return group | {"Constraints": [it for it in group["Constraints"] if it["LTarget"] in own]}


def sealed(group: Document) -> Document:
    """Whenever a batch job changes, Nomad runs again what has ended in it. This stops that."""
    return group if is_sealed(group) else group | {"Constraints": [_SEAL, *group["Constraints"]]}


def is_sealed(group: Document) -> bool:
    return any(rule["LTarget"] == _SEAL["LTarget"] for rule in group["Constraints"])


def pinned(work: Assignment, job: Document, node: NodeSpec) -> Document:
    """`job` is `filled(work)`. `node` is as Nomad has it, without what admins have added."""
    written = deepcopy(next(each for each in job["TaskGroups"] if each["Name"] == work.group))
    names = {
        "NOMAD_GROUP_NAME": work.group,
        "NOMAD_ALLOC_NAME": work.name,
        "NOMAD_ALLOC_INDEX": str(work.index),
        **({"NOMAD_JOB_PARENT_ID": work.parent} if work.parent else {}),
    }
    runs, base = (
        {task.name: task for task in work.tasks},
        f"{job.get('Name', work.job)}-{work.group}",
    )
    group = {field: written[field] for field in _KEPT_OF_A_GROUP if field in written} | {
        "Name": group_name(work),
        "Count": 1,
        "Constraints": [{"LTarget": _NODE_ID, "Operand": "=", "RTarget": node.id}],
        "Meta": _with_values(job.get("Meta", {}) | written.get("Meta", {}), names),
        "Services": _services(written, base, work, names),
        "Networks": _networks(written, [port for port in work.ports if not port.task]),
        "Volumes": {n: _volume(v, work.index) for n, v in written.get("Volumes", {}).items()},
        "ReschedulePolicy": _NO_RESCHEDULING,
        # Connect's sidecars take the group's policy, and tasks have their own.
        "RestartPolicy": written["Tasks"][0]["RestartPolicy"],
        "Tasks": [_task(t, runs[t["Name"]], work, node, names, base) for t in written["Tasks"]],
    }
    if not work.finishes:
        group |= {"Update": _NO_DEPLOYMENT, "Migrate": _health(work.health)}
    return group


def _task(
    written: Document,
    run: TaskRun,
    work: Assignment,
    node: NodeSpec,
    names: Mapping[str, str],
    base: str,
) -> Document:
    given = dict(names) | {
        name: value
        for name, value in run.granted.items()
        if name.startswith(_OURS_TO_SET) or not name.startswith("NOMAD_")
    }
    asked = written["Resources"]
    task = {field: value for field, value in written.items() if field not in _DECIDED_FOR_A_TASK}
    task["Env"] = _with_values(written.get("Env", {}), given) | given
    task["Meta"] = _with_values(written.get("Meta", {}), given)
    task["Services"] = _services(written, f"{base}-{run.name}", work, given)
    task["Resources"] = {field: asked[field] for field in _KEPT_OF_RESOURCES if field in asked} | {
        "CPU": 0 if asked.get("Cores") else run.cpu_mhz,
        "Networks": _networks(asked, [port for port in work.ports if port.task == run.name]),
        "Devices": _devices(run, node),
    }
    if task.pop("DispatchPayload", None) and work.payload:
        task["Templates"] = [*task.get("Templates", ()), _payload(run.payload_file, work.payload)]
    return task


def _with_values(value: Any, variables: Mapping[str, str]) -> Any:
    """Where Nomad would fill in its own idea of these, or would not know them yet."""
    match value:
        case str() if "${" in value:
            for name, text in variables.items():
                value = value.replace(f"${{{name}}}", text)
        case list():
            return [_with_values(item, variables) for item in value]
        case dict():
            return {key: _with_values(item, variables) for key, item in value.items()}
    return value


def _services(holder: Document, base: str, work: Assignment, names: Mapping[str, str]) -> Any:
    """They keep the names that they would have under the group's own name."""
    services = [{"Name": base} | service for service in holder.get("Services", ())]
    return _with_values(services, {**names, "TASKGROUP": work.group, "BASE": base})


def _networks(holder: Document, ports: Iterable[BoundPort]) -> list[Document]:
    """Every port is static, with the number that the plan showed."""
    numbers = {port.label: port.port for port in ports}
    return [
        network
        | {
            "DynamicPorts": [],
            "ReservedPorts": [
                {field: value for field, value in port.items() if field != "Range"}
                | {"Value": numbers[port["Label"]]}
                for port in (*network.get("ReservedPorts", ()), *network.get("DynamicPorts", ()))
            ],
        }
        for network in holder.get("Networks", ())
    ]


def _volume(volume: Document, index: int) -> Document:
    if not volume.get("PerAlloc"):
        return volume
    return volume | {"Source": f"{volume['Source']}[{index}]", "PerAlloc": False}


def _devices(run: TaskRun, node: NodeSpec) -> list[Document]:
    """Nomad fills a request from one model. A device that an admin made up is only named."""
    held, by_model = {card.id for card in run.cards}, defaultdict(list)
    for device in node.devices:
        if device.id in held:
            by_model[device.name].append(device.id)
    return [
        {
            "Name": model,
            "Count": len(ids),
            "Constraints": [
                {"LTarget": "${device.ids}", "Operand": "set_contains", "RTarget": ",".join(ids)}
            ],
        }
        for model, ids in by_model.items()
    ]


def _payload(file: str, payload: bytes) -> Document:
    """Nomad takes a payload only for a job that it dispatches itself."""
    text = f'{{{{ base64Decode "{b64encode(payload).decode()}" }}}}'
    return {"DestPath": f"local/{file}", "EmbeddedTmpl": text, "ChangeMode": "noop"}


def _health(rule: HealthRule) -> Document:
    """With no deployment, Nomad's client judges health by the migrate block, Consul checks too."""
    return {
        "MaxParallel": 1,
        "HealthCheck": "checks" if rule.checks else "task_states",
        "MinHealthyTime": round(rule.min_healthy_s * SECOND),
        "HealthyDeadline": round(rule.deadline_s * SECOND) or 24 * HOUR,
    }
