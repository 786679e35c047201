"""The link against a real Nomad server, whose nodes are simulated."""

import json

import pytest

from benchmarks.nomad_peer import Node
from tests.nomad.agents import NomadAgent
from tests.nomad.linked import linked

CARDS = [
    {"name": "nvidia/gpu/L4", "ids": ["L-0", "L-1", "L-2"], "attributes": {"memory": "24 GiB"}},
    {"name": "nvidia/gpu/A100", "ids": ["A-0"], "attributes": {"memory": "80 GiB"}},
]
NODES = [Node("n1", meta={"rack": "r1"}), Node("n2"), Node("n3"), Node("gpu", devices=CARDS)]
OURS = "n1|n2|n3|gpu"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, nomad_binary):
    folder = tmp_path_factory.mktemp("fleet")
    with NomadAgent(nomad_binary, folder / "nomad") as nomad:
        nomad.add_nodes(NODES)
        with linked(folder, nomad, env={"BAYPLAN_NODE_GRACE": "12"}) as cluster:
            yield cluster


@pytest.fixture
def cluster(shared):
    for node in NODES:
        shared.node_is(node.name, "ready")
    yield shared
    for job in shared.get("jobs")["items"]:
        shared.send(f"jobs/{job['id']}/-/stop", purge=True)
    until(shared, lambda: not shared.get("allocations", live="true")["total"])
    assert "Traceback" not in shared.link.log


def until(cluster, condition):
    """Meanwhile the simulated nodes start and stop what Nomad tells them to."""
    return cluster.until(lambda: cluster.nomad.peer.acknowledge() or condition())


def running(cluster, job, count=1):
    def found():
        return [
            a for a in cluster.all_of(job) if (a["phase"], a["status"]) == ("wanted", "running")
        ]

    until(cluster, lambda: len(found()) == count)
    return found()


def wanted(cluster, job):
    return [each for each in cluster.nomad.peer.placements(job) if each.desired == "run"]


def job_with(*, job="", group="", resources=""):
    return f"""
    job "j" {{
      {job}
      constraint {{
        attribute = "${{node.unique.name}}"
        regexp    = "^({OURS})$"
      }}
      group "g" {{
        {group}
        task "t" {{
          driver = "docker"
          config {{ image = "x" }}
          resources {{
            {resources}
          }}
        }}
      }}
    }}"""


def test_nomad_gives_each_allocation_the_cards_that_were_planned(cluster):
    cluster.run(
        "train", "true", on="gpu", group="count = 2", resources='device "gpu" { count = 2 }'
    )
    planned = {
        each["public_id"][:8]: sorted(each["cards"]) for each in running(cluster, "train", 2)
    }
    given = {each.name[11:19]: sorted(each.device_ids) for each in wanted(cluster, "train")}
    assert given == planned
    assert sorted(card for cards in given.values() for card in cards) == [
        "A-0",
        "L-0",
        "L-1",
        "L-2",
    ]


def test_what_only_bayplan_knows_of_a_node_still_decides(cluster):
    cluster.send("nodes", "PATCH", nodes={"n2": None}, meta={"zone": "z"})
    rule = 'constraint {\nattribute = "${meta.zone}"\nvalue = "z"\n}'
    cluster.run("zoned", "true", on=OURS, group=rule)
    running(cluster, "zoned")
    assert [each.node for each in wanted(cluster, "zoned")] == ["n2"]


REFUSED = {
    "a share": job_with(resources='device "gpu" { share = 0.5 }'),
    "canaries": job_with(group="update { canary = 1 }"),
    "a system job": job_with(job='type = "system"'),
    "secret": job_with(resources="key = 1"),
}


@pytest.mark.parametrize(("words", "source"), REFUSED.items(), ids=REFUSED)
def test_the_plan_refuses_what_nomad_cannot_honour(cluster, words, source):
    cluster.declare("n1", key={"type": "set", "items": ["hunter2"]})
    plan = cluster.send("plan", source=source)["plan"]
    assert plan["placed"] == []
    assert [left["verdict"] for left in plan["unplaced"]] == ["never"]
    assert words in json.dumps(plan["unplaced"])


def test_a_change_in_place_reaches_nomad_and_restarts_nothing(cluster):
    for timeout in (5, 9):
        cluster.run("calm", "true", on="n1", task=f'kill_timeout = "{timeout}s"')
        running(cluster, "calm")

    def timeout_s():
        return cluster.nomad.get("job/calm")["TaskGroups"][0]["Tasks"][0]["KillTimeout"] / 1e9

    until(cluster, lambda: timeout_s() == 9)
    assert len(cluster.nomad.copies("calm")) == len(cluster.all_of("calm")) == 1


def test_a_job_that_nomad_finds_invalid_fails_with_its_reason(cluster):
    service = 'service {\nprovider = "nomad"\nname = "no spaces"\n}'
    cluster.run("invalid", "true", on="n1", kind="batch", group=service)
    assert "RFC 1123" in cluster.allocation("invalid", "failed")["message"]
    cluster.until(lambda: cluster.get("jobs/invalid")["status"] == "failed")


def test_a_name_can_be_used_again_for_another_type_of_job(cluster):
    for kind in ("service", "batch"):
        cluster.run("again", "true", on="n1", kind=kind)
        running(cluster, "again")
        assert cluster.nomad.get("job/again")["Type"] == kind
        cluster.send("jobs/again/-/stop", purge=True)
        until(cluster, lambda: not cluster.get("allocations", live="true")["total"])


def test_a_job_stopped_in_nomad_is_started_again(cluster):
    cluster.run("kept", "true", on="n1")
    (first,) = running(cluster, "kept")
    cluster.nomad.http.delete("job/kept").raise_for_status()
    until(cluster, lambda: len(cluster.all_of("kept")) == 2)
    assert running(cluster, "kept") != [first]
    assert len(wanted(cluster, "kept")) == 1


def test_work_that_nomad_drains_is_placed_elsewhere_by_bayplan(cluster):
    cluster.run("moved", "true", on="n1|n2", kind="batch")
    (first,) = running(cluster, "moved")
    drain = f"node/{cluster.nomad.node_id(first['node'])}/drain"
    cluster.nomad.put(drain, {"DrainSpec": {"Deadline": -1}})
    cluster.node_is(first["node"], "ineligible")
    until(cluster, lambda: len(cluster.all_of("moved")) == 2)
    (second,) = running(cluster, "moved")
    assert [each.node for each in wanted(cluster, "moved")] == [second["node"]] != [first["node"]]
    cluster.nomad.put(drain, {"DrainSpec": None, "MarkEligible": True})


def test_work_on_a_node_that_nomad_loses_is_replaced_once(cluster):
    cluster.run("hardy", "true", on="n1|n2")
    (first,) = running(cluster, "hardy")
    cluster.nomad.set_status(first["node"], "down")
    cluster.node_is(first["node"], "lost")
    cluster.until(lambda: len(wanted(cluster, "hardy")) == 1)
    assert [each["phase"] for each in cluster.all_of("hardy")] == ["lost", "wanted"]

    for _ in range(2):  # Nomad takes it back through "initializing".
        cluster.nomad.set_status(first["node"], "ready")
        cluster.nomad.peer.acknowledge()
    cluster.until(lambda: cluster.all_of("hardy")[0]["phase"] == "ended")
    assert [each.node for each in wanted(cluster, "hardy")] == [
        running(cluster, "hardy")[0]["node"]
    ]


def test_a_link_that_was_away_until_every_node_was_lost_runs_nothing_twice(cluster):
    spread = 'count = 4\nplacement { algorithm = "least_instances" }'
    cluster.run("wide", "true", on=OURS, group=spread)
    before = [each["id"] for each in running(cluster, "wide", 4)]
    cluster.link.kill()
    for node in NODES:
        cluster.node_is(node.name, "lost")
    cluster.link.start()
    for node in NODES:
        cluster.node_is(node.name, "ready")
    assert [each["id"] for each in running(cluster, "wide", 4)] == before
    assert len(cluster.all_of("wide")) == len(cluster.nomad.copies("wide")) == 4


def test_nothing_of_nomads_is_preempted_in_a_race(cluster):
    cluster.nomad.peer.configure(preemption=("Service",))
    cluster.link.kill()
    cluster.nomad.run(job_with(job="priority = 1", resources="memory = 30000").replace(OURS, "n3"))
    cluster.nomad.peer.wait_placed({"j": 1})
    source = job_with(job="priority = 100", resources="memory = 30000").replace(OURS, "n3")
    cluster.send("jobs", source=source.replace('"j"', '"urgent"'))
    cluster.allocation("urgent", "pending")
    cluster.link.start()
    assert "no room" in cluster.allocation("urgent", "failed")["message"]
    assert [each.desired for each in cluster.nomad.peer.placements("j")] == ["run"]
    cluster.nomad.http.delete("job/j")
    cluster.nomad.peer.configure()
