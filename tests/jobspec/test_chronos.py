import json
from datetime import UTC, datetime

import pytest

from cluster.features import Feature
from scheduling.jobspec import check_parents, next_launch, read_job, write_job
from scheduling.jobspec.operators import holds
from tests.jobspec.support import problems


def read(**fields):
    return read_job(json.dumps({"name": "etl", "command": "run", **fields}, indent=1), file="f")


def test_defaults():
    spec = read(cpus=0, successCount=3).spec
    [group] = spec.groups
    [task] = group.tasks
    assert (spec.type, spec.is_template, group.disk_mib, group.needs) == ("batch", False, 256, ())
    assert (task.resources.milli_cores, task.resources.cpu_mhz, task.resources.memory_mib) == (
        100,
        0,
        128,
    )
    assert (task.driver, task.config) == ("exec", {"command": "/bin/sh", "args": ["-c", "run"]})
    assert (task.restart.attempts, task.restart.delay_s, group.reschedule) == (2, 60, None)


FULL = {
    "cpus": "1.5",
    "mem": 512.5,
    "shell": False,
    "arguments": ["-v"],
    "schedule": "R10/2027-01-31T02:00:00Z/PT6H",
    "scheduleTimeZone": "Europe/Berlin",
    "epsilon": "PT15M",
    "maxCompletionTime": 30,
    "environmentVariables": [{"name": "A", "value": "b"}],
    "uris": ["https://example.com/a.tgz"],
    "constraints": [["rack", "LIKE", "r[12]"], ["hostname", "UNLIKE", "old|older"]],
    "container": {
        "image": "etl",
        "volumes": [{"containerPath": "/d", "hostPath": "/srv", "mode": "RO"}],
    },
}


def test_a_full_job():
    job = read(**FULL)
    [group] = job.spec.groups
    [task] = group.tasks
    periodic = job.spec.periodic
    assert (periodic.time_zone, periodic.epsilon_s, periodic.prohibit_overlap) == (
        "Europe/Berlin",
        900,
        True,
    )
    assert (task.resources.milli_cores, task.resources.memory_mib, task.time_limit_s) == (
        1500,
        513,
        30,
    )
    assert (task.config["args"], task.config["volumes"], task.env["A"]) == (
        ["-v"],
        ["/srv:/d:ro"],
        "b",
    )
    assert task.artifacts[0].source == "https://example.com/a.tgz"
    assert [need.feature for need in group.needs] == [Feature.HOST_MOUNTS]
    assert read_job(write_job(job.document)).spec.groups[0].digest == group.digest


def test_like_matches_the_whole_value():
    like, unlike = read(**FULL).spec.groups[0].fixed_constraints
    assert (like.left, unlike.left) == ("${meta.rack}", "${attr.unique.hostname}")
    assert [holds(v, like.operator, like.right) for v in ("r1", "r10", None)] == [
        True,
        False,
        False,
    ]
    assert [holds(v, unlike.operator, unlike.right) for v in ("old", "bold", None)] == [
        False,
        True,
        False,
    ]


def test_a_dependent_keeps_disabled_and_concurrent():
    periodic = read(parents=["a"], disabled=True, concurrent=True).spec.periodic
    assert (periodic.enabled, periodic.prohibit_overlap) == (False, False)


def test_i2_one_run_with_no_period_runs_once():
    periodic, now = read(schedule="R1//P").spec.periodic, datetime(2027, 1, 1, tzinfo=UTC)
    assert next_launch(periodic, None, now) == now
    assert next_launch(periodic, now, now) is None


def test_i2_hours_without_a_t_get_a_hint():
    [problem] = problems(read, schedule="R/2026-01-01T07:00:00Z/P1H")
    assert problem == 'f:4:14: "P1H" is not an ISO 8601 period; write PT1H'


def test_i2_a_missing_parent_is_named():
    spec = read(parents=["extract"], schedule="R//PT1H").spec
    assert (spec.after, spec.periodic.repeat) == (("extract",), "")
    check_parents(spec, {"extract": ()})
    assert problems(check_parents, spec, {"extrakt": ()}) == [
        'the parent job "extract" does not exist; did you mean "extrakt"?'
    ]
    assert (
        "would wait for itself"
        in problems(check_parents, spec, {"extract": ("a",), "a": ("etl",)})[0]
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schedule": "R//P"}, "needs a period"),
        ({"schedule": "0 * * * *"}, "must be R[n]/[start]/period"),
        ({"schedule": "R//P1D", "scheduleTimeZone": "Mars"}, "is not a time zone"),
        ({"constraints": [["rack", "GROUP_BY", "2"]]}, "must be one of EQUALS, LIKE, UNLIKE"),
        ({"constraints": [["rack", "LIKE", "(?!a)"]]}, "not a valid regular expression"),
        ({"cpu": 1}, 'did you mean "cpus"?'),
        ({"async": True}, '"async" is not supported'),
        ({"container": {"imag": "a"}}, 'did you mean "image"?'),
    ],
)
def test_what_would_be_misread_is_refused(fields, cause):
    [problem] = problems(read, **fields)
    assert problem.startswith("f:")
    assert cause in problem
