"""Nodes, and what they and their allocations use."""

from cluster.agent.protocol import Usage
from cluster.durations import SECOND
from cluster.models import Node
from cluster.nodespec.spec import ANY, NodeSpec
from cluster.resources.kinds import CORES, CPU, DISK, MEMORY, Device, Items, Quantity
from cluster.resources.units import MIB
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show.times import moment, nanoseconds

_SIMULATED_DRIVERS = ("docker", "exec", "podman", "raw_exec")


def stub(node: Node, spec: NodeSpec) -> Json:
    drivers = _SIMULATED_DRIVERS if ANY in spec.drivers else spec.drivers
    is_open = node.eligible and spec.eligible and not node.set_aside_until
    return {
        "ID": spec.unique_id,
        "Name": node.name,
        "Address": spec.address,
        "Datacenter": node.datacenter,
        "NodeClass": node.node_class,
        "NodePool": node.pool,
        "Version": spec.attributes.get("nomad.version", ""),
        "Drain": node.drain is not None,
        "SchedulingEligibility": "eligible" if is_open else "ineligible",
        "Status": "down" if node.lost_at else "ready",
        "StatusDescription": "; ".join(node.shortfalls),
        "Drivers": {name: {"Detected": True, "Healthy": True} for name in drivers},
        "CreateIndex": 1,
        "ModifyIndex": node.revision,
    }


def whole(node: Node, spec: NodeSpec) -> Json:
    return {
        **stub(node, spec),
        **resources(spec),
        "HTTPAddr": "",  # So that the command asks this server for logs, and never dials a node.
        "Attributes": spec.attributes,
        "Meta": spec.meta,
        "DrainStrategy": _drain(node),
        "HostVolumes": {
            name: {"Path": volume.path, "ReadOnly": volume.read_only}
            for name, volume in spec.volumes.items()
        },
        "Events": [
            {"Message": "Node registered", "Subsystem": "Cluster", "Timestamp": node.created_at}
        ],
    }


def _drain(node: Node) -> Json | None:
    if (drain := node.drain) is None:
        return None
    allowed = (drain.deadline - drain.started_at).total_seconds() if drain.deadline else None
    return {
        "Deadline": 0 if allowed is None else round(allowed * SECOND) or -1,
        "IgnoreSystemJobs": drain.keep_system_jobs,
        "ForceDeadline": moment(drain.deadline),
        "StartedAt": drain.started_at,
    }


def resources(spec: NodeSpec) -> Json:
    cpu, memory, disk = (_quantity(spec, name) for name in (CPU, MEMORY, DISK))
    cores = spec.resources.get(CORES)
    models: dict[str, list[Device]] = {}
    for device in spec.devices:
        models.setdefault(device.name, []).append(device)
    return {
        "NodeResources": {
            **_amounts(cpu.amount, memory.amount, disk.amount),
            "Cpu": {
                "CpuShares": cpu.amount,
                "TotalCpuCores": cores.values.size if isinstance(cores, Items) else 0,
            },
            "Devices": list(map(_model, models.values())),
        },
        "ReservedResources": _amounts(cpu.reserved, memory.reserved, disk.reserved),
    }


def _quantity(spec: NodeSpec, name: str) -> Quantity:
    resource = spec.resources.get(name)
    return resource if isinstance(resource, Quantity) else Quantity(0)


def _amounts(cpu_mhz: int, memory_mib: int, disk_mib: int) -> Json:
    return {
        "Cpu": {"CpuShares": cpu_mhz},
        "Memory": {"MemoryMB": memory_mib},
        "Disk": {"DiskMB": disk_mib},
    }


def _model(cards: list[Device]) -> Json:
    first = cards[0]
    attributes: Json = {name: {"String": text} for name, text in first.attributes.items()}
    if first.memory_mib:
        attributes["memory"] = {"Int": first.memory_mib, "Unit": "MiB"}
    return {
        "Vendor": first.vendor,
        "Type": first.type,
        "Name": first.model,
        "Instances": [{"ID": card.id, "Healthy": card.healthy} for card in cards],
        "Attributes": attributes,
    }


def host_stats(spec: NodeSpec, usage: Usage, at: float) -> Json:
    memory, disk = (_quantity(spec, name).amount * MIB for name in (MEMORY, DISK))
    used, stored = usage.memory_mib * MIB, (usage.disk_mib or 0) * MIB
    return {
        "Timestamp": nanoseconds(at),
        "CPUTicksConsumed": usage.cpu_mhz,
        "Memory": {"Total": memory, "Used": used, "Available": max(0, memory - used)},
        "AllocDirStats": {"Size": disk, "Used": stored, "Available": max(0, disk - stored)},
    }


def allocation_stats(tasks: list[str], usage: Usage, at: float) -> Json:
    """Usage is measured for a whole allocation, so it is a task's only where there is one."""
    used = usage.memory_mib * MIB
    measured = {
        "Timestamp": nanoseconds(at),
        "ResourceUsage": {
            "CpuStats": {"TotalTicks": usage.cpu_mhz, "Measured": []},
            "MemoryStats": {"RSS": used, "Usage": used, "Measured": ["RSS", "Usage"]},
        },
    }
    return {**measured, "Tasks": dict.fromkeys(tasks, measured) if len(tasks) == 1 else {}}
