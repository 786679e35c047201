"""Plans one group: fills its vacancies, and replaces instances as fast as its rules allow."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from scheduling.engine.draft import Draft
from scheduling.engine.eligibility import Check, in_service
from scheduling.engine.explain import causes
from scheduling.engine.filling import Attempt, EvictionRule, Filler
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.reconcile import Reconciler
from scheduling.engine.result import Pin, Placement, Reason, StopCause, Unplaced, Verdict
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, NodeStatus, Progress
from scheduling.jobspec.spec import Group, JobSpec, Migrate, Update


class GroupPlanner:
    def __init__(
        self,
        snapshot: Snapshot,
        job: JobSpec,
        group: Group,
        progress: Progress,
        live: Sequence[Allocation] = (),
        pins: Sequence[Pin] = (),
        eviction: EvictionRule = lambda _priority: None,
    ) -> None:
        self.job, self.group, self._progress, self._pins = job, group, progress, pins
        self._fleet = snapshot.fleet
        self._filler = Filler(snapshot, job, group, pins, eviction)
        self._hold = progress.holds.get(group.name)
        self._earlier: dict[int, Filler] = {}  # By version.
        for it in self._hold.versions.values() if self._hold else ():
            old = replace(it.group(group.name), count=group.count)
            self._earlier[it.number] = Filler(snapshot, it.spec, old, pins, eviction, it.number)
        reconciler = Reconciler(snapshot, job, group, progress, self._filler.eligibility)
        self.changes = reconciler.run(live)
        if self._hold and job.type.on_every_node:
            self.changes.missing = list(filter(self._suits_its_version, self.changes.missing))
        self._unplaced_canaries: list[Vacancy] = []  # With no old instance that could give way.
        self.unplaced: Unplaced | None = None
        self.deferred = 0
        self.notices: list[str] = []

    def placer(self, draft: Draft, index: int = 0, service: Check | None = None) -> Placer:
        """For the version of the first instance that is missing, or else for the current one."""
        missing = self.changes.missing
        filler = self._filler_for(missing[0]) if missing else self._filler
        return filler.placer(draft, index, service)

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
        elif self._unplaced_canaries:
            self.unplaced = self._explain(draft, self._unplaced_canaries, [])
        self.deferred += len(changes.lingering) + len(changes.shadowed)
        if self._hold:  # What starts as an earlier version has yet to be rolled out.
            self.deferred += sum(it.version is not None for it in draft.placed[first:])
        return draft

    # Filling vacancies

    def _fill(self, draft: Draft, vacancies: Sequence[Vacancy]) -> Attempt:
        """For a gang, all or none."""
        if not self.group.gang:
            return self._attempt(draft, vacancies)
        attempt = self._attempt(draft.fork(), vacancies)
        return Attempt(draft, [], list(vacancies), attempt.stuck) if attempt.failed else attempt

    def _attempt(
        self, draft: Draft, vacancies: Sequence[Vacancy], service: Check | None = None
    ) -> Attempt:
        if not self._hold:
            return self._filler.attempt(draft, vacancies, service)
        shares = defaultdict(list)
        for vacancy in vacancies:
            shares[self._filler_for(vacancy)].append(vacancy)
        parts = [filler.attempt(draft, share, service) for filler, share in shares.items()]
        return Attempt(
            draft,
            [placement for part in parts for placement in part.placed],
            [vacancy for part in parts for vacancy in part.failed],
            next((part.stuck for part in parts if part.stuck), None),
        )

    def _filler_for(self, vacancy: Vacancy) -> Filler:
        """Under a hold, only a canary brings the current version to a slot that had another."""
        place = vacancy.place_in(self.job)
        if not self._hold or vacancy.canary or place is None:
            return self._filler
        version = self._hold.version_of((self.group.name, place))
        return self._earlier[version.number] if version else self._filler

    def _suits_its_version(self, vacancy: Vacancy) -> bool:
        qualified = self._filler_for(vacancy).eligibility(0).qualified
        return vacancy.node is None or bool(qualified[self._fleet.row[vacancy.node]])

    # Replacing instances

    def _limit(self, rules: Update | Migrate | None, starting: int) -> int | None:
        """How many more instances may be disturbed now. None is no limit."""
        if not (rules and rules.max_parallel) or self._progress.at_once:
            return None
        changes = self.changes
        serving = changes.unchanged + changes.in_place
        if self._hold:  # Old instances are being started too, and a canary beside one is a spare.
            serving = [it for it in serving if not it.canary] + changes.outdated + changes.shadowed
        return max(0, rules.max_parallel - starting - sum(not it.healthy for it in serving))

    def _move(
        self, draft: Draft, olds: list[Allocation], starting: int
    ) -> tuple[Draft, list[Allocation]]:
        if not olds:
            return draft, []
        limit = self._limit(self.group.migrate, starting)
        return self._replace(draft, olds, limit, StopCause.MOVED)

    def _roll(self, draft: Draft, starting: int) -> tuple[Draft, list[Allocation]]:
        outdated, update, progress = self.changes.outdated, self.group.update, self._progress
        if progress.halted or not (outdated or self._hold):
            self.deferred += len(outdated)
            return draft, []
        is_new_code = any(old.owner.runtime != self.group.runtime for old in outdated)
        has_canaries = update and update.canary and not self.job.type.on_every_node
        is_on_trial = self._hold or (is_new_code and not (progress.promoted or progress.at_once))
        if update and has_canaries and is_on_trial:
            current = self.changes.unchanged + self.changes.in_place
            started = sum(it.canary for it in current) + self._restarted_canaries()
            return self._start_canaries(draft, update.canary - started)
        failing = 0 if self.job.type.finishes else len(self._settled())
        limit = self._limit(update, starting + failing)
        return self._replace(draft, outdated, limit, StopCause.REPLACED)

    def _restarted_canaries(self) -> int:
        """Those that are moving or missing, which are placed again in their own slots."""
        moving = [it for it in self.changes.leaving if self._is_canary(it)]
        return len(moving) + sum(vacancy.canary for vacancy in self.changes.missing)

    def _is_canary(self, allocation: Allocation) -> bool:
        """An allocation keeps its mark after it is promoted, and into later rollouts."""
        is_current = allocation.owner.runtime == self.group.runtime
        return allocation.canary and is_current and bool(self._hold) and not self._progress.promoted

    def _settled(self) -> list[object]:
        return [slot for group, slot in self._progress.settled if group == self.group.name]

    def _start_canaries(self, draft: Draft, wanted: int) -> tuple[Draft, list[Allocation]]:
        outdated = self.changes.outdated
        wanted = max(0, wanted - len(self._settled()))
        indexes = [old.index for old in outdated] + self.changes.absent
        beside = self._attempt(draft, [Vacancy(index, canary=True) for index in indexes[:wanted]])
        shadowed = {placement.index for placement in beside.placed}
        self.deferred += len(shadowed)
        rest = [old for old in outdated if old.index not in shadowed]
        if not rest:
            self._unplaced_canaries = beside.failed
        limit = len(beside.failed)
        draft, stuck = self._replace(draft, rest, limit, StopCause.REPLACED, canary=True)
        gave_way = {old.id for old in rest}
        if any(it.replaces in gave_way for it in draft.placed):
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

        pinned = {pin.replaces for pin in self._pins}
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
        return Vacancy(old.index, node, replaces=old.id, canary=canary or self._is_canary(old))

    def _making_room(self, olds: list[Allocation], placed: list[Placement]) -> list[Allocation]:
        """One old instance for each placement: where there is one, the one on its node."""
        if self._filler.by_index or self._progress.moves or self._hold:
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
        outdated = {old.id for old in self.changes.outdated} if self._hold else ()
        trial = draft.fork()
        vacancies = failed or [self._successor(old, canary=old.id in outdated) for old in kept]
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
