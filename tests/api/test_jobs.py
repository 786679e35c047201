"""Looking at jobs and allocations."""

import pytest

from cluster.agent.protocol import (
    AllocationStatus,
    CheckResult,
    EventKind,
    RunState,
    TaskEvent,
    TaskStatus,
)
from scheduling import actions
from tests.api.cluster import hcl, obey
from tests.api.routes import routes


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
    assert [e["kind"] for e in events] == [
        "started",
        "rollout_successful",
        "running",
        "placed",
        "submitted",
    ]
    assert api.get(f"allocations/{events[0]['allocation']}/events")["items"] == [
        events[0],
        *events[2:4],
    ]


def test_events_tell_each_turn_of_a_rollout_once(api):
    def run(value):
        api.run(count=3, group="update { canary = 1 }", task=f'env {{ V = "{value}" }}')

    run("a")
    obey()
    run("b")
    api.post("jobs/web/-/pause")
    api.post("jobs/web/-/pause", paused=False)
    api.post("jobs/web/-/scale", group="main", count=4)
    obey()
    api.post("jobs/web/-/promote")
    api.post("jobs/web/-/fail")
    events = api.get("jobs/web/-/events")["items"][::-1]
    assert [e["message"] for e in events if e["kind"].startswith("rollout")] == [
        "The rollout of version 0 succeeded",
        "The rollout of version 2 was paused",
        "The rollout of version 2 was resumed",
        "The rollout of version 2 has healthy canaries, and waits to be promoted",
        "The rollout of version 2 was promoted",
        "The rollout of version 2 failed: Failed by admin",
    ]


def test_a_viewer_sees_no_environment_value_or_output(api, viewer):
    for value in ("hunter2-old", "hunter2-new"):
        api.run(task=f'env {{ PASSWORD = "{value}" }}')
    obey()
    obey(checks=(CheckResult("up", "main", passing=False, output="hunter2 was refused"),))
    allocation = f"allocations/{api.live()[0]['id']}"
    for path in ("jobs/web", "jobs/web/-/versions", "jobs/web/-/diff?old=0", allocation):
        assert "hunter2" in str(api.get(path)), path
        assert "hunter2" not in str(viewer.get(path)), path


def test_a_viewer_sees_none_of_what_an_agent_wrote(api, viewer):
    api.run(group="update { max_parallel = 1 }")
    words = "Could not fetch https://me:hunter2@example.com/model"
    tasks = {"main": TaskStatus(events=(TaskEvent(4e9, EventKind.START_FAILED, words),))}
    [placed] = api.live()
    failed = AllocationStatus(placed["id"], 1, RunState.FAILED, message=words, tasks=tasks)
    actions.report({placed["node"]: [failed]})

    assert words in str(api.get("allocations")) + str(api.get("jobs/web/-/events"))
    assert viewer.get(f"allocations/{placed['id']}/events")["items"][0]["message"] == "Start failed"
    assert viewer.get("jobs/web")["rollout"]["message"].endswith("it could not be started")
    known = ["web", placed["node"], placed["id"], placed["public_id"]]
    readable = [route for route in routes() if "GET" in route.methods]
    paths = {route.filled(value) for route in readable for value in known} - {"/api/schema"}
    assert [path for path in paths if b"hunter2" in viewer.client.get(path).getvalue()] == []


RANDOM = hcl(task='env {\nID = uuidv4()\nHASH = bcrypt("word", 4)\n}')


def random_values(job):
    return job["TaskGroups"][0]["Tasks"][0]["Env"]


def test_random_values_are_applied_as_they_were_planned(api):
    draft, other = (api.post("draft", source=RANDOM) for _ in range(2))
    assert not random_values(draft["job"]).items() & random_values(other["job"]).items()
    api.run()
    stale = api.post("apply", 409, source=RANDOM, token=draft["preview"]["token"])
    api.post("apply", source=RANDOM, token=stale["fresh"]["token"])
    assert random_values(api.get("jobs/web")["job"]) == random_values(draft["job"])


def test_a_job_with_random_values_can_be_sent_again_with_its_key(api):
    first, again, other = (
        api.post("jobs", headers={"Idempotency-Key": key}, source=RANDOM) for key in "aab"
    )
    assert (again, other["version"]) == (first, first["version"] + 1)


CHILDREN = {
    "dispatch": ('parameterized { meta_required = ["n"] }', {"meta": {"n": "1"}}),
    "launch": ('periodic { crons = ["0 0 1 1 *"] }', {}),
}


@pytest.mark.parametrize("action", CHILDREN)
def test_a_child_is_previewed_and_started_once(api, action):
    template, body = CHILDREN[action]
    api.run(job=f'type = "batch"\n{template}', asks="matlab = 2")
    [planned] = api.post("jobs/web/-/plan-child", **body)["plan"]["placed"]
    assert api.get("jobs")["total"] == 1
    for _ in range(2):
        api.post(f"jobs/web/-/{action}", headers={"Idempotency-Key": "once"}, **body)
    assert api.get("jobs")["total"] == 2
    assert [each["node"] for each in api.live()] == [planned["node"]]
    assert api.post("jobs/web/-/plan-child", **body)["plan"]["unplaced"]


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


def test_a_canary_is_called_one_only_until_it_is_promoted(api):
    def canaries_after(value):
        api.run(count=2, group="update { canary = 1 }", task=f'env {{ V = "{value}" }}')
        obey()
        return [each["version"] for each in api.live() if each["canary"]]

    assert (canaries_after("a"), canaries_after("b")) == ([], [1])
    api.post("jobs/web/-/promote")
    assert (canaries_after("b"), canaries_after("c")) == ([], [2])
