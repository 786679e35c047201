from datetime import UTC, datetime

import pytest
from django.db import OperationalError
from django.utils import timezone
from redis import RedisError

from accounts.actors import SYSTEM
from cluster.models import Node
from scheduling import actions
from scheduling.gateway import liveness
from scheduling.gateway.liveness import Liveness
from scheduling.gateway.rings import MemoryRings
from tests.gateway.support import node

GRACE_S = 60


class Watcher:
    """A web process's liveness checks, once a second on a clock that the test moves."""

    def __init__(self):
        self.now = timezone.now().timestamp()
        self.restart()

    def restart(self):
        self.liveness = Liveness(lambda: self.now)

    def run(self, seconds, heard=("talks",)):
        for _ in range(seconds):
            self.now += 1
            self.liveness.check(heard)
        return sorted(Node.objects.filter(status="lost").values_list("name", flat=True))


@pytest.fixture
def watcher(db, monkeypatch):
    actions.register_nodes(SYSTEM, [actions.Joining(node(name)) for name in ("talks", "silent")])
    watcher = Watcher()
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(watcher.now, UTC))
    return watcher


def test_a_silent_node_is_lost_after_the_grace_period_and_not_before(watcher):
    assert watcher.run(100, heard=("talks", "silent")) == []
    assert watcher.run(GRACE_S - 1) == []
    assert watcher.run(GRACE_S // 2 + 1) == ["silent"]


def test_being_heard_takes_no_lock_and_raises_no_revision(watcher):
    before = actions.position()
    watcher.run(20)
    assert Node.objects.get(name="talks").last_seen is not None
    assert actions.position() == before


def restart_the_server(watcher):
    watcher.now += 600
    watcher.restart()


def suspend_the_machine(watcher):
    watcher.now += 600


def outage_of(owner, name, error):
    def fail(*_):
        raise error

    def outage(watcher):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, fail)
            for _ in range(10):
                with pytest.raises(error):
                    watcher.run(1)

    return outage


OUTAGES = {
    "a restart": restart_the_server,
    "a suspended server": suspend_the_machine,
    "the database": outage_of(actions, "position", OperationalError),
    "Redis": outage_of(MemoryRings, "check", RedisError),
}


CUT_OFF = {
    "the database cannot be read": (actions, "position", OperationalError, True),
    "it cannot be written": (liveness, "touch", OperationalError, True),
    "only Redis is away": (MemoryRings, "check", RedisError, False),
}


@pytest.mark.parametrize(("owner", "name", "error", "cut_off"), CUT_OFF.values(), ids=CUT_OFF)
def test_a_process_knows_when_its_heartbeats_go_unrecorded(watcher, owner, name, error, cut_off):
    watcher.run(GRACE_S // 4)  # The next check is due to write.
    outage = outage_of(owner, name, error)
    outage(watcher)
    assert not watcher.liveness.is_cut_off
    outage(watcher)
    assert watcher.liveness.is_cut_off == cut_off
    watcher.run(1)
    assert not watcher.liveness.is_cut_off


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
def test_after_an_outage_every_node_has_a_full_grace_period(watcher, outage):
    assert watcher.run(GRACE_S - 5) == []
    outage(watcher)
    assert watcher.run(GRACE_S - 1, heard=()) == []
    assert watcher.run(GRACE_S // 2) == ["silent"]
