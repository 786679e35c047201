"""Turning a job's next plan into rows. A worker's evaluation and a user's apply both end here."""

from collections.abc import Mapping
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from scheduling import engine, models
from scheduling.actions import allocations, holds, topics
from scheduling.actions.change import Change
from scheduling.actions.settling import settle
from scheduling.engine.result import RESERVATION, Pin, Plan, StopCause, Verdict
from scheduling.engine.state import Allocation, Hold, Phase, Progress, Reservation, slot_of
from scheduling.jobspec.spec import JobSpec
from scheduling.lifecycle import outcomes
from scheduling.models import Evaluation, Job, Result, Succession, bulk

PATIENCE = timedelta(minutes=2)  # A job that has waited this long has room kept for it.
MAX_RESERVATIONS = 4

_NEW = (
    *("id", "job_id", "version_id", "evaluation_id", "group", "index", "node", "booking"),
    *("canary", "attempt", "replaces", "phase", "status", "created_at", "revision"),
)
_STOP_REASONS = {
    StopCause.REMOVED: "Its job no longer needs it",
    StopCause.REPLACED: "A new version replaces it",
    StopCause.MOVED: "It is moving to another node",
}


def spec_to_plan(job: Job) -> JobSpec:
    spec = job.current.spec
    return replace(spec, groups=()) if job.stopped else spec


def progress_of(job: Job) -> Progress:
    rollout = None if job.stopped else job.rollout
    return Progress(
        settled=job.outcomes.settled,
        failed_on={failure.slot: failure.node for failure in job.outcomes.failures},
        promoted=bool(rollout and rollout.promoted),
        halted=bool(rollout and rollout.halted),
        holds=holds.holds_of(job),
        moves=job.moves,
        counted=job.status != Job.Status.PENDING,
    )


def prepare(change: Change, job: Job) -> tuple[JobSpec, Progress]:
    """What the engine is given for this job now."""
    job.outcomes = outcomes.release(job.outcomes, change.now)
    return spec_to_plan(job), progress_of(job)


def next_plan(change: Change, job: Job, pins: tuple[Pin, ...] = ()) -> Plan:
    if not job.stopped and (job.ended_at or job.schedule):
        return Plan(job.name, job.namespace)
    return engine.plan(change.snapshot, *prepare(change, job), pins)


def commit_plan(
    change: Change, job: Job, plan: Plan, *, likeness: str = "", reserve: bool = True
) -> None:
    """Store `plan`, which must have been made from this change's snapshot as it is now."""
    spec = spec_to_plan(job)
    if job.status == Job.Status.PENDING and not job.schedule:
        _count_demand(change, spec)
    if plan.placed or plan.updated or plan.stopped or plan.preempted:
        _store(change, job, spec, plan)

    job.unplaced, job.deferred, job.error = plan.unplaced, plan.deferred, ""
    job.waiting_since = (job.waiting_since or change.now) if plan.unplaced else None
    if reserve:
        _keep_room(change, job)
    result = Result(
        placed=len(plan.placed),
        updated=len(plan.updated),
        stopped=len(plan.stopped),
        preempted=len(plan.preempted),
        deferred=plan.deferred,
        unplaced=plan.unplaced,
        notices=plan.notices,
    )
    # A job with room kept for it can get what others like it cannot.
    is_favoured = any(kept.job == job.key for kept in change.snapshot.reservations)
    change.conclude(job, result, "" if is_favoured else likeness)
    if job.moves:
        _prune_moves(change, job)
    settle(change, job, planned=True)


def _count_demand(change: Change, spec: JobSpec) -> None:
    snapshot = change.snapshot
    if (demand := snapshot.demand.after(spec)) is not snapshot.demand:
        snapshot.demand = demand
        change.ledger_changes["demand"] = msgspec.json.encode(demand).decode()


def _store(change: Change, job: Job, spec: JobSpec, plan: Plan) -> None:
    snapshot = change.snapshot
    updating = [a for update in plan.updated if (a := snapshot.allocation(update.id))]
    held = holds.holds_of(job) if plan.placed else {}
    applied = engine.apply(snapshot, spec, plan, change.new_id(len(plan.placed)), held)
    changed = {allocation.id: allocation for allocation in applied.changed}
    _store_created(change, job, plan, applied.created, held)
    for old in updating:
        _store_update(change, job, old, changed[old.id])

    for stop in plan.stopped:
        reason = "Its job was stopped" if job.stopped else _STOP_REASONS[stop.cause]
        allocations.record_stop(change, changed[stop.id], reason)
    if victims := [changed[stop.id] for stop in plan.preempted]:
        for victim in victims:
            allocations.record_stop(change, victim, f"Preempted by {job}")
        allocations.evaluate_jobs_of(change, victims, Evaluation.Trigger.PREEMPTION)
    if job.outcomes.ran:
        replaced = (changed[it.id] for it in plan.stopped if it.cause is StopCause.REPLACED)
        holds.review(change, job, replaced=set(map(slot_of, replaced)))


def _store_update(change: Change, job: Job, old: Allocation, new: Allocation) -> None:
    change.set_allocation(new.id, version_id=job.current_id, canary=new.canary)
    change.nodes_to_tell.add(new.node)
    if new.owner.priority < old.owner.priority:
        change.freed |= topics.released_by(new)  # It may be preempted now.
    if job.rollout and job.rollout.active:  # Its checks may be new, so it is judged again.
        change.set_allocation(new.id, healthy=None)
        change.snapshot.put_allocations([replace(new, healthy=False)])


def _store_created(
    change: Change, job: Job, plan: Plan, created: list[Allocation], held: Mapping[str, Hold]
) -> None:
    attempts = {failure.slot: failure.streak for failure in job.outcomes.failures}
    earlier = {it.number: it.id for hold in held.values() for it in hold.versions.values()}
    rows: list[bulk.Row] = []
    successions: list[bulk.Row] = []
    starting = []
    for new, placement in zip(created, plan.placed, strict=True):
        if placement.after:
            successions += [(predecessor, new.id) for predecessor in set(placement.after)]
        else:
            starting.append(new)
        attempt = attempts.get(slot_of(new), 0) if attempts else 0
        status = "blocked" if placement.after else "pending"
        version = job.current_id if placement.version is None else earlier[placement.version]
        whose = (job.id, version, job.evaluation_id)
        what = (placement.group, new.index, new.node, new.booking, new.canary, attempt)
        state = ("wanted", status, change.now, change.revision)
        rows.append((new.id, *whose, *what, placement.replaces, *state))
    change.insert(models.Allocation, _NEW, rows)
    change.insert(Succession, ("predecessor_id", "successor_id"), successions)
    allocations.take_holdings(change, starting)
    change.nodes_to_tell.update(allocation.node for allocation in starting)


def _prune_moves(change: Change, job: Job) -> None:
    live = allocations.live_of(change.snapshot, job.key)
    job.moves = {
        a.id: job.moves[a.id] for a in live if a.id in job.moves and a.phase is Phase.WANTED
    }
    if job.moves and not job.deferred:
        # Their targets have no room any more. They stay, and may be due for something else.
        job.moves = {}
        change.evaluate(job, Evaluation.Trigger.REBALANCE)


def _keep_room(change: Change, job: Job) -> None:
    """Keep room for a job that has waited long, so that smaller ones cannot starve it.

    It needs no timer: whenever something that the job is short of comes free, the job is planned
    again before any younger one.
    """
    before = change.snapshot.reservations
    if not (before or job.waiting_since):
        return
    others = [r for r in before if r.job != job.key]
    ahead = [r for r in others if r.priority >= job.priority]
    own = next((r for r in before if r.job == job.key), None)
    place = before.index(own) if own and own.priority == job.priority else len(ahead)
    new = _reservation(change, job) if place < MAX_RESERVATIONS else None
    after = (*others[:place], *([new] if new else []), *others[place:])[:MAX_RESERVATIONS]
    if after != before:
        change.snapshot.reservations = change.ledger_changes["reservations"] = after
        if not set(before) <= set(after):
            change.freed.add(RESERVATION)


def _reservation(change: Change, job: Job) -> Reservation | None:
    patient = job.waiting_since is None or change.now - job.waiting_since < PATIENCE
    if patient or all(unplaced.verdict is Verdict.NEVER for unplaced in job.unplaced):
        return None
    return engine.reserve(change.snapshot, spec_to_plan(job), progress_of(job))
