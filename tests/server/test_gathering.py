"""The worker pauses between batches only while jobs stream in."""

from types import SimpleNamespace

import pytest

from scheduling import actions, tasks
from scheduling.actions import change, ledger
from scheduling.models import Ledger
from tests.server.site import ADMIN, job, node


@pytest.fixture
def pauses(monkeypatch):
    """The worker's sleeps are listed here."""
    asked = []
    monkeypatch.setattr(tasks, "time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def busy_worker(monkeypatch):
    """Each submit finds the worker in a batch, which ends as the submit gets the lock."""
    lock = ledger.lock

    def after_the_batch():
        Ledger.objects.update(summoned=False)
        return lock()

    def begin():
        Ledger.objects.update(summoned=True)
        monkeypatch.setattr(ledger, "lock", after_the_batch)

    return begin


def test_jobs_that_arrive_one_after_another_never_wait(site, pauses):
    site.join(node("a"))
    for name in ("first", "second", "third"):
        site.run(job(name))
    assert len(site.allocations()) == 3
    assert set(pauses) == {0}


@pytest.mark.parametrize(("jobs", "pause_s"), [(1, change.GATHER_S), (change.ENOUGH_GATHERED, 0)])
def test_only_a_few_jobs_behind_a_batch_wait_for_more(site, pauses, busy_worker, jobs, pause_s):
    site.join(node("a"))
    pauses.clear()
    busy_worker()
    actions.submit_jobs(ADMIN, [actions.Submission(job(f"j{n}")) for n in range(jobs)])
    assert pauses[0] == pause_s
    assert site.spread("j0") == {"a": 1}
