"""The worker pauses between batches only while jobs stream in."""

from types import SimpleNamespace

import pytest

from scheduling import actions
from scheduling.actions import evaluations, sharing
from tests.server.site import job, node


@pytest.fixture
def pauses(monkeypatch):
    """The worker's clock stands still, and its sleeps are listed here."""
    asked = []
    clock = SimpleNamespace(monotonic=lambda: 0.0, sleep=asked.append)
    monkeypatch.setattr(evaluations, "time", clock)
    monkeypatch.setattr(evaluations._Stream, "seen_at", float("-inf"))
    return asked


def test_jobs_that_arrive_one_after_another_never_wait(site, pauses):
    site.join(node("a"))
    for name in ("first", "second", "third"):
        site.run(job(name))
    assert len(site.allocations()) == 3
    assert pauses == []


def test_a_batch_that_held_up_a_submit_is_followed_by_a_pause(site, pauses):
    site.join(node("a"))
    sharing.held_up.set()
    actions.run_evaluations()
    site.submit(job("next"))
    assert pauses == [evaluations.GATHER_S]
    assert site.spread("next") == {"a": 1}
    assert not sharing.held_up.is_set()
