"""A server and two agents, each a real process, running real commands."""

import os
import sys

import psutil
import pytest

from cluster.agent.cgroups import Cgroups
from tests.agent.podman import IMAGE, running_podman
from tests.gateway.system import Agent, joined_by, no_engine
from tests.support.needs import missing
from tests.support.processes import free_port
from tests.support.servers import running_up

RESOURCES = """
resource "slot" {
  type  = "range"
  begin = 1
  end   = 4
}
resource "ip" {
  type  = "ip-range"
  begin = "192.168.1.5"
  end   = "192.168.1.9"
}
resource "github_token" {
  type  = "set"
  items = ["first-token", "second-token"]
}
resource "network" {
  type = "enum"
  items { private = "eth2" }
}
resource "bandwidth" {
  type   = "scalar"
  amount = "25 Gbps"
}
device "acme/dongle/v1" { ids = ["only"] }
meta { rack = "r1" }
"""
ASKED = 'slot = 2\n ip = 1\n github_token = 1\n network = "private"\n bandwidth = "10 Gbps"'
GRANTED = {
    "NOMAD_RESOURCE_slot=1,2",
    "NOMAD_RESOURCE_ip=192.168.1.5",
    "NOMAD_RESOURCE_github_token=first-token",
    "NOMAD_RESOURCE_network=eth2",
    "NOMAD_RESOURCE_bandwidth=10 Gbps",
}


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    with (
        running_up(folder, env=no_engine(folder)) as server,
        joined_by(server, Agent(folder, "a", server, RESOURCES), Agent(folder, "b", server)) as it,
    ):
        yield it


@pytest.fixture
def cluster(system):
    yield system
    system.clear()


def started_once(cluster, name, folder, on="a"):
    """Runs a task that records each start, and ends when the file `finish` appears."""
    script = f"echo $$ >> {folder}/starts; echo up; until [ -e {folder}/finish ]; do sleep .1; done"
    cluster.run(name, f"{script}; echo done", on=on, kind="batch")
    allocation = cluster.allocation(name, "running")
    cluster.printed(allocation, "up")
    return allocation


def test_a_task_prints_what_it_was_given(cluster):
    env = 'env {\n NOMAD_RESOURCE_slot = "mine"\n WHERE = "${node.unique.name}/${meta.rack}"\n }'
    cluster.run("env", "env; echo done", on="a|b", kind="batch", resources=ASKED, task=env)
    allocation = cluster.allocation("env", "complete")
    printed = cluster.printed(allocation, "done")
    assert set(printed.splitlines()) >= GRANTED | {
        "WHERE=a/r1",
        f"NOMAD_ALLOC_ID={allocation['public_id']}",
        "NOMAD_MEMORY_LIMIT=300",
    }
    assert "BAYPLAN_JOIN_TOKEN" not in printed
    assert "first-token" not in str(cluster.get(f"allocations/{allocation['id']}"))


def test_a_container_prints_what_it_was_given(cluster, tmp_path, changing_network):
    with running_podman(tmp_path) as podman:
        engine = {"CONTAINER_HOST": f"unix://{podman.socket}"}
        with Agent(tmp_path, "c", cluster.server, RESOURCES, env=engine):
            options = {"driver": "podman", "config": f'image = "{IMAGE}"', "resources": ASKED}
            cluster.run("boxed", "env; ls /; echo done", on="c", kind="batch", **options)
            printed = cluster.printed(cluster.allocation("boxed", "complete"), "done").splitlines()
    cluster.send("fleet/remove", nodes=["c"])
    assert set(printed) >= GRANTED
    assert "usr" not in printed  # It sees the image's files, and not the host's.


def test_the_servers_own_machine_runs_work_too(cluster):
    (own,) = {node["name"] for node in cluster.get("nodes")["items"]} - {"a", "b", "c"}
    cluster.run("local", "echo here", on=own, kind="batch")
    assert cluster.printed(cluster.allocation("local", "complete"), "here") == "here\n"


def test_a_task_is_killed_at_its_memory_limit(cluster):
    if os.geteuid() or Cgroups.detect().unenforced:
        missing("cgroups cannot be made here")
    hog = f"""exec {sys.executable} -c 'b"x" * (400 * 2**20 + len(__name__))'"""
    cluster.run("hog", hog, on="b", kind="batch", resources="memory = 32")
    assert "Out of memory" in cluster.allocation("hog", "failed")["message"]


def test_a_watched_nodes_measured_usage_reaches_the_browser(cluster):
    hold = 'import time; held = b"x" * (60 * 2**20 + len(__name__)); print("up"); time.sleep(300)'
    cluster.run("holder", f"exec {sys.executable} -uc '{hold}'", on="b")
    allocation = cluster.allocation("holder", "running")
    cluster.printed(allocation, "up")
    sample = cluster.watched("b", 2)[-1]
    assert 60 <= sample["allocations"][str(allocation["id"])]["memory_mib"] < 120
    assert not sample["synthetic"]
    assert cluster.until(lambda: cluster.get(f"allocations/{allocation['id']}/usage")["samples"])


def test_a_stopping_task_still_holds_its_port_and_its_device(cluster, tmp_path):
    script = f"""
    cd {tmp_path}
    linger() {{ until [ -e go ]; do sleep .1; done; echo end >> order; exit; }}
    trap linger TERM INT
    echo start >> order; echo up
    while :; do sleep .1; done"""
    blocks = {
        "group": f'network {{\n port "http" {{ static = {free_port()} }}\n }}',
        "task": 'kill_timeout = "5m"',
        "resources": 'device "acme/dongle" {}',
    }
    cluster.run("slow", script, **blocks)
    old = cluster.allocation("slow", "running")
    cluster.printed(old, "up")
    cluster.stop("slow")
    cluster.run("slow", script, **blocks)
    new = cluster.allocation("slow", "blocked")
    cluster.run("later", "true", kind="batch")  # Once it has run, the node has had its chance.
    cluster.allocation("later", "complete")
    assert (tmp_path / "order").read_text().split() == ["start"]

    (tmp_path / "go").touch()
    cluster.printed(new, "up")
    assert (tmp_path / "order").read_text().split() == ["start", "end", "start"]


@pytest.mark.parametrize("victim", ["agent", "server"])
def test_a_task_outlives_kill_9_and_is_not_started_again(cluster, tmp_path, victim):
    allocation = started_once(cluster, "survivor", tmp_path)
    (pid,) = (tmp_path / "starts").read_text().split()
    process = cluster.agents["a"] if victim == "agent" else cluster.server
    process.kill()
    process.start()
    assert cluster.printed(allocation, "up") == "up\n"
    assert psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE

    (tmp_path / "finish").touch()
    assert cluster.allocation("survivor", "complete")["id"] == allocation["id"]
    assert cluster.printed(allocation, "done") == "up\ndone\n"
    assert (tmp_path / "starts").read_text().split() == [pid]


def test_work_that_ends_while_its_agent_is_dead_is_reported_and_not_repeated(cluster, tmp_path):
    allocation = started_once(cluster, "unseen", tmp_path, on="b")
    (pid,) = (tmp_path / "starts").read_text().split()
    cluster.agents["b"].kill()
    (tmp_path / "finish").touch()
    cluster.until(lambda: not psutil.pid_exists(int(pid)))
    cluster.agents["b"].start()
    assert cluster.allocation("unseen", "complete")["id"] == allocation["id"]
    assert (tmp_path / "starts").read_text().split() == [pid]


def test_an_admins_edits_survive_the_agents_restart(cluster):
    licence = {"licence": {"type": "set", "items": ["key-1"]}}
    cluster.send("nodes", "PATCH", nodes={"b": None}, resources=licence, meta={"owner": "ml"})
    cluster.agents["b"].stop()
    cluster.agents["b"].start()
    node = cluster.get("nodes/b")
    assert node["current"]["meta"]["owner"] == "ml"
    assert "licence" not in node["detected"]["resources"]
    cluster.run("licensed", "env", on="b", kind="batch", resources="licence = 1")
    cluster.printed(cluster.allocation("licensed", "complete"), "NOMAD_RESOURCE_licence=key-1")
