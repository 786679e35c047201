"""Places instances of one group, one after another."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cluster.nodespec.spec import Algorithm
from cluster.resources.booking import Booking
from scheduling.engine import keys, scores
from scheduling.engine.asks import Ask
from scheduling.engine.assign import Shortage
from scheduling.engine.columns import Ints
from scheduling.engine.draft import Draft
from scheduling.engine.eligibility import Check, Eligibility, in_service
from scheduling.engine.env import task_env
from scheduling.engine.fitting import Grant, NodeFit, SharedFit
from scheduling.engine.packing import Packing
from scheduling.engine.ranking import Ranking
from scheduling.engine.reservations import reserved_nodes, reserved_resources
from scheduling.engine.result import Placement, StopCause, TaskGrant
from scheduling.engine.room import Room
from scheduling.engine.spreading import Spreading
from scheduling.engine.state import Allocation, Owner, Phase, slot_of
from scheduling.jobspec.spec import Group, JobSpec, JobType

MAX_PLAN_SIZE = 250_000
MAX_SEARCHES_GIVEN_UP = 10


class Vacancy(NamedTuple):
    """One instance that needs a place."""

    number: int  # Its index.
    node: str | None = None  # Only there.
    cards: tuple[str, ...] | None = None  # Only those.
    avoid: str | None = None  # There only as a last resort.
    replaces: int | None = None
    canary: bool = False

    def place_in(self, job: JobSpec) -> int | str | None:
        """What tells it from the group's other instances, as in a `Slot`."""
        return self.node if job.type.on_every_node else self.number


class Spot(NamedTuple):
    ranking: Ranking
    row: int
    grant: Grant


class Placer:
    def __init__(
        self,
        draft: Draft,
        job: JobSpec,
        group: Group,
        ask: Ask,
        eligibility: Eligibility,
        service: Check | None = None,
    ) -> None:
        self.draft, self.job, self.group, self.ask = draft, job, group, ask
        snapshot = draft.snapshot
        self.fleet, self._resources = snapshot.fleet, snapshot.resources
        self.eligibility = eligibility
        self.service = service or in_service(snapshot.fleet)
        self.reservation = reserved_nodes(snapshot, job)
        self.open = eligibility.qualified & self.service.passed
        if self.reservation:
            self.open &= self.reservation.passed
        self.room = Room(draft, ask)
        self.spreading = Spreading(self.room, job, group, eligibility)
        self._packing = Packing(self.room, group.count)
        self.fit = NodeFit(self.room, self._packing)
        self.shared = SharedFit(draft, ask) if ask.shared.names else None
        self.blocked = reserved_resources(snapshot, job, ask.shared.names)
        self.refused: dict[int, list[Shortage]] = {}  # By the exact fit, after passing the quick.
        self._searches_given_up = 0
        self._owner = Owner.of(job, group)
        self._last: tuple[Booking, dict[str, TaskGrant]] | None = None
        self._leaving: dict[object, tuple[int, ...]] = {}
        for old in snapshot.allocations_of(job.key):
            if old.phase is Phase.STOPPING and old.owner.group == group.name:
                slot = slot_of(old)[1]
                self._leaving[slot] = (*self._leaving.get(slot, ()), old.id)

    @cached_property
    def rankings(self) -> list[Ranking]:
        scheduler = self.draft.snapshot.scheduler
        if self.ask.problems or not np.count_nonzero(self.open):
            return []
        if self.group.algorithm or not (scheduler.pools or scheduler.classes):
            parts = {self.group.algorithm or scheduler.algorithm: self.open}
        else:
            under = scores.by_algorithm(self.fleet, scheduler)
            parts = {algorithm: mask & self.open for algorithm, mask in under.items()}
        apart = self.job.type is JobType.SERVICE
        return [
            Ranking(algorithm, mask, self.room, self.spreading, self._packing, apart=apart)
            for algorithm, mask in parts.items()
        ]

    @property
    def is_plan_full(self) -> bool:
        return self.draft.size + self.ask.size > MAX_PLAN_SIZE

    def place(self, vacancy: Vacancy) -> Placement | None:
        shared = self.shared.grant() if self.shared else None
        if self.blocked or isinstance(shared, list) or self.is_plan_full:
            return None
        spot = self.find(vacancy)
        return self._book(vacancy, spot, shared) if spot else None

    def find(self, vacancy: Vacancy) -> Spot | None:
        """The best node that has room, leaving cluster-wide resources aside."""
        while choice := self._choose(vacancy):
            ranking, row = choice
            pack = ranking.algorithm is Algorithm.BINPACK
            grant = self.fit.grant(row, pack=pack, cards=vacancy.cards)
            if not isinstance(grant, list):
                return Spot(ranking, row, grant)
            if vacancy.cards:
                return None
            self.refused[row] = grant
            ranking.refuse(row)
            self._searches_given_up += any(shortage.gave_up for shortage in grant)
            if self._searches_given_up >= MAX_SEARCHES_GIVEN_UP:
                return None
        return None

    def evict(self, victims: Sequence[Allocation]) -> None:
        self.draft.stop(victims, StopCause.PREEMPTED)
        for row in {self.fleet.row[victim.node] for victim in victims}:
            self.refused.pop(row, None)
            for ranking in self.rankings:
                ranking.released(row)
        if self.shared:
            self.shared.reload()

    def keys(self, ranking: Ranking) -> Ints:
        bias = self.spreading.bias
        return ranking.keys() if bias is None else ranking.keys() + bias

    def terms(self, ranking: Ranking, row: int) -> dict[str, float]:
        terms = ranking.terms(row)
        return terms if self.spreading.bias is None else self.spreading.terms(row) | terms

    def _choose(self, vacancy: Vacancy) -> tuple[Ranking, int] | None:
        rows = self.fleet.row
        if vacancy.node is not None:
            return self._at(rows.get(vacancy.node))
        avoided = rows.get(vacancy.avoid) if vacancy.avoid else None
        best = []
        for ranking in self.rankings:
            ranks = self.keys(ranking)
            if avoided is not None:
                ranks = ranks.copy()
                ranks[avoided] = keys.NO_ROOM
            row = int(ranks.argmin())
            if ranks[row] < keys.NO_ROOM:
                best.append((int(ranks[row]), ranking, row))
        if len(best) > 1:
            best.sort(key=lambda found: self._across_algorithms(found[0], found[2]))
        return best[0][1:] if best else self._at(avoided)

    def _across_algorithms(self, key: int, row: int) -> tuple[tuple[int, int], float, int]:
        return keys.requested(key), scores.booked(self.room, slice(row, row + 1), 0).item(), row

    def _at(self, row: int | None) -> tuple[Ranking, int] | None:
        if row is None or self.spreading.is_capped(row):
            return None
        return next(((r, row) for r in self.rankings if r.keys()[row] < keys.NO_ROOM), None)

    def _book(self, vacancy: Vacancy, spot: Spot, shared: Grant | None) -> Placement:
        ranking, row, (booking, after) = spot
        name = self.fleet.names[row]
        if shared:
            extra, more = shared
            amounts, items = booking.amounts | extra.amounts, booking.items + extra.items
            booking, after = Booking(amounts, items, booking.cards), after + more
        if self.ask.burst_mib:
            booking = Booking(booking.amounts, booking.items, booking.cards, self.ask.burst_mib)
        if self._leaving:  # Two copies of one instance never run at once.
            after += self._leaving.get(name if self.job.type.on_every_node else vacancy.number, ())
        placement = Placement(
            group=self.group.name,
            index=vacancy.number,
            node=name,
            booking=booking,
            tasks=self._grants(row, booking),
            algorithm=ranking.algorithm,
            score=self.terms(ranking, row),
            after=_unique(after) if after else (),
            replaces=vacancy.replaces,
            canary=vacancy.canary,
            fallback=(self.eligibility.tier_of(row) or None) if self.group.fallbacks else None,
        )
        self.spreading.placed(row)
        ranking.placed(row)
        allocation = self.draft.place(self._owner, placement)
        self.draft.size += self.ask.size
        if self.shared:
            self.shared.placed(allocation)
        return placement

    def _grants(self, row: int, booking: Booking) -> dict[str, TaskGrant]:
        if self._last and self._last[0] is booking and not self.ask.kinds:
            return self._last[1]  # Plain amounts read the same on every node.
        spec = self.fleet.nodes[row].spec
        envs = task_env(spec, self._resources, self.group, booking)
        self._last = booking, {task: TaskGrant(env) for task, env in envs.items()}
        return self._last[1]


def _unique(ids: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(ids)))
