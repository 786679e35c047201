"""The executor that runs work on this machine."""

import asyncio
import logging
import shutil
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from weakref import WeakKeyDictionary

import msgspec

from cluster.agent import lifecycle, logs
from cluster.agent.client import Outbox
from cluster.agent.drivers.base import Footprint
from cluster.agent.events import Assigned, Faulted, StopAsked
from cluster.agent.life import Life, Phase
from cluster.agent.machine import Machine
from cluster.agent.protocol import (
    LOG_CHUNK_BYTES,
    AllocationStatus,
    Desired,
    EventKind,
    LogChunk,
    ReadLog,
    RunState,
    Sample,
)
from cluster.agent.runner import Runner
from cluster.agent.usage import Meter, Running, ShareWatch
from cluster.nodespec.config import items_of
from cluster.nodespec.spec import NodeSpec
from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.kinds import CORES

logger = logging.getLogger(__name__)

DESCRIBE_S = 15.0
SHARES_S = 0.5
FOLLOW_S = 0.1
KEPT_ENDED = 200  # Allocations whose logs and files can still be read.
LOW_DISK = 0.1  # With less than this part free, the files of ended tasks go, and their logs stay.
UNLISTED = "The server no longer wants it on this node"


class Node:
    name = "agent"
    wants_documents = False

    def __init__(self, machine: Machine, spec: NodeSpec, prefix: str) -> None:
        self.outbox = Outbox(spec)
        self._machine, self._prefix = machine, prefix
        self._meter = Meter(machine.gpus, machine.data_dir)
        self._runners: dict[int, Runner] = {}
        self._to_run: asyncio.Queue[Runner] = asyncio.Queue()
        self._called_off: set[int] = set()  # Told to stop before they ever arrived.
        self._old_copies: set[int] = set()
        self._heard = False
        self._moved = asyncio.Event()
        self._cores: WeakKeyDictionary[Footprint, frozenset[int]] = WeakKeyDictionary()
        for file in machine.data_dir.glob("state/*/life.json"):
            try:
                life = msgspec.json.decode(file.read_bytes(), type=Life)
            except msgspec.DecodeError as error:
                message = f"the record of an allocation is damaged ({error})"
                raise InvalidInput(Problem(message, Place(str(file)))) from None
            self._adopt(life)
            self.outbox.report(life.status())

    async def run(self) -> None:
        """Cancelling it leaves the tasks running, for the next agent to pick up."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_house())
            group.create_task(self._watch_shares())
            while True:
                group.create_task((await self._to_run.get()).run())

    def allocations(self) -> Collection[int]:
        return self._runners.keys()

    async def forget(self) -> bool:
        if self._live():
            return False
        for id in list(self._runners):
            await asyncio.to_thread(self._runners.pop(id).home.delete)
        self.outbox.unacknowledged.clear()
        self._called_off.clear()
        return True

    def desire(self, desired: Desired, first: bool) -> None:
        wanted = {each.id: each for each in desired.run if each.id not in desired.stop}
        stop = dict(desired.stop)
        if desired.complete:
            unlisted = self._live().keys() - wanted.keys() - stop.keys()
            stop |= dict.fromkeys(unlisted, UNLISTED)
            # The server gave these up while the node was away, and may have reused their room.
            self._old_copies |= {
                id
                for id, runner in self._live().items()
                if id in unlisted or (first and id in stop and not runner.life.stop_reason)
            }
            self._heard = True
        self._called_off |= stop.keys() - self._runners.keys()
        for id in (*stop, *wanted):
            runner = self._runners.get(id)
            if id in self._called_off:
                self.outbox.report(
                    AllocationStatus(id, 1, RunState.STOPPED, message=stop.get(id, ""))
                )
            elif runner is None:
                self._adopt(lifecycle.begin(wanted[id], time.time()))
            elif runner.life.ended:
                self.outbox.report(runner.life.status())
            else:
                runner.tell(StopAsked(stop[id]) if id in stop else Assigned(wanted[id]))
        self._moved.set()

    async def sample(self) -> Sample:
        return await asyncio.to_thread(self._meter.sample, self.outbox.spec, self._running())

    async def read_log(self, request: ReadLog) -> AsyncIterator[LogChunk]:
        id, runner = request.request, self._runners.get(request.allocation)
        if runner is None or request.task not in runner.life.tasks:
            what = f'task "{request.task}"' if runner else "allocation"
            yield LogChunk(id, end=True, error=f"The node has no logs of this {what}")
            return
        folder, offset = runner.home.logs(request.task) / request.stream, request.offset
        # Without `follow` it stops at what is there now, however fast the task writes.
        until = None if request.follow else logs.size(folder)
        while until is None or offset < until:
            done = runner.life.tasks[request.task].phase is Phase.DONE
            offset, data = logs.read(folder, offset, LOG_CHUNK_BYTES)
            if data:
                yield LogChunk(id, data, offset)
                offset += len(data)
            elif done or not request.follow:
                break
            else:
                await asyncio.sleep(FOLLOW_S)
        yield LogChunk(id, offset=offset, end=True)

    def _adopt(self, life: Life) -> None:
        runner = Runner(life, self._machine, self._prefix, self._cleared, self._changed)
        self._runners[life.assignment.id] = runner
        self._to_run.put_nowait(runner)

    def _changed(self, life: Life) -> None:
        self.outbox.report(status := life.status())
        if life.ended:
            logger.info("%s is %s. %s", life.assignment.name, status.state, status.message)
            self._old_copies.discard(status.id)
        if life.ended or life.stop_reason:
            self._moved.set()
        self._share_cores()

    async def _cleared(self, life: Life) -> None:
        """Wait until a task of this allocation may start.

        An agent that has just started cannot know whether its work was replaced meanwhile, so it
        starts nothing before it has heard from the server. A poststop task is a part of stopping,
        which others are waiting for.
        """
        runner = self._runners[life.assignment.id]
        while not runner.life.stop_reason and (
            not self._heard or self._old_copies or self._live().keys() & set(life.assignment.after)
        ):
            self._moved.clear()
            await self._moved.wait()

    def _live(self) -> dict[int, Runner]:
        return {id: runner for id, runner in self._runners.items() if not runner.life.ended}

    def _running(self) -> list[Running]:
        return [
            Running(id, keeper.attempt.task, keeper.process.footprint)
            for id, runner in self._runners.items()
            for keeper in runner.keepers.values()
            if keeper.process
        ]

    def _share_cores(self) -> None:
        """A pinned core is its holder's alone, so other tasks are kept to the rest."""
        every = frozenset(items_of(self._machine.hardware.spec.resources, CORES).values)
        tasks = (task for runner in self._live().values() for task in runner.life.assignment.tasks)
        taken = {core for task in tasks for core in task.cores}
        shared = every - taken - set(self._machine.config.reserved_cores) or every
        for _, task, footprint in self._running():
            if not task.cores and self._cores.get(footprint, every) != shared:
                self._cores[footprint] = shared
                with suppress(OSError):  # It has just ended, or is the engine's alone to change.
                    footprint.cgroup.confine(shared)

    async def _watch_shares(self) -> None:
        watch = ShareWatch(self._machine.gpus)
        while True:
            await asyncio.sleep(SHARES_S if self._machine.gpus.files else DESCRIBE_S)
            sharing = [
                each for each in self._running() if not all(c.whole for c in each.task.cards)
            ]
            if sharing:
                for each, why in await asyncio.to_thread(
                    watch.offenders, sharing, time.monotonic()
                ):
                    fault = Faulted(each.task.name, EventKind.OVER_GPU_MEMORY, why)
                    self._runners[each.allocation].tell(fault)

    async def _keep_house(self) -> None:
        while True:
            await asyncio.sleep(DESCRIBE_S)
            self.outbox.describe(await self._machine.describe())
            await self._collect_garbage()

    async def _collect_garbage(self) -> None:
        ended = [
            runner
            for id, runner in self._runners.items()
            if runner.life.ended and id not in self.outbox.unacknowledged
        ]
        ended.sort(
            key=lambda runner: max(t.status.finished_at or 0 for t in runner.life.tasks.values())
        )
        for runner in ended[:-KEPT_ENDED]:
            self._runners.pop(runner.life.assignment.id, None)
            await asyncio.to_thread(runner.home.delete)
        for runner in ended[-KEPT_ENDED:]:
            disk = shutil.disk_usage(self._machine.data_dir)
            if disk.free >= LOW_DISK * disk.total:
                break
            if runner.home.work.exists():
                await asyncio.to_thread(shutil.rmtree, runner.home.work, ignore_errors=True)
