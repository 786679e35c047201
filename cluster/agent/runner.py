"""Carries out one allocation's life: it owns the clock and the disk, and `lifecycle` decides."""

import asyncio
import logging
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from cluster.agent import lifecycle
from cluster.agent.checks import probe
from cluster.agent.drivers.base import Attempt, CannotStart
from cluster.agent.environment import ISOLATED, interpolate, task_environment
from cluster.agent.events import Checked, Event, Tick
from cluster.agent.folders import TaskFolder, file_name, save
from cluster.agent.keeper import Keeper
from cluster.agent.life import Life
from cluster.agent.machine import Machine
from cluster.taskspec import Check

logger = logging.getLogger(__name__)

FIRST_CHECK_S = 1.0
MIN_CHECK_INTERVAL_S = 0.1


class Home(NamedTuple):
    """Where an allocation's files are. Its tasks can reach `work` only."""

    state: Path
    work: Path

    @classmethod
    def of(cls, data_dir: Path, id: int) -> Self:
        return cls(data_dir / "state" / str(id), data_dir / "work" / str(id))

    @property
    def life(self) -> Path:
        return self.state / "life.json"

    def logs(self, task: str) -> Path:
        return self.state / "logs" / file_name(task)

    def delete(self) -> None:
        for folder in (self.work, self.state):
            shutil.rmtree(folder, ignore_errors=True)


class Runner:
    def __init__(
        self,
        life: Life,
        machine: Machine,
        prefix: str,
        cleared: Callable[[Life], Awaitable[None]],
        changed: Callable[[Life], None],
    ) -> None:
        """`prefix` sets this agent's cgroups and containers apart from another's."""
        self.life = life
        self.home = Home.of(machine.data_dir, life.assignment.id)
        self.keepers: dict[str, Keeper] = {}
        self._machine, self._prefix, self._cleared, self._changed = (
            machine,
            prefix,
            cleared,
            changed,
        )
        self._attempts: dict[str, int] = {}
        self._checks: dict[int, tuple[Check, asyncio.Task[None]]] = {}
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._alarm: asyncio.TimerHandle | None = None
        self._unsaved = ""

    def tell(self, event: Event) -> None:
        if not self.life.ended:
            self._events.put_nowait(event)

    async def run(self) -> None:
        """Returns when the allocation has ended. Cancelling it leaves the tasks running."""
        self.tell(Tick())
        async with asyncio.TaskGroup() as group:
            while not self.life.ended:
                life, event = self.life, await self._events.get()
                now = time.time()
                life = lifecycle.step(life, event, now)
                while not self._events.empty():
                    life = lifecycle.step(life, self._events.get_nowait(), now)
                if life != self.life:
                    # An attempt is on disk before it starts, and an end before it is reported.
                    await asyncio.to_thread(self._save, life)
                    self.life = life
                    self._changed(life)
                self._keep_tasks(group, now)
                self._keep_checks(group)
                self._wake_at(lifecycle.next_due(life, now))

    def _wake_at(self, due: float | None) -> None:
        if self._alarm:
            self._alarm.cancel()
        if due is not None:
            self._alarm = asyncio.get_running_loop().call_later(
                due - time.time(), self.tell, Tick()
            )

    def _save(self, life: Life) -> None:
        try:
            self.home.state.mkdir(exist_ok=True)
            save(self.home.life, msgspec.json.encode(life))
            self._unsaved = ""
        except OSError as error:  # With a full disk, tasks must still be stopped and reported.
            self._unsaved = f"The agent cannot save its state: {error.strerror}"
            logger.error("%s", self._unsaved)
        for name in life.tasks if life.ended else ():
            shutil.rmtree(TaskFolder(self.home.work, name).own / "secrets", ignore_errors=True)

    def _keep_tasks(self, group: asyncio.TaskGroup, now: float) -> None:
        for name, order in lifecycle.orders(self.life, now).items():
            if self._attempts.get(name) != order.attempt:
                self._attempts[name] = order.attempt
                attempt, folder = (
                    self._attempt(name, order.attempt),
                    TaskFolder(self.home.work, name),
                )
                self.keepers[name] = Keeper(attempt, folder, self._machine, self._clear, self.tell)
                group.create_task(self.keepers[name].run(order.launched))
            self.keepers[name].signal(order.signal)

    def _attempt(self, name: str, number: int) -> Attempt:
        assignment, position = self.life.assignment, list(self.life.tasks).index(name)
        return Attempt(
            name=f"{self._prefix}-{assignment.id}-{position}-{number}",
            assignment=assignment,
            task=self.life.spec(name),
            records=self.home.state / "attempts" / file_name(name) / str(number),
            logs=self.home.logs(name),
            restarts=number - 1,
        )

    async def _clear(self) -> None:
        await self._cleared(self.life)
        if self._unsaved:
            raise CannotStart(self._unsaved, retry=True)

    def _keep_checks(self, group: asyncio.TaskGroup) -> None:
        due = lifecycle.checks_due(self.life)
        for position, (check, checking) in list(self._checks.items()):
            if position not in due or due[position][1] != check:
                checking.cancel()
                del self._checks[position]
        for position, (owner, check) in due.items():
            if position not in self._checks:
                checking = group.create_task(self._check(position, owner, check))
                self._checks[position] = check, checking

    async def _check(self, position: int, owner: str, written: Check) -> None:
        assignment, address = self.life.assignment, self._machine.hardware.spec.address
        task = self.life.spec(owner) if owner else assignment.tasks[0]
        variables = assignment.variables | task_environment(assignment, task, ISOLATED)
        fields = interpolate(msgspec.to_builtins(written), variables) | {"name": written.name}
        check = msgspec.convert(fields, Check)
        interval_s = max(check.interval_s, MIN_CHECK_INTERVAL_S)
        await asyncio.sleep(min(interval_s, FIRST_CHECK_S))
        while True:
            self.tell(Checked(position, await probe(assignment, owner, check, address)))
            await asyncio.sleep(interval_s)
