import asyncio
import time

import pytest
from prometheus_client import generate_latest

from cluster.agent.protocol import CardUsage, Sample, Usage, Watch
from scheduling.gateway import samples
from scheduling.gateway.logs import Serving
from scheduling.gateway.rings import RING_LENGTH
from scheduling.gateway.usage import allocation_history, fleet_usage, node_history, watch_node
from tests.gateway.support import DEADLINE_S
from tests.support.processes import free_port, wait_for

CARDS = {"a": CardUsage(1000, 90, 70, 250), "b": CardUsage(24, 10), "c": CardUsage()}


@pytest.fixture(params=["memory", "redis"])
def store(request, settings, no_usage):
    if request.param == "redis":
        settings.REDIS_URL = request.getfixturevalue("redis").url
        samples.rings()._redis.flushall()


def sample(ago_s=0.0, cpu_mhz=100):
    return Sample(time.time() - ago_s, Usage(cpu_mhz, 200, 300, CARDS), {7: Usage(50, 60)})


def test_a_sample_comes_back_as_it_was_stored(store):
    stored = sample()
    samples.record([("n1", stored)], [("n1", stored)])
    assert node_history("n1") == [stored]
    assert [(s.at, s.usage) for s in allocation_history("n1", 7)] == [(stored.at, Usage(50, 60))]
    assert allocation_history("n1", 8) == node_history("n2") == []


def test_watching_is_bounded_and_keeps_the_longer_history(store):
    old, watched = sample(1000), [sample(ago_s) for ago_s in range(500, 0, -1)]
    samples.record([("n1", old)], [("n1", each) for each in watched])
    assert node_history("n1") == [old, *watched[-RING_LENGTH:]]


def test_the_fleet_has_the_nodes_that_reported_lately(store):
    plain = Sample(time.time(), Usage(1, 2))
    samples.record(latest={"gpu": sample(), "plain": plain, "silent": sample(100)})
    fleet = fleet_usage()
    columns = fleet.cpu_mhz, fleet.memory_mib, fleet.gpu_percent, fleet.gpu_memory_mib
    assert dict(zip(fleet.nodes, zip(*columns, strict=True), strict=True)) == {
        "gpu": (100, 200, 50, 1024),
        "plain": (1, 2, None, None),
    }


def test_a_node_that_is_long_gone_takes_no_room(store):
    gone = sample(samples.HISTORY_S + 1)
    samples.record([("n1", gone)], latest={"n1": gone})
    fleet_usage()
    assert samples.rings().latest() == {}
    assert samples.regular_until("n1") == 0


def test_without_redis_there_is_no_usage_and_no_error(settings, no_usage):
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}"
    assert node_history("n1") == fleet_usage().nodes == []


def test_an_agents_sample_gets_the_servers_time_and_reaches_prometheus(ready):
    ready().send(sample(ago_s=10**6))
    (stored,) = wait_for(lambda: node_history("n1"))
    assert stored.at == pytest.approx(time.time(), abs=DEADLINE_S)
    metrics = generate_latest().decode()
    assert 'bayplan_node_cpu_used_hertz{node="n1",synthetic="false"} 1e+08' in metrics
    assert "bayplan_agents_connected 1.0" in metrics


def test_a_watched_node_is_asked_for_samples_and_they_are_passed_on(ready):
    async def first_sample():
        async for seen in watch_node("n1"):
            return seen
        return None

    executor, other = ready("n1"), ready("n2")
    watching = asyncio.run_coroutine_threadsafe(first_sample(), Serving.loop)
    executor.expect(Watch)
    other.send(sample(cpu_mhz=1))
    assert other.report(1) == []
    executor.send(sample(cpu_mhz=2))
    assert watching.result(DEADLINE_S).node.cpu_mhz == 2
