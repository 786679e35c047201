"""Nomad's nodes and allocations, in Bayplan's terms. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from cluster.nodespec.config import (
    ClientConfig,
    NetworkConfig,
    capacity,
    configured,
)
from cluster.nodespec.names import MAX_LABEL, check_label
from cluster.nodespec.spec import ForeignAllocation, HostVolume, NodeSpec
from cluster.resources.booking import Booking, HeldCard, HeldItems
from cluster.resources.declaration import built_in_amount
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import CORES, CPU, DISK, MBITS, MEMORY, PORTS, WHOLE_CARD, Device
from cluster.resources.spans import ALL_PORTS, parse_spans
from scheduling.nomad import replies
from scheduling.nomad.replies import Allocation, Node, NodeStub

_INDEX = re.compile(r"\[(\d+)\]$")


def name_nodes(nodes: Iterable[NodeStub], before: Mapping[str, str] = {}) -> dict[str, str]:
    """A name for each id, since Nomad lets nodes share one and Bayplan does not.

    A node keeps the name that it had `before`, unless it is down and a new node has its name:
    that is the same machine, set up afresh. Any other namesake gets the start of its id added.
    """
    known = {node.id: node for node in nodes}
    holders = {name: id for id, name in before.items() if id in known}
    for node in sorted(known.values(), key=lambda node: node.create_index):
        if node.is_up and node.id not in before:
            name = _legal(node.name)
            if not name or (name in holders and known[holders[name]].is_up):
                name = f"{name[: MAX_LABEL - 9] or 'node'}-{node.id[:8]}"
            holders[name] = node.id
    return {id: name for name, id in holders.items()}


def _legal(name: str) -> str:
    with suppress(ValueError):
        return check_label("node", name.replace("/", "-").strip())
    return ""


def node_spec(node: Node, name: str) -> NodeSpec:
    offered, kept = node.node_resources or replies.Capacity(), node.reserved_resources
    kept = kept or replies.Reserved()
    attributes, interfaces = node.attributes or {}, offered.node_networks or []
    # Nomad gives ports from the first address that has a network's name.
    addresses = {a.alias: a for each in interfaces[::-1] for a in (each.addresses or [])[::-1]}
    default = addresses.pop("default", None)
    totals = {
        CPU: offered.cpu.cpu_shares,
        MEMORY: offered.memory.memory_mb,
        DISK: offered.disk.disk_mb,
    }
    usable_mhz = attributes.get("cpu.usablecompute", "")
    reserved = {
        CPU: max(kept.cpu.cpu_shares, totals[CPU] - int(usable_mhz) if usable_mhz.isdigit() else 0),
        MEMORY: kept.memory.memory_mb,
        DISK: kept.disk.disk_mb,
    }
    machine = NodeSpec(
        name=name,
        id=node.id,
        address=default.address if default else NodeSpec(name).address,
        drivers=tuple(sorted(n for n, d in (node.drivers or {}).items() if d.detected & d.healthy)),
        resources=capacity(
            cores=max(1, offered.cpu.total_cpu_cores),
            cpu_mhz=totals[CPU],
            memory_mib=totals[MEMORY],
            disk_mib=totals[DISK],
            mbits=max((each.speed for each in interfaces), default=0),
        ),
        devices=tuple(card for group in offered.devices or () for card in _devices(group)),
        eligible=node.is_up and node.scheduling_eligibility == "eligible",
    )
    closed = _ports(kept.networks.reserved_host_ports)
    dynamic = offered.min_dynamic_port, offered.max_dynamic_port
    config = ClientConfig(
        datacenter=node.datacenter,
        pool=node.node_pool,
        node_class=node.node_class,
        meta=dict(sorted((node.meta or {}).items())),
        reserved={key: min(amount, totals[key]) for key, amount in reserved.items()},
        reservable_cores=Intervals.of_each(offered.cpu.reservable_cpu_cores or ())
        - Intervals.of_each(kept.cpu.reserved_cpu_cores or ()),
        dynamic_ports=Intervals((dynamic,)) if 0 < dynamic[0] <= dynamic[1] else None,
        reserved_ports=closed | _ports(default.reserved_ports if default else ""),
        networks={
            alias: NetworkConfig(a.address, reserved_ports=closed | _ports(a.reserved_ports))
            for alias, a in sorted(addresses.items())
        },
        volumes={
            label: HostVolume(volume.path, volume.read_only)
            for label, volume in sorted((node.host_volumes or {}).items())
        },
    )
    spec = configured(machine, config, {"": [each.address for each in addresses.values()]})
    # Constraints must see what they see in Nomad, and no attribute more.
    return replace(spec, attributes=dict(sorted(attributes.items())))


def _ports(text: str) -> Intervals:
    return parse_spans(text) & ALL_PORTS


def _devices(group: replies.Devices) -> Iterator[Device]:
    attributes = {name: _text(value) for name, value in sorted((group.attributes or {}).items())}
    try:
        memory_mib = built_in_amount(MEMORY, attributes.get(MEMORY, "0"))
    except ValueError:  # A plugin may mean anything by it, and a cluster file means a size.
        memory_mib = 0
        del attributes[MEMORY]
    for card in group.instances or ():
        name = group.vendor, group.type, group.name
        yield Device(card.id, *name, memory_mib, attributes, card.healthy)


def _text(attribute: Mapping[str, object]) -> str:
    values = (attribute.get(kind) for kind in ("Int", "Float", "String", "Bool"))
    value = next((value for value in values if value is not None), "")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"{text} {attribute['Unit']}" if attribute.get("Unit") else text


def foreign_work(
    node: NodeSpec, allocations: Iterable[Allocation]
) -> tuple[ForeignAllocation, ...]:
    """Nomad can give a port or a card to a successor early. The older holder is named for it."""
    work, taken, cards = [], defaultdict[str, Intervals](Intervals), {d.id: d for d in node.devices}
    for allocation in sorted(allocations, key=lambda each: (each.create_index, each.id)):
        held = allocation.allocated_resources or replies.Holding()
        tasks = list((held.tasks or {}).values())
        items = []
        for name, wanted in sorted(_items(node, held).items()):
            if free := Intervals.of_each(wanted) - taken[name]:
                items.append(HeldItems(name, free))
                taken[name] |= free
        ids = sorted(id for t in tasks for kind in t.devices or () for id in kind.device_ids or ())
        booking = Booking(
            amounts=_amounts(held),
            items=tuple(items),
            cards=tuple(
                HeldCard(card.id, card.type, "", True, card.memory_mib, WHOLE_CARD)
                for id in ids
                if (card := cards.pop(id, None))
            ),
            burst_mib=sum(max(0, t.memory.memory_max_mb - t.memory.memory_mb) for t in tasks),
        )
        index = _INDEX.search(allocation.name)
        owner = allocation.job_id, allocation.task_group, int(index[1]) if index else 0
        work.append(ForeignAllocation(node.name, *owner, booking, allocation.namespace))
    return tuple(work)


def _amounts(held: replies.Holding) -> dict[str, int]:
    """Nomad books the sidecars, and the largest of what runs before, as and after the main part."""
    phases = defaultdict[str, Counter[str]](Counter)
    for name, task in (held.tasks or {}).items():
        life = (held.task_lifecycles or {}).get(name) or replies.Lifecycle()
        apart = life.hook in ("prestart", "poststop")
        phase = "sidecar" if life.hook == "prestart" and life.sidecar else life.hook * apart
        phases[phase].update({CPU: task.cpu.cpu_shares, MEMORY: task.memory.memory_mb})
    total, peak = phases.pop("sidecar", Counter()), Counter[str]()
    for amounts in phases.values():
        peak |= amounts
    mbits = sum(network.mbits for network in _networks(held))
    return dict(sorted((total + peak + Counter({DISK: held.shared.disk_mb, MBITS: mbits})).items()))


def _networks(held: replies.Holding) -> list[replies.Network]:
    of_tasks = (network for task in (held.tasks or {}).values() for network in task.networks or ())
    return [*(held.shared.networks or ()), *of_tasks]


def _items(node: NodeSpec, held: replies.Holding) -> dict[str, list[int]]:
    counted_by = {network.address: network.ports for network in node.networks.values()}
    ports = [(port.host_ip, port.value) for port in held.shared.ports or ()]
    labelled = {number for _, number in ports}
    ports += [
        (network.ip, port.value)
        for network in _networks(held)
        for port in (*(network.reserved_ports or ()), *(network.dynamic_ports or ()))
        if port.value not in labelled
    ]
    items = defaultdict(list)
    for address, number in ports:
        items[counted_by.get(address, PORTS)].append(number)
    for task in (held.tasks or {}).values():
        items[CORES] += task.cpu.reserved_cores or ()
    return items
