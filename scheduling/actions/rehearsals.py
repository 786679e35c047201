"""What the jobs would do if nodes or settings were changed. Nothing real is touched."""

from collections.abc import Iterable, Mapping, Sequence

from cluster.value import Value
from scheduling.actions import allocations, reads, topics
from scheduling.actions.change import draft
from scheduling.actions.commit import prepare
from scheduling.engine import Snapshot, rehearse
from scheduling.engine.result import Plan, Unplaced
from scheduling.models import Job

QUEUE_REHEARSED = 500  # From its front.


class NodesPlan(Value, frozen=True):
    conflicts: tuple[str, ...] = ()  # The action would be refused for these.
    plans: tuple[Plan, ...] = ()


def rehearsal(scratch: Snapshot, nodes: Iterable[str] = (), *, queue: bool = True) -> list[Plan]:
    return notable(plan_jobs(scratch, nodes, queue=queue))


def plan_jobs(scratch: Snapshot, nodes: Iterable[str], *, queue: bool = True) -> dict[Job, Plan]:
    """Plan on `scratch` the jobs that really run on `nodes`, and those that wait for room."""
    change = draft()
    real = change.snapshot
    present = allocations.live_on(real, (name for name in nodes if name in real.nodes))
    jobs = set(allocations.jobs_of(change, present))
    if queue:
        jobs.update(change.jobs_awaiting([topics.EVERY_NODE]))
        jobs.update(change.jobs(reads.queue().values_list("id", flat=True)[:QUEUE_REHEARSED]))
    ordered = sorted(
        (job for job in jobs if not job.ended_at),
        key=lambda job: (-job.priority, job.waiting_since or change.now, job.id),
    )
    plans = rehearse(scratch, [prepare(change, job) for job in ordered])
    return dict(zip(ordered, plans, strict=True))


def notable(plans: Mapping[Job, Plan]) -> list[Plan]:
    """Those that change something, or that leave out what has a place today."""
    return [
        plan
        for job, plan in plans.items()
        if plan.placed or plan.updated or plan.stopped or _is_worse(plan.unplaced, job.unplaced)
    ]


def _is_worse(after: Sequence[Unplaced], before: Sequence[Unplaced]) -> bool:
    """More instances wait, or one that was running while it waited would run no more."""
    more = sum(it.count for it in after) - sum(it.count for it in before)
    more_kept = sum(it.kept for it in after) - sum(it.kept for it in before)
    return more > 0 or more > more_kept
