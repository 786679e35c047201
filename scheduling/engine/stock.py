"""What one node, or the cluster, has left once some allocations are counted."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

from cluster.nodespec.spec import NodeSpec
from cluster.resources.booking import Booking
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Resource
from cluster.words import listed
from scheduling.engine.matching import Load
from scheduling.engine.snapshot import load_of
from scheduling.engine.state import Allocation, Phase


class Stock:
    def __init__(
        self,
        resources: Mapping[str, Resource],
        holders: Iterable[Allocation],
        node: NodeSpec | None = None,
    ) -> None:
        self.resources = resources
        self.holders = list(holders)
        self.node = node
        self._used: dict[str, int] = {}
        self._taken: dict[str, Intervals] = {}
        self._cards: dict[str, tuple[int, int]] = {}
        self._cards_counted = 0  # Holders.

    @classmethod
    def of_node(cls, spec: NodeSpec, holders: Iterable[Allocation]) -> Self:
        return cls(spec.resources, holders, spec)

    @property
    def where(self) -> str:
        return f"on {self.node.name}" if self.node else "in the cluster"

    def add(self, allocation: Allocation) -> None:
        self.holders.append(allocation)
        for name in self._used:
            self._used[name] += allocation.booking.amounts.get(name, 0)
        for held in allocation.booking.items:
            if held.resource in self._taken:
                self._taken[held.resource] |= held.items

    def used(self, name: str) -> int:
        if name not in self._used:
            self._used[name] = sum([held.booking.amounts.get(name, 0) for held in self.holders])
        return self._used[name]

    def taken(self, name: str) -> Intervals:
        if name not in self._taken:
            self._taken[name] = Intervals.of(
                span
                for holder in self.holders
                for held in holder.booking.items
                if held.resource == name
                for span in held.items.spans
            )
        return self._taken[name]

    def loads(self) -> list[Load]:
        """One for each of the node's cards, in order."""
        held, start = self._cards, self._cards_counted
        self._cards_counted = len(self.holders)
        for holder in self.holders[start:]:
            for card in holder.booking.cards:
                (mib, thousandths), more = held.get(card.id, (0, 0)), load_of(card)
                held[card.id] = mib + more[0], thousandths + more[1]
        devices = self.node.devices if self.node else ()
        return [Load(device.memory_mib, *held.get(device.id, (0, 0))) for device in devices]

    def held_by(self, holds: Callable[[Booking], int]) -> str:
        """Names those for whom `holds` is not zero, the largest first."""
        found = [(-holds(holder.booking), holder.name) for holder in self.holders]
        return listed([name for size, name in sorted(found) if size])


def staying(allocations: Iterable[Allocation]) -> list[Allocation]:
    return [allocation for allocation in allocations if allocation.phase is not Phase.STOPPING]


def amount_of(booking: Booking, name: str) -> int:
    """How much of a quantity, or how many items, a booking holds."""
    items = sum(held.items.size for held in booking.items if held.resource == name)
    return booking.amounts.get(name, 0) + items


def holds_any(booking: Booking, name: str, items: Intervals) -> bool:
    return any(held.resource == name and held.items & items for held in booking.items)


def holds_card(booking: Booking, card_id: str) -> bool:
    return any(card.id == card_id for card in booking.cards)
