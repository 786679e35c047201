"""The worker's side: planning the jobs whose evaluations are pending, in queue order."""

import logging
import time
from collections.abc import Sequence
from datetime import timedelta

from django.db import InterfaceError, OperationalError

from cluster.problems import InvalidInput
from scheduling.actions import topics
from scheduling.actions.change import Change, changing
from scheduling.actions.commit import commit_plan, next_plan
from scheduling.actions.launches import launch_due
from scheduling.actions.refusals import Refusals
from scheduling.actions.settling import follow_up
from scheduling.engine.result import Plan, StopCause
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
            _evaluate(change, change.jobs(keys), more=len(keys) == BATCH)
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


def _evaluate(change: Change, jobs: Sequence[Job], *, more: bool = False) -> None:
    """Plan and commit jobs in order. `more` says that others are pending behind them."""
    deadline = time.monotonic() + BATCH_S
    active = [job for job in jobs if not job.ended_at]
    refusals = Refusals(change)
    for job in jobs:
        launch_due(change, job)
        if known := refusals.recall(job):
            plan, likeness = known
            commit_plan(change, job, plan, likeness=likeness, reserve=False)
        else:
            plan = next_plan(change, job)
            commit_plan(change, job, plan, likeness=refusals.learn(job, plan))
        if job is not jobs[-1] and (
            time.monotonic() > deadline or _made_room_for_waiting_jobs(plan)
        ):
            more = True
            break
    follow_up(change, [job for job in active if job.ended_at])
    if more:
        refusals.block_the_like()
        change.work_left = True


def _made_room_for_waiting_jobs(plan: Plan) -> bool:
    """They are woken when the batch ends, and must not lose the room to a younger job in it."""
    return any(stop.cause is StopCause.REMOVED for stop in plan.stopped) and bool(
        bulk.select(Wait, ("job_id",), "topic = %s LIMIT 1", topics.CAPACITY)
    )
