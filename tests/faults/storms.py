"""The faults, and the seeded order in which they strike."""

import logging
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, count, islice

import psutil
import psycopg
import pytest
from celery import Celery
from redis import Redis

from tests.support.processes import wait_for

logger = logging.getLogger(__name__)

_WRITERS = "SELECT client_port FROM pg_stat_activity WHERE backend_xid IS NOT NULL"


class Storm:
    """`faults` lists each fault with the part that it strikes, as often as it comes in a cycle."""

    faults = ()

    def __init__(self, traffic, random):
        self.traffic, self.server, self.random = traffic, traffic.server, random
        self.counts = Counter()

    def blow(self, number):
        """A fault waits for users to get some answers and for its own part, but not for others."""
        cycles = (self.random.sample(self.faults, len(self.faults)) for _ in count())
        coming = list(islice(chain.from_iterable(cycles), number))
        under_way = {}
        with ThreadPoolExecutor(len(self.faults)) as threads:
            for fault, part in coming:
                if part in under_way:
                    under_way[part].result()
                self.traffic.await_more(self.random.choice([0, 1, 2, 4]))
                under_way[part] = threads.submit(getattr(self, fault))
                self.counts[fault] += 1
                logger.info("Fault: %s", fault)
        for last in under_way.values():
            last.result()
        self.traffic.await_more(8)

    def repeat_reports(self):
        self.traffic.machines.repeat_reports()


class StackStorm(Storm):
    faults = (
        ("kill_web", "web"),
        ("kill_worker", "worker"),
        ("kill_beat", "beat"),
        ("flush_redis", "redis"),
        ("kill_redis", "redis"),
        ("repeat_messages", "redis"),
        ("restart_postgres", "postgres"),
        ("crash_postgres", "postgres"),
        ("cut_connections", "postgres"),
        ("repeat_reports", "machines"),
    )

    def blow(self, number):
        super().blow(number)
        _assert_alive(*self.server.webs, *self.server.workers, self.server.beat)

    def kill_web(self):
        self._kill_while_writing(self.server.webs)

    def kill_worker(self):
        self._kill_while_writing(self.server.workers)

    def kill_beat(self):
        _restart(self.server.beat)

    def flush_redis(self):
        with Redis.from_url(self.server.redis.url) as redis:
            redis.flushall()

    def kill_redis(self):
        _restart(self.server.redis, away_s=self.random.uniform(0, 1))

    def repeat_messages(self):
        """Publish the hints of the last moments again, in reverse, and send each task again."""
        with Redis.from_url(self.server.redis.url) as redis, redis.pubsub() as listener:
            listener.psubscribe("asgi*")
            heard = [listener.get_message(timeout=0.1) for _ in range(8)]
            for message in reversed(heard):
                if message and message["type"] == "pmessage":
                    redis.publish(message["channel"], message["data"])
                    self.counts["hints repeated"] += 1
        with Celery(broker=self.server.redis.url, set_as_current=False, fixups=[]) as celery:
            for task in ("evaluate", "sweep", "collect") * 3:
                celery.send_task(f"scheduling.tasks.{task}", ignore_result=True)

    def restart_postgres(self):
        self.server.postgres.stop()
        self.server.postgres.start()

    def crash_postgres(self):
        """It quits with no checkpoint, and recovers from its log."""
        self.server.postgres.process.send_signal(signal.SIGQUIT)
        self.server.postgres.process.wait()
        self.server.postgres.start()

    def cut_connections(self):
        self.traffic.database.cut_connections()

    def _kill_while_writing(self, processes):
        """Kill the first that is seen inside a writing transaction, or any if none is seen soon."""
        wait_for(lambda: all(map(_ports, processes)))
        if victim := self._writer_among(processes):
            self.counts["kills aimed at a transaction"] += 1
        _restart(victim or self.random.choice(processes))

    def _writer_among(self, processes):
        by_port = {port: process for process in processes for port in _ports(process)}
        deadline = time.monotonic() + 1
        with suppress(psycopg.OperationalError), self.traffic.database.connect() as connection:
            while time.monotonic() < deadline:
                for (port,) in connection.execute(_WRITERS):
                    if port in by_port:
                        return by_port[port]
                time.sleep(0.002)
        return None


class UpStorm(Storm):
    """For `bayplan up`, with its data folder on a small disk of its own."""

    faults = tuple(
        (fault, "up") for fault in ("kill", "fill_disk", "kill_on_a_full_disk", "repeat_reports")
    )

    def kill(self):
        _restart(self.server)

    def fill_disk(self):
        with self._full_disk():
            assert self.server.http.get("/api/jobs").status_code == 200

    def kill_on_a_full_disk(self):
        with self._full_disk():
            self.server.kill()
            self._add_ballast()
            refused = self.server.cli(*self.server.command[1:])
            assert refused.returncode == 1
            assert "cannot be written: No space left on device" in " ".join(refused.stderr.split())
        self.server.start()

    @contextmanager
    def _full_disk(self):
        """Begins once users are refused. SQLite's log is emptied first, or it would have room."""
        wait_for(lambda: self.traffic.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)
        ballast = self._add_ballast()
        self.traffic.await_more(4, 503)
        yield
        ballast.unlink()

    def _add_ballast(self):
        ballast = self.server.data_dir / "ballast"
        with ballast.open("ab") as file, pytest.raises(OSError, match="No space left"):
            file.write(bytes(shutil.disk_usage(ballast).total))
        return ballast


def _assert_alive(*processes):
    for process in processes:
        assert process.process.poll() is None, f"{process.command} died by itself:\n{process.log}"


def _restart(process, away_s=0):
    _assert_alive(process)
    process.kill()
    with process.log_path.with_suffix(".earlier").open("a") as earlier:
        earlier.write(process.log)
    time.sleep(away_s)
    process.start()


def _ports(process):
    """Its own ends of its connections. A process that is still starting has none."""
    _assert_alive(process)
    return {each.laddr.port for each in psutil.Process(process.process.pid).net_connections()}
