import asyncio
from datetime import timedelta

import pytest
from django.db.models import F

from accounts.actors import SYSTEM
from cluster.models import Node
from scheduling import actions
from scheduling.gateway import samples, simulator, synthetic
from scheduling.gateway.logs import LogQuery, Serving, read_log
from scheduling.gateway.usage import allocation_history, fleet_usage, node_history, watch_node
from scheduling.models import Allocation
from tests.gateway.support import DEADLINE_S, cluster, serving, submit
from tests.support.processes import wait_for

FLEET = """
node "gpu" {
  cores  = 8
  memory = "64 GiB"
  device "nvidia/gpu/L4" {
    count  = 2
    memory = "24 GiB"
  }
}"""
GPU_SHARE = 'cpu = 2000\n memory = 4096\n device "nvidia/gpu" { share = 0.5 }'


@pytest.fixture(autouse=True)
def fleet(settings, transactional_db, no_usage):
    settings.SANDBOX = True
    actions.import_cluster(SYSTEM, cluster(FLEET))


def states():
    return sorted(Allocation.objects.values_list("version__number", "status", "healthy"))


def test_it_carries_a_rollout_and_a_stop_through():
    with serving():
        submit(count=3)
        wait_for(lambda: states() == [(0, "running", True)] * 3)
        key = submit(count=3, task='env { NEW = "1" }')
        wait_for(lambda: states() == [(0, "stopped", True)] * 3 + [(1, "running", True)] * 3)
        submit(count=3, task='env { NEW = "1" }\n kill_timeout = "9s"')
        wait_for(lambda: states()[3:] == [(2, "running", True)] * 3)
        actions.stop_job(SYSTEM, key)
        wait_for(lambda: actions.get_job(key).status == "stopped")


def test_it_takes_up_what_was_left_before_a_restart(settings, monkeypatch):
    settings.SANDBOX_BATCH_S = 0.2
    monkeypatch.setattr(simulator, "BATCH", 2)
    started = submit("started", kind="batch", count=2)
    simulator.confirm(0)
    unconfirmed = submit("unconfirmed", kind="batch", count=5)
    with serving():
        for key in (started, unconfirmed):
            wait_for(lambda key=key: actions.get_job(key).status == "complete")
    assert Node.objects.get().status == "ready"


def test_only_batch_work_ends_and_only_after_its_time(settings):
    submit("service")
    submit("batch", kind="batch")
    simulator.confirm(0)
    assert 0 < simulator.finish_batch_work() <= settings.SANDBOX_BATCH_S
    assert states() == [(0, "running", True)] * 2
    Allocation.objects.update(started_at=F("started_at") - timedelta(hours=1))
    simulator.finish_batch_work()
    assert [row.job.name for row in Allocation.objects.filter(status="complete")] == ["batch"]


def test_no_sample_is_made_until_someone_looks():
    with serving():
        submit()
        wait_for(lambda: states() == [(0, "running", True)])
    assert samples.latest() == {}
    assert samples.history("gpu") == []


def test_history_is_filled_in_from_when_the_work_started():
    submit(resources=GPU_SHARE)
    simulator.confirm(0)
    Allocation.objects.update(started_at=F("started_at") - timedelta(minutes=10))
    allocation = Allocation.objects.get()
    (card,) = allocation.booking.cards
    history = allocation_history("gpu", allocation.id)
    assert 39 <= len(history) <= 44
    assert len(node_history("gpu")) >= 119
    assert len({sample.usage.cpu_mhz for sample in history}) > 5
    for sample in history:
        assert sample.synthetic
        assert 0 < sample.usage.cpu_mhz <= 2000
        assert 0 < sample.usage.memory_mib <= 4096
        assert 0 < sample.usage.cards[card.id].memory_mib <= card.memory_mib
        assert sample.usage.cards[card.id].load_percent <= 50


def test_the_fleet_and_the_history_tell_the_same_story():
    submit(count=3, resources=GPU_SHARE)
    simulator.confirm(0)
    Allocation.objects.update(started_at=F("started_at") - timedelta(minutes=1))
    fleet, recent = fleet_usage(), node_history("gpu")[-1]
    assert (fleet.nodes, fleet.synthetic) == (["gpu"], True)
    assert fleet.memory_mib[0] == pytest.approx(recent.node.memory_mib, rel=0.05)
    assert synthetic.present(["gpu", "no such node"]).keys() == {"gpu"}


def test_a_watched_node_has_a_sample_each_second_and_a_task_has_a_line_of_log():
    async def two_samples():
        watching = watch_node("gpu")
        return await anext(watching), await anext(watching)

    with serving():
        watched = asyncio.run_coroutine_threadsafe(two_samples(), Serving.loop)
        (piece,) = read_log(LogQuery("gpu", 1, "main", follow=True))
        first, second = watched.result(DEADLINE_S)
    assert piece.data.startswith(b"[synthetic] main is simulated on gpu")
    assert first.synthetic
    assert second.at > first.at
