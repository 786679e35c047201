"""Allocations."""

from copy import copy
from typing import cast

from django.db.models import QuerySet
from msgspec.structs import asdict, replace

from cluster.agent.protocol import TaskStatus
from scheduling.api.show import amounts
from scheduling.api.values.jobs import (
    AllocationDetail,
    AllocationPhase,
    AllocationState,
    AllocationSummary,
)
from scheduling.engine import Snapshot
from scheduling.jobspec.spec import JobKey, Task
from scheduling.models import Allocation, TaskDetail


def summarised() -> QuerySet[Allocation]:
    """Allocations with the little that a summary needs of their jobs and versions."""
    own = [field.name for field in Allocation._meta.concrete_fields]
    related = ["job__namespace", "job__name", "job__current", "job__rollout", "version__number"]
    return Allocation.objects.select_related("job", "version").only(*own, *related)


def job_of(allocation: Allocation) -> JobKey:
    if allocation.foreign:
        return allocation.foreign.job
    assert allocation.job is not None
    return allocation.job.key


def tasks_of(allocation: Allocation) -> tuple[Task, ...]:
    groups = allocation.version.spec.groups if allocation.version else ()
    return next((group.tasks for group in groups if group.name == allocation.group), ())


def shown(allocation: Allocation, *, sensitive: bool) -> Allocation:
    """The row as a user may see it. What an agent writes can quote a variable or a URL."""
    if sensitive:
        return allocation
    allocation = copy(allocation)
    allocation.message = ""
    if "detail" not in allocation.get_deferred_fields() and allocation.detail:
        tasks, checks = allocation.detail.tasks, allocation.detail.checks
        allocation.detail = TaskDetail(
            {name: _in_outline(task) for name, task in tasks.items()},
            tuple(replace(check, output="") for check in checks),
        )
    return allocation


def _in_outline(task: TaskStatus) -> TaskStatus:
    events = (replace(e, message=e.kind.replace("_", " ").capitalize()) for e in task.events)
    return replace(task, events=tuple(events))


def _is_on_trial(allocation: Allocation) -> bool:
    """A canary that has been promoted is an instance like any other."""
    job = allocation.job
    if not (allocation.canary and job and job.rollout):
        return False
    return allocation.version_id == job.current_id and not job.rollout.promoted


def summary(allocation: Allocation) -> AllocationSummary:
    job = job_of(allocation)
    return AllocationSummary(
        id=allocation.id,
        public_id=allocation.public_id,
        namespace=job.namespace,
        job=job.id,
        group=allocation.group,
        index=allocation.index,
        version=allocation.version.number if allocation.version else None,
        foreign=allocation.foreign is not None,
        node=allocation.node,
        phase=cast(AllocationPhase, allocation.phase),
        status=cast(AllocationState, allocation.status),
        healthy=allocation.healthy,
        canary=_is_on_trial(allocation),
        message=allocation.message,
        stop_reason=allocation.stop_reason,
        amounts=amounts.booked(allocation.booking),
        cards=[card.id for card in allocation.booking.cards],
        created_at=allocation.created_at,
        started_at=allocation.started_at,
        ended_at=allocation.ended_at,
    )


def detail(allocation: Allocation, snapshot: Snapshot, *, sensitive: bool) -> AllocationDetail:
    node = snapshot.nodes.get(allocation.node)
    resources = {**(node.spec.resources if node else {}), **snapshot.resources}
    allocation = shown(allocation, sensitive=sensitive)
    reported = allocation.detail or TaskDetail()
    return AllocationDetail(
        **asdict(summary(allocation)),
        holds=list(amounts.holds(allocation.booking, resources)),
        tasks={task.name: TaskStatus() for task in tasks_of(allocation)} | reported.tasks,
        checks=reported.checks,
        after=list(allocation.blockers.values_list("predecessor_id", flat=True)),
        replaces=allocation.replaces,
        attempt=allocation.attempt,
    )
