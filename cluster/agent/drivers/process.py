"""`raw_exec`: a command on the machine itself, under a supervisor."""

import asyncio
import grp
import json
import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import psutil

import cluster
from cluster.agent.cgroups import Cgroup, Cgroups
from cluster.agent.drivers.base import (
    Attempt,
    CannotStart,
    Exit,
    Footprint,
    Launch,
    is_root,
    over_its_memory,
    readable,
)
from cluster.agent.environment import Places, held_gpus
from cluster.agent.folders import TaskFolder, save
from cluster.agent.gpus import Gpus
from cluster.agent.options import ProcessOptions, text
from cluster.resources.units import MIB

if TYPE_CHECKING:
    from cluster.agent.supervisor import Orders

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SUPERVISOR = (sys.executable, "-S", "-m", "cluster.agent.supervisor")
CAP_SYS_ADMIN = 21
SOURCES = Path(cluster.__file__).parent.parent


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str


class Command(NamedTuple):
    words: list[str]
    env: dict[str, str]
    cwd: str
    account: Account | None = None  # For the supervisor to change to.
    denied_devices: tuple[Path, ...] = ()
    wrappers: int = 0


def account_of(user: str) -> Account:
    """`user` is a name or a number, with a group after a colon if not its own."""
    name, _, group = user.partition(":")
    try:
        entry = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
        gid = int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid if group else None
    except KeyError:
        raise CannotStart(f'This node has no user "{user}"') from None
    if not is_root() and entry.pw_uid != os.geteuid():
        raise CannotStart(f'Only an agent that runs as root can run a task as "{user}"')
    gid = entry.pw_gid if gid is None else gid
    groups = os.getgrouplist(entry.pw_name, gid)
    return Account(entry.pw_name, entry.pw_uid, gid, groups, entry.pw_dir)


def can_hide_cards() -> bool:
    """Whether a card can be taken away, rather than only left out of the environment."""
    with suppress(OSError):
        effective = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
        return bool(int(effective, 16) >> CAP_SYS_ADMIN & 1)
    return False


class ProcessDriver:
    name = "raw_exec"

    def __init__(self, cgroups: Cgroups, gpus: Gpus) -> None:
        self._cgroups, self._gpus = cgroups, gpus

    async def detect(self) -> dict[str, str] | None:
        return {}

    def caveats(self) -> list[str]:
        if not (unenforced := self._cgroups.unenforced):
            return []
        cause = "the agent cannot make cgroups" if is_root() else "the agent is not root"
        return [f"{self.name} tasks run without {' or '.join(unenforced)}: {cause}"]

    def places(self, folder: TaskFolder) -> Places:
        return folder.places

    def owner(self, user: str) -> tuple[int, int] | None:
        return account_of(user)[1:3] if user and is_root() else None

    async def fetch(self, launch: Launch, announce: Callable[[str], None]) -> None:
        """A command has no image."""

    async def start(self, launch: Launch) -> "Supervised":
        await asyncio.to_thread(self._spawn, launch)
        process = Supervised(launch.attempt)
        if outcome := process.failure_to_start():
            await process.wait()
            raise CannotStart(outcome)
        return process

    async def find(self, attempt: Attempt) -> "Supervised | None":
        # A supervisor that was spawned as the last agent died may be about to claim the attempt.
        while not (attempt.records / "claimed").exists():
            if (connection := _connect(attempt.records)) is None:
                return Supervised(attempt) if (attempt.records / "claimed").exists() else None
            connection.close()
            await asyncio.sleep(0.05)
        return Supervised(attempt)

    def command(self, launch: Launch, options: ProcessOptions) -> Command:
        if launch.volumes:
            raise CannotStart("raw_exec cannot mount a volume; use the volume's own path")
        account = account_of(launch.user) if launch.user else None
        own = launch.folder.own
        env = {"PATH": PATH, "HOME": str(own), "TMPDIR": str(own / "tmp")}
        if account:
            env |= {"HOME": account.home, "USER": account.name}
        found = [at for at in (own / "local", own) if (at / options.command).is_file()]
        program = str(found[0] / options.command) if found else options.command
        denied = [f for f in self._gpus.files.values() if f not in self.card_files(launch.attempt)]
        return Command(
            words=[program, *map(text, options.args)],
            env=env | launch.env,
            cwd=str(own / options.work_dir),
            account=account if is_root() else None,
            denied_devices=tuple(file for file in denied if can_hide_cards() and file.exists()),
        )

    def card_files(self, attempt: Attempt) -> list[Path]:
        held, files = held_gpus(attempt.task), self._gpus.files
        return [f for id, f in files.items() if id in held or not attempt.assignment.manages_gpus]

    def _spawn(self, launch: Launch) -> None:
        attempt, task = launch.attempt, launch.attempt.task
        command = self.command(launch, msgspec.convert(launch.config, ProcessOptions, strict=False))
        cgroup = self._cgroups.child(attempt.name)
        save(attempt.records / "cgroup", msgspec.json.encode(cgroup))
        (attempt.records / "control").unlink(missing_ok=True)
        try:
            cgroup.limit(task)
            with (
                socket.socket(socket.AF_UNIX) as control,
                _address(attempt.records) as address,
                tempfile.TemporaryFile("w+", dir=attempt.records) as file,
            ):
                control.bind(address)
                control.listen()
                orders: Orders = {
                    "folder": str(attempt.records),
                    "control_fd": control.fileno(),
                    "command": command.words,
                    "env": command.env,
                    "cwd": command.cwd,
                    "user": command.account and command.account[1:4],
                    "cgroups": cgroup.member_files,
                    "denied_devices": list(map(str, command.denied_devices)),
                    "wrappers": command.wrappers,
                    "logs": (str(attempt.logs / "stdout"), str(attempt.logs / "stderr")),
                    "log_files": task.log_files,
                    "log_file_bytes": task.log_file_mib * MIB,
                }
                json.dump(orders, file)
                file.seek(0)
                said = subprocess.run(
                    SUPERVISOR,
                    stdin=file,
                    capture_output=True,
                    cwd=SOURCES,
                    env={},
                    pass_fds=[control.fileno()],
                    start_new_session=True,
                ).stderr.decode(errors="replace")
            if not (attempt.records / "claimed").exists():
                last_line = said.strip().rpartition("\n")[2]
                raise CannotStart(f"The task's supervisor failed: {last_line}", retry=True)
        except Exception:
            cgroup.destroy()
            raise


class Supervised:
    """A task under a supervisor, which this agent or an earlier one started."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._cgroup = msgspec.json.decode((attempt.records / "cgroup").read_bytes(), type=Cgroup)
        self._control = _connect(attempt.records)
        supervisor = 0
        if self._control:  # Otherwise its id may be another process's by now.
            supervisor = json.loads((attempt.records / "claimed").read_text())["supervisor"]
        self.footprint = Footprint(self._cgroup, supervisor)

    def failure_to_start(self) -> str:
        return (self._recorded() or Exit()).error

    async def signal(self, name: str) -> None:
        with suppress(OSError):  # It has just ended.
            if self._control:
                self._control.send(bytes([getattr(signal, name, signal.SIGTERM)]))

    async def wait(self) -> Exit:
        if self._control:
            with self._control:
                await readable(self._control.fileno())  # It never writes, so this is its end.
        return await asyncio.to_thread(self._clear_up)

    def _clear_up(self) -> Exit:
        outcome = self._recorded()
        if outcome is None and not self._cgroup.folders:
            self._kill_strays()
        outcome = outcome or Exit()
        if outcome.code != 0 and self._cgroup.oom_kills():
            outcome = Exit(outcome.code, out_of_memory=over_its_memory(self._attempt.task))
            with suppress(OSError):  # The count goes with the cgroup.
                save(self._attempt.records / "exit", msgspec.json.encode(outcome))
        self._cgroup.destroy()
        return outcome

    def _recorded(self) -> Exit | None:
        try:
            return msgspec.json.decode((self._attempt.records / "exit").read_bytes(), type=Exit)
        except (OSError, msgspec.DecodeError):
            return None

    def _kill_strays(self) -> None:
        """With no supervisor and no cgroup, only their variables mark the task's processes."""
        marks = {
            "NOMAD_ALLOC_ID": self._attempt.assignment.uuid,
            "NOMAD_TASK_NAME": self._attempt.task.name,
        }
        strays = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if marks.items() <= process.environ().items():
                    process.kill()
                    strays.append(process)
        psutil.wait_procs(strays, timeout=5)


def _connect(records: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with _address(records) as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


@contextmanager
def _address(records: Path) -> Iterator[str]:
    """A short name for the control socket, since an address holds about 100 bytes."""
    fd = os.open(records, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{fd}/control" if psutil.LINUX else f"{records}/control"
    finally:
        os.close(fd)
