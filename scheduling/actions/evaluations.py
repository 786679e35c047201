"""The worker's side: planning the jobs whose evaluations are pending, in queue order."""

import logging
import time
from collections.abc import Sequence
from datetime import timedelta

import msgspec
from django.db import InterfaceError, OperationalError
from msgspec.structs import replace

from cluster.problems import InvalidInput
from scheduling.actions import topics
from scheduling.actions.allocations import live_of
from scheduling.actions.change import Change, changing
from scheduling.actions.commit import commit_plan, next_plan
from scheduling.actions.launches import launch_due
from scheduling.actions.settling import follow_up
from scheduling.engine.result import Plan, StopCause
from scheduling.jobspec.spec import Task
from scheduling.models import Evaluation, Job, Result, Wait, bulk

BATCH = 500
BATCH_S = 0.25  # A batch takes no more jobs after this long, so that requests get their turn.
RETRY = timedelta(minutes=1)

logger = logging.getLogger(__name__)


def pending_jobs(limit: int) -> list[int]:
    where = "status = 'pending' ORDER BY priority DESC, queued_at, id LIMIT %s"
    return [key for (key,) in bulk.select(Evaluation, ("job_id",), where, limit)]


def run_evaluations() -> None:
    """Commit one batch. If any are left, the commit sends for a worker again."""
    keys: list[int] = []
    try:
        with changing() as change:
            change.summoned = False
            keys = pending_jobs(BATCH)
            finished = _evaluate(change, change.jobs(keys))
            change.work_left = not finished or len(keys) == BATCH
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        if not keys:
            raise
        logger.warning("A batch of evaluations failed, so each is tried alone", exc_info=True)
        for key in dict.fromkeys(keys):
            _evaluate_alone(key)
        with changing() as change:
            change.summoned, change.work_left = False, bool(pending_jobs(1))


def _evaluate_alone(key: int) -> None:
    try:
        with changing() as change:
            _evaluate(change, change.jobs([key]))
    except (OperationalError, InterfaceError):
        raise
    except InvalidInput as refusal:
        _give_up(key, str(refusal))
    except Exception:
        logger.exception("Job %d could not be evaluated", key)
        _give_up(key, "It could not be evaluated, and the server's log says why")


def _give_up(key: int, error: str) -> None:
    """The job is not loaded, since its row may be the very thing that cannot be read."""
    with changing() as change:
        change.update(Job, key, error=error, due_at=change.now + RETRY, revision=change.revision)
        unfinished = Evaluation.objects.filter(job=key, status=Evaluation.Status.PENDING)
        unfinished.update(
            status=Evaluation.Status.FAILED, result=Result(error=error), revision=change.revision
        )


def _evaluate(change: Change, jobs: Sequence[Job]) -> bool:
    """Plan and commit jobs in order, and return whether all were reached."""
    deadline = time.monotonic() + BATCH_S
    active = [job for job in jobs if not job.ended_at]
    refusals = _Refusals(change)
    reached = 0
    for job in jobs:
        reached += 1
        launch_due(change, job)
        if plan := refusals.recall(job):
            commit_plan(change, job, plan, reserve=False)
        else:
            plan = next_plan(change, job)
            reservations = change.snapshot.reservations
            commit_plan(change, job, plan)
            refusals.learn(job, plan, stale=reservations != change.snapshot.reservations)
        if time.monotonic() > deadline or _made_room_for_waiting_jobs(plan):
            break
    follow_up(change, [job for job in active if job.ended_at])
    return reached == len(jobs)


def _made_room_for_waiting_jobs(plan: Plan) -> bool:
    """They are woken when the batch ends, and must not lose the room to a younger job in it."""
    return any(stop.cause is StopCause.REMOVED for stop in plan.stopped) and bool(
        bulk.select(Wait, ("job_id",), "topic = %s LIMIT 1", topics.CAPACITY)
    )


class _Refusals:
    """Plans that placed nothing, kept while the snapshot stays as it is.

    One freed GPU wakes every job that wants one. Once it is taken, the thousands that ask for
    the same thing share one answer.
    """

    def __init__(self, change: Change) -> None:
        self._change = change
        self._plans: dict[bytes, Plan] = {}

    def recall(self, job: Job) -> Plan | None:
        plan = self._plans.get(self._shape(job)) if self._plans else None
        return plan and replace(plan, job=job.name)

    def learn(self, job: Job, plan: Plan, *, stale: bool) -> None:
        if stale or plan.placed or plan.updated or plan.stopped:
            self._plans.clear()
        elif plan.unplaced and (shape := self._shape(job)):
            self._plans[shape] = plan

    def _shape(self, job: Job) -> bytes:
        """All that placement reads of a job with no past, or nothing if it has one."""
        snapshot, spec, past = self._change.snapshot, job.current.spec, job.outcomes
        if job.stopped or job.ended_at or job.schedule or past.failures or past.completed:
            return b""
        if live_of(snapshot, job.key) or any(r.job == job.key for r in snapshot.reservations):
            return b""
        groups = tuple(
            replace(group, runtime="", digest="", tasks=tuple(map(_asks, group.tasks)))
            for group in spec.groups
        )
        return msgspec.msgpack.encode(replace(spec, id="", name="", groups=groups))


def _asks(task: Task) -> Task:
    return replace(task, config={}, env={}, meta={}, templates=(), artifacts=())
