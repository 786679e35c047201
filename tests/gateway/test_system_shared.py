"""PostgreSQL, Redis and two web processes: users ask one, and the agent is on the other."""

import pytest

from cluster.agent.protocol import Refused, Welcome
from tests.gateway.support import Executor, node
from tests.gateway.system import Agent, joined_by
from tests.support.stack import running_stack


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    with (
        running_stack(folder, webs=2) as stack,
        joined_by(stack, Agent(folder, "a", stack, url=stack.webs[1].url)) as it,
    ):
        yield it


@pytest.fixture
def cluster(system):
    yield system
    system.clear()


def test_logs_and_usage_cross_processes_before_and_after_redis_restarts(cluster):
    for name in ("before", "after"):
        cluster.run(name, f"echo {name}; exec sleep 300")
        allocation = cluster.allocation(name, "running")
        assert cluster.printed(allocation, name) == f"{name}\n"
        assert str(allocation["id"]) in cluster.watched("a", 2)[-1]["allocations"]
        cluster.until(lambda: cluster.get("nodes/a/usage")["samples"])
        cluster.until(lambda: cluster.get("fleet/usage")["nodes"] == ["a"])
        if name == "before":
            cluster.server.redis.kill()
            refused = cluster.server.http.get(f"/api/allocations/{allocation['id']}/logs")
            assert refused.json()["code"] == "logs_unavailable"
            cluster.server.redis.start()


def test_a_log_longer_than_a_reply_comes_whole(cluster):
    cluster.run("long", "seq 600000", kind="batch")
    allocation = cluster.allocation("long", "complete")
    text, reply = "", {"next_offset": 0, "ended": False}
    while not reply["ended"]:
        reply = cluster.get(f"allocations/{allocation['id']}/logs", offset=reply["next_offset"])
        text += reply["text"]
    assert text.split() == [str(number) for number in range(1, 600_001)]


def test_a_connection_to_another_process_replaces_the_first(cluster):
    first, second = (f"ws{web.url.removeprefix('http')}/ws/agent/" for web in cluster.server.webs)
    token = Executor(first, cluster.server.join_token(), node()).expect(Welcome).token
    earlier = Executor(first, token, node())
    earlier.welcomed()
    Executor(second, token, node()).welcomed()
    assert earlier.expect(Refused).reason == "another agent has connected as this node"
