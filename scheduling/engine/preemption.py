"""Chooses the least that must end for an instance to fit."""

import heapq
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from cluster.resources.booking import Booking
from cluster.resources.kinds import CPU, MEMORY
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.result import DEVICES, Placement
from scheduling.engine.state import Allocation, Phase
from scheduling.engine.stock import amount_of, staying

PRIORITY_GAP = 10
_MAX_TRIES = 128  # Sets of victims tried on one node, in search of one with fewer.

# The node's fallback tier, then the highest priority evicted, how many, and their size.
_Cost = tuple[int, int, int, int]


class Evictor:
    def __init__(
        self, placer: Placer, nodes: Mask, may_evict: Callable[[Allocation], bool]
    ) -> None:
        self._placer, self._nodes, self._may_evict = placer, nodes, may_evict
        self._snapshot = placer.snapshot

    def place(self, vacancy: Vacancy) -> Placement | None:
        """Evict for an instance that does not fit, and place it. Evicts nothing in vain."""
        placer = self._placer
        is_futile = placer.blocked or placer.ask.problems or placer.is_plan_full
        victims = None if is_futile else self._for_cluster([])
        if victims is None:
            return None
        if not placer.find(vacancy):
            found = self._best_node(vacancy, victims)
            if found is None:
                return None
            vacancy = vacancy._replace(node=self._snapshot.fleet.names[found[0]])
            # Those who leave the node may free cluster-wide resources too, which spares others.
            victims = [it for it in victims if it.node == vacancy.node] + found[1]
            victims += self._for_cluster(victims) or []
        placer.evict(victims)
        return placer.place(vacancy)

    def _evictable(self, allocations: Sequence[Allocation]) -> list[Allocation]:
        rows, family = self._snapshot.fleet.row, self._placer.job.family
        return [
            it
            for it in allocations
            if it.phase is Phase.WANTED
            and self._may_evict(it)
            and not it.owner.foreign
            and it.owner.family != family
            and it.node in rows
            and self._nodes[rows[it.node]]
        ]

    def _for_cluster(self, gone: list[Allocation]) -> list[Allocation] | None:
        shared = self._placer.shared
        if shared is None:
            return []
        holders = [holder for holder in shared.later.holders if holder not in gone]
        return _least(holders, self._evictable(holders), shared.fits_beside)

    def _best_node(
        self, vacancy: Vacancy, gone: list[Allocation]
    ) -> tuple[int, list[Allocation]] | None:
        """A best-first search: a node is worked out only while its bound could still win."""
        if vacancy.node is not None:
            row = self._snapshot.fleet.row.get(vacancy.node)
            victims = None if row is None else self._on_node(row, vacancy, gone)
            return None if row is None or victims is None else (row, victims)
        queue = self._queue
        while queue:
            _, row = heapq.heappop(queue)
            victims = self._on_node(row, vacancy, gone)
            if victims is None:
                continue
            top = max((victim.owner.priority for victim in victims), default=0)
            cost = (
                self._placer.eligibility.tier_of(row),
                top,
                len(victims),
                sum(map(_size, victims)),
            )
            if not queue or (cost, row) <= queue[0]:
                heapq.heappush(queue, ((cost[0], 0, 0, 0), row))  # It may have more to give.
                return row, victims
            heapq.heappush(queue, (cost, row))
        return None

    @cached_property
    def _queue(self) -> list[tuple[_Cost, int]]:
        short = self._placer.room.shortfalls(self._snapshot.fleet.everything)
        rows = np.flatnonzero(self._placer.open & self._nodes).tolist()
        return sorted((bound, row) for row in rows if (bound := self._bound(row, short)))

    def _bound(self, row: int, short: dict[str, Ints]) -> _Cost | None:
        """No set of victims on this node costs less. None if evicting them all would not do."""
        options = self._evictable([*self._snapshot.allocations_on(self._snapshot.fleet.names[row])])
        if not options:
            return None
        count = 1
        for name, column in short.items():
            if (missing := int(column[row])) > 0:
                held = [_held(option.booking, name) for option in options]
                if sum(held) < missing:
                    return None
                count = max(count, -(-missing // max(held)))
        lowest = min(option.owner.priority for option in options)
        size = sum(sorted(map(_size, options))[:count])
        return self._placer.eligibility.tier_of(row), lowest, count, size

    def _on_node(
        self, row: int, vacancy: Vacancy, gone: list[Allocation]
    ) -> list[Allocation] | None:
        placer = self._placer
        if not placer.open[row] or placer.spreading.is_capped(row):
            return None
        there = staying(self._snapshot.allocations_on(self._snapshot.fleet.names[row]))
        holders = [holder for holder in there if holder not in gone]
        candidates = placer.fit.candidates(row, cards=vacancy.cards)
        return _least(
            holders,
            self._evictable(holders),
            lambda kept: isinstance(placer.fit.beside(row, kept, candidates), Booking),
        )


def _least(
    holders: Sequence[Allocation],
    options: Sequence[Allocation],
    fits_beside: Callable[[list[Allocation]], bool],
) -> list[Allocation] | None:
    """The lowest priorities that are enough; of those the fewest, and then the smallest."""

    def is_enough(victims: Sequence[Allocation]) -> bool:
        ids = {victim.id for victim in victims}
        return fits_beside([holder for holder in holders if holder.id not in ids])

    if is_enough([]):
        return []
    options = sorted(options, key=lambda it: (_size(it), it.owner.priority, -it.id))
    levels = sorted({option.owner.priority for option in options})
    pools = ([it for it in options if it.owner.priority <= level] for level in levels)
    pool = next(filter(is_enough, pools), None)
    if pool is None:
        return None
    if single := next((option for option in pool if is_enough([option])), None):
        return [single]
    victims = list(pool)
    for spared in pool:
        if is_enough(rest := [victim for victim in victims if victim is not spared]):
            victims = rest
    sets = chain.from_iterable(combinations(pool, n) for n in range(2, len(victims) + 1))
    tries = sorted(islice(sets, _MAX_TRIES), key=lambda it: (len(it), sum(map(_size, it))))
    return list(next(filter(is_enough, tries), victims))


def _size(allocation: Allocation) -> int:
    """A rough common measure, in which a card weighs as much as 100 GiB."""
    booking = allocation.booking
    cards = sum(100 * card.thousandths or card.memory_mib for card in booking.cards)
    return booking.amounts.get(CPU, 0) + booking.amounts.get(MEMORY, 0) + cards


def _held(booking: Booking, name: str) -> int:
    return len(booking.cards) if name == DEVICES else amount_of(booking, name)
