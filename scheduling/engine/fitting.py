"""Whether one group fits on a given node, and with what, as a draft stands."""

from collections.abc import Iterable, Sequence

import numpy as np

from cluster.resources.booking import Booking
from scheduling.engine.asks import Ask
from scheduling.engine.assign import Shortage, assign
from scheduling.engine.cards import liking, usable
from scheduling.engine.draft import Draft
from scheduling.engine.packing import Packing
from scheduling.engine.room import Room
from scheduling.engine.state import Allocation, Phase
from scheduling.engine.stock import Stock, staying

# What an instance would hold, and the allocations that must end before it may use that.
Grant = tuple[Booking, tuple[int, ...]]


class NodeFit:
    def __init__(self, room: Room, packing: Packing) -> None:
        self._draft, self._fleet, self._wants = room.draft, room.fleet, room.wants
        self._room, self._packing = room, packing
        wants = self._wants
        self._is_plain = not (wants.items or wants.cards or wants.cpu_phases)
        self._plain: Grant = Booking(wants.amounts), ()
        self._stocks: dict[int, Stock] = {}

    def grant(
        self, row: int, *, pack: bool, cards: Sequence[str] | None = None
    ) -> Grant | list[Shortage]:
        """For a node that has passed the quick fit. Room that is free now is preferred."""
        name = self._fleet.names[row]
        stopping = self._draft.snapshot.stopping_on(name)
        if self._is_plain and not stopping:
            return self._plain
        holders = list(self._draft.snapshot.allocations_on(name))
        candidates = self.candidates(row, pack=pack, cards=cards)
        found = assign(self._wants, self._stock(row, holders), candidates)
        if isinstance(found, Booking):
            return found, ()
        if stopping:
            found = self.beside(row, staying(holders), candidates)
        return (found, tuple(s.id for s in stopping)) if isinstance(found, Booking) else found

    def _stock(self, row: int, holders: list[Allocation]) -> Stock:
        """Filling a node adds one holder at a time, so the others need not be counted again."""
        stock = self._stocks.get(row)
        if stock and holders and stock.holders == holders[:-1]:
            stock.add(holders[-1])
        else:
            stock = self._stocks[row] = Stock.of_node(self._fleet.nodes[row].spec, holders)
        return stock

    def beside(
        self, row: int, holders: Iterable[Allocation], candidates: Sequence[Sequence[int]]
    ) -> Booking | list[Shortage]:
        spec = self._fleet.nodes[row].spec
        return assign(self._wants, Stock.of_node(spec, holders), candidates)

    def shortages(self, row: int) -> list[Shortage]:
        holders = staying(self._draft.snapshot.allocations_on(self._fleet.names[row]))
        found = self.beside(row, holders, self.candidates(row))
        return [] if isinstance(found, Booking) else found

    def candidates(
        self, row: int, *, pack: bool = False, cards: Sequence[str] | None = None
    ) -> list[list[int]]:
        """For each device request, the cards that it may use, best first. `cards` pins them."""
        fleet, rows = self._fleet, slice(row, row + 1)
        found, first = [], 0
        for _, ask in self._wants.cards:
            on_node = fleet.cards_of(rows)
            costs = self._packing.card_costs(ask, rows) if pack else -self._room.free_of_cards(rows)
            order = np.lexsort((costs, -liking(fleet, ask)[on_node]))
            positions: list[int] = order[usable(fleet, ask)[on_node][order]].tolist()
            if cards is not None:
                pinned, devices = cards[first : first + ask.count], fleet.nodes[row].spec.devices
                positions = [p for p in positions if devices[p].id in pinned]
            found.append(positions)
            first += ask.count
        return found


class SharedFit:
    """The same for cluster-wide resources, kept current as instances are placed."""

    def __init__(self, draft: Draft, ask: Ask) -> None:
        self._draft, self._wants = draft, ask.shared
        self._resources = draft.snapshot.resources
        self.names = sorted(ask.shared.names)
        self.reload()

    def reload(self) -> None:
        found = {h.id: h for name in self.names for h in self._draft.snapshot.holders_of(name)}
        holders = [found[holder_id] for holder_id in sorted(found)]
        self._stopping = tuple(h.id for h in holders if h.phase is Phase.STOPPING)
        self._now = Stock(self._resources, holders)
        self.later = Stock(self._resources, staying(holders))

    def grant(self) -> Grant | list[Shortage]:
        found = assign(self._wants, self._now)
        if isinstance(found, Booking):
            return found, ()
        found = assign(self._wants, self.later)
        return (found, self._stopping) if isinstance(found, Booking) else found

    def fits_beside(self, holders: Iterable[Allocation]) -> bool:
        return isinstance(assign(self._wants, Stock(self._resources, holders)), Booking)

    def placed(self, allocation: Allocation) -> None:
        self._now.add(allocation)
        self.later.add(allocation)
