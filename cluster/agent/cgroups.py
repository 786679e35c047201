"""Memory and CPU limits, and measured use, through cgroup v2 or v1."""

import os
import signal
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Self

from cluster.agent.protocol import TaskRun
from cluster.resources.units import MIB
from cluster.value import Value

ROOT = Path("/sys/fs/cgroup")
SLICE = "bayplan.slice"  # Outside the agent's own cgroup, which systemd empties or reuses.
LIMITS = {"memory": "memory limits", "cpu": "CPU weights", "cpuset": "pinned cores"}
CONTROLLERS = (*LIMITS, "cpuacct")


def hard_limit_mib(task: TaskRun) -> int | None:
    return None if task.memory_max_mib < 0 else max(task.memory_mib, task.memory_max_mib)


def cpu_shares(task: TaskRun) -> int:
    return min(max(task.cpu_mhz, 2), 262144)


def core_list(cores: Collection[int]) -> str:
    return ",".join(map(str, sorted(cores)))


class Cgroup(Value, frozen=True):
    """One task's cgroup: a folder for each controller, and on v2 the same one for all."""

    folders: dict[str, str] = {}
    unified: bool = False

    @property
    def member_files(self) -> list[str]:
        return sorted({f"{folder}/cgroup.procs" for folder in self.folders.values()})

    def pids(self) -> set[int]:
        """Includes those in cgroups that the task made below its own, as systemd does."""
        found: set[int] = set()
        for folder in set(self.folders.values()):
            for below, _, _ in os.walk(folder):
                with suppress(OSError):
                    found.update(map(int, Path(below, "cgroup.procs").read_text().split()))
        return found - {0}  # What is in another PID namespace is listed as 0.

    def measure(self) -> tuple[float, int] | None:
        """CPU seconds so far, and bytes in use less the file cache that is dropped first."""
        try:
            if self.unified:
                cpu_s = self._fields("cpu", "cpu.stat")["usage_usec"] / 1e6
                used, idle = "memory.current", "inactive_file"
            else:
                cpu_s = int(self._file("cpuacct", "cpuacct.usage").read_text()) / 1e9
                used, idle = "memory.usage_in_bytes", "total_inactive_file"
            cache = self._fields("memory", "memory.stat")[idle]
            return cpu_s, max(0, int(self._file("memory", used).read_text()) - cache)
        except (OSError, KeyError):
            return None

    def oom_kills(self) -> int | None:
        name = "memory.events" if self.unified else "memory.oom_control"
        try:
            return self._fields("memory", name)["oom_kill"]
        except (OSError, KeyError):
            return None

    def limit(self, task: TaskRun) -> None:
        for folder in self.folders.values():
            Path(folder).mkdir(exist_ok=True)
        if "memory" in self.folders:
            self._limit_memory(task)
        if "cpu" in self.folders:
            weight = 1 + (cpu_shares(task) - 2) * 9999 // 262142  # As container runtimes map it.
            name, value = ("weight", weight) if self.unified else ("shares", cpu_shares(task))
            self._file("cpu", f"cpu.{name}").write_text(str(value))
        if "cpuset" in self.folders and not self.unified:
            for name in ("cpuset.cpus", "cpuset.mems"):  # v1 admits nobody until both are set.
                file = self._file("cpuset", name)
                file.write_text((file.parent.parent / name).read_text())
        if task.cores:
            self.confine(task.cores)

    def confine(self, cores: Collection[int]) -> None:
        if "cpuset" in self.folders:
            self._file("cpuset", "cpuset.cpus").write_text(core_list(cores))

    def destroy(self) -> None:
        """Kill what is left, and return only when it has gone."""
        while pids := self.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        for folder in self.folders.values():
            for below, _, _ in os.walk(folder, topdown=False):
                with suppress(OSError):
                    Path(below).rmdir()

    def _limit_memory(self, task: TaskRun) -> None:
        hard_mib = hard_limit_mib(task)
        if hard_mib != task.memory_mib:
            soft = "memory.low" if self.unified else "memory.soft_limit_in_bytes"
            self._file("memory", soft).write_text(str(task.memory_mib * MIB))
        if hard_mib is not None:
            hard = "memory.max" if self.unified else "memory.limit_in_bytes"
            self._file("memory", hard).write_text(str(hard_mib * MIB))
        with suppress(OSError):  # A kernel without swap accounting has no such file.
            swap = "memory.swap.max" if self.unified else "memory.swappiness"
            self._file("memory", swap).write_text("0")

    def _file(self, controller: str, name: str) -> Path:
        return Path(self.folders[controller], name)

    def _fields(self, controller: str, name: str) -> dict[str, int]:
        lines = self._file(controller, name).read_text().splitlines()
        return {key: int(value) for key, value in map(str.split, lines)}


def cgroup_of(pid: int | str, root: Path = ROOT, proc: Path = Path("/proc")) -> Cgroup:
    """The cgroup that a process is in. It has no folders if that cannot be seen from here."""
    try:
        entries = [line.split(":", 2) for line in (proc / f"{pid}/cgroup").read_text().splitlines()]
    except OSError:
        return Cgroup()
    paths = {name: path.lstrip("/") for _, names, path in entries for name in names.split(",")}
    if unified := (root / "cgroup.controllers").exists():
        folders = dict.fromkeys(LIMITS, root / paths.get("", ""))
    else:
        folders = {name: root / name / paths[name] for name in CONTROLLERS if name in paths}
    return Cgroup({name: str(path) for name, path in folders.items() if path.is_dir()}, unified)


class Cgroups(Value, frozen=True):
    """Where this agent may make cgroups, for each controller that it may use."""

    parent: Cgroup = Cgroup()

    @classmethod
    def detect(cls, root: Path = ROOT) -> Self:
        if not (root / "cgroup.controllers").exists():
            own = cgroup_of("self", root).folders
            return cls(Cgroup({name: at for name, at in own.items() if os.access(at, os.W_OK)}))
        usable = {}
        for name in set(LIMITS) & set((root / "cgroup.controllers").read_text().split()):
            with suppress(OSError):
                (root / SLICE).mkdir(exist_ok=True)
                for folder in (root, root / SLICE):
                    with (folder / "cgroup.subtree_control").open("a") as control:
                        control.write(f"+{name}\n")
                usable[name] = str(root / SLICE)
        return cls(Cgroup(usable, unified=True))

    @property
    def unenforced(self) -> list[str]:
        return [words for name, words in LIMITS.items() if name not in self.parent.folders]

    def child(self, name: str) -> Cgroup:
        folders = {controller: f"{at}/{name}" for controller, at in self.parent.folders.items()}
        return Cgroup(folders, self.parent.unified)
