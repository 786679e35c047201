"""Secret items are planted, and then looked for everywhere that they must not be."""

import json
import logging

import pytest
from django.db import connection

from cluster.agent.protocol import (
    AllocationStatus,
    CheckResult,
    EventKind,
    RunState,
    TaskEvent,
    TaskStatus,
)
from cluster.models import Node
from scheduling import actions
from scheduling.api.live import feed
from scheduling.api.live.map import changes_since
from scheduling.jobspec import read_document
from scheduling.models import Allocation, Evaluation, Job, JobVersion, bulk
from tests.api.cluster import hcl, obey
from tests.api.routes import routes
from tests.support.accounts import user_with

PLANTED = "s3cr3t"
VAULT = f"""
resource "licence_key" {{
  type  = "set"
  items = ["{PLANTED}-shared"]
}}
node "vault" {{
  cores  = 4
  memory = "8 GiB"
  resource "token" {{
    type  = "set"
    items = ["{PLANTED}-one", "{PLANTED}-two"]
  }}
}}
"""
ASKS = "token = 1\nlicence_key = 1"


def secret_set(*items, **options):
    return {"type": "set", "items": [f"{PLANTED}-{item}" for item in items], **options}


def tables():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            yield table, str(cursor.fetchall())


@pytest.fixture
def replies(api, caplog):
    """Everything that `api` is answered, from the planting on."""
    caplog.set_level(logging.DEBUG)
    seen, request = [], api.client.request

    def recording(**arguments):
        response = request(**arguments)
        seen.append((arguments["PATH_INFO"], response.content.decode() + str(response.headers)))
        return response

    api.client.request = recording
    api.post("nodes", source=VAULT)
    api.run(asks=ASKS, count=2)
    obey()
    return seen


def test_no_reply_frame_log_or_row_has_a_secret(api, replies, caplog):
    source, vault = hcl("second", asks=ASKS), {"vault": None}
    assert "********#" in json.dumps(api.post("plan", source=hcl("third", asks="token = 1")))
    api.post("apply", source=source, token=api.post("plan", source=source)["token"])
    api.post("why", source=source, node="vault")
    api.post("jobs/web/-/stop", dry_run=True)
    api.post("fleet/drain", nodes=["vault"], dry_run=True)
    api.post("what-if", copies={"vault": 1}, remove=["vault"])
    api.post("what-if/export", copies={"vault": 1})
    api.patch("nodes", nodes=vault, resources={"more": secret_set("three")})
    api.patch("nodes", 409, nodes=vault, resources={"token": secret_set("other")})
    api.patch("nodes", 400, nodes=vault, resources={"more": secret_set("same", "same")})
    api.patch("nodes", 400, nodes=vault, resources={"more": secret_set("x", amount=1)})
    api.put("cluster/resources", 409, resources={})
    api.post("nodes", 400, source=VAULT.replace("-two", "-one"))

    known = ["web", "vault", "token", "licence_key"]
    known += [model.objects.last().pk for model in (Allocation, Evaluation, Job, Node)]
    known += [model.objects.last().public_id for model in (Allocation, Evaluation, JobVersion)]
    known.append(Node.objects.get(name="vault").spec.unique_id)
    third = {"Job": read_document(hcl("third", asks="token = 1")), "Diff": True}
    for path in ("validate/job", "job/third/plan", "jobs"):
        assert api.client.put(f"/v1/{path}", third).status_code == 200
    api.client.force_login(user_with("admin"), "django.contrib.auth.backends.ModelBackend")
    readable = [route for route in routes() if "GET" in route.methods]
    for path in {route.filled(value) for route in readable for value in known}:
        if not path.endswith(("/logs", "/schema")):
            api.client.get(path)

    replies.append(("a delta", feed.encode(changes_since(0))))
    replies.append(("the server's log", caplog.text))
    replies += tables()

    assert [where for where, text in replies if PLANTED in text] == []
    shown = {where for where, text in replies if '"NodeName":"vault"' in text}
    assert {where.split("/")[2] for where in shown} >= {"allocation", "job", "node"}
    masked = {where for where, text in replies if "********#" in text}
    assert masked >= {"/api/nodes/vault", "/api/cluster", "/api/audit", "/admin/cluster/cluster/"}


def test_what_an_agent_wrote_is_sealed_and_silence_is_not(api):
    api.run(count=2, group="update { max_parallel = 1 }")
    talker, quiet = api.live()
    words = f"Could not fetch https://me:{PLANTED}@example.com/model"
    tasks = {"main": TaskStatus(events=(TaskEvent(4e9, EventKind.START_FAILED, words),))}
    checks = (CheckResult("page", "main", False, words),)
    failed = AllocationStatus(
        talker["id"], 1, RunState.FAILED, message=words, tasks=tasks, checks=checks
    )
    actions.report({quiet["node"]: [AllocationStatus(quiet["id"], 1, RunState.RUNNING)]})
    actions.report({talker["node"]: [failed]})

    assert [table for table, rows in tables() if PLANTED in rows] == []
    assert str(api.get(f"allocations/{talker['id']}")).count(words) == 3
    stored = "SELECT message, detail FROM scheduling_allocation WHERE id = %s"
    assert bulk.query(stored, quiet["id"]) == [("", None)]


def test_a_mask_that_is_sent_back_keeps_its_secret(api, replies):
    form = api.get("nodes/vault")["current"]
    form["resources"]["token"]["items"].append("new")
    api.patch("nodes", nodes={"vault": None}, form=form)
    members = Node.objects.get(name="vault").spec.resources["token"].members
    assert sorted(members.values()) == ["new", f"{PLANTED}-one", f"{PLANTED}-two"]


def test_a_what_if_does_not_confirm_a_guess(api, viewer, replies):
    masks = api.get("nodes/vault")["current"]["resources"]["token"]["items"]

    def answer(guess):
        resources = {"token": {"type": "set", "items": [*masks, f"{PLANTED}-{guess}"]}}
        return viewer.post("what-if/export", resize={"vault": {"resources": resources}})

    assert answer("one") == answer("wrong")
