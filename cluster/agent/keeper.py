"""Sees one attempt of one task through: finds it or starts it, signals it, and waits for it."""

import asyncio
import logging
import shutil
from collections.abc import Awaitable, Callable

from cluster.agent.drivers.base import Attempt, CannotStart, Launch, Process
from cluster.agent.events import Downloading, Event, Exited, Started, StartFailed
from cluster.agent.folders import TaskFolder
from cluster.agent.machine import Machine
from cluster.agent.prepare import prepare

logger = logging.getLogger(__name__)

RETRY_S = 2
MAX_MESSAGE = 500
MASK = "********"


class Keeper:
    def __init__(
        self,
        attempt: Attempt,
        folder: TaskFolder,
        machine: Machine,
        cleared: Callable[[], Awaitable[None]],
        tell: Callable[[Event], None],
    ) -> None:
        """`cleared` returns when the task may start."""
        self.attempt = attempt
        self.process: Process | None = None
        self._folder, self._machine, self._cleared, self._tell = folder, machine, cleared, tell
        self._signal = ""
        self._signal_changed = asyncio.Event()
        self._preparing: asyncio.Task[Launch] | None = None

    def signal(self, name: str) -> None:
        """Before the task has started, any signal calls the start off."""
        if name and name != self._signal:
            self._signal = name
            self._signal_changed.set()
            if self._preparing:
                self._preparing.cancel()

    async def run(self, launched: bool) -> None:
        while True:
            try:
                self._tell(await self._see_through(launched))
                return
            except Exception:
                # The task may still be running, so its end must not be reported.
                logger.exception("Lost track of %s; looking for it again", self.attempt.name)
                launched = launched or self.process is not None
                await asyncio.sleep(RETRY_S)

    async def _see_through(self, launched: bool) -> Event:
        name = self.attempt.task.name
        if (driver := self._machine.drivers.get(self.attempt.task.driver)) is None:
            return StartFailed(name, f"This node has no {self.attempt.task.driver} driver", False)
        process = await driver.find(self.attempt)
        if process is None and not launched and not self._signal:
            try:
                launch = await self._prepared()
                process = await driver.start(launch) if launch and not self._signal else None
            except CannotStart as refusal:
                return StartFailed(name, self._shown(str(refusal)), refusal.retry)
            except Exception as error:
                if (process := await driver.find(self.attempt)) is None:
                    cause = f"Cannot set the task up: {error}"
                    return StartFailed(name, self._shown(cause), retry=isinstance(error, OSError))
        if process is None:
            return Exited(name)

        self.process = process
        self._tell(Started(name))
        async with asyncio.TaskGroup() as group:
            signalling = group.create_task(self._pass_on_signals(process))
            outcome = await process.wait()
            signalling.cancel()
        self.process = None
        if outcome.error:
            return StartFailed(name, self._shown(outcome.error), retry=False)
        return Exited(name, outcome.code, outcome.out_of_memory)

    async def _prepared(self) -> Launch | None:
        """None if it was called off."""
        self._preparing = asyncio.create_task(self._prepare())
        try:
            await asyncio.wait([self._preparing])
            return None if self._preparing.cancelled() else self._preparing.result()
        finally:
            self._preparing.cancel()

    async def _prepare(self) -> Launch:
        await self._cleared()
        records = self.attempt.records
        shutil.rmtree(records.with_name(str(int(records.name) - 1)), ignore_errors=True)
        records.mkdir(parents=True, exist_ok=True)
        return await prepare(self.attempt, self._folder, self._machine, self._announce)

    async def _pass_on_signals(self, process: Process) -> None:
        while True:
            self._signal_changed.clear()
            if self._signal:
                await process.signal(self._signal)
            await self._signal_changed.wait()

    def _announce(self, what: str) -> None:
        self._tell(Downloading(self.attempt.task.name, self._shown(what)))

    def _shown(self, message: str) -> str:
        """Anyone who can see the job can see its events."""
        for secret in sorted(filter(None, self.attempt.task.secrets), key=len, reverse=True):
            message = message.replace(secret, MASK)
        return message[:MAX_MESSAGE]
