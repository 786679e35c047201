"""Turning an allocation into what its executor is sent. Pure."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec.structs import asdict

from cluster.agent.protocol import Assignment, BoundPort, HealthRule, TaskRun
from cluster.nodespec.config import books_cards
from cluster.nodespec.devices import GPU
from cluster.nodespec.spec import HostVolume, NodeSpec
from cluster.resources.booking import Booking
from cluster.resources.kinds import CORES, Items, Resource
from cluster.value import Value
from scheduling import engine
from scheduling.engine.attributes import node_attribute
from scheduling.jobspec.spec import Group, JobSpec, Task

_NODE_VARIABLES = ("unique.id", "unique.name", "datacenter", "class", "pool")


class Release(Value, frozen=True):
    """One version of a job."""

    spec: JobSpec
    number: int
    launched_at: datetime
    privileged: bool = False
    payload: bytes = b""
    document: dict[str, Any] | None = None


class Instance(Value, frozen=True):
    id: int
    uuid: str
    group: str
    index: int
    booking: Booking
    attempt: int = 0


def assignment(
    instance: Instance, release: Release, node: NodeSpec, shared: Mapping[str, Resource]
) -> Assignment:
    """It has the values of the secret items that the instance holds, and of no others."""
    job, booking = release.spec, instance.booking
    group = next(group for group in job.groups if group.name == instance.group)
    granted = engine.task_env(node, shared, group, booking, reveal=True)
    resources = {**node.resources, **shared}
    return Assignment(
        id=instance.id,
        uuid=instance.uuid,
        job=job.id,
        group=group.name,
        tasks=tuple(
            _task_run(task, instance, release, granted[task.name], resources)
            for task in group.tasks
        ),
        index=instance.index,
        namespace=job.namespace,
        region=job.region,
        job_name=job.name,
        parent=job.parent,
        version=release.number,
        finishes=job.type.finishes,
        privileged=release.privileged,
        ports=_ports(group, booking, node),
        checks=group.checks,
        health=_health(job, group),
        volumes=_volumes(group, instance.index, node),
        variables=_variables(job, node),
        manages_gpus=books_cards(node) and GPU not in shared,
        payload=release.payload,
        document=release.document,
    )


def _task_run(
    task: Task,
    instance: Instance,
    release: Release,
    granted: dict[str, str],
    resources: Mapping[str, Resource],
) -> TaskRun:
    held = [entry for entry in instance.booking.items if entry.task == task.name]
    as_written = {name: value for name, value in asdict(task).items() if name != "resources"}
    return TaskRun(
        **as_written,
        granted=_chronos_variables(task, instance, release) | granted,
        secrets=tuple(
            resource.reveal(item)
            for entry in held
            if isinstance(resource := resources.get(entry.resource), Items) and resource.secret
            for item in entry.items
        ),
        cpu_mhz=int(granted.get("NOMAD_CPU_LIMIT", task.resources.cpu_mhz)),
        cores=tuple(core for entry in held if entry.resource == CORES for core in entry.items),
        memory_mib=task.resources.memory_mib,
        memory_max_mib=task.resources.memory_max_mib,
        cards=tuple(card for card in instance.booking.cards if card.task == task.name),
    )


def _chronos_variables(task: Task, instance: Instance, release: Release) -> dict[str, str]:
    """Those that differ from run to run. The job reader has set the others."""
    name = task.env.get("CHRONOS_JOB_NAME")
    if name is None:
        return {}
    due_ms = round(release.launched_at.timestamp() * 1000)
    return {
        "CHRONOS_JOB_RUN_TIME": str(due_ms),
        "mesos_task_id": f"ct:{due_ms}:{instance.attempt}:{name}:",
    }


def _ports(group: Group, booking: Booking, node: NodeSpec) -> tuple[BoundPort, ...]:
    numbers = {(e.task, e.label): next(iter(e.items)) for e in booking.items if e.label}
    networks = {"": group.network} | {task.name: task.resources.network for task in group.tasks}
    addresses = {name: network.address for name, network in node.networks.items()}
    return tuple(
        BoundPort(
            label=port.label,
            address=addresses.get(port.host_network, node.address),
            port=numbers[task, port.label],
            to=max(port.to, 0),  # Nomad's -1 also means the host's port.
            task=task,
        )
        for task, network in networks.items()
        for port in network.ports
    )


def _health(job: JobSpec, group: Group) -> HealthRule:
    rule = group.update or group.migrate
    if rule is None or job.type.finishes:
        return HealthRule()
    return HealthRule(rule.health_check == "checks", rule.min_healthy_s, rule.healthy_deadline_s)


def _volumes(group: Group, index: int, node: NodeSpec) -> dict[str, HostVolume]:
    volumes = {}
    for name, volume in group.volumes.items():
        if volume.type == "host" and (host := node.volumes.get(volume.source_for(index))):
            volumes[name] = HostVolume(host.path, host.read_only or volume.read_only)
    return volumes


def _variables(job: JobSpec, node: NodeSpec) -> dict[str, str]:
    return {
        **{f"attr.{key}": value for key, value in node.attributes.items()},
        **{f"meta.{key}": value for key, value in node.meta.items()},
        **{
            f"node.{key}": node_attribute(node, f"${{node.{key}}}") or "" for key in _NODE_VARIABLES
        },
        "node.region": job.region,
    }
