"""The commands against a real sandbox. Each test has a pool of its own."""

import re
from collections import Counter

import pytest

from tests.cli.command import EXAMPLES, bayplan
from tests.support.processes import wait_for
from tests.support.servers import running_up

NODES = """
node "POOL" {
  count     = 2
  node_pool = "POOL"
  cores     = 4
  memory    = "16 GiB"
  device "nvidia/gpu/L4" { memory = "24 GiB" }
  resource "token" {
    type  = "set"
    items = ["hunter2"]
  }
}
"""
JOB = """
variable "count" { default = 1 }
variable "canary" { default = 0 }
job "POOL" {
  node_pool = "POOL"
  group "main" {
    count = var.count
    update {
      canary           = var.canary
      min_healthy_time = "0s"
    }
    task "main" {
      driver = "docker"
      config { image = trimspace(file("image.txt")) }
      resources {
        token = 1
        device "nvidia/gpu" {}
      }
    }
  }
}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    lasting = {"BAYPLAN_SANDBOX_BATCH": "3600"}
    with running_up(tmp_path_factory.mktemp("cli"), "--sandbox", env=lasting) as running:
        yield running


@pytest.fixture(autouse=True)
def _logged_in(server, monkeypatch):
    monkeypatch.setenv("BAYPLAN_ADDR", server.url)
    monkeypatch.setenv("BAYPLAN_TOKEN", server.token)


@pytest.fixture
def name(request):
    """Of the test's pool, its nodes and its job."""
    return "-".join(re.findall("[a-z]+", request.node.name)[1:5])


@pytest.fixture
def job(name, tmp_path):
    imported = bayplan("node", "import", "-", stdin=NODES.replace("POOL", name).encode())
    assert imported.out.startswith("Added 2 nodes"), imported.err
    (tmp_path / "image.txt").write_text("app:1\n")
    (tmp_path / "job.hcl").write_text(JOB.replace("POOL", name))
    return tmp_path / "job.hcl"


def shown(*arguments):
    """The text of a command that must succeed."""
    outcome = bayplan(*arguments)
    assert outcome.status == 0, outcome.err or outcome.out
    assert "hunter2" not in outcome.out
    return outcome.out


def detail(name):
    return bayplan("job", "status", name, "--json").json


def wait_until_running(name, count):
    wait_for(lambda: detail(name)["counts"].get("running", 0) == count, 60)


def test_plan_then_run_then_look(job, name):
    assert "(new): 1 to place" in shown("job", "plan", job)
    assert bayplan("job", "status", name).status == 1
    (placed,) = bayplan("job", "run", "-check-index", 0, job, "--json").json["placed"]
    wait_until_running(name, 1)
    for listing in (("job", "status", name), ("node", "status", placed["node"])):
        assert placed["public_id"][:8] in shown(*listing)
    assert name in shown("job", "status")
    assert placed["node"] in shown("node", "status")
    assert "********#1" in shown("alloc", "status", placed["public_id"][:8])
    assert shown("alloc", "logs", name) != ""
    assert "is unchanged" in shown("job", "run", job)
    assert bayplan("job", "run", "-check-index", 0, job).status == 1


def test_what_does_not_fit_exits_with_2_and_queues(job, name):
    plan = bayplan("job", "plan", "-var", "count=3", job, "--json")
    assert (plan.status, len(plan.json["placed"]), plan.json["unplaced"][0]["count"]) == (2, 2, 1)
    run = bayplan("job", "run", "-var", "count=3", job)
    assert run.status == 2
    assert "1 instance of main: waiting" in run.out
    assert name in shown("queue")


def test_previews_change_nothing(job, name):
    node = bayplan("job", "run", job, "--json").json["placed"][0]["node"]
    wait_until_running(name, 1)
    assert "1 to stop" in shown("job", "stop", "--plan", name)
    assert "1 to place" in shown("job", "scale", "--plan", name, 2)
    assert "moved" in shown("node", "drain", "--plan", node)
    assert bayplan("node", "drain", "--plan", f"{name}-0", f"{name}-1").status == 2
    assert (detail(name)["version"], detail(name)["status"]) == (0, "running")
    assert bayplan("node", "status", node, "--json").json["status"] == "ready"


def test_scale_revert_and_stop(job, name):
    shown("job", "run", "--detach", job)
    shown("job", "scale", name, "main", 2)
    wait_until_running(name, 2)
    assert "count  1 → 2" in shown("job", "history", name)
    shown("job", "revert", name, 0)
    wait_until_running(name, 1)
    shown("job", "stop", name)
    wait_for(lambda: detail(name)["status"] == "stopped", 60)


def test_canaries_are_promoted(job, name):
    shown("job", "run", "-var", "canary=1", job)
    wait_for(lambda: detail(name)["rollout"]["status"] == "successful", 60)
    job.with_name("image.txt").write_text("app:2\n")
    assert "app:1 → app:2  forces a restart" in shown("job", "plan", "-var", "canary=1", job)
    shown("job", "run", "-var", "canary=1", job)
    wait_for(lambda: "bayplan job promote" in shown("job", "status", name), 60)
    assert "1 to stop" in shown("job", "promote", name)


def test_drain_and_eligibility(job, name):
    shown("node", "eligibility", "-disable", f"{name}-0")
    assert bayplan("job", "run", job, "--json").json["placed"][0]["node"] == f"{name}-1"
    shown("node", "eligibility", "--enable", f"{name}-0")
    assert bayplan("node", "drain", "--deadline", "soon", f"{name}-1").status == 1
    shown("node", "drain", "--deadline", "90m", f"{name}-1")
    wait_for(lambda: bayplan("node", "status", f"{name}-0", "--json").json["allocations"], 60)


@pytest.mark.parametrize("options", [(), ("--json",)], ids=["hcl", "json"])
def test_export_to_simulate(job, name, tmp_path, options):
    shown("job", "run", job)
    (tmp_path / "now").write_text(shown("cluster", "export", *options))
    job.write_text(job.read_text().replace(f'job "{name}"', 'job "another"'))
    outcome = bayplan("simulate", "--cluster", tmp_path / "now", "-var", "count=2", job)
    assert outcome.status == 2
    assert "1 to place, 1 not placed" in outcome.out


def test_forty_dispatches_land_ten_on_each_node():
    folder = EXAMPLES / "11-dispatch"
    shown("node", "import", folder / "cluster.hcl")
    shown("job", "run", folder / "1-transcode.nomad.hcl")
    dispatch = ("job", "dispatch", "--json", "-meta", "size=720p", "transcode", "-")
    runs = [bayplan(*dispatch, stdin=b"clip").json for _ in range(40)]
    assert Counter(run["placed"][0]["node"] for run in runs) == {
        f"worker-{n}": 10 for n in range(4)
    }
    assert runs[-1]["job"] in shown("job", "status", "transcode")
    assert runs[-1]["job"] in shown("alloc", "status", "transcode")
    assert "size" in bayplan("job", "dispatch", "transcode", "-", stdin=b"clip").err


def test_a_local_server_is_found_without_any_setting(server, monkeypatch):
    monkeypatch.setenv("BAYPLAN_TOKEN", "wrong")
    assert "set BAYPLAN_TOKEN" in bayplan("queue").err
    monkeypatch.delenv("BAYPLAN_ADDR")
    monkeypatch.delenv("BAYPLAN_TOKEN")
    monkeypatch.setenv("BAYPLAN_DATA_DIR", str(server.data_dir))
    assert bayplan("queue").status == 0


def test_rebalancing_proposes_moves_and_then_makes_them(job, name, server):
    def nodes_in_use():
        found = server.http.get(f"/api/allocations?job={name}&live=true").json()["items"]
        return Counter(allocation["node"] for allocation in found)

    plain = JOB.replace("token = 1", "").replace('device "nvidia/gpu" {}', "")
    job.write_text(plain.replace("POOL", name))
    bayplan("node", "eligibility", "--disable", f"{name}-1")
    assert bayplan("job", "run", "-var", "count=2", job).status == 0
    bayplan("node", "eligibility", "--enable", f"{name}-1")

    assert "Add --apply" in bayplan("rebalance", "--pool", name).out
    assert nodes_in_use() == {f"{name}-0": 2}
    moves = bayplan("rebalance", "--pool", name, "--apply", "--json").json["moves"]
    assert [(move["node"], move["to"]) for move in moves] == [(f"{name}-0", f"{name}-1")]
    wait_for(lambda: nodes_in_use() == {f"{name}-0": 1, f"{name}-1": 1})
    assert "No move would help" in bayplan("rebalance", "--pool", name).out
    assert "did you mean" in bayplan("rebalance", "--pool", name + "x").err


def test_a_suggestion_fits_when_it_is_taken(job, server):
    asked = {
        "source": job.read_text(),
        "files": {"image.txt": "app:1"},
        "variables": {"count": "5"},
    }
    (suggestion,) = server.http.post("/api/suggest", json=asked).json()["items"]
    assert (suggestion["text"], suggestion["edits"][0]["field"]) == ("fits with count 2", "count")
    assert (
        bayplan("job", "plan", "-var", f"count={suggestion['edits'][0]['value']}", job).status == 0
    )
