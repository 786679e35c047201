"""The executor of a sandbox's nodes.

It is told what a real executor is told, and answers through the same action and the same relay.
It keeps nothing of its own, so it survives a restart, and several web processes may each run one.
"""

import asyncio
import time
from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db.models import Min
from django.utils import timezone

from cluster.agent.protocol import (
    WATCHED_USAGE_S,
    AllocationStatus,
    LogChunk,
    ReadLog,
    RunState,
    Watch,
)
from scheduling import actions
from scheduling.gateway import synthetic
from scheduling.gateway.desired import Phase, Status, assigned
from scheduling.gateway.hub import CATCH_UP_S
from scheduling.gateway.loops import in_thread, repeat
from scheduling.gateway.relay import Relay, Request
from scheduling.jobspec.spec import JobType
from scheduling.models import bulk

BATCH = 5000  # Statuses in one transaction, which holds the cluster lock.
REST = 4  # After a batch, placement gets this many times as long as the batch took.

_FINISHING = [job_type for job_type in JobType if job_type.finishes]

# Plain SQL, since this follows every commit and the ORM would cost more than the report does.
_UNCONFIRMED = """
    SELECT a.id, a.node, a.phase, a.sequence, v.number, a.revision
    FROM scheduling_allocation a JOIN scheduling_jobversion v ON v.id = a.version_id
    WHERE a.revision > %s AND a.revision <= %s AND a.status <> 'blocked'
      AND (a.phase = 'stopping' OR (a.phase = 'wanted' AND a.healthy IS NULL))
    ORDER BY a.revision LIMIT %s
"""


def confirm(seen: int) -> tuple[int, bool]:
    """Report one batch of the starts and stops asked for after revision `seen`.

    Returns the revision up to which none is left, and whether there are more.
    """
    revision = actions.position().revision
    if revision == seen:
        return seen, False
    batch = bulk.query(_UNCONFIRMED, seen if seen < revision else 0, revision, BATCH)
    statuses = defaultdict(list)
    for key, node, phase, sequence, version, _ in batch:
        statuses[node].append(
            AllocationStatus(key, sequence + 1, RunState.RUNNING, version, healthy=True)
            if phase == Phase.WANTED
            else AllocationStatus(key, sequence + 1, RunState.STOPPED, version)
        )
    if statuses:
        actions.report(statuses)
    return (revision, False) if len(batch) < BATCH else (batch[-1][-1] - 1, True)


def finish_batch_work() -> float:
    """Complete what has run for its set time, and return the seconds until more can have."""
    lasts, now = timedelta(seconds=settings.SANDBOX_BATCH_S), timezone.now()
    running = assigned().filter(job__type__in=_FINISHING, phase=Phase.WANTED, status=Status.RUNNING)
    due = running.filter(started_at__lte=now - lasts)
    statuses = defaultdict(list)
    rows = due.values_list("id", "node", "sequence", "version__number")
    for key, node, sequence, version in rows[:BATCH]:
        statuses[node].append(
            AllocationStatus(key, sequence + 1, RunState.COMPLETE, version, healthy=True)
        )
    if statuses:
        actions.report(statuses)
    earliest = running.aggregate(at=Min("started_at"))["at"] or now
    return (earliest + lasts - timezone.now()).total_seconds()


class Simulator:
    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.relay = Relay(lambda _: True, self._ask)
        self._revision = 0
        self._watched: dict[str, float] = {}  # Until when, by node.
        self._watch_began = asyncio.Event()
        self._reads: asyncio.Queue[tuple[str, ReadLog]] = asyncio.Queue()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as loops:
            loops.create_task(repeat(self._confirm, CATCH_UP_S, self.changed))
            loops.create_task(repeat(self._finish, 0.25))
            loops.create_task(repeat(self._sample, WATCHED_USAGE_S, self._watch_began))
            loops.create_task(self._write_logs())

    async def _confirm(self) -> None:
        started = time.monotonic()
        self._revision, more = await in_thread(confirm, self._revision)
        if more:
            self.changed.set()
        await asyncio.sleep(min(1.0, REST * (time.monotonic() - started)))

    async def _finish(self) -> None:
        await asyncio.sleep(await in_thread(finish_batch_work))

    async def _sample(self) -> None:
        now = time.monotonic()
        self._watched = {node: until for node, until in self._watched.items() if until > now}
        if self._watched:
            for node, sample in (await in_thread(synthetic.present, list(self._watched))).items():
                await self.relay.show(node, sample)

    async def _write_logs(self) -> None:
        while True:
            node, read = await self._reads.get()
            line = f"[synthetic] {read.task} is simulated on {node}: nothing runs in a sandbox.\n"
            log = line.encode() if read.stream == "stdout" else b""
            data = log[read.offset :]
            await self.relay.chunk(node, LogChunk(read.request, data, len(log) - len(data), True))

    def _ask(self, node: str, request: Request) -> None:
        match request:
            case Watch(for_s):
                if node not in self._watched:
                    self._watch_began.set()
                self._watched[node] = time.monotonic() + for_s
            case ReadLog():
                self._reads.put_nowait((node, request))
