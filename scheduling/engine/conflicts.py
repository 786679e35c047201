"""What a change to a node, or to the cluster's resources, would take from those who hold it."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from cluster.nodespec.spec import NodeSpec
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Items, Quantity, Resource
from cluster.resources.units import show_mib
from scheduling.engine.asks import kind_of
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Phase
from scheduling.engine.stock import Stock, amount_of, holds_any, holds_card, staying
from scheduling.engine.words import MAX_LISTED, listed


def conflicts(snapshot: Snapshot, spec: NodeSpec) -> list[str]:
    holders = snapshot.allocations_on(spec.name)
    known = snapshot.nodes.get(spec.name)
    before = known.spec.resources if known else spec.resources
    found: list[str] = []
    for era in _eras(holders):
        stock = Stock.of_node(spec, era)
        found += _resources(stock, before, _held_names(stock) - snapshot.resources.keys())
        found += _cards(stock, spec)
    return list(dict.fromkeys(found))


def cluster_conflicts(snapshot: Snapshot, resources: Mapping[str, Resource]) -> list[str]:
    found: list[str] = []
    for name in sorted(snapshot.resources.keys() | resources.keys()):
        holders = snapshot.holders_of(name)
        if name not in snapshot.resources and holders:
            names = listed(sorted(holder.name for holder in holders))
            found.append(f"{name} is held on nodes, by {names}, so it cannot become cluster-wide")
            continue
        for era in _eras(holders):
            found += _resources(Stock(resources, era), snapshot.resources, {name})
    return list(dict.fromkeys(found))


def _eras(holders: Collection[Allocation]) -> tuple[list[Allocation], list[Allocation]]:
    """A successor reserves what its predecessor holds, so the two are never added together."""
    return staying(holders), [holder for holder in holders if holder.phase is Phase.STOPPING]


def _held_names(stock: Stock) -> set[str]:
    bookings = [holder.booking for holder in stock.holders]
    amounts = {name for booking in bookings for name in booking.amounts}
    return amounts | {held.resource for booking in bookings for held in booking.items}


def _resources(stock: Stock, before: Mapping[str, Resource], names: set[str]) -> Iterator[str]:
    for name in sorted(names):
        if problem := _resource(stock, name, before.get(name)):
            yield problem


def _resource(stock: Stock, name: str, old: Resource | None) -> str:
    new, used, taken = stock.resources.get(name), stock.used(name), stock.taken(name)
    holders = stock.held_by(lambda booking: amount_of(booking, name))
    is_same_kind = new is not None and kind_of(new) == kind_of(old or new)
    if not holders:
        return ""
    if isinstance(new, Quantity) and is_same_kind and not taken:
        held, left = new.show(name, used), new.show(name, new.usable)
        message = f"{name}: {held} is held by {holders}, and there would be {left} {stock.where}"
        return message if used > new.usable else ""
    if isinstance(new, Items) and is_same_kind and not used:
        lost: Intervals = taken - new.usable
        show = (old if isinstance(old, Items) else new).show
        items = listed([show(item) for item in islice(lost, MAX_LISTED)], lost.size)
        holders = stock.held_by(lambda booking: holds_any(booking, name, lost))
        return f"{name} {items} is held by {holders} {stock.where}" if lost else ""
    return f"{name} is held by {holders} {stock.where}"


def _cards(stock: Stock, spec: NodeSpec) -> Iterator[str]:
    memory = {device.id: device.memory_mib for device in spec.devices}
    shared: dict[str, int] = {}
    for card in (card for holder in stock.holders for card in holder.booking.cards):
        shared[card.id] = shared.get(card.id, 0) + (0 if card.whole else card.memory_mib)
    for card_id, mib in sorted(shared.items()):
        if mib > memory.get(card_id, -1):
            part = f"{show_mib(mib)} of " if card_id in memory else ""
            yield f"{part}{card_id} is held by {_holders(stock, card_id)} {stock.where}"


def _holders(stock: Stock, card_id: str) -> str:
    return stock.held_by(lambda booking: holds_card(booking, card_id))
