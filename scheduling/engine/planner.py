"""From a snapshot and a job to a plan. A dry run and a commit both come through here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from cluster.value import Value
from scheduling.engine.draft import Draft, identify
from scheduling.engine.filling import Eviction, EvictionRule
from scheduling.engine.grouping import GroupPlanner
from scheduling.engine.notices import held_back, notices
from scheduling.engine.preemption import PRIORITY_GAP
from scheduling.engine.result import (
    Commitment,
    Existing,
    Pin,
    Plan,
    Reason,
    StopCause,
    Unplaced,
    Verdict,
)
from scheduling.engine.scores import under_setting
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Phase, Progress, Reservation
from scheduling.engine.stock import amount_of
from scheduling.jobspec.spec import JobSpec

NEW = Progress()


class Preview(Value, frozen=True):
    plan: Plan  # The first step, which is binding.
    forecast: Plan | None = None  # Where a rollout or a drain ends, if it takes more steps.


def plan(
    snapshot: Snapshot, job: JobSpec, progress: Progress = NEW, pins: Sequence[Pin] = ()
) -> Plan:
    """The job's next step. `pins` hold instances to the nodes and cards of a plan shown earlier."""
    return _plan(snapshot, job, progress, pins, partial(_preemption, snapshot))


def _preemption(snapshot: Snapshot, priority: int) -> Eviction | None:
    nodes = under_setting(snapshot.fleet, snapshot.scheduler, "preemption", True)
    highest = priority - PRIORITY_GAP
    return Eviction(nodes, lambda it: it.owner.priority <= highest) if nodes.any() else None


def preview(snapshot: Snapshot, job: JobSpec, progress: Progress = NEW) -> Preview:
    first = plan(snapshot, job, progress)
    if not first.deferred:
        return Preview(first)
    holds = progress.holds if progress.halted else {}  # A forecast looks past the promotion.
    return Preview(first, plan(snapshot, job, replace(to_the_end(progress), holds=holds)))


def to_the_end(progress: Progress) -> Progress:
    return replace(progress, at_once=True)


def commitment(shown: Plan) -> Commitment:
    pins = (
        Pin(
            it.group,
            it.index,
            it.node,
            tuple(card.id for card in it.booking.cards),
            it.replaces,
            it.version,
        )
        for it in shown.placed
    )
    return Commitment(
        tuple(sorted(pins, key=lambda pin: (pin.group, pin.index, pin.node))),
        *(
            tuple(sorted(it.id for it in touched))
            for touched in (shown.updated, shown.stopped, shown.preempted)
        ),
    )


def reserve(snapshot: Snapshot, job: JobSpec, progress: Progress = NEW) -> Reservation | None:
    """The room that the job would get soonest, as batch work ends.

    Services may run for ever, so nothing is kept for a job that waits for one.
    """
    anywhere = Eviction(np.ones(len(snapshot.fleet), np.bool_), lambda it: it.owner.type.finishes)
    hoped = _plan(snapshot, job, progress, (), lambda _priority: anywhere)
    if not hoped.preempted:
        return None
    ending = [it.booking for it in map(snapshot.allocation, (s.id for s in hoped.preempted)) if it]
    nodes = {it.node for it in hoped.placed} & {stop.node for stop in hoped.preempted}
    if job.gang or any(group.gang for group in job.groups):
        nodes = {placement.node for placement in hoped.placed}
    resources = [
        name
        for name in snapshot.resources
        if any(amount_of(it.booking, name) for it in hoped.placed)
        and any(amount_of(booking, name) for booking in ending)
    ]
    return Reservation(job.key, job.priority, tuple(sorted(nodes)), tuple(sorted(resources)))


def begin(
    snapshot: Snapshot,
    job: JobSpec,
    progress: Progress,
    pins: Sequence[Pin] = (),
    eviction: EvictionRule = lambda _priority: None,
) -> tuple[list[GroupPlanner], Draft]:
    """A planner for each group, and a draft in which whatever needs no successor is stopped."""
    live = _wanted_by_group(snapshot, job)
    groups = [
        GroupPlanner(
            snapshot,
            job,
            group,
            progress,
            live.pop(group.name, []),
            [pin for pin in pins if pin.group == group.name],
            eviction,
        )
        for group in job.groups
    ]
    draft = Draft(snapshot)
    if not progress.counted:
        draft.count_demand(job)
    draft.stop([old for olds in live.values() for old in olds], StopCause.REMOVED)
    for group in groups:
        draft.stop(group.changes.removed, StopCause.REMOVED)
        draft.stop(group.changes.superseded, StopCause.REPLACED)
    return groups, draft


def _plan(
    snapshot: Snapshot,
    job: JobSpec,
    progress: Progress,
    pins: Sequence[Pin],
    eviction: EvictionRule,
) -> Plan:
    groups, draft = begin(snapshot, job, progress, pins, eviction)
    before = draft.fork() if job.gang else draft
    for group in groups:
        draft = group.run(draft)
    unplaced = [group.unplaced for group in groups if group.unplaced]
    if job.gang and unplaced:
        unplaced, draft = list(_whole_gang(groups, draft, unplaced)), before

    result = Plan(
        job=job.id,
        namespace=job.namespace,
        placed=tuple(draft.placed),
        updated=tuple(Existing(*identify(it)) for g in groups for it in g.changes.in_place),
        stopped=tuple(stop for stop in draft.stopped if stop.cause is not StopCause.PREEMPTED),
        preempted=tuple(stop for stop in draft.stopped if stop.cause is StopCause.PREEMPTED),
        unplaced=tuple(unplaced),
        unchanged=sum(len(group.changes.unchanged) for group in groups),
        deferred=sum(group.deferred for group in groups),
    )
    said = (*job.notices, *(n for g in groups for n in g.notices), *notices(snapshot, result))
    if progress.holds:
        said += tuple(held_back(result))
    return replace(result, notices=said) if said else result


def _wanted_by_group(snapshot: Snapshot, job: JobSpec) -> dict[str, list[Allocation]]:
    live = defaultdict(list)
    for allocation in sorted(snapshot.allocations_of(job.key), key=lambda it: it.id):
        if allocation.phase is Phase.WANTED and not allocation.owner.foreign:
            live[allocation.owner.group].append(allocation)
    return live


def _whole_gang(
    groups: Sequence[GroupPlanner], draft: Draft, unplaced: Sequence[Unplaced]
) -> Iterator[Unplaced]:
    """When one group of a gang does not fit, what did fit waits too."""
    is_hopeless = any(it.verdict is Verdict.NEVER for it in unplaced)
    verdict = Verdict.NEVER if is_hopeless else Verdict.WAITING
    reason = Reason(0, f'the job is a gang, and group "{unplaced[0].group}" does not fit')
    for planner in groups:
        name = planner.group.name
        own = planner.unplaced or Unplaced(name, 0, verdict, (reason,))
        undone = [placement for placement in draft.placed if placement.group == name]
        kept = own.kept + sum(placement.replaces is not None for placement in undone)
        if total := own.count + len(undone):
            yield replace(own, count=total, kept=kept, verdict=verdict)
