"""Sorts a group's allocations by what must happen to them. It places nothing."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np

from cluster.nodespec.spec import Algorithm
from scheduling.engine.attributes import node_attribute
from scheduling.engine.eligibility import Eligibility, in_service
from scheduling.engine.placer import Vacancy
from scheduling.engine.scores import under_setting
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Hold, NodeStatus, Phase, Progress, Slot, slot_of
from scheduling.jobspec.spec import Group, JobSpec


@dataclass
class Changes:
    removed: list[Allocation] = field(default_factory=list)
    superseded: list[Allocation] = field(default_factory=list)  # Their canary was promoted.
    unchanged: list[Allocation] = field(default_factory=list)
    in_place: list[Allocation] = field(default_factory=list)
    outdated: list[Allocation] = field(default_factory=list)  # To replace, as a rollout allows.
    leaving: list[Allocation] = field(default_factory=list)  # To move, as `migrate` allows.
    lingering: list[Allocation] = field(default_factory=list)  # Left on a draining node for now.
    shadowed: list[Allocation] = field(default_factory=list)  # Old, with a canary beside them.
    missing: list[Vacancy] = field(default_factory=list)
    absent: list[int] = field(default_factory=list)  # Under a hold: no old instance, nor a canary.


class Reconciler:
    def __init__(
        self,
        snapshot: Snapshot,
        job: JobSpec,
        group: Group,
        progress: Progress,
        eligibility: Callable[[int], Eligibility],
    ) -> None:
        self._snapshot, self._job, self._group, self._progress = snapshot, job, group, progress
        self._eligibility = eligibility  # By instance index.
        self._changes = Changes()

    def run(self, live: Sequence[Allocation]) -> Changes:
        """`live` is the group's wanted allocations, oldest first."""
        hold = self._progress.holds.get(self._group.name)
        settled = {slot for slot in self._progress.settled if slot[0] == self._group.name}
        if hold:
            return self._run_held(live, settled, hold)
        return self._sort(self._one_per_slot(live), settled)

    def _sort(self, held: dict[Slot, Allocation], settled: set[Slot]) -> Changes:
        if self._job.type.on_every_node:
            self._match_nodes(held, settled)
        else:
            self._match_count(held, settled)
        over_cap = self._over_caps(list(held.values()))
        for allocation in held.values():
            self._fate(allocation, allocation.id in over_cap).append(allocation)
        changes = self._changes
        changes.removed += [old for old in changes.shadowed if slot_of(old) not in held]
        changes.shadowed = [old for old in changes.shadowed if slot_of(old) in held]
        return changes

    def _run_held(self, live: Sequence[Allocation], settled: set[Slot], hold: Hold) -> Changes:
        """A canary is a spare here, so its slot needs the old instance too."""
        name, is_on_trial = self._group.name, not self._progress.promoted
        spares = {it.id: it for it in live if is_on_trial and hold.is_spare(it)}
        held = self._one_per_slot([it for it in live if it.id not in spares])
        resting = {slot for slot in hold.settled if slot[0] == name}
        changes = self._sort(held, resting | {it for it in settled if not hold.version_of(it)})
        if self._job.type.on_every_node:
            return changes

        empty = {vacancy.number for vacancy in changes.missing}
        empty |= {
            int(slot[1]) for slot in resting - held.keys() if int(slot[1]) < self._group.count
        }
        beside = set()
        for spare in spares.values():
            is_needed = slot_of(spare) in held or spare.index in empty
            if is_needed and self._is_current(spare) and not self._is_draining(spare):
                self._fate(spare, is_over_cap=False).append(spare)
                beside.add(spare.index)
            else:
                changes.removed.append(spare)
        changes.shadowed += [old for old in changes.outdated if old.index in beside]
        changes.outdated = [old for old in changes.outdated if old.index not in beside]
        changes.absent = sorted(i for i in empty - beside if hold.version_of((name, i)))
        if is_on_trial and not self._progress.halted:
            changes.missing = [
                vacancy._replace(canary=not hold.version_of((name, vacancy.number)))
                for vacancy in changes.missing
            ]
        return changes

    def _is_current(self, allocation: Allocation) -> bool:
        return allocation.owner.runtime == self._group.runtime

    def _is_draining(self, allocation: Allocation) -> bool:
        node = self._snapshot.nodes.get(allocation.node)
        return node is not None and node.status is NodeStatus.DRAINING

    def _one_per_slot(self, live: Sequence[Allocation]) -> dict[Slot, Allocation]:
        """A slot has two only while a canary runs beside the instance that it will replace."""
        held: dict[Slot, Allocation] = {}
        for each in live:
            slot = slot_of(each)
            older, allocation = held.setdefault(slot, each), each
            if older.canary and not each.canary:  # The old instance has been placed again since.
                older, allocation = each, older
                held[slot] = older
            if allocation.owner.type is not self._job.type:
                self._changes.removed.append(held.pop(slot) if older is allocation else allocation)
            elif older is allocation:
                continue
            elif self._is_current(older) or not self._is_current(allocation):
                self._changes.removed.append(allocation)  # The canary of an abandoned version.
            elif self._is_draining(allocation) and not self._progress.promoted:
                self._changes.removed.append(allocation)  # The old instance still does the work.
            else:
                held[slot] = allocation
                update, progress = self._group.update, self._progress
                is_over = progress.promoted or progress.at_once or not (update and update.canary)
                is_over = is_over or (allocation.healthy and self._is_draining(older))
                (self._changes.superseded if is_over else self._changes.shadowed).append(older)
        return held

    def _match_count(self, held: dict[Slot, Allocation], settled: set[Slot]) -> None:
        name, wanted = self._group.name, self._group.count
        done = {slot for slot in settled if int(slot[1]) < wanted} - held.keys()
        if self._evens_out(held):
            surplus = _from_the_fullest(list(held.values()), len(held) + len(done) - wanted)
        else:
            surplus = [allocation for allocation in held.values() if allocation.index >= wanted]
        self._changes.removed += [held.pop(slot_of(allocation)) for allocation in surplus]
        taken = {index for _, index in (*held, *done)}
        free = (index for index in count() if index not in taken)
        failed_on = self._progress.failed_on
        self._changes.missing = [
            Vacancy(index, avoid=failed_on.get((name, index)))
            for index in islice(free, max(0, wanted - len(taken)))
        ]

    def _evens_out(self, held: dict[Slot, Allocation]) -> bool:
        if self._group.algorithm or not held:
            return self._group.algorithm is Algorithm.LEAST_INSTANCES
        fleet, scheduler = self._snapshot.fleet, self._snapshot.scheduler
        under = under_setting(fleet, scheduler, "algorithm", Algorithm.LEAST_INSTANCES)
        return any(under[fleet.row[it.node]] for it in held.values() if it.node in fleet.row)

    def _match_nodes(self, held: dict[Slot, Allocation], settled: set[Slot]) -> None:
        fleet, name = self._snapshot.fleet, self._group.name
        for slot, allocation in list(held.items()):
            if not (self._group.count and self._qualifies(allocation)):
                self._changes.removed.append(held.pop(slot))
        if not self._group.count:
            return
        rows = np.flatnonzero(self._eligibility(0).qualified & in_service(fleet).passed)
        nodes = [fleet.names[row] for row in rows]
        taken = held.keys() | settled
        self._changes.missing = [Vacancy(0, node) for node in nodes if (name, node) not in taken]
        if not (nodes or taken):
            self._changes.missing = [Vacancy(0)]  # It cannot be placed, and the plan says why.

    def _qualifies(self, allocation: Allocation) -> bool:
        row = self._snapshot.fleet.row.get(allocation.node)
        return row is not None and bool(self._eligibility(allocation.index).qualified[row])

    def _over_caps(self, kept: list[Allocation]) -> set[int]:
        """The instances that a new or tighter cap leaves no room for, the newest first to go."""
        over: set[int] = set()
        nodes = self._snapshot.nodes
        for rule in self._group.distinct:
            seen: Counter[str | None] = Counter({None: rule.limit})
            ahead = self._of_earlier_groups() if rule.whole_job else []
            for it in ahead + sorted(kept, key=lambda it: it.owner.digest != self._group.digest):
                if it.id not in over and it.node in nodes:
                    value = node_attribute(nodes[it.node].spec, rule.attribute)
                    seen[value] += 1
                    if seen[value] > rule.limit:
                        over.add(it.id)
        return over

    def _of_earlier_groups(self) -> list[Allocation]:
        """Under a cap on the whole job, the groups that are written first keep their places."""
        names = [group.name for group in self._job.groups]
        earlier = set(names[: names.index(self._group.name)])
        of_job = self._snapshot.allocations_of(self._job.key)
        return [it for it in of_job if it.phase is Phase.WANTED and it.owner.group in earlier]

    def _fate(self, allocation: Allocation, is_over_cap: bool) -> list[Allocation]:
        changes, progress = self._changes, self._progress
        node = self._snapshot.nodes.get(allocation.node)
        is_exempt = node and node.keeps_system_jobs and self._job.type.on_every_node
        if self._is_draining(allocation) and not is_exempt:
            if self._job.type.on_every_node:
                is_last = not any(map(_must_leave, self._snapshot.allocations_on(allocation.node)))
                return changes.removed if is_last or progress.at_once else changes.lingering
            return changes.leaving if self._group.migrate or progress.at_once else changes.lingering
        if progress.moves.get(allocation.id, allocation.node) != allocation.node:
            return changes.leaving
        if not self._is_current(allocation):
            return changes.outdated
        if allocation.owner.digest == self._group.digest:
            return changes.unchanged
        may_stay = self._qualifies(allocation) and not is_over_cap
        return changes.in_place if may_stay else changes.outdated


def _must_leave(allocation: Allocation) -> bool:
    owner = allocation.owner
    return allocation.phase is Phase.WANTED and not (owner.foreign or owner.type.on_every_node)


def _from_the_fullest(allocations: list[Allocation], surplus: int) -> list[Allocation]:
    by_node: defaultdict[str, list[Allocation]] = defaultdict(list)
    for allocation in sorted(allocations, key=lambda it: it.index):
        by_node[allocation.node].append(allocation)
    stacked = [(height, it) for stack in by_node.values() for height, it in enumerate(stack)]
    return [it for _, it in heapq.nlargest(surplus, stacked, key=lambda p: (p[0], p[1].index))]
