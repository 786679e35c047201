"""Writing a cluster file that reads back the same, with secret items as masks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from cluster.hcl.write import is_name, quote, write_value
from cluster.nodespec import simulated
from cluster.nodespec.config import (
    DEFAULT_MBITS,
    DYNAMIC_PORTS,
    capacity_attributes,
    items_of,
    quantity_of,
)
from cluster.nodespec.devices import groups_of
from cluster.nodespec.spec import ANY, ClusterSpec, ForeignAllocation, NodeSpec, SchedulerSpec
from cluster.resources.booking import Booking, HeldCard
from cluster.resources.declaration import BUILT_IN_UNITS, declaration_of
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import (
    CORES,
    CPU,
    DISK,
    MBITS,
    MEMORY,
    PORTS,
    WHOLE_CARD,
    Items,
    Notation,
    Quantity,
    Resource,
    is_built_in,
)
from cluster.resources.spans import ALL_PORTS, show_spans
from cluster.resources.units import show_mib

_encode = msgspec.json.Encoder(decimal_format="number").encode


class _Block(NamedTuple):
    kind: str
    label: str | None
    settings: dict[str, object]
    inner: list["_Block"]


Blocks = Iterator[_Block]


def write_cluster(cluster: ClusterSpec) -> str:
    sections = ([line for it in blocks for line in _lines(it)] for blocks in _sections(cluster))
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def write_cluster_json(cluster: ClusterSpec) -> str:
    """The same in HCL's JSON form, which is far quicker to read. Each node has a line."""
    file = _body(_Block("", None, {}, [it for blocks in _sections(cluster) for it in blocks]))
    parts = (
        f'"{kind}": [\n' + ",\n".join(_encode(it).decode() for it in blocks) + "\n]"
        for kind, blocks in file.items()
    )
    return "{" + ",\n".join(parts) + "}\n"


def _sections(cluster: ClusterSpec) -> list[Blocks]:
    running = defaultdict(list)
    for allocation in cluster.allocations:
        running[allocation.node].append(allocation)
    return [
        _scheduler(cluster.scheduler),
        _resources(cluster.resources),
        *(_node(node, running[node.name], cluster.resources) for node in cluster.nodes),
    ]


def _block(kind: str, label: str | None, settings: Mapping[str, object], *inner: Blocks) -> Blocks:
    """Settings that are None are left out, and so is an empty block that has no label."""
    given = {name: value for name, value in settings.items() if value is not None}
    block = _Block(kind, label, given, [it for blocks in inner for it in blocks])
    if given or block.inner or label is not None:
        yield block


def _lines(block: _Block) -> Iterator[str]:
    given = {
        name if is_name(name) else quote(name): write_value(value)
        for name, value in block.settings.items()
    }
    width = max(map(len, given), default=0)
    body = [f"{name:{width}} = {value}" for name, value in given.items()]
    body += [line for inner in block.inner for line in _lines(inner)]
    yield f"{block.kind} {{" if block.label is None else f"{block.kind} {quote(block.label)} {{"
    yield from (f"  {line}" for line in body)
    yield "}"


def _body(block: _Block) -> dict[str, Any]:
    body: dict[str, Any] = dict(block.settings)
    for inner in block.inner:
        entry = _body(inner) if inner.label is None else {inner.label: _body(inner)}
        body.setdefault(inner.kind, []).append(entry)
    return body


def _scheduler(spec: SchedulerSpec) -> Blocks:
    if spec != SchedulerSpec():
        yield from _block(
            "scheduler",
            None,
            {"algorithm": spec.algorithm, "preemption": spec.preemption or None},
            *(_block("node_pool", name, asdict(policy)) for name, policy in spec.pools.items()),
            *(_block("node_class", name, asdict(policy)) for name, policy in spec.classes.items()),
        )


def _resources(resources: Mapping[str, Resource]) -> Blocks:
    for name, resource in resources.items():
        if not is_built_in(name):
            yield from _block("resource", name, asdict(declaration_of(name, resource)))


def _node(
    node: NodeSpec, running: Iterable[ForeignAllocation], cluster_wide: Mapping[str, Resource]
) -> Blocks:
    attributes, with_defaults = _attributes(node)
    settings = {
        "id": node.id or None,
        "datacenter": node.datacenter,
        "node_pool": None if node.pool == "default" else node.pool,
        "node_class": node.node_class or None,
        "address": node.address,
        **_capacity(node.resources),
        "drivers": None if node.drivers == (ANY,) else node.drivers,
        "lacks": node.lacks or None,
        "caveats": node.caveats or None,
        "eligible": None if node.eligible else False,
        "default_attributes": None if with_defaults else False,
        "attributes": attributes or None,
        "meta": node.meta or None,
    }
    return _block(
        "node",
        node.name,
        settings,
        _reserved(node.resources),
        _networks(node),
        *(_block("host_volume", name, asdict(volume)) for name, volume in node.volumes.items()),
        _resources(node.resources),
        _devices(node),
        *(_allocation(allocation, node, cluster_wide) for allocation in running),
    )


def _attributes(node: NodeSpec) -> tuple[dict[str, str], bool]:
    """The attributes to write, and whether the reader should add its own to them."""
    defaults = (
        simulated.platform_attributes(node.drivers, node.attributes.get("cpu.arch", "amd64"))
        | simulated.own_attributes(node.name, node.address)
        | capacity_attributes(node.resources)
    )
    if defaults.keys() - node.attributes.keys():
        return node.attributes, False
    defaults["cpu.arch"] = "amd64"
    return {
        name: text for name, text in node.attributes.items() if defaults.get(name) != text
    }, True


def _capacity(resources: Mapping[str, Resource]) -> dict[str, object]:
    cores, ports = items_of(resources, CORES), items_of(resources, PORTS)
    from_zero = cores.values.spans == ((0, cores.values.size - 1),)
    usual_ports = ports.values == ALL_PORTS and ports.automatic is not None
    mbits = quantity_of(resources, MBITS).amount
    implied = DYNAMIC_PORTS if usual_ports else None
    return {
        "cores": cores.values.size if from_zero else _spans(cores.values) or None,
        "reservable_cores": show_spans(cores.usable) if cores.reserved else None,
        "cpu": quantity_of(resources, CPU).amount,
        "memory": show_mib(quantity_of(resources, MEMORY).amount),
        "disk": show_mib(quantity_of(resources, DISK).amount),
        "network_speed": None if mbits == DEFAULT_MBITS else mbits,
        "ports": None if usual_ports else show_spans(ports.values),
        "dynamic_ports": None
        if ports.automatic == implied
        else show_spans(ports.automatic or Intervals()),
    }


def _reserved(resources: Mapping[str, Resource]) -> Blocks:
    amounts = {name: quantity_of(resources, name).reserved or None for name in BUILT_IN_UNITS}
    ports = show_spans(items_of(resources, PORTS).reserved) or None
    return _block("reserved", None, {**amounts, "reserved_ports": ports})


def _networks(node: NodeSpec) -> Blocks:
    for name, network in node.networks.items():
        reserved = show_spans(items_of(node.resources, network.ports).reserved)
        yield from _block(
            "host_network", name, {"cidr": network.address, "reserved_ports": reserved}
        )


def _devices(node: NodeSpec) -> Blocks:
    for group in groups_of(node.devices):
        settings = {
            "ids": group.ids,
            "memory": group.memory,
            "attributes": group.attributes or None,
            "healthy": None if group.healthy else False,
        }
        yield from _block("device", group.name, settings)


def _allocation(
    allocation: ForeignAllocation, node: NodeSpec, cluster_wide: Mapping[str, Resource]
) -> Blocks:
    """What the node no longer offers is left out: nothing else could be given it either."""
    booking, offered = allocation.booking, {**node.resources, **cluster_wide}
    ids = {device.id for device in node.devices}
    cards = [card for card in booking.cards if card.id in ids]
    settings = {
        "namespace": None if allocation.namespace == "default" else allocation.namespace,
        "group": allocation.group,
        "index": allocation.index,
    }
    held = _block("resources", None, _held(booking, offered), _cards(cards))
    return _block("allocation", allocation.job, settings, held)


def _held(booking: Booking, offered: Mapping[str, Resource]) -> dict[str, object]:
    held: dict[str, object] = {}
    for name, amount in booking.amounts.items():
        if isinstance(quantity := offered.get(name), Quantity):
            held[name] = amount if name == CPU else quantity.show(name, amount)
    if booking.burst_mib:
        held["memory_max"] = show_mib(booking.amounts.get(MEMORY, 0) + booking.burst_mib)
    by_resource = defaultdict[str, Intervals](Intervals)
    for part in booking.items:
        by_resource[part.resource] |= part.items
    for name, items in by_resource.items():
        if isinstance(resource := offered.get(name), Items):
            items &= resource.values
            listed = resource.notation is Notation.SET
            held[name] = (
                list(map(resource.show, items)) if listed else _spans(items, resource.notation)
            )
    return held


def _cards(cards: Iterable[HeldCard]) -> Blocks:
    for card in cards:
        settings = {
            "ids": [card.id],
            "memory": None if card.whole else show_mib(card.memory_mib),
            "share": None
            if card.whole or not card.thousandths
            else Decimal(card.thousandths) / WHOLE_CARD,
        }
        yield from _block("device", card.type, settings)


def _spans(items: Intervals, notation: Notation = Notation.RANGE) -> list[str]:
    return show_spans(items, notation).split(",") if items else []
