"""Plans one group: fills its vacancies, and replaces instances as fast as its rules allow."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scheduling.engine.asks import resolve
from scheduling.engine.columns import Mask
from scheduling.engine.draft import Draft
from scheduling.engine.eligibility import Check, Eligibility, in_service
from scheduling.engine.explain import causes
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.preemption import Evictor
from scheduling.engine.reconcile import Reconciler
from scheduling.engine.result import Pin, Placement, Reason, StopCause, Unplaced, Verdict
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, NodeStatus, Progress
from scheduling.jobspec.spec import Group, JobSpec, Migrate, Update


class Eviction(NamedTuple):
    """Who may be evicted, and on which nodes."""

    nodes: Mask
    allows: Callable[[Allocation], bool]


class Attempt(NamedTuple):
    draft: Draft
    placed: list[Placement]
    failed: list[Vacancy]
    stuck: Placer | None  # The placer that met the first failure.


class GroupPlanner:
    def __init__(
        self,
        snapshot: Snapshot,
        job: JobSpec,
        group: Group,
        progress: Progress,
        live: Sequence[Allocation] = (),
        pins: Sequence[Pin] = (),
        eviction: Callable[[], Eviction | None] = lambda: None,
    ) -> None:
        self.job, self.group, self._progress, self._eviction = job, group, progress, eviction
        self._fleet = snapshot.fleet
        self._ask = resolve(snapshot, group)
        self._by_index = any(v.per_alloc and v.type == "host" for v in group.volumes.values())
        self._eligibilities: dict[int, Eligibility] = {}
        self._pins: Mapping[object, Pin] = {
            (pin.node if job.type.on_every_node else pin.index, pin.replaces): pin for pin in pins
        }
        self.changes = Reconciler(snapshot, job, group, progress, self._eligibility).run(live)
        self.unplaced: Unplaced | None = None
        self.deferred = 0
        self.notices: list[str] = []

    def placer(self, draft: Draft, index: int = 0, service: Check | None = None) -> Placer:
        return Placer(draft, self.job, self.group, self._ask, self._eligibility(index), service)

    def run(self, draft: Draft) -> Draft:
        """Take the group's next step. The draft given may be changed, or left for a fork."""
        changes, first = self.changes, len(draft.placed)
        filled = self._fill(draft, changes.missing)
        draft = filled.draft
        draft, stranded = self._move(draft, changes.leaving, len(filled.placed))
        before_rolling = len(draft.placed)
        draft, stuck = self._roll(draft, before_rolling - first)
        # What was replaced may have left room for what found none.
        if len(draft.placed) > before_rolling:
            draft, stranded = self._move(draft, stranded, len(draft.placed) - first)
        if filled.failed and len(draft.placed) > first + len(filled.placed):
            filled = self._fill(draft, filled.failed)
            draft = filled.draft

        if given_up := [old for old in stranded if old.id in self._progress.moves]:
            self.notices += [f"{old.name} stays: its new node has no room now." for old in given_up]
        kept = [old for old in stranded + stuck if old.id not in self._progress.moves]
        if filled.failed or kept:
            self.unplaced = self._explain(draft, filled.failed, kept)
        self.deferred += len(changes.lingering) + len(changes.shadowed)
        return draft

    # Filling vacancies

    def _eligibility(self, index: int) -> Eligibility:
        index = index if self._by_index else 0
        if index not in self._eligibilities:
            found = Eligibility(self._fleet, self.job, self.group, self._ask, index)
            self._eligibilities[index] = found
        return self._eligibilities[index]

    def _fill(self, draft: Draft, vacancies: Sequence[Vacancy]) -> Attempt:
        """For a gang, all or none."""
        if not self.group.gang:
            return self._attempt(draft, vacancies)
        attempt = self._attempt(draft.fork(), vacancies)
        return Attempt(draft, [], list(vacancies), attempt.stuck) if attempt.failed else attempt

    def _attempt(
        self, draft: Draft, vacancies: Sequence[Vacancy], service: Check | None = None
    ) -> Attempt:
        if self._pins and not service:
            vacancies = sorted(map(self._pinned, vacancies), key=lambda it: it.cards is None)
        placed: list[Placement] = []
        failed: list[Vacancy] = []
        placer = stuck = evictor = None
        for position, vacancy in enumerate(vacancies):
            if placer is None or self._by_index:
                placer, evictor = self.placer(draft, vacancy.number, service), None
            placement = placer.place(vacancy)
            if placement is None and not service and (eviction := self._eviction()):
                evictor = evictor or Evictor(placer, *eviction)
                placement = evictor.place(vacancy)
            if placement:
                placed.append(placement)
                continue
            stuck = stuck or placer
            if vacancy.node is None and not self._by_index:  # The rest are no different.
                return Attempt(draft, placed, [*failed, *vacancies[position:]], stuck)
            failed.append(vacancy)
        return Attempt(draft, placed, failed, stuck)

    def _pinned(self, vacancy: Vacancy) -> Vacancy:
        slot = vacancy.node if self.job.type.on_every_node else vacancy.number
        pin = self._pins.get((slot, vacancy.replaces))
        if pin is None or vacancy.node not in (None, pin.node):
            return vacancy
        return vacancy._replace(node=pin.node, cards=pin.cards)

    # Replacing instances

    def _limit(self, rules: Update | Migrate | None, starting: int) -> int | None:
        """How many more instances may be disturbed now. None is no limit."""
        if not (rules and rules.max_parallel) or self._progress.at_once:
            return None
        current = self.changes.unchanged + self.changes.in_place
        return max(0, rules.max_parallel - starting - sum(not it.healthy for it in current))

    def _move(
        self, draft: Draft, olds: list[Allocation], starting: int
    ) -> tuple[Draft, list[Allocation]]:
        return self._replace(
            draft, olds, self._limit(self.group.migrate, starting), StopCause.MOVED
        )

    def _roll(self, draft: Draft, starting: int) -> tuple[Draft, list[Allocation]]:
        outdated, update, progress = self.changes.outdated, self.group.update, self._progress
        if not outdated or progress.halted:
            self.deferred += len(outdated)
            return draft, []
        is_new_code = any(old.owner.runtime != self.group.runtime for old in outdated)
        has_canaries = update and update.canary and not self.job.type.on_every_node
        if update and has_canaries and is_new_code and not (progress.promoted or progress.at_once):
            current = self.changes.unchanged + self.changes.in_place
            return self._start_canaries(draft, update.canary - sum(it.canary for it in current))
        failing = 0 if self.job.type.finishes else len(self._settled())
        limit = self._limit(update, starting + failing)
        return self._replace(draft, outdated, limit, StopCause.REPLACED)

    def _settled(self) -> list[object]:
        return [slot for group, slot in self._progress.settled if group == self.group.name]

    def _start_canaries(self, draft: Draft, wanted: int) -> tuple[Draft, list[Allocation]]:
        outdated = self.changes.outdated
        wanted = max(0, wanted - len(self._settled()))
        beside = self._attempt(draft, [Vacancy(it.index, canary=True) for it in outdated[:wanted]])
        shadowed = {placement.index for placement in beside.placed}
        self.deferred += len(shadowed)
        rest = [old for old in outdated if old.index not in shadowed]
        limit = len(beside.failed)
        draft, stuck = self._replace(draft, rest, limit, StopCause.REPLACED, canary=True)
        if any(it.canary and it.replaces and it.group == self.group.name for it in draft.placed):
            self.notices.append(
                f'There is no room for an extra instance of "{self.group.name}", '
                "so a canary takes the place of an old one."
            )
        return draft, stuck

    def _replace(
        self,
        draft: Draft,
        olds: list[Allocation],
        limit: int | None,
        cause: StopCause,
        *,
        canary: bool = False,
    ) -> tuple[Draft, list[Allocation]]:
        """Stop only instances whose replacement has a place. Returns those that have none."""
        budget = len(olds) if limit is None or (self.group.gang and limit) else limit

        def swap(chosen: list[Allocation]) -> tuple[Draft, list[Allocation]]:
            return self._swap(draft, chosen, cause, canary)

        pinned = {pin.replaces for pin in self._pins.values()}
        first = [old for old in olds if old.id in pinned]
        while olds and budget > 0:
            trial, done = swap((first or olds)[:budget])
            if not done and budget < len(olds):  # The first few are stuck, but others may not be.
                trial, done = swap(swap(olds)[1][:budget])
            if not done and not self.group.gang:
                trial, done = swap(olds[:1])
            if not done:
                return draft, olds
            draft, first, budget, ids = trial, [], budget - len(done), {old.id for old in done}
            olds = [old for old in olds if old.id not in ids]
        self.deferred += len(olds)
        return draft, []

    def _swap(
        self, draft: Draft, olds: list[Allocation], cause: StopCause, canary: bool
    ) -> tuple[Draft, list[Allocation]]:
        """Release them all and place as many; if some fail, try again with fewer."""
        while olds:
            trial = draft.fork()
            trial.stop(olds, cause)
            attempt = self._attempt(trial, [self._successor(old, canary) for old in olds])
            if not attempt.failed:
                return trial, olds
            olds = [] if self.group.gang else self._making_room(olds, attempt.placed)
        return draft, []

    def _successor(self, old: Allocation, canary: bool = False) -> Vacancy:
        node = old.node if self.job.type.on_every_node else self._progress.moves.get(old.id)
        return Vacancy(old.index, node, replaces=old.id, canary=canary)

    def _making_room(self, olds: list[Allocation], placed: list[Placement]) -> list[Allocation]:
        """One old instance for each placement: where there is one, the one on its node."""
        if self._by_index or self._progress.moves:
            replaced = {placement.replaces for placement in placed}
            return [old for old in olds if old.id in replaced]
        on_node = defaultdict(list)
        for old in reversed(olds):
            on_node[old.node].append(old.id)
        local = {on_node[it.node].pop() for it in placed if on_node[it.node]}
        return sorted(olds, key=lambda old: old.id not in local)[: len(placed)]

    # Explaining what is left

    def _explain(self, draft: Draft, failed: list[Vacancy], kept: list[Allocation]) -> Unplaced:
        total = len(failed) + len(kept)
        trial, vacancies = draft.fork(), failed or [self._successor(old) for old in kept]
        if not (self.group.gang or self.job.type.on_every_node):
            vacancies = [vacancies[0]._replace(node=None, cards=None)]
        if not failed:
            trial.stop(kept[: len(vacancies)], StopCause.REPLACED)
        among = None
        if self.job.type.on_every_node and vacancies[0].node:
            among = np.zeros(len(self._fleet), np.bool_)
            among[[self._fleet.row[str(vacancy.node)] for vacancy in vacancies]] = True

        # A node that is set aside comes back by itself, so it is worth waiting for.
        service = in_service(self._fleet, (NodeStatus.READY, NodeStatus.SET_ASIDE))
        in_empty = self._attempt(Draft(draft.snapshot.emptied()), vacancies, service)
        if in_empty.stuck and (self.group.gang or not in_empty.placed):
            reasons = tuple(cause.reason for cause in causes(in_empty.stuck, among))
            if fitting := len(in_empty.placed):
                gang = f"the gang has {total} instances, and an empty cluster holds {fitting}"
                reasons = (Reason(len(self._fleet), gang), *reasons)
            return Unplaced(self.group.name, total, Verdict.NEVER, reasons, len(kept))
        now = self._attempt(trial, vacancies, in_service(self._fleet))
        found = causes(now.stuck or self.placer(trial), among)
        short_of = tuple(sorted({cause.short_of for cause in found} - {""}))
        reasons = tuple(cause.reason for cause in found)
        return Unplaced(self.group.name, total, Verdict.WAITING, reasons, len(kept), short_of)
