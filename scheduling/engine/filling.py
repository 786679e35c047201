"""Fills vacancies with one version of one group, evicting where it may."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from scheduling.engine.asks import resolve
from scheduling.engine.columns import Mask
from scheduling.engine.draft import Draft
from scheduling.engine.eligibility import Check, Eligibility
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.preemption import Evictor
from scheduling.engine.result import Pin, Placement
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation
from scheduling.jobspec.spec import Group, JobSpec


class Eviction(NamedTuple):
    """Who may be evicted, and on which nodes."""

    nodes: Mask
    allows: Callable[[Allocation], bool]


EvictionRule = Callable[[int], Eviction | None]
"""What work of a given priority may evict."""


class Attempt(NamedTuple):
    draft: Draft
    placed: list[Placement]
    failed: list[Vacancy]
    stuck: Placer | None  # The placer that met the first failure.


class Filler:
    def __init__(
        self,
        snapshot: Snapshot,
        job: JobSpec,
        group: Group,
        pins: Sequence[Pin],
        eviction: EvictionRule,
        version: int | None = None,  # Of `job`, unless it is the current one.
    ) -> None:
        self._job, self._group, self._eviction, self._version = job, group, eviction, version
        self._fleet = snapshot.fleet
        self._ask = resolve(snapshot, group)
        self.by_index = any(v.per_alloc and v.type == "host" for v in group.volumes.values())
        self._eligibilities: dict[int, Eligibility] = {}
        self._pins: Mapping[object, Pin] = {
            (pin.node if job.type.on_every_node else pin.index, pin.replaces): pin
            for pin in pins
            if pin.version == version
        }

    def eligibility(self, index: int) -> Eligibility:
        index = index if self.by_index else 0
        if index not in self._eligibilities:
            found = Eligibility(self._fleet, self._job, self._group, self._ask, index)
            self._eligibilities[index] = found
        return self._eligibilities[index]

    def placer(self, draft: Draft, index: int = 0, service: Check | None = None) -> Placer:
        return Placer(draft, self._job, self._group, self._ask, self.eligibility(index), service)

    def attempt(
        self, draft: Draft, vacancies: Sequence[Vacancy], service: Check | None = None
    ) -> Attempt:
        if self._pins and not service:
            vacancies = sorted(map(self._pinned, vacancies), key=lambda it: it.cards is None)
        placed: list[Placement] = []
        failed: list[Vacancy] = []
        placer = stuck = evictor = None
        for position, vacancy in enumerate(vacancies):
            if placer is None or self.by_index:
                placer, evictor = self.placer(draft, vacancy.number, service), None
            placement = placer.place(vacancy)
            if placement is None and not service and self._evictable:
                evictor = evictor or Evictor(placer, *self._evictable)
                placement = evictor.place(vacancy)
            if placement:
                placed.append(placement)
                continue
            stuck = stuck or placer
            if vacancy.node is None and not self.by_index:  # The rest are no different.
                failed += vacancies[position:]
                break
            failed.append(vacancy)
        if self._version is not None and placed:
            placed = [replace(placement, version=self._version) for placement in placed]
            draft.placed[-len(placed) :] = placed
        return Attempt(draft, placed, failed, stuck)

    @cached_property
    def _evictable(self) -> Eviction | None:
        return self._eviction(self._job.priority)

    def _pinned(self, vacancy: Vacancy) -> Vacancy:
        pin = self._pins.get((vacancy.place_in(self._job), vacancy.replaces))
        if pin is None or vacancy.node not in (None, pin.node):
            return vacancy
        return vacancy._replace(node=pin.node, cards=pin.cards)
