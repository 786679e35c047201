"""What every driver is given, and what it must be able to do."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import psutil

from cluster.agent.cgroups import Cgroup, hard_limit_mib
from cluster.agent.environment import Places
from cluster.agent.folders import TaskFolder
from cluster.agent.protocol import Assignment, TaskRun
from cluster.resources.units import show_mib
from cluster.value import Value


class CannotStart(Exception):
    """`retry` says that the cause may pass, so the restart policy applies."""

    def __init__(self, cause: str, *, retry: bool = False) -> None:
        super().__init__(cause)
        self.retry = retry


class Attempt(NamedTuple):
    """One start of one task. It is all that a driver needs to find the task again."""

    name: str  # Unique on the machine, and safe for a cgroup or a container.
    assignment: Assignment
    task: TaskRun
    records: Path  # A folder for what must outlast the agent.
    logs: Path
    restarts: int = 0  # How many attempts came before it.


class Bind(NamedTuple):
    source: Path
    target: str
    read_only: bool = False


class Launch(NamedTuple):
    """An attempt with its files written and `${…}` filled in."""

    attempt: Attempt
    config: dict[str, object]
    env: dict[str, str]
    user: str
    folder: TaskFolder
    volumes: list[Bind]


class Exit(Value, frozen=True):
    code: int | None = None
    error: str = ""  # The command never ran, for this reason.
    out_of_memory: str = ""


class Footprint:
    """The processes of a running task: its cgroup, or else everything below one process."""

    def __init__(self, cgroup: Cgroup, root_pid: int = 0) -> None:
        self.cgroup = cgroup
        self._root: psutil.Process | None = None
        with suppress(psutil.Error):
            self._root = psutil.Process(root_pid) if root_pid else None
        self._last = time.monotonic(), self._measure()[0]

    def pids(self) -> set[int]:
        return self.cgroup.pids() or {process.pid for process in self._tree()}

    def sample(self) -> tuple[float, int]:
        """How many cores it has kept busy since the last sample, and its bytes of memory."""
        (then, before), (cpu_s, memory) = self._last, self._measure()
        self._last = time.monotonic(), cpu_s
        return max(0, cpu_s - before) / (self._last[0] - then), memory

    def _measure(self) -> tuple[float, int]:
        if measured := self.cgroup.measure():
            return measured
        cpu_s, memory = 0.0, 0
        for process in self._tree():
            with suppress(psutil.Error):
                cpu_s += sum(process.cpu_times()[:4])  # With the children that it has reaped.
                memory += process.memory_info().rss
        return cpu_s, memory

    def _tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._root.children(recursive=True) if self._root else []
        return []


class Process(Protocol):
    footprint: Footprint

    async def signal(self, name: str) -> None: ...

    async def wait(self) -> Exit:
        """Return when nothing of the task is left. Cancelling this leaves the task running."""


class Driver(Protocol):
    async def detect(self) -> dict[str, str] | None:
        """Its attributes, without the "driver.NAME." prefix, or None if it cannot be used now."""

    def caveats(self) -> list[str]:
        """The limits that it cannot enforce, as of the last `detect`."""

    def places(self, folder: TaskFolder) -> Places: ...

    def owner(self, user: str) -> tuple[int, int] | None:
        """The user and group that the task's files must belong to, if not the agent's."""

    async def fetch(self, launch: Launch, announce: Callable[[str], None]) -> None:
        """Do what is slow and may be cancelled, such as pulling an image."""

    async def start(self, launch: Launch) -> Process: ...

    async def find(self, attempt: Attempt) -> Process | None:
        """The attempt, running or ended, or None if its command never started."""


def over_its_memory(task: TaskRun) -> str:
    limit_mib = hard_limit_mib(task)
    if limit_mib is None:
        return "Out of memory: the node had none left"
    return f"Out of memory: killed at its limit of {show_mib(limit_mib)}"


async def readable(fd: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(fd, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(fd)


def is_root() -> bool:
    return os.geteuid() == 0
