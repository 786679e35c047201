"""Seeded faults under traffic. BAYPLAN_FAULTS sets how many, and BAYPLAN_FAULT_SEED their order.

The seed fixes the faults and each user's requests. How they interleave is left to the machine.
"""

import os
import time
from random import Random

import pytest

from tests.faults.broken_lock import BREAK_THE_LOCK
from tests.faults.history import History
from tests.faults.storms import StackStorm, UpStorm
from tests.faults.traffic import SETTLE_S, traffic_on
from tests.gateway.system import no_engine
from tests.support.processes import wait_for
from tests.support.servers import running_up
from tests.support.stack import running_stack

SEED = int(os.environ.get("BAYPLAN_FAULT_SEED", 1))
FAULTS = int(os.environ.get("BAYPLAN_FAULTS", 0))  # By default, each fault once.
# A lost node's batch work rightly runs again, which a slow restart must not bring about.
NO_NODE_IS_LOST = {"BAYPLAN_NODE_GRACE": "3600"}

pytestmark = pytest.mark.timeout(600 + 30 * FAULTS)


def weather(storm_type, traffic):
    storm, started = storm_type(traffic, Random(SEED)), time.monotonic()
    with traffic.acting():
        storm.blow(FAULTS or len(storm.faults))
    checked = traffic.check()
    print(f"\nSeed {SEED}, {time.monotonic() - started:.0f} s", storm.counts, checked, sep="\n")


def test_one_process(tmp_path, small_disk):
    with (
        running_up(tmp_path, env=NO_NODE_IS_LOST | no_engine(tmp_path)) as server,
        traffic_on(server, [server.url], tmp_path, SEED) as traffic,
    ):
        weather(UpStorm, traffic)


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("storm")
    with (
        running_stack(folder, webs=2, env=NO_NODE_IS_LOST) as stack,
        traffic_on(stack, [web.url for web in stack.webs], folder, SEED) as traffic,
    ):
        yield traffic


def test_a_shared_installation(traffic):
    weather(StackStorm, traffic)


def test_the_checker_catches_a_broken_lock(traffic):
    """It comes last, since it ruins the installation."""
    with traffic.database.connect() as connection:
        connection.execute(BREAK_THE_LOCK)

    def caught():
        in_history = History(traffic.database).violations
        return traffic.machines.violations and any("held twice" in words for words in in_history)

    with traffic.acting():
        wait_for(caught, SETTLE_S)
