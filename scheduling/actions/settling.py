"""Working out where a job stands after anything has happened to it, and what follows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from accounts.actors import SYSTEM
from scheduling.actions import holds, topics
from scheduling.actions.allocations import live_of
from scheduling.actions.change import Change
from scheduling.actions.versions import add_version, recall
from scheduling.engine.state import Allocation, Phase
from scheduling.lifecycle import launches, rollout
from scheduling.lifecycle.rollout import RolloutStatus
from scheduling.models import Evaluation, Job, JobVersion

Status = Job.Status
Trigger = Evaluation.Trigger


def settle(change: Change, job: Job, *, planned: bool = False) -> None:
    """Bring the job's status, rollout and timer up to date.

    Only a plan knows that nothing is missing, so a job finishes only when it was just `planned`.
    """
    if job.ended_at or (job.status == Status.PENDING and not planned):
        return
    live = [a for a in live_of(change.snapshot, job.key) if a.phase is not Phase.LOST]
    job.status = _status(job, busy=bool(live))
    if job.status in (Status.COMPLETE, Status.FAILED) and not planned:
        job.status = Status.RUNNING
        change.evaluate(job, Trigger.PROGRESS)
    elif job.status in (Status.COMPLETE, Status.FAILED, Status.STOPPED):
        job.ended_at = change.now

    if job.rollout and job.rollout.active:
        _advance_rollout(change, job, job.rollout, live)
    timers = (
        job.outcomes.next_retry,
        job.rollout.deadline if job.rollout else None,
        job.schedule.next_at if job.schedule else None,
    )
    job.due_at = None if job.stopped else min(filter(None, timers), default=None)


def _status(job: Job, *, busy: bool) -> Status:
    spec = job.current.spec
    if job.stopped:
        return Status.STOPPING if busy else Status.STOPPED
    if spec.is_template:
        return Status.SCHEDULED
    if job.unplaced:
        return Status.WAITING
    if busy or job.outcomes.next_retry or (spec.type.on_every_node and not spec.type.finishes):
        return Status.RUNNING
    if job.outcomes.failed_for_good:
        return Status.FAILED
    return Status.COMPLETE if spec.type.finishes else Status.RUNNING


def _advance_rollout(
    change: Change, job: Job, before: rollout.Rollout, live: Sequence[Allocation]
) -> None:
    spec = job.current.spec
    held = {owner.group for owner, _ in job.outcomes.ran}
    job.rollout = after = rollout.advance(
        _unless_barred(change, job, before, live),
        spec,
        rollout.take_census(spec, live),
        # An old instance that has no room must not keep the canaries from being promoted.
        unplaced=any(left.kept or left.group not in held for left in job.unplaced),
        deferred=bool(job.deferred or job.unplaced or job.outcomes.next_retry),
        held=bool(held),
        now=change.now,
    )
    if held and (after.promoted or after.status is RolloutStatus.SUCCESSFUL):
        holds.review(change, job)
    if after.status is RolloutStatus.SUCCESSFUL:
        job.stable_version = job.version
    elif after.status is RolloutStatus.FAILED:
        _after_failure(change, job)
    elif after.promoted and not before.promoted:
        change.evaluate(job, Trigger.ROLLOUT)


def _unless_barred(
    change: Change, job: Job, current: rollout.Rollout, live: Sequence[Allocation]
) -> rollout.Rollout:
    """An instance that has failed for good keeps its turn, so enough of them end the rollout."""
    given_up = Counter(f.slot[0] for f in job.outcomes.failures if f.final and not f.earlier)
    if not given_up or current.status is not RolloutStatus.RUNNING:
        return current
    spec = job.current.spec
    owners = {it.owner for it in live if it.phase is Phase.WANTED}
    owners.update(owner for owner, _ in job.outcomes.ran)
    for group in spec.groups:
        is_behind = any(it.group == group.name and it.runtime != group.runtime for it in owners)
        if group.update and is_behind:
            is_on_trial = not (current.promoted or spec.type.on_every_node)
            limits = group.update.max_parallel, group.update.canary if is_on_trial else 0
            if any(0 < limit <= given_up[group.name] for limit in limits):
                why = f'Too many new instances of "{group.name}" have failed for good'
                return rollout.fail(current, why, change.now)
    return current


def fail_current_rollout(
    change: Change, job: Job, message: str, ended: Iterable[Allocation] = ()
) -> None:
    if job.rollout and job.rollout.active:
        job.rollout = rollout.fail(job.rollout, message, change.now)
        _after_failure(change, job, ended)


def _after_failure(change: Change, job: Job, ended: Iterable[Allocation] = ()) -> None:
    holds.review(change, job, ended=ended)
    change.evaluate(job, Trigger.ROLLOUT)
    if not any(rule.auto_revert for rule in rollout.rules(job.current.spec)):
        return
    stable = JobVersion.objects.filter(job=job.id, number=job.stable_version or 0).first()
    # A revert that fails in its turn has the stable document, and so does not revert again.
    if job.stable_version is not None and stable and stable.document != job.current.document:
        note = f"Reverted to version {stable.number}, since version {job.version} failed"
        before = {"version": job.version}
        add_version(change, SYSTEM, recall(stable), source=stable.source, note=note)
        change.audit(SYSTEM, "job.revert", f"job/{job}", before, {"version": job.version})


def follow_up(change: Change, finished: Sequence[Job]) -> None:
    """Tell the jobs that follow these ones, and the templates that launched them."""
    succeeded = [
        job.current.spec.family
        for job in finished
        if job.status == Status.COMPLETE
        or (job.status == Status.FAILED and job.current.spec.soft_error)
    ]
    for follower in change.jobs_awaiting(map(topics.success_of, succeeded)) if succeeded else ():
        for parent in succeeded:
            follows = parent.id in follower.current.spec.after
            if follower.schedule and follows and parent.namespace == follower.namespace:
                follower.schedule = launches.credit(follower.schedule, parent.id)
        change.evaluate(follower, Trigger.PROGRESS)
    # A launch may have been held back until this one finished.
    families = (job.current.spec.family for job in finished if job.parent)
    for template in change.jobs_named(families).values():
        if template.schedule and any(template.schedule.credits.values()):
            change.evaluate(template, Trigger.PROGRESS)
