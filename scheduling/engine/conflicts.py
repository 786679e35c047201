"""What a change to a node, or to the cluster's resources, would take from those who hold it."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from cluster.nodespec.spec import NodeSpec
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Items, Quantity, Resource
from cluster.resources.units import show_mib
from cluster.words import MAX_LISTED, listed
from scheduling.engine.asks import kind_of
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation
from scheduling.engine.stock import Stock, amount_of, holds_any, holds_card, staying


def conflicts(snapshot: Snapshot, spec: NodeSpec) -> list[str]:
    holders = snapshot.allocations_on(spec.name)
    known = snapshot.nodes.get(spec.name)
    before = known.spec if known else spec
    found = []
    for name in sorted(_held_names(holders) - snapshot.resources.keys()):
        old, new = before.resources.get(name), spec.resources.get(name)
        found.append(_resource(Stock.of_node(spec, _counted(holders, old == new)), name, old))
    found += _cards(Stock.of_node(spec, _counted(holders, before.devices == spec.devices)), spec)
    return list(filter(None, found))


def cluster_conflicts(snapshot: Snapshot, resources: Mapping[str, Resource]) -> list[str]:
    found = []
    for name in sorted(snapshot.resources.keys() | resources.keys()):
        old, holders = snapshot.resources.get(name), snapshot.holders_of(name)
        if old is None and holders:
            names = listed(sorted(holder.name for holder in holders))
            found.append(f"{name} is held on nodes, by {names}, so it cannot become cluster-wide")
        else:
            stock = Stock(resources, _counted(holders, old == resources.get(name)))
            found.append(_resource(stock, name, old))
    return list(filter(None, found))


def _counted(holders: Collection[Allocation], is_unchanged: bool) -> Collection[Allocation]:
    """A change must leave room for work that is stopping too, since it still runs.

    Without a change that work is left out, or what its successor reserves would count twice.
    """
    return staying(holders) if is_unchanged else holders


def _held_names(holders: Collection[Allocation]) -> set[str]:
    amounts = {name for holder in holders for name in holder.booking.amounts}
    return amounts | {held.resource for holder in holders for held in holder.booking.items}


def _resource(stock: Stock, name: str, old: Resource | None) -> str:
    new, used, taken = stock.resources.get(name), stock.used(name), stock.taken(name)
    holders = stock.held_by(lambda booking: amount_of(booking, name))
    is_same_kind = new is not None and kind_of(new) == kind_of(old or new)
    if not holders:
        return ""
    if isinstance(new, Quantity) and is_same_kind and not taken:
        held, left = new.show(name, used), new.show(name, new.usable)
        message = f"{name}: {held} is held by {holders}, and there would be {left} {stock.where}"
        has_grown = isinstance(old, Quantity) and new.usable > old.usable
        return message if used > new.usable and not has_grown else ""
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
