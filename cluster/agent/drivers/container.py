"""`docker` and `podman`: a container, through the Engine API."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from cluster.agent.cgroups import Cgroup, cgroup_of
from cluster.agent.drivers.base import (
    Attempt,
    CannotStart,
    Exit,
    Footprint,
    Launch,
    over_its_memory,
    readable,
)
from cluster.agent.drivers.container_spec import container_spec, image_of
from cluster.agent.drivers.engine import RETRY_S, STREAMS, Engine, EngineError
from cluster.agent.drivers.libpod import CREATE, libpod_spec, needs_libpod
from cluster.agent.environment import ISOLATED, Places
from cluster.agent.folders import TaskFolder, save
from cluster.agent.gpus import Gpus
from cluster.agent.logs import LogWriter
from cluster.agent.options import Auth, ContainerOptions
from cluster.durations import SECOND, parse_duration
from cluster.resources.units import MIB

DETECT_TIMEOUT_S = 10
KILLED = 128 + signal.SIGKILL
NOT_STARTED = ("created", "configured", "initialized")


class ContainerDriver:
    def __init__(self, name: str, sockets: Sequence[Path], gpus: Gpus) -> None:
        """The first of `sockets` that exists is the engine's."""
        self._name, self._sockets, self._gpus = name, sockets, gpus
        self._engine: Engine | None = None
        self._podman = False
        self._info: dict[str, Any] = {}

    async def detect(self) -> dict[str, str] | None:
        socket = next((path for path in self._sockets if os.access(path, os.W_OK)), None)
        if socket is None:
            return None
        engine = Engine(socket)
        try:
            version = await engine.call("GET", "/version", timeout_s=DETECT_TIMEOUT_S)
            if version["Version"] != self._info.get("ServerVersion"):  # Podman is slow to say more.
                self._info = await engine.call("GET", "/info")
        except EngineError:
            return None
        self._engine = engine
        self._podman = any("Podman" in part["Name"] for part in version.get("Components", ()))
        runtimes = ",".join(sorted(self._info.get("Runtimes") or ()))
        return {"version": version["Version"], "runtimes": runtimes}

    def caveats(self) -> list[str]:
        if self._info.get("MemoryLimit", True):
            return []
        return [f"{self._name} tasks run without memory limits: the engine cannot set them"]

    def places(self, folder: TaskFolder) -> Places:
        return ISOLATED

    def owner(self, user: str) -> tuple[int, int] | None:
        return None

    async def fetch(self, launch: Launch, announce: Callable[[str], None]) -> None:
        engine, options = await self._found_engine(), _options(launch)
        image = image_of(options)
        if not (timeout_ns := parse_duration(options.image_pull_timeout)):
            raise CannotStart('image_pull_timeout must be a duration such as "10m"')
        try:
            if not options.force_pull:
                with suppress(EngineError):
                    await engine.call("GET", f"/images/{quote(image, safe=':@')}/json")
                    return
            announce(f"image {image}")
            async with asyncio.timeout(timeout_ns / SECOND):
                await engine.pull(image, _credentials(options))
        except TimeoutError:
            cause = f"it took longer than {options.image_pull_timeout}"
            raise CannotStart(f"Cannot pull {image}: {cause}", retry=True) from None
        except EngineError as error:
            raise CannotStart(f"Cannot pull {image}: {error}", retry=True) from error

    async def start(self, launch: Launch) -> "Container":
        engine, attempt = await self._found_engine(), launch.attempt
        spec = await asyncio.to_thread(
            container_spec, launch, _options(launch), self._podman, self._gpus.files
        )
        create = f"/containers/create?name={attempt.name}"
        if self._podman and needs_libpod(spec):
            create, spec = CREATE, libpod_spec(attempt.name, spec)
        save(attempt.records / "engine", bytes(engine.socket))
        try:
            await engine.call("POST", create, spec)
            await engine.call("POST", f"/containers/{attempt.name}/start")
        except EngineError as error:
            # With no answer it may have started after all, and only the engine can tell.
            if not error.status and (container := await self.find(attempt)):
                return container
            await _remove(engine, attempt)
            raise CannotStart(f"Cannot start the container: {error}", retry=True) from error
        return Container(engine, attempt, await _inspect(engine, attempt))

    async def find(self, attempt: Attempt) -> "Container | None":
        if not (attempt.records / "engine").exists():
            return None
        engine = Engine(Path((attempt.records / "engine").read_text()))
        details = await _inspect(engine, attempt)
        if details and details["State"]["Status"] in NOT_STARTED:
            await _remove(engine, attempt)
            return None
        if details or (attempt.records / "exit").exists():
            return Container(engine, attempt, details)
        return None

    async def _found_engine(self) -> Engine:
        if self._engine is None:  # It may have come up after the agent.
            await self.detect()
        if self._engine is None:
            raise CannotStart(f"This node has no {self._name} engine", retry=True)
        return self._engine


class Container:
    def __init__(self, engine: Engine, attempt: Attempt, details: dict[str, Any] | None) -> None:
        self._engine, self._attempt = engine, attempt
        self._path = f"/containers/{attempt.name}"
        self._killed = False
        self._pid = details["State"]["Pid"] if details else 0
        cgroup = cgroup_of(self._pid)
        # An engine in a virtual machine gives the id of a process that is not on this one.
        own = {c: at for c, at in cgroup.folders.items() if details and details["Id"] in at}
        self.footprint = Footprint(Cgroup(own, cgroup.unified))

    async def signal(self, name: str) -> None:
        self._killed |= name == "SIGKILL"
        while True:
            try:
                await self._engine.call("POST", f"{self._path}/kill?signal={quote(name)}")
                return
            except EngineError as error:
                if error.status and name != "SIGKILL":
                    return  # It has ended, or SIGKILL will follow.
                await asyncio.sleep(RETRY_S)

    async def wait(self) -> Exit:
        record = self._attempt.records / "exit"
        if record.exists():
            outcome = msgspec.json.decode(record.read_bytes(), type=Exit)
        else:
            output = _Output(self._engine, self._attempt)
            async with asyncio.TaskGroup() as group:
                following = group.create_task(output.follow())
                outcome = await self._outcome()
                following.cancel()
            await output.copy(follow=False)
            with suppress(OSError):
                save(record, msgspec.json.encode(outcome))
        await _remove(self._engine, self._attempt)
        return outcome

    async def _outcome(self) -> Exit:
        oom_kills = await self._oom_kills_at_exit()
        while (details := await _inspect(self._engine, self._attempt)) and _is_alive(details):
            await self._engine.insist("POST", f"{self._path}/wait", timeout_s=None)
        if details is None:
            return Exit()
        code, reason = details["State"]["ExitCode"], over_its_memory(self._attempt.task)
        if code and (oom_kills or details["State"].get("OOMKilled")):
            return Exit(code, out_of_memory=reason)
        if code == KILLED and oom_kills is None and not self._killed:
            return Exit(code, out_of_memory=f"{reason}, most likely; the engine shows only SIGKILL")
        return Exit(code)

    async def _oom_kills_at_exit(self) -> int | None:
        """Podman does not always report them, and removes the cgroup soon after the exit."""
        cgroup = self.footprint.cgroup
        if cgroup.folders:
            with suppress(OSError), os.fdopen(os.pidfd_open(self._pid)) as process:
                await readable(process.fileno())
        return cgroup.oom_kills()


class _Output:
    """Copies a container's output to the task's logs, from where any earlier agent left off."""

    def __init__(self, engine: Engine, attempt: Attempt) -> None:
        task = attempt.task
        self._engine, self._attempt, self._file = engine, attempt, attempt.records / "copied"
        self._logs = {
            stream: LogWriter(attempt.logs / stream, task.log_files, task.log_file_mib * MIB)
            for stream in STREAMS.values()
        }
        # For each stream, the last second that was copied and how many entries of that second.
        self._copied: dict[str, tuple[int, int]] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._copied = msgspec.json.decode(
                self._file.read_bytes(), type=dict[str, tuple[int, int]]
            )

    async def follow(self) -> None:
        while True:
            await self.copy(follow=True)
            await asyncio.sleep(RETRY_S)

    async def copy(self, follow: bool) -> None:
        since_s = max(0, min((second for second, _ in self._copied.values()), default=0) - 1)
        seen = dict.fromkeys(self._logs, (0, 0))
        with suppress(EngineError, ValueError):  # A garbled log must not hide the task's end.
            async for batch in self._engine.output(self._attempt.name, since_s, follow):
                fresh: dict[str, list[bytes]] = {}
                for stream, second, data in batch:
                    latest, count = seen[stream]
                    seen[stream] = (second, 1) if second > latest else (latest, count + 1)
                    if seen[stream] > self._copied.get(stream, (0, 0)):
                        self._copied[stream] = seen[stream]
                        fresh.setdefault(stream, []).append(data)
                for stream, pieces in fresh.items():
                    self._logs[stream].write(b"".join(pieces))
                with suppress(OSError):
                    self._file.write_bytes(msgspec.json.encode(self._copied))


def _options(launch: Launch) -> ContainerOptions:
    return msgspec.convert(launch.config, ContainerOptions, strict=False)


def _credentials(options: ContainerOptions) -> dict[str, str]:
    for auth in (options.auth,) if isinstance(options.auth, Auth) else options.auth:
        user = {"username": auth.username, "password": auth.password}
        return user | {"serveraddress": auth.server_address}
    return {}


def _is_alive(details: dict[str, Any]) -> bool:
    return details["State"]["Status"] not in ("exited", "stopped", "dead", *NOT_STARTED)


async def _inspect(engine: Engine, attempt: Attempt) -> dict[str, Any] | None:
    details: dict[str, Any] | None = await engine.insist("GET", f"/containers/{attempt.name}/json")
    return details


async def _remove(engine: Engine, attempt: Attempt) -> None:
    """It is not running, so one that the engine will not remove holds nothing, and is left."""
    while True:
        try:
            await engine.call("DELETE", f"/containers/{attempt.name}?force=1&v=1")
            return
        except EngineError as error:
            if error.status:
                return
            await asyncio.sleep(RETRY_S)
