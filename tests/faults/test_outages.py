"""What users, browsers and a real agent see while PostgreSQL or Redis is away."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest
from celery import Celery
from redis import Redis
from websockets.exceptions import ConnectionClosed, InvalidStatus

from scheduling.api.live.socket import TRY_AGAIN_LATER
from tests.api.replica import Replica
from tests.api.test_live import opened
from tests.faults.history import Database
from tests.gateway.system import Agent, joined_by
from tests.support.processes import wait_for
from tests.support.stack import manage, running_stack

GRACE_S = 6
WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    with (
        running_stack(folder, env={"BAYPLAN_NODE_GRACE": str(GRACE_S)}) as stack,
        joined_by(stack, Agent(folder, "a", stack)) as it,
    ):
        yield it


@pytest.fixture
def cluster(system):
    yield system
    wait_for(lambda: system.server.http.get("/readyz").is_success)
    system.clear()


@contextmanager
def hung(server):
    main = psutil.Process(server.process.pid)
    main.suspend()
    processes = [main, *main.children()]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


def test_a_long_outage_of_the_database_disturbs_no_task_and_loses_no_node(cluster):
    server = cluster.server
    cluster.run("steady", "echo pid $$; exec sleep 600")
    before = cluster.allocation("steady", "running")
    task = psutil.Process(int(cluster.printed(before, "\n").split()[1]))
    link = server.new_login_link()

    with opened(server) as tab:
        server.postgres.stop()
        away_until = time.monotonic() + GRACE_S + 1
        with pytest.raises(ConnectionClosed, match=str(TRY_AGAIN_LATER)):
            tab.next("never")
    assert server.http.get(link).status_code == 503
    while True:
        refused = server.http.post("/api/jobs/steady/-/stop", json={})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        if time.monotonic() > away_until:
            break
    server.postgres.start()

    wait_for(lambda: server.http.get("/readyz").is_success)
    seen = cluster.get("nodes/a")["last_seen"]
    cluster.until(lambda: cluster.get("nodes/a")["last_seen"] > seen)
    assert task.is_running()
    [after] = cluster.get("allocations", job="steady")["items"]
    assert (after["id"], after["phase"], after["status"]) == (before["id"], "wanted", "running")
    assert "silent nodes are lost" not in server.log
    assert link.rpartition("/")[2] not in server.log  # It was refused, and still works.


def test_a_database_that_hangs_is_a_503_too(cluster):
    with hung(cluster.server.postgres):
        assert cluster.server.http.get("/api/jobs").status_code == 503


def test_the_first_request_after_every_connection_was_cut_is_answered(cluster):
    server, database = cluster.server, Database(cluster.server)
    with ThreadPoolExecutor(20) as clients, database.connect() as locker, locker.transaction():
        locker.execute("LOCK scheduling_job")  # Requests pile up, so that the pool grows.
        for _ in range(20):
            clients.submit(server.http.get, "/api/jobs")
        wait_for(lambda: len(database.rows(WAITING)) >= 10)
    database.cut_connections()
    assert server.http.get("/api/jobs").status_code == 200


def test_browsers_and_agents_catch_up_when_every_hint_is_lost(cluster):
    server = cluster.server
    with opened(server) as tab, Redis.from_url(server.redis.url) as redis:
        replica = Replica(cluster.get("map"))
        tab.send("resume", since=replica.revision)
        replica.take(tab.next("delta"))
        redis.execute_command("ACL SETUSER default -publish")
        try:
            cluster.run("unannounced", "exec sleep 600")
            tab.follow(replica, "unannounced", 1)
        finally:
            redis.execute_command("ACL SETUSER default +publish")
    assert "Could not announce revision" in server.log


def test_workers_outlive_a_redis_that_dies_while_they_hold_its_messages(cluster):
    server, database = cluster.server, Database(cluster.server)
    with database.connect() as locker, locker.transaction():
        locker.execute("LOCK scheduling_evaluation")  # Each sweep now waits, unacknowledged.
        wait_for(lambda: database.rows(WAITING))
        server.redis.kill()
        wait_for(lambda: all("Connection to broker lost" in each.log for each in server.workers))
        with pytest.raises(InvalidStatus), opened(server):
            pass
    server.redis.start()
    assert "Exception in ASGI application" not in server.log
    with Celery(broker=server.redis.url, set_as_current=False, fixups=[]) as celery:
        workers = len(server.workers)
        wait_for(
            lambda: len(celery.control.ping(limit=workers)) == workers, explain=lambda: server.log
        )


def test_a_process_that_vanishes_cannot_keep_the_lock_for_good(cluster):
    script = """
import json
from scheduling.models import bulk
limits = "idle_in_transaction_session_timeout", "lock_timeout"
print(json.dumps([bulk.query(f"SHOW {name}")[0][0] for name in limits]))
"""
    printed = manage(cluster.server.env, "shell", "--no-imports", "--command", script)
    assert json.loads(printed) == ["1min", "20s"]
