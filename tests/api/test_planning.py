"""From a job file to placed work."""

import pytest

from scheduling.models import Evaluation
from tests.api.cluster import ONE_CARD, Api, hcl, obey


def nodes_of(placements):
    return sorted(placement["node"] for placement in placements)


def test_apply_commits_the_plan_that_was_shown(api):
    source = hcl(count=3)
    shown = api.post("plan", source=source)
    assert shown["version"] is None
    assert api.get("jobs")["total"] == 0

    applied = api.post("apply", source=source, token=shown["token"])

    assert applied["submitted"]["version"] == 0
    assert len(shown["plan"]["placed"]) == 3
    assert nodes_of(api.live()) == nodes_of(shown["plan"]["placed"])
    assert api.get("jobs/web/-/source")["source"] == source


def test_a_stale_plan_is_refused_with_the_new_one(api):
    source = hcl(asks='device "nvidia/gpu" { count = 2 }')
    shown = api.post("plan", source=source)
    api.run("rival", asks=ONE_CARD)

    refused = api.post("apply", 409, source=source, token=shown["token"])

    assert refused["code"] == "stale_plan"
    [left] = refused["fresh"]["plan"]["unplaced"]
    assert "rival/main[0]" in left["reasons"][0]["message"]
    api.get("jobs/web", 404)
    api.post("apply", source=source, token=refused["fresh"]["token"])
    assert [job["id"] for job in api.get("queue")["items"]] == ["web"]


def test_a_token_is_for_one_user_and_one_job(api, client_as):
    token = api.post("plan", source=hcl())["token"]
    Api(client_as("operator")).post("apply", 400, source=hcl(), token=token)
    api.post("apply", 400, source=hcl(count=2), token=token)
    api.post("apply", 400, source=hcl(), token="")
    assert api.get("jobs")["total"] == 0


def test_the_diff_marks_what_restarts(api):
    api.run()
    [change] = api.post("plan", source=hcl(memory=512))["diff"]
    assert (change["field"], change["old"], change["new"]) == ("resources.memory", "256", "512")
    assert change["restarts"]


def test_a_mistake_has_its_place(api):
    source = 'job "web" {\n  priorty = 5\n}'
    problems = api.post("plan", 400, source=source, file="web.hcl")["problems"]
    assert problems[0]["place"] == {"file": "web.hcl", "line": 2, "column": 3}
    assert 'did you mean "priority"' in problems[0]["message"]

    draft = api.post("draft", source=source, file="web.hcl")
    assert (draft["problems"], draft["preview"]) == (problems, None)


def test_variables_and_files_come_from_the_request_alone(api):
    source = 'variable "n" {}\n' + hcl(count="var.n", task='env { MOTD = file("motd") }')
    given = {"source": source, "variables": {"n": "2"}}
    [group] = api.post("parse", **given, files={"motd": "hi"})["job"]["TaskGroups"]
    assert (group["Count"], group["Tasks"][0]["Env"]) == (2, {"MOTD": "hi"})
    assert "motd" in api.post("parse", 400, **given)["message"]


def test_a_parsed_job_plans_as_its_text_does(api):
    parsed = api.post("parse", source=hcl(count=2))
    plans = [
        api.post("plan", **given)["plan"]
        for given in (
            {"source": hcl(count=2)},
            {"job": parsed["job"]},
            {"source": parsed["source"]},
        )
    ]
    assert plans[0] == plans[1] == plans[2]


def test_the_algorithm_can_be_overridden_and_applied(api):
    given = {"source": hcl(count=3), "algorithm": "least_instances"}
    shown = api.post("plan", **given)
    assert {placement["algorithm"] for placement in shown["plan"]["placed"]} == {"least_instances"}
    api.post("apply", **given, token=shown["token"])
    assert nodes_of(api.live()) == ["cpu-0", "cpu-1", "gpu"]
    assert "least_instances" in api.get("jobs/web/-/source")["source"]


def test_why_gives_a_nodes_reasons(api):
    source = hcl(asks=ONE_CARD)
    [unfit] = api.post("why", source=source, node="cpu-0")["groups"]
    [fit] = api.post("why", source=source, node="gpu")["groups"]
    assert "nvidia/gpu" in unfit["reasons"][0]
    assert (fit["reasons"], fit["rank"]) == ([], 1)
    api.post("why", 404, source=source, node="nowhere")

    api.run(asks=ONE_CARD, count=3)
    [full] = api.get("jobs/web/-/why", node="gpu")["groups"]
    assert "held by web/main" in full["reasons"][0]


def test_submit_waits_for_the_evaluation_when_asked(api):
    assert api.post("jobs", source=hcl("first"))["evaluation"] is None
    evaluation = api.run(asks=ONE_CARD, count=3)
    assert (evaluation["placed"], evaluation["unplaced"][0]["count"]) == (2, 1)
    assert api.get(f"evaluations/{evaluation['id']}") == evaluation
    assert len(api.live(evaluation=evaluation["id"])) == 2


def test_a_batch_is_all_or_none(api):
    good = [{"source": hcl(f"job-{n}")} for n in range(3)]
    refused = api.post("batch", 400, jobs=[*good, {"source": "job {"}])
    assert refused["problems"][0]["message"].startswith("jobs[3]: ")
    assert api.get("jobs")["total"] == 0

    replies = api.post("batch?wait=5", jobs=good)["jobs"]
    assert [(r["job"], r["evaluation"]["placed"]) for r in replies] == [
        (f"job-{n}", 1) for n in range(3)
    ]


def test_a_repeated_request_runs_once(api):
    api.post("jobs", source=hcl("report", job='type = "batch"\nparameterized {}'))
    key = {"Idempotency-Key": "k1"}
    first, again = (api.post("jobs/report/-/dispatch", headers=key) for _ in range(2))
    assert first == again
    assert api.get("jobs", parent="report")["total"] == 1

    key = {"Idempotency-Key": "k2"}
    first = api.post("jobs", headers=key, source=hcl())
    api.run(count=2)
    assert api.post("jobs", headers=key, source=hcl()) == first
    assert len(api.live(job="web")) == 2

    Evaluation.objects.filter(id=first["evaluation_id"]).delete()
    assert api.post("jobs?wait=5", headers=key, source=hcl()) == first


def test_check_index_guards_against_a_change_in_between(api):
    index = api.post("jobs", source=hcl(), check_index=0)["modify_index"]
    api.post("jobs", source=hcl(count=2), check_index=index)
    assert api.post("jobs", 409, source=hcl(count=3), check_index=index)["code"] == "conflict"


def test_only_an_admin_submits_what_escapes_isolation(api, client_as):
    source = hcl().replace('"docker"', '"raw_exec"').replace("image", "command")
    assert "admin" in Api(client_as("operator")).post("jobs", 403, source=source)["message"]
    api.post("jobs", source=source)


CHANGES = {
    "stop": ({}, 0),
    "scale": ({"group": "main", "count": 1}, 1),
    "revert": ({"version": 0}, 2),
}


@pytest.mark.parametrize(("verb", "change"), CHANGES.items(), ids=CHANGES)
def test_a_disruptive_change_is_previewed_and_then_binding(api, verb, change):
    body, remaining = change
    api.run(count=2)
    api.run(count=3)
    obey()

    shown = api.post(f"jobs/web/-/{verb}", **body, dry_run=True)
    assert (shown["type"], len(api.live())) == ("plan", 3)
    applied = api.post(f"jobs/web/-/{verb}", **body, token=shown["token"])
    obey()

    assert applied["plan"]["stopped"] == shown["plan"]["stopped"]
    assert len(api.live()) == remaining


def test_canaries_wait_for_promotion(api):
    update = "update {\n canary = 1\n max_parallel = 2\n}"
    api.run(count=2, group=update)
    obey()
    api.run(count=2, group=update, memory=512)
    api.post("jobs/web/-/promote", 409)
    obey()

    progress = api.get("jobs/web/-/rollout")
    assert progress["rollout"]["awaits_promotion"]
    assert progress["groups"] == [
        {"name": "main", "desired": 2, "current": 1, "healthy": 1, "canaries": 1, "outdated": 2}
    ]
    shown = api.post("jobs/web/-/promote", dry_run=True)
    api.post("jobs/web/-/promote", token=shown["token"])
    for _ in range(3):
        obey()
    assert [allocation["version"] for allocation in api.live()] == [1, 1]


def test_a_rollout_can_be_paused_and_failed(api):
    api.run(group="update { max_parallel = 1 }")
    api.post("jobs/web/-/pause")
    assert api.get("jobs/web")["rollout"]["status"] == "paused"
    api.post("jobs/web/-/fail")
    assert api.get("jobs/web")["rollout"]["status"] == "failed"


def test_a_periodic_job_can_be_launched_now(api):
    api.post("jobs", source=hcl("nightly", job='type = "batch"\nperiodic { crons = ["@daily"] }'))
    assert api.get("jobs/nightly")["next_launch"]
    child = api.post("jobs/nightly/-/launch?wait=5")
    assert child["evaluation"]["placed"] == 1
    assert api.get(f"jobs/{child['job']}")["parent"] == "nightly"
