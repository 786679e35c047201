"""Taking in what executors say of their allocations. A report may be late, or come twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from cluster.agent.protocol import AllocationStatus, EventKind, RunState
from cluster.models import Node
from scheduling import models
from scheduling.actions import allocations, holds, node_state
from scheduling.actions.allocations import Status
from scheduling.actions.change import Change, changing
from scheduling.actions.settling import fail_current_rollout, settle
from scheduling.engine.state import Allocation, NodeStatus, Phase, slot_of
from scheduling.jobspec.spec import JobKey, Reschedule
from scheduling.lifecycle import outcomes, strikes
from scheduling.models import Evaluation, Job, TaskDetail, bulk

Trigger = Evaluation.Trigger

_LAST_SEQUENCE = 2**63 - 1
_LONGEST_MESSAGE = 4096
_CAUSES = {
    EventKind.OUT_OF_MEMORY: "it ran out of memory",
    EventKind.OVER_GPU_MEMORY: "it used more than its share of a card",
    EventKind.START_FAILED: "it could not be started",
    EventKind.CHECK_FAILED: "a check failed",
}


class _News(NamedTuple):
    allocation: Allocation  # As it was before.
    status: AllocationStatus
    started: bool  # This is the first that we hear of it running.

    @property
    def succeeded(self) -> bool:
        return self.status.state is RunState.COMPLETE and self.allocation.owner.type.finishes

    @property
    def failed(self) -> bool:
        """It ended unasked, and before its work was done."""
        return self.status.state.ended and not (self.succeeded or self.status.handed_back)

    @property
    def handed_back(self) -> bool:
        return self.status.state.ended and self.status.handed_back and not self.succeeded


def report(statuses: Mapping[str, Iterable[AllocationStatus]]) -> None:
    """Store the statuses that each node sent. Those that are unknown or outdated are ignored."""
    with changing() as change:
        news = _record(change, statuses)
        wanted = [item for item in news if item.allocation.phase is Phase.WANTED]
        by_job: defaultdict[JobKey, list[_News]] = defaultdict(list)
        for item in wanted:
            by_job[item.allocation.owner.job].append(item)
        jobs = change.jobs_named(by_job)
        _judge_nodes(change, wanted, jobs)

        endings = {n.allocation.id: Status(n.status.state) for n in news if n.status.state.ended}
        ended = allocations.end(change, endings)
        for key, job in jobs.items():
            _judge_job(change, job, by_job[key])
        if ended:
            node_state.after_endings(change, ended)


def _record(change: Change, statuses: Mapping[str, Iterable[AllocationStatus]]) -> list[_News]:
    latest: dict[int, tuple[Allocation, AllocationStatus]] = {}
    for node, sent in statuses.items():
        for status in sorted(sent, key=lambda status: (status.state.ended, status.sequence)):
            allocation = change.snapshot.allocation(status.id)
            if allocation and allocation.node == node and not allocation.owner.foreign:
                latest[status.id] = allocation, status
    if not latest:
        return []

    news, rated = [], []
    columns = ("id", "status", "sequence")
    for key, known, sequence in bulk.select(models.Allocation, columns, *bulk.among("id", latest)):
        allocation, status = latest[key]
        if known == Status.BLOCKED or (status.sequence <= sequence and not status.state.ended):
            continue
        started = known == "pending" and status.state in (RunState.RUNNING, RunState.COMPLETE)
        # Nothing that one node sends may fail the transaction that others share.
        values: dict[str, Any] = {
            "sequence": max(0, min(status.sequence, _LAST_SEQUENCE)),
            "message": status.message[:_LONGEST_MESSAGE].replace("\0", ""),
        }
        if status.state is RunState.RUNNING:
            values["status"] = Status.RUNNING
        if started:
            values["started_at"] = change.now
        if status.tasks or status.checks:
            values["detail"] = TaskDetail(status.tasks, status.checks)
        if status.healthy is not None:
            values["healthy"] = status.healthy
            if status.healthy != allocation.healthy:
                rated.append(replace(allocation, healthy=status.healthy))
        change.set_allocation(key, **values)
        news.append(_News(allocation, status, started))
    change.snapshot.put_allocations(rated)
    return news


def _judge_job(change: Change, job: Job, news: Sequence[_News]) -> None:
    groups = {group.name: group for group in job.current.spec.groups}
    earlier = _earlier_policies(job, news) if job.outcomes.ran else {}
    # What an older version did says nothing of this one, which replaces it at once unless held.
    current = [
        item
        for item in news
        if (group := groups.get(item.allocation.owner.group))
        and group.runtime == item.allocation.owner.runtime
        and item.allocation.id not in earlier
    ]
    if done := [slot_of(item.allocation) for item in current if item.succeeded]:
        job.outcomes = outcomes.complete(job.outcomes, done)
    if failed := [item.allocation for item in current if item.failed]:
        failures = ((slot_of(a), a.node, groups[a.owner.group].reschedule) for a in failed)
        job.outcomes = outcomes.fail(job.outcomes, failures, change.now)
    if returned := [(slot_of(n.allocation), n.allocation.node) for n in current if n.handed_back]:
        job.outcomes = outcomes.hand_back(job.outcomes, returned, change.now)

    if earlier:
        _back_off(change, job, [n for n in news if n.allocation.id in earlier], earlier)

    if sum(item.status.state.ended for item in news) > len(done):
        change.evaluate(job, Trigger.FAILURE)
    elif _may_unblock(job, news):
        change.evaluate(job, Trigger.PROGRESS)

    for item in current:
        sick = item.status.healthy is False or (item.failed and not item.allocation.healthy)
        if sick and not item.handed_back and groups[item.allocation.owner.group].update:
            why = f"{item.allocation.name} failed: {_cause(item.status)}"
            fail_current_rollout(change, job, why, [each.allocation for each in news])
            break
    settle(change, job)


def _earlier_policies(job: Job, news: Sequence[_News]) -> dict[int, Reschedule | None]:
    """By allocation, for those that have ended and will come back as an earlier version."""
    ended = [item.allocation for item in news if item.status.state.ended]
    held = holds.holds_of(job) if ended else {}
    return {
        it.id: version.group(it.owner.group).reschedule
        for it in ended
        if (hold := held.get(it.owner.group)) and (version := hold.versions.get(it.owner.digest))
    }


def _back_off(
    change: Change, job: Job, news: Sequence[_News], policies: Mapping[int, Reschedule | None]
) -> None:
    failed = [item.allocation for item in news if item.failed]
    failures = ((slot_of(a), a.node, policies[a.id]) for a in failed)
    job.outcomes = outcomes.fail(job.outcomes, failures, change.now, earlier=True)
    returned = [(slot_of(n.allocation), n.allocation.node) for n in news if n.handed_back]
    job.outcomes = outcomes.hand_back(job.outcomes, returned, change.now, earlier=True)


def _cause(status: AllocationStatus) -> str:
    """In words of our own. Viewers read it, and the agent's can quote a variable or a URL."""
    kinds = {event.kind for task in status.tasks.values() for event in task.events}
    usual = "it ended" if status.state.ended else "it did not become healthy"
    return next((words for kind, words in _CAUSES.items() if kind in kinds), usual)


def _may_unblock(job: Job, news: Sequence[_News]) -> bool:
    """Whether new health can allow the job's next step, in a rollout, a drain or a rebalance."""
    paced = job.deferred or any(unplaced.kept for unplaced in job.unplaced)
    return bool(paced) and any(n.status.healthy and not n.allocation.healthy for n in news)


def _judge_nodes(change: Change, news: Sequence[_News], jobs: Mapping[JobKey, Job]) -> None:
    """Set aside the nodes where unrelated jobs keep failing to start."""
    working = {item.allocation.node for item in news if item.started}
    failures = [n.allocation for n in news if n.failed and n.status.failed_to_start]
    if not (working or failures):
        return
    suspects = dict(map(tuple, bulk.select(Node, ("name", "strikes"), "due_at IS NOT NULL")))
    nodes = change.nodes_named((working & suspects.keys()) | {a.node for a in failures})
    for name in working & nodes.keys():
        nodes[name].strikes = {}

    # A job that has also failed to start elsewhere is likely to be at fault itself.
    tried: defaultdict[str, set[str]] = defaultdict(set)
    for name, struck in suspects.items():
        for family in struck:
            tried[family].add(name)
    for allocation in failures:
        elsewhere = jobs[allocation.owner.job].outcomes.failures
        tried[str(allocation.owner.family)] |= {allocation.node, *(f.node for f in elsewhere)}
    for allocation in failures:
        family, node = str(allocation.owner.family), nodes[allocation.node]
        if len(tried[family]) == 1 and node.name not in working:
            node.strikes, until = strikes.strike(node.strikes, family, change.now)
            if until and _has_alternative(change, node):
                node.set_aside_until = until
    node_state.refresh(change, nodes.values())


def _has_alternative(change: Change, node: Node) -> bool:
    """The last node of a pool is never set aside, since its work could go nowhere else."""
    return any(
        name != node.name and other.status is NodeStatus.READY and other.spec.pool == node.pool
        for name, other in change.snapshot.nodes.items()
    )
