"""Chooses the least that must end for an instance to fit."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, combinations, islice, takewhile
from typing import NamedTuple

import numpy as np

from cluster.resources.booking import Booking
from cluster.resources.kinds import CPU, MEMORY
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.result import DEVICES, Placement
from scheduling.engine.state import Allocation, Gang, Phase
from scheduling.engine.stock import amount_of, staying
from scheduling.jobspec.spec import JobKey

PRIORITY_GAP = 10
_MAX_TRIES = 128  # Sets of victims tried on one node, in search of one with fewer.

# The node's fallback tier, then the highest priority evicted, how many, and their size.
_Cost = tuple[int, int, int, int]


class _Victim(NamedTuple):
    """What is evicted together: one instance, or every instance of a gang, wherever it runs."""

    members: tuple[Allocation, ...]
    ids: set[int]
    priority: int
    size: int


class Evictor:
    def __init__(
        self, placer: Placer, nodes: Mask, may_evict: Callable[[Allocation], bool]
    ) -> None:
        self._placer, self._nodes, self._may_evict = placer, nodes, may_evict
        self._draft, self._fleet = placer.draft, placer.fleet
        self._gangs: dict[tuple[JobKey, str], _Victim | None] = {}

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
            node = self._fleet.names[found[0]]
            vacancy = vacancy._replace(node=node)
            # Those who leave the node may free cluster-wide resources too, which spares others.
            victims = [v for v in victims if any(it.node == node for it in v.members)] + found[1]
            victims += self._for_cluster(victims) or []
        placer.evict(_members(victims))
        self._reconsider(victims)
        return placer.place(vacancy)

    def _is_evictable(self, allocation: Allocation) -> bool:
        owner, row = allocation.owner, self._fleet.row.get(allocation.node)
        return (
            allocation.phase is Phase.WANTED
            and self._may_evict(allocation)
            and not owner.foreign
            and owner.family != self._placer.job.family
            and row is not None
            and bool(self._nodes[row])
        )

    def _victim(self, allocation: Allocation) -> _Victim | None:
        """A gang is safe if any one of its instances is."""
        owner = allocation.owner
        if not self._is_evictable(allocation):
            return None
        if not owner.gang:
            return _Victim((allocation,), {allocation.id}, owner.priority, _size(allocation))
        key = _gang_of(allocation)
        if key not in self._gangs:
            of_job = self._draft.snapshot.allocations_of(owner.job)
            members = [
                it
                for it in of_job
                if it.phase is Phase.WANTED and it.owner.gang and _gang_of(it) == key
            ]
            members.sort(key=lambda it: it.id)
            top = max(member.owner.priority for member in members)
            gang = _Victim(tuple(members), {it.id for it in members}, top, sum(map(_size, members)))
            self._gangs[key] = gang if all(map(self._is_evictable, members)) else None
        return self._gangs[key]

    def _options(self, holders: Iterable[Allocation]) -> list[_Victim]:
        return list({it.members[0].id: it for it in map(self._victim, holders) if it}.values())

    def _for_cluster(self, gone: list[_Victim]) -> list[_Victim] | None:
        shared = self._placer.shared
        if shared is None:
            return []
        holders = _without(shared.later.holders, gone)
        return _least(holders, self._options(holders), shared.fits_beside)

    def _reconsider(self, victims: list[_Victim]) -> None:
        """A gang leaves room on other nodes too, which makes them cheaper than they were."""
        placer, rows = self._placer, self._fleet.row
        gangs = [victim for victim in victims if len(victim.members) > 1]
        for row in {rows[member.node] for member in _members(gangs)}:
            if placer.open[row]:
                heapq.heappush(self._queue, ((placer.eligibility.tier_of(row), 0, 0, 0), row))

    def _best_node(self, vacancy: Vacancy, gone: list[_Victim]) -> tuple[int, list[_Victim]] | None:
        """A best-first search: a node is worked out only while its bound could still win."""
        if vacancy.node is not None:
            row = self._fleet.row.get(vacancy.node)
            victims = None if row is None else self._on_node(row, vacancy, gone)
            return None if row is None or victims is None else (row, victims)
        queue = self._queue
        while queue:
            _, row = heapq.heappop(queue)
            victims = self._on_node(row, vacancy, gone)
            if victims is None:
                continue
            top = max((victim.priority for victim in victims), default=0)
            cost = (self._placer.eligibility.tier_of(row), top, *_weight(victims))
            if not queue or (cost, row) <= queue[0]:
                heapq.heappush(queue, ((cost[0], 0, 0, 0), row))  # It may have more to give.
                return row, victims
            heapq.heappush(queue, (cost, row))
        return None

    @cached_property
    def _queue(self) -> list[tuple[_Cost, int]]:
        short = self._placer.room.shortfalls(self._fleet.everything)
        rows = np.flatnonzero(self._placer.open & self._nodes).tolist()
        return sorted((bound, row) for row in rows if (bound := self._bound(row, short)))

    def _bound(self, row: int, short: dict[str, Ints]) -> _Cost | None:
        """No set of victims on this node costs less. None if evicting them all would not do."""
        there = self._draft.snapshot.allocations_on(self._fleet.names[row])
        options = list(filter(self._is_evictable, there))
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

    def _on_node(self, row: int, vacancy: Vacancy, gone: list[_Victim]) -> list[_Victim] | None:
        placer = self._placer
        if not placer.open[row] or placer.spreading.is_capped(row):
            return None
        there = staying(self._draft.snapshot.allocations_on(self._fleet.names[row]))
        holders = _without(there, gone)
        candidates = placer.fit.candidates(row, cards=vacancy.cards)
        return _least(
            holders,
            self._options(holders),
            lambda kept: isinstance(placer.fit.beside(row, kept, candidates), Booking),
        )


def _least(
    holders: Sequence[Allocation],
    options: Sequence[_Victim],
    fits_beside: Callable[[list[Allocation]], bool],
) -> list[_Victim] | None:
    """The lowest priorities that are enough; of those the fewest instances, then the smallest."""

    def is_enough(victims: Sequence[_Victim]) -> bool:
        return fits_beside(_without(holders, victims))

    if is_enough([]):
        return []
    options = sorted(
        options, key=lambda it: (len(it.members), it.size, it.priority, -it.members[0].id)
    )
    levels = sorted({option.priority for option in options})
    pools = ([it for it in options if it.priority <= level] for level in levels)
    pool = next(filter(is_enough, pools), None)
    if pool is None:
        return None
    single = next(([option] for option in pool if is_enough([option])), None)
    if single and len(single[0].members) == 1:
        return single
    victims = list(pool)
    for spared in sorted(pool, key=lambda it: -len(it.members)):
        if is_enough(rest := [victim for victim in victims if victim is not spared]):
            victims = rest
    best = min(victims, single or victims, key=_weight)
    most = min(len(pool), _weight(best)[0])
    sets = chain.from_iterable(combinations(pool, n) for n in range(2, most + 1))
    tries = sorted(islice(sets, _MAX_TRIES), key=_weight)
    no_worse = takewhile(lambda it: _weight(it) <= _weight(best), tries)
    return list(next(filter(is_enough, no_worse), best))


def _gang_of(allocation: Allocation) -> tuple[JobKey, str]:
    owner = allocation.owner
    return owner.job, owner.group if owner.gang is Gang.GROUP else ""


def _members(victims: Iterable[_Victim]) -> list[Allocation]:
    return [member for victim in victims for member in victim.members]


def _without(holders: Iterable[Allocation], victims: Iterable[_Victim]) -> list[Allocation]:
    kept = {holder.id: holder for holder in holders}
    for victim in victims:
        for key in kept.keys() & victim.ids:
            del kept[key]
    return list(kept.values())


def _weight(victims: Sequence[_Victim]) -> tuple[int, int]:
    return sum(len(it.members) for it in victims), sum(it.size for it in victims)


def _size(allocation: Allocation) -> int:
    """A rough common measure, in which a card weighs as much as 100 GiB."""
    booking = allocation.booking
    cards = sum(100 * card.thousandths or card.memory_mib for card in booking.cards)
    return booking.amounts.get(CPU, 0) + booking.amounts.get(MEMORY, 0) + cards


def _held(booking: Booking, name: str) -> int:
    return len(booking.cards) if name == DEVICES else amount_of(booking, name)
