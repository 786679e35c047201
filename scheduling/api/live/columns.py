"""Nodes and allocations in columns, which are small on the wire and quick to draw from."""

from collections.abc import Collection, Container, Iterable, Mapping
from typing import NamedTuple

from cluster.resources.booking import Booking
from cluster.resources.declaration import BUILT_IN_UNITS
from cluster.resources.kinds import Choice, Device, Items, Resource
from cluster.resources.units import UNITS
from scheduling.api.show import amounts
from scheduling.api.values.live import (
    MapAllocations,
    MapCard,
    MapGroup,
    MapNodes,
    MapResource,
    MapShare,
    MapState,
)
from scheduling.engine.state import Allocation, Node, Owner, Phase

_STATES: dict[Phase, MapState] = {
    Phase.WANTED: "running",
    Phase.STOPPING: "stopping",
    Phase.LOST: "lost",
}


class DrawnNodes(NamedTuple):
    columns: MapNodes
    resources: dict[str, Resource]  # One of each name.
    # By node, each card's position. Ids are random, and would be most of the map if sent twice.
    cards: dict[str, dict[str, int]]


def draw_nodes(nodes: Collection[Node], flagged: Container[str]) -> DrawnNodes:
    specs = [node.spec for node in nodes]
    return DrawnNodes(
        node_columns(nodes, flagged),
        {name: resource for spec in specs for name, resource in spec.resources.items()},
        {
            spec.name: {card.id: position for position, card in enumerate(spec.devices)}
            for spec in specs
            if spec.devices
        },
    )


def node_columns(nodes: Collection[Node], flagged: Container[str] = ()) -> MapNodes:
    specs = [node.spec for node in nodes]
    return MapNodes(
        name=[spec.name for spec in specs],
        status=[node.status for node in nodes],
        datacenter=[spec.datacenter for spec in specs],
        pool=[spec.pool for spec in specs],
        node_class=[spec.node_class for spec in specs],
        meta=[spec.meta for spec in specs],
        capacity=[amounts.capacity(spec.resources) for spec in specs],
        cards=[tuple(map(_card, spec.devices)) for spec in specs],
        flagged=[spec.name in flagged for spec in specs],
    )


def allocation_columns(
    allocations: Iterable[Allocation], starting: Collection[int], nodes: DrawnNodes
) -> tuple[list[MapGroup], MapAllocations]:
    """`starting` has the ids of those that do not run yet. `nodes` are in the same message."""
    groups: list[MapGroup] = []
    positions: dict[tuple[object, ...], int] = {}

    def position_of(owner: Owner, booking: Booking) -> int:
        job, booked = owner.job, amounts.booked(booking)
        key = (job, owner.group, owner.foreign, *booked, *booked.values())
        position = positions.setdefault(key, len(groups))
        if position == len(groups):
            groups.append(
                MapGroup(job.namespace, job.id, owner.family.id, owner.group, booked, owner.foreign)
            )
        return position

    columns = MapAllocations()
    owner, booking, position = None, None, 0
    for each in allocations:  # In one pass, since there are too many to stay in the CPU's cache.
        if each.booking is not booking or each.owner is not owner:
            owner, booking = each.owner, each.booking  # Those placed together share them.
            position = position_of(owner, booking)
        columns.id.append(each.id)
        columns.node.append(each.node)
        columns.group.append(position)
        columns.index.append(each.index)
        columns.state.append("pending" if each.id in starting else _STATES[each.phase])
        columns.cards.append(_shares(each, nodes) if booking.cards else ())
    return groups, columns


def _card(device: Device) -> MapCard:
    return MapCard(device.id, device.name, device.memory_mib, device.healthy)


def _shares(allocation: Allocation, nodes: DrawnNodes) -> tuple[MapShare, ...]:
    positions = nodes.cards.get(allocation.node, {})
    return tuple(
        MapShare(positions.get(held.id, held.id), held.whole, held.memory_mib, held.thousandths)
        for held in allocation.booking.cards
    )


def units(resources: Mapping[str, Resource]) -> dict[str, MapResource]:
    return {
        name: MapResource() if isinstance(resource, Items) else _unit(name, resource.unit)
        for name, resource in resources.items()
        if not isinstance(resource, Choice)
    }


def _unit(name: str, declared: str) -> MapResource:
    if name in BUILT_IN_UNITS:
        return MapResource(BUILT_IN_UNITS[name])
    return MapResource(declared, float(1000 * UNITS[declared].factor))
