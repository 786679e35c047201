from datetime import datetime

import pytest

from scheduling.jobspec import next_launch
from scheduling.jobspec.schedule import check_cron
from scheduling.jobspec.spec import Periodic

NEW_YORK = "America/New_York"


def launches(since, count=3, **periodic):
    """The first launches after `since`, in UTC."""
    found, last = [], None
    while len(found) < count:
        last = next_launch(Periodic(**periodic), last, datetime.fromisoformat(f"{since}Z"))
        if last is None:
            break
        found.append(last.isoformat().removesuffix("+00:00").removesuffix(":00"))
    return found


@pytest.mark.parametrize("form", ["{} * * *", "{} * * * *", "0 {} * * * *"])
def test_l4_clock_changes_do_not_loop(form):
    assert launches("2026-03-07T00:00", crons=(form.format("30 2"),), time_zone=NEW_YORK) == [
        "2026-03-07T07:30",
        "2026-03-08T07:00",  # 03:00, as soon as the clock has jumped.
        "2026-03-09T06:30",
    ]
    assert launches("2026-10-31T00:00", crons=(form.format("30 1"),), time_zone=NEW_YORK) == [
        "2026-10-31T05:30",
        "2026-11-01T05:30",  # Only the first 01:30.
        "2026-11-02T06:30",
    ]


def test_a_time_that_comes_twice_is_not_run_in_the_second_pass():
    assert launches("2026-11-01T06:15", 1, crons=("30 1 * * *",), time_zone=NEW_YORK) == [
        "2026-11-02T06:30"
    ]


def test_an_hourly_job_runs_in_every_real_hour():
    hours = launches("2026-11-01T04:30", crons=("@hourly",), time_zone=NEW_YORK)
    assert hours == ["2026-11-01T05:00", "2026-11-01T06:00", "2026-11-01T07:00"]


SCHEDULES = {
    "the earliest of several": (
        {"crons": ("0 6 * * *", "@daily")},
        ["2027-01-31T06:00", "2027-02-01T00:00"],
    ),
    "seconds": ({"crons": ("*/40 * * * * ? *",)}, ["2027-01-31T00:00:40", "2027-01-31T00:01"]),
    "a year ends": ({"crons": ("0 0 1 1 * 2030",)}, ["2030-01-01T00:00"]),
    "a year that is past": ({"crons": ("* * * * * 2020",)}, []),
    "the last day": ({"crons": ("0 1 L * *",)}, ["2027-01-31T01:00", "2027-02-28T01:00"]),
    "disabled": ({"crons": ("@daily",), "enabled": False}, []),
    "no start is now": ({"repeat": "R//PT1M"}, ["2027-01-31T00:00", "2027-01-31T00:01"]),
    "months follow the calendar": (
        {"repeat": "R/2027-01-31T02:00:00+01:00/P1M"},
        ["2027-01-31T01:00", "2027-02-28T01:00"],
    ),
    "a count ends": ({"repeat": "R1/2027-02-01T00:00:00Z/PT1H"}, ["2027-02-01T00:00"]),
    "R0 never runs": ({"repeat": "R0//PT1H"}, []),
    "days keep the clock time": (
        {"repeat": "R/2027-03-13T09:00:00Z/P1D", "time_zone": NEW_YORK},
        ["2027-03-13T14:00", "2027-03-14T13:00"],
    ),
    "hours do not": (
        {"repeat": "R/2027-03-13T09:00:00Z/PT24H", "time_zone": NEW_YORK},
        ["2027-03-13T14:00", "2027-03-14T14:00"],
    ),
}


@pytest.mark.parametrize(("periodic", "times"), SCHEDULES.values(), ids=SCHEDULES.keys())
def test_launches(periodic, times):
    assert launches("2027-01-31T00:00", 2, **periodic) == times


def test_an_old_schedule_moves_to_its_next_future_time():
    now = datetime.fromisoformat("2027-01-31T00:00:00.5Z")
    launch = next_launch(Periodic(repeat="R/1990-01-01T00:00:00Z/PT1S"), now)
    assert launch == datetime.fromisoformat("2027-01-31T00:00:01Z")


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("* * *", "5, 6 or 7 fields"),
        ("0 24 * * *", "bad hour"),
        ("0 0 3 * * 1", "sixth field is the year"),
    ],
)
def test_a_wrong_cron_expression(cron, cause):
    with pytest.raises(ValueError, match=cause):
        check_cron(cron)
