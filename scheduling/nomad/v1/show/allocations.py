"""Allocations. Work that something else placed has no job here, and is left out."""

from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from cluster.agent.protocol import EventKind, TaskStatus
from cluster.nodespec.spec import NodeSpec
from cluster.resources.booking import Booking
from cluster.resources.kinds import CORES, DISK, PORTS
from scheduling import actions
from scheduling.api.show.allocations import shown
from scheduling.jobspec.spec import Group, Task
from scheduling.models import Allocation, Job, JobVersion, TaskDetail, public_id
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show import jobs, plans
from scheduling.nomad.v1.show.times import moment, nanoseconds

_CLIENT_STATUSES = {"blocked": "pending", "stopped": "complete"}
_EVENTS = {
    EventKind.RECEIVED: "Received",
    EventKind.DOWNLOADING: "Downloading Artifacts",
    EventKind.STARTED: "Started",
    EventKind.START_FAILED: "Driver Failure",
    EventKind.EXITED: "Terminated",
    EventKind.OUT_OF_MEMORY: "Terminated",
    EventKind.RESTARTING: "Restarting",
    EventKind.NOT_RESTARTING: "Not Restarting",
    EventKind.CHECK_FAILED: "Restart Signaled",
}


def rows() -> QuerySet[Allocation]:
    return Allocation.objects.filter(job__isnull=False)


def items(
    allocations: Sequence[Allocation],
    *,
    resources: bool = False,
    whole: bool = False,
    sensitive: bool = False,
) -> Iterator[tuple[Allocation, Json]]:
    """Stubs, or with `whole` each with its job. A version is read once, however many share it."""
    owners = Job.objects.in_bulk({a.job_id for a in allocations})
    unread = ("source", "payload", "owners", *(() if whole else ("document",)))
    versions = JobVersion.objects.defer(*unread).in_bulk({a.version_id for a in allocations})
    tallies = actions.tallies(owners) if whole else {}
    documents = {
        key: jobs.whole(owners[v.job_id], v, tallies[v.job_id], sensitive=sensitive)
        for key, v in versions.items()
        if whole and v.job_id in owners
    }
    nodes = actions.view().snapshot.nodes
    for allocation in allocations:
        job, version = owners.get(allocation.job_id), versions.get(allocation.version_id)
        if job is None or version is None:
            continue  # It was collected meanwhile.
        name = allocation.node
        node = nodes[name].spec if name in nodes else NodeSpec(name)
        group = next(g for g in version.spec.groups if g.name == allocation.group)
        item = _stub(shown(allocation, sensitive=sensitive), job, version, group, node)
        if resources or whole:
            item["AllocatedResources"] = _allocated(allocation.booking, group, node)
        if whole:
            item |= _totals(allocation.booking, group)
            item["Job"], item["Metrics"] = documents[version.id], plans.metric({})
        yield allocation, item


def _stub(
    allocation: Allocation, job: Job, version: JobVersion, group: Group, node: NodeSpec
) -> Json:
    status = "lost" if allocation.phase == Allocation.Phase.LOST else allocation.status
    reported = (allocation.detail or TaskDetail()).tasks
    rolls_out = bool(job.rollout if job.current_id == version.id else version.rollout)
    modified = allocation.ended_at or allocation.started_at or allocation.created_at
    health = {"Healthy": allocation.healthy, "Canary": allocation.canary}
    return {
        "ID": allocation.public_id,
        "Name": f"{job.name}.{group.name}[{allocation.index}]",
        "Namespace": job.namespace,
        "EvalID": public_id(allocation.evaluation_id or 0),
        "NodeID": node.unique_id,
        "NodeName": node.name,
        "JobID": job.name,
        "JobType": version.spec.type,
        "JobVersion": version.number,
        "TaskGroup": group.name,
        "DesiredStatus": "stop" if allocation.stop_reason or status == "lost" else "run",
        "DesiredDescription": allocation.stop_reason,
        "DesiredTransition": {},
        "ClientStatus": _CLIENT_STATUSES.get(status, status),
        "ClientDescription": allocation.message,
        "TaskStates": {
            task.name: _task_state(reported.get(task.name, TaskStatus())) for task in group.tasks
        },
        "DeploymentID": version.public_id if rolls_out else "",
        "DeploymentStatus": health if rolls_out else None,
        "PreviousAllocation": public_id(allocation.replaces) if allocation.replaces else "",
        "CreateIndex": allocation.id,
        "ModifyIndex": allocation.revision,
        "CreateTime": nanoseconds(allocation.created_at),
        "ModifyTime": nanoseconds(modified),
    }


def _task_state(task: TaskStatus) -> Json:
    events: list[Json] = [
        {
            "Type": _EVENTS.get(event.kind, "Killing"),
            "Time": nanoseconds(event.at),
            "DisplayMessage": event.message,
            "Details": {},
        }
        for event in task.events
    ]
    # Scripts read the exit code from the last such event. Earlier ones have it in words.
    exits = [event for event in events if event["Type"] == "Terminated"]
    if exits and task.exit_code is not None:
        exits[-1].update(ExitCode=task.exit_code, Details={"exit_code": str(task.exit_code)})
    return {
        "State": task.state,
        "Failed": task.failed,
        "Restarts": task.restarts,
        "StartedAt": moment(task.started_at),
        "FinishedAt": moment(task.finished_at),
        "Events": events,
    }


def _allocated(booking: Booking, group: Group, node: NodeSpec) -> Json:
    networks = (group.network, *(task.resources.network for task in group.tasks))
    asked = {port.label: port for network in networks for port in network.ports}
    ports = []
    for held in booking.items:
        if held.resource.partition(":")[0] == PORTS and (port := asked.get(held.label)):
            address = node.networks.get(port.host_network, node).address
            ports += [
                {"Label": port.label, "Value": number, "To": port.to, "HostIP": address}
                for number in held.items
            ]
    static = [port for port in ports if asked[str(port["Label"])].static]
    network = {
        "Mode": group.network.mode,
        "IP": node.address,
        "ReservedPorts": static,
        "DynamicPorts": [port for port in ports if port not in static],
    }
    shared = {"Ports": ports, "Networks": [network] if ports else None}
    return {
        "Tasks": {task.name: _task_resources(booking, task, node) for task in group.tasks},
        "Shared": {"DiskMB": booking.amounts.get(DISK, 0), **shared},
    }


def _task_resources(booking: Booking, task: Task, node: NodeSpec) -> Json:
    held = {card.id for card in booking.cards if card.task == task.name}
    models: dict[tuple[str, str, str], list[str]] = {}
    for device in node.devices:
        if device.id in held:
            models.setdefault((device.vendor, device.type, device.model), []).append(device.id)
    cores = (h.items for h in booking.items if h.resource == CORES and h.task == task.name)
    asked = task.resources
    return {
        "Cpu": {"CpuShares": asked.cpu_mhz, "ReservedCores": [c for each in cores for c in each]},
        "Memory": {"MemoryMB": asked.memory_mib, "MemoryMaxMB": asked.memory_max_mib},
        "Devices": [
            {"Vendor": vendor, "Type": kind, "Name": model, "DeviceIDs": ids}
            for (vendor, kind, model), ids in models.items()
        ],
    }


def _totals(booking: Booking, group: Group) -> Json:
    """The older form of the same figures, which the command still reads."""
    amounts = booking.amounts
    tasks = {
        task.name: {
            "CPU": task.resources.cpu_mhz,
            "MemoryMB": task.resources.memory_mib,
            "MemoryMaxMB": task.resources.memory_max_mib,
            "DiskMB": 0,
        }
        for task in group.tasks
    }
    names = {"CPU": "cpu", "MemoryMB": "memory", "DiskMB": DISK}
    return {"Resources": {k: amounts.get(n, 0) for k, n in names.items()}, "TaskResources": tasks}
