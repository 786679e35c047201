"""Real processes that fall silent, on a server with a short grace period."""

import signal
import time
from contextlib import contextmanager

import pytest

from tests.gateway.system import Agent, joined_by, no_engine
from tests.support.servers import running_up

GRACE_S = 6


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("silence")
    with (
        running_up(folder, env=no_engine(folder) | {"BAYPLAN_NODE_GRACE": str(GRACE_S)}) as server,
        joined_by(server, Agent(folder, "a", server), Agent(folder, "b", server)) as it,
    ):
        yield it


@pytest.fixture
def cluster(system):
    yield system
    system.clear()


@contextmanager
def frozen(running):
    running.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        running.process.send_signal(signal.SIGCONT)


def test_a_server_outage_loses_no_node(cluster):
    cluster.run("steady", "exec sleep 300")
    allocation = cluster.allocation("steady", "running")
    with frozen(cluster.agents["a"]):  # So that the server is back before the agent is.
        cluster.server.kill()
        killed_at = time.time()
        cluster.until(lambda: time.time() > killed_at + GRACE_S)
        cluster.server.start()
        seen = cluster.get("nodes/a")["last_seen"]
    cluster.until(lambda: cluster.get("nodes/a")["last_seen"] != seen)
    assert cluster.get("audit", action="node.lost")["items"] == []
    assert [found["id"] for found in cluster.get("allocations")["items"]] == [allocation["id"]]


def test_a_silent_node_is_lost_and_on_its_return_stops_its_old_copies_first(cluster, tmp_path):
    order = tmp_path / "order"
    script = f"""
    trap 'sleep .5; echo end-$NODE >> {order}; exit' TERM INT
    echo start-$NODE >> {order}; echo up
    while :; do sleep .1; done"""
    cluster.run("roaming", script, on="a|b", task='env { NODE = "${node.unique.name}" }')
    old = cluster.allocation("roaming", "running")
    cluster.printed(old, "up")
    silent, (other,) = old["node"], {"a", "b"} - {old["node"]}

    with frozen(cluster.agents[silent]):
        cluster.printed(cluster.allocation("roaming", "running", node=other), "up")
        assert cluster.get(f"nodes/{silent}")["status"] == "lost"
        assert cluster.get("audit", action="node.lost", target=f"node/{silent}")["items"]
        assert cluster.get(f"allocations/{old['id']}")["phase"] == "lost"
        cluster.run("newcomer", f"echo newcomer >> {order}", on=silent, kind="batch")

    assert cluster.allocation("newcomer", "complete")["node"] == silent
    assert cluster.get(f"allocations/{old['id']}")["status"] == "stopped"
    expected = [f"start-{silent}", f"start-{other}", f"end-{silent}", "newcomer"]
    assert order.read_text().split() == expected
