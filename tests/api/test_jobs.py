"""Looking at jobs and allocations."""

import pytest

from cluster.agent.protocol import CheckResult, EventKind, TaskEvent, TaskStatus
from tests.api.cluster import hcl, obey


def ids(listing):
    return [job["id"] for job in listing["items"]]


def test_jobs_are_filtered_and_paged(api):
    for name in ("web-a", "web-b", "db"):
        api.run(name)
    api.run("huge", memory=10**6, job='type = "batch"')

    assert ids(api.get("jobs")) == ["huge", "db", "web-b", "web-a"]
    second = api.get("jobs", order="id", limit=2, offset=2)
    assert (second["total"], ids(second)) == (4, ["web-a", "web-b"])
    assert ids(api.get("jobs", search="WEB", order="id")) == ["web-a", "web-b"]
    assert ids(api.get("jobs", type="batch")) == ["huge"]
    assert ids(api.get("jobs", status=["waiting", "failed"])) == ["huge"]
    assert api.get("evaluations", job="huge")["items"][0]["unplaced"][0]["verdict"] == "never"


@pytest.mark.parametrize("name", ["team/versions", "plan", "a/b/stop"])
def test_an_id_may_look_like_a_route(api, name):
    api.run(name)
    assert api.get(f"jobs/{name}")["id"] == name
    assert api.get(f"jobs/{name.replace('/', '%2F')}/-/versions")["total"] == 1


def test_namespaces_keep_jobs_apart(api):
    api.run(count=1)
    api.run(count=2, job='namespace = "lab"')
    api.post("jobs/web/-/stop")
    obey()
    assert api.get("jobs/web")["stopped"]
    assert api.get("jobs/web", namespace="lab")["counts"] == {"running": 2}
    assert api.get("jobs", namespace="lab")["total"] == 1
    assert {allocation["namespace"] for allocation in api.live(job="web")} == {"lab"}


def test_each_version_says_what_it_changed(api):
    for count in (1, 2, 3):
        api.run(count=count)
    [latest] = api.get("jobs/web/-/versions", limit=1)["items"]
    assert (latest["version"], latest["current"], latest["submitted_by"]) == (2, True, "admin")
    assert [(c["old"], c["new"]) for c in latest["diff"]] == [("2", "3")]
    assert [(c["old"], c["new"]) for c in api.get("jobs/web/-/diff", old=0)["diff"]] == [("1", "3")]
    assert api.get("jobs/web/-/source", version=1)["source"] == hcl(count=2)
    api.get("jobs/web/-/diff", 404, old=7)


def test_an_allocation_says_what_it_holds(api):
    asks = 'slot = 2\nbandwidth = "10 Gbps"\nmatlab = 1\ndevice "nvidia/gpu" { share = 0.25 }'
    api.run(asks=asks)
    [listed] = api.live(node="gpu")
    holds = {h["resource"]: h["what"] for h in api.get(f"allocations/{listed['id']}")["holds"]}
    assert holds.items() >= {
        "memory": "256 MiB",
        "slot": "1-2",
        "bandwidth": "10 Gbps",
        "matlab": "1",
        "gpu": "25% and 6 GiB of GPU-a",
    }.items()  # fmt: skip
    assert api.live(prefix=listed["public_id"][:8]) == [listed]


def test_events_tell_a_jobs_story(api):
    api.run()
    event = TaskEvent(4e9, EventKind.STARTED, "It started")
    obey(tasks={"main": TaskStatus(events=(event,))})
    events = api.get("jobs/web/-/events")["items"]
    assert [e["kind"] for e in events] == ["started", "running", "placed", "submitted"]
    assert api.get(f"allocations/{events[0]['allocation']}/events")["items"] == events[:3]


def test_a_viewer_sees_no_environment_value_or_output(api, viewer):
    for value in ("hunter2-old", "hunter2-new"):
        api.run(task=f'env {{ PASSWORD = "{value}" }}')
    obey()
    obey(checks=(CheckResult("up", "main", passing=False, output="hunter2 was refused"),))
    allocation = f"allocations/{api.live()[0]['id']}"
    for path in ("jobs/web", "jobs/web/-/versions", "jobs/web/-/diff?old=0", allocation):
        assert "hunter2" in str(api.get(path)), path
        assert "hunter2" not in str(viewer.get(path)), path


BAD_REQUESTS = {
    "a misspelt parameter": ("get", "jobs?serch=a", None, 'did you mean "search"'),
    "a page too large": ("get", "jobs?limit=5001", None, "limit"),
    "a NUL in a query": ("get", "jobs?search=%00", None, "NUL"),
    "a NUL in a path": ("get", "jobs/a%00", None, "NUL"),
    "a NUL in a body": ("post", "plan", b'{"source": "\\u0000"}', "NUL"),
    "a misspelt field": ("post", "jobs/web/-/stop", b'{"dryrun": true}', "dryrun"),
    "broken JSON": ("post", "plan", b'{"source": ', "truncated"),
    "text that is not UTF-8": ("post", "plan", b'{"source": "\xff"}', "UTF-8"),
    "endless nesting": ("post", "plan", b'{"job": {"a": ' + b"[" * 10**5, "request body"),
    "no job at all": ("post", "plan", b"", '"source"'),
}


def test_a_bad_request_is_told_its_cause(api):
    for rule, (method, path, body, cause) in BAD_REQUESTS.items():
        reply = api.client.generic(method, f"/api/{path}", body or b"", "application/json")
        assert (reply.status_code, reply.json()["code"]) == (400, "invalid"), rule
        assert cause in reply.json()["message"], rule
    assert "trailing slash" in api.get("jobs/", 404)["message"]


def test_the_editor_gets_the_syntax_and_starters_that_plan(api):
    assert "memory_max" in str(api.get("editor/syntax"))
    starters = api.get("editor/starters")["items"]
    assert len(starters) > 2
    for starter in starters:
        assert api.post("draft", source=starter["source"])["problems"] == [], starter["name"]
