import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from cluster.problems import InvalidInput
from scheduling import actions
from scheduling.jobspec import read_job
from scheduling.models import Job
from tests.server.site import ADMIN, job, key, node

NEW_YORK = ZoneInfo("America/New_York")


def periodic(name, cron, more=""):
    return job(name, type="batch", top=f'periodic {{\ncrons = ["{cron}"]\n{more}\n}}')


def chronos(name, **fields):
    return read_job(json.dumps({"name": name, "command": "true", **fields}))


def children(name):
    return list(Job.objects.filter(parent=name).order_by("id"))


def finish(site, name, state="complete"):
    site.tell(site.allocations(job__parent=name), state)


CLOCK_CHANGES = {
    "spring": (datetime(2026, 3, 7, 4, tzinfo=UTC), ["02:30 EST", "03:00 EDT", "02:30 EDT"]),
    "autumn": (datetime(2026, 10, 31, 3, tzinfo=UTC), ["02:30 EDT", "02:30 EST", "02:30 EST"]),
}


@pytest.mark.parametrize(("start", "late"), CLOCK_CHANGES.values(), ids=CLOCK_CHANGES.keys())
def test_l4_clock_changes_neither_skip_nor_repeat(site, start, late):
    site.now = start
    for name, cron in [("late", "30 2 * * *"), ("early", "30 1 * * *")]:
        site.submit(periodic(name, cron, 'time_zone = "America/New_York"'))
    for _ in range(3 * 48):
        site.wait(minutes=30)

    def times(name):
        return [f"{child.created_at.astimezone(NEW_YORK):%H:%M %Z}" for child in children(name)]

    before, after = late[0][-3:], late[-1][-3:]
    assert times("late") == late
    assert times("early") == [f"01:30 {before}", f"01:30 {before}", f"01:30 {after}"]


def test_launches_missed_in_an_outage_become_one(site):
    site.submit(periodic("report", "@hourly"))
    site.wait(hours=5, minutes=30)
    actions.sweep()
    site.submit(periodic("report", "@hourly"))
    assert len(children("report")) == 1
    assert site.job("report").schedule.next_at == datetime(2026, 1, 5, 18, tzinfo=UTC)


def test_prohibit_overlap_skips_a_launch_but_not_a_forced_one(site):
    site.join(node("n"))
    site.submit(periodic("report", "@hourly", "prohibit_overlap = true"))
    site.wait(hours=1)
    site.wait(hours=1)
    assert len(children("report")) == 1
    assert "had not finished" in site.job("report").schedule.skipped
    finish(site, "report")
    site.wait(hours=1)
    actions.launch_job(ADMIN, key("report"))
    assert len(children("report")) == 3


def test_a_stopped_template_launches_nothing(site):
    site.submit(periodic("report", "@hourly"))
    site.stop("report")
    site.wait(hours=2)
    assert children("report") == []
    with pytest.raises(actions.Conflict, match="stopped"):
        actions.launch_job(ADMIN, key("report"))


def test_applying_a_template_stores_it_and_places_nothing(site):
    site.join(node("n"))
    report = periodic("report", "@hourly")
    shown = actions.plan_job(ADMIN, report)
    assert (len(shown.plan.placed), shown.next_launch.hour) == (1, 13)
    actions.apply_job(ADMIN, actions.Submission(report), shown.token)
    assert (site.job("report").status, site.allocations()) == ("scheduled", [])


@pytest.mark.parametrize(("schedule", "launches"), [("R1//P", 1), ("R3//PT1H", 3), ("R0//PT1H", 0)])
def test_a_chronos_schedule_runs_as_often_as_it_says(site, schedule, launches):
    site.join(node("n"))
    site.submit(chronos("load", schedule=schedule))
    for _ in range(5):
        finish(site, "load")
        site.wait(hours=1)
    assert len(children("load")) == launches


def test_a_chronos_child_runs_once_every_parent_has_succeeded(site):
    site.join(node("n", cpu=8000))
    site.submit(chronos("left", schedule="R//PT1H"))
    site.submit(chronos("right", schedule="R//PT1H", softError=True))
    site.submit(chronos("join", parents=["left", "right"]))
    finish(site, "left")
    assert children("join") == []
    finish(site, "right", "failed")  # A soft error counts as success.
    assert len(children("join")) == 1

    site.wait(hours=1)
    finish(site, "left")
    finish(site, "right")
    assert len(children("join")) == 1  # Its first run is still going.
    finish(site, "join")
    assert len(children("join")) == 2


def test_a_missing_parent_or_a_cycle_is_refused(site):
    with pytest.raises(InvalidInput, match="absent"):
        site.submit(chronos("join", parents=["absent"]))
    site.submit(chronos("a", schedule="R0//PT1H"))
    site.submit(chronos("b", parents=["a"]))
    with pytest.raises(InvalidInput):
        site.submit(chronos("a", parents=["b"]))


def test_a_parameterized_periodic_job_launches_only_from_its_dispatches(site):
    top = 'parameterized {}\nperiodic { crons = ["@hourly"] }'
    site.submit(job("poll", type="batch", top=top))
    dispatched = actions.dispatch_job(ADMIN, key("poll")).job
    site.wait(hours=1)
    assert [len(children(name)) for name in ("poll", dispatched)] == [1, 1]
    assert site.job("poll").due_at is None


def test_a_disabled_chronos_child_does_not_run(site):
    site.join(node("n"))
    site.submit(chronos("load", schedule="R//PT1H"))
    site.submit(chronos("index", parents=["load"], disabled=True))
    finish(site, "load")
    assert children("index") == []


def test_dispatches_spread_as_one_job(site):
    site.join(node("n", count=4, cpu=4000))
    spread = 'spread { attribute = "${node.unique.name}" }'
    site.submit(job("encode", type="batch", top="parameterized {}", group=spread))
    for _ in range(40):
        actions.dispatch_job(ADMIN, key("encode"))
    assert sorted(site.spread(None).values()) == [10] * 4
