"""Questions that views ask. None of them takes the lock."""

import time
from collections.abc import Callable, Iterable

from django.db.models import Count, QuerySet

from scheduling.actions import hints
from scheduling.actions.change import draft
from scheduling.actions.errors import NotFound
from scheduling.jobspec.spec import JobKey
from scheduling.models import Allocation, Evaluation, Job, bulk, public_id

# Another process's commit is found by looking, at first often and then less so.
_FIRST_LOOK_S, _LAST_LOOK_S = 0.004, 0.25


def get_job(key: JobKey) -> Job:
    return draft().job(key)


def queue() -> QuerySet[Job]:
    return Job.objects.filter(waiting_since__isnull=False).order_by(
        "-priority", "waiting_since", "id"
    )


def tallies(jobs: Iterable[int]) -> dict[int, dict[str, dict[str, int]]]:
    """How many allocations each job has, by group and status."""
    counts: dict[int, dict[str, dict[str, int]]] = {job: {} for job in jobs}
    rows = Allocation.objects.filter(job__in=counts).values_list("job", "group", "status", "phase")
    for job, group, status, phase, count in rows.annotate(count=Count("id")):
        tally = counts[job].setdefault(group, {})
        shown = Allocation.Status.LOST.value if phase == Allocation.Phase.LOST else status
        tally[shown] = tally.get(shown, 0) + count
    return counts


def wait_for_evaluation(key: int, timeout_s: float) -> Evaluation:
    """The evaluation once it has run, or as it is when the time is up."""
    _wait(
        lambda: not bulk.select(Evaluation, ("id",), "id = %s AND result IS NULL", key), timeout_s
    )
    for evaluation in bulk.load(Evaluation, bulk.columns_of(Evaluation), "id = %s", key):
        return evaluation
    raise NotFound(f"There is no evaluation {public_id(key)}")


def _wait(done: Callable[[], bool], timeout_s: float) -> None:
    deadline, pause = time.monotonic() + timeout_s, _FIRST_LOOK_S
    while True:
        wait = hints.next_commit()  # Before looking, so that none slips in between.
        if done() or (left := deadline - time.monotonic()) <= 0:
            return
        wait(min(pause, left))
        pause = min(1.3 * pause, _LAST_LOOK_S)
