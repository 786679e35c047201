"""Nodes and allocations in columns, which are small on the wire and quick to draw from."""

from collections.abc import Collection, Iterable, Mapping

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
from scheduling.engine.state import Allocation, Node, Phase

_STATES: dict[Phase, MapState] = {
    Phase.WANTED: "running",
    Phase.STOPPING: "stopping",
    Phase.LOST: "lost",
}


def node_columns(nodes: Collection[Node]) -> MapNodes:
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
        flagged=[False] * len(specs),
    )


def allocation_columns(
    allocations: Collection[Allocation], starting: Collection[int], nodes: Iterable[Node]
) -> tuple[list[MapGroup], MapAllocations]:
    """`starting` has the ids of those that do not run yet. `nodes` are in the same message."""
    # Card ids are random, and so would be most of the compressed map if each were sent twice.
    cards = {
        node.spec.name: {card.id: position for position, card in enumerate(node.spec.devices)}
        for node in nodes
        if node.spec.devices
    }
    groups: list[MapGroup] = []
    positions: dict[tuple[object, ...], int] = {}

    def position_of(allocation: Allocation) -> int:
        owner, booked = allocation.owner, amounts.booked(allocation.booking)
        key = (owner.job, owner.group, owner.foreign, *booked, *booked.values())
        position = positions.setdefault(key, len(groups))
        if position == len(groups):
            job = owner.job
            groups.append(
                MapGroup(job.namespace, job.id, owner.family.id, owner.group, booked, owner.foreign)
            )
        return position

    # Instances that were placed together share one owner and one booking, so ask only once.
    likenesses = [(id(a.owner), id(a.booking)) for a in allocations]
    samples = dict(zip(likenesses, allocations, strict=True))
    known = {likeness: position_of(sample) for likeness, sample in samples.items()}
    return groups, MapAllocations(
        id=[a.id for a in allocations],
        node=[a.node for a in allocations],
        group=[known[likeness] for likeness in likenesses],
        index=[a.index for a in allocations],
        state=["pending" if a.id in starting else _STATES[a.phase] for a in allocations],
        cards=[_shares(a, cards.get(a.node, {})) if a.booking.cards else () for a in allocations],
    )


def _card(device: Device) -> MapCard:
    return MapCard(device.id, device.name, device.memory_mib, device.healthy)


def _shares(allocation: Allocation, positions: Mapping[str, int]) -> tuple[MapShare, ...]:
    return tuple(
        MapShare(positions.get(held.id, held.id), held.whole, held.memory_mib, held.thousandths)
        for held in allocation.booking.cards
    )


def units(nodes: Iterable[Node], cluster_wide: Mapping[str, Resource]) -> dict[str, MapResource]:
    resources: dict[str, Resource] = {}
    for node in nodes:
        resources |= node.spec.resources
    resources |= cluster_wide
    return {
        name: MapResource() if isinstance(resource, Items) else _unit(name, resource.unit)
        for name, resource in resources.items()
        if not isinstance(resource, Choice)
    }


def _unit(name: str, declared: str) -> MapResource:
    if name in BUILT_IN_UNITS:
        return MapResource(BUILT_IN_UNITS[name])
    return MapResource(declared, float(1000 * UNITS[declared].factor))
