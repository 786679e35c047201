"""`exec`: a command in a bubblewrap sandbox.

It sees the machine's programs and libraries, read-only, and its own folders, processes and cards.
It shares the machine's network.
"""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from cluster.agent.cgroups import Cgroups
from cluster.agent.drivers.base import Bind, CannotStart, Launch, is_root
from cluster.agent.drivers.process import PATH, Account, Command, ProcessDriver, account_of
from cluster.agent.environment import ISOLATED, Places
from cluster.agent.folders import SHARED, TaskFolder
from cluster.agent.gpus import DEVICES, Gpus
from cluster.agent.options import ProcessOptions, text

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys")
RESOLVERS = ("/run/systemd/resolve", "/run/resolvconf")  # /etc/resolv.conf may point here.
DRIVER_FILES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset")
DEFAULT_USER = "nobody"


class SandboxDriver(ProcessDriver):
    name = "exec"

    def __init__(self, cgroups: Cgroups, gpus: Gpus, hidden: Sequence[Path]) -> None:
        """`hidden` are the agent's own files, in case they lie among the machine's."""
        super().__init__(cgroups, gpus)
        self._hidden = [path.resolve() for path in hidden]
        self._works: bool | None = None

    async def detect(self) -> dict[str, str] | None:
        if self._works is None:
            self._works = await asyncio.to_thread(self._try)
        return {} if self._works else None

    def places(self, folder: TaskFolder) -> Places:
        return ISOLATED

    def owner(self, user: str) -> tuple[int, int] | None:
        return super().owner(user or DEFAULT_USER)

    def command(self, launch: Launch, options: ProcessOptions) -> Command:
        folder = launch.folder
        account = account_of(launch.user or DEFAULT_USER) if launch.user or is_root() else None
        if account and 0 in (account.uid, *account.groups) and not _may_be_root(launch):
            raise CannotStart(f'Only an admin may run an exec task as "{launch.user}"')
        binds = [Bind(folder.shared, ISOLATED.shared)] + [
            Bind(folder.host_path(entry.name), f"/{entry.name}")
            for entry in folder.own.iterdir()
            if f"/{entry.name}" not in (*SYSTEM, "/proc", "/dev", "/run") and not entry.is_symlink()
        ]
        for volume in launch.volumes:
            top = volume.target.split("/")[1]
            if top == SHARED or (folder.own / top).exists():
                folder.host_path(volume.target)  # Refuses a mount point that is a link.
        devices = self.card_files(launch.attempt)
        devices += [DEVICES / name for name in DRIVER_FILES if devices]
        env = {"PATH": PATH, "HOME": ISOLATED.local, "TMPDIR": "/tmp"}
        env |= ({"USER": account.name} if account else {}) | launch.env
        words = [_program(options.command, launch, env["PATH"]), *map(text, options.args)]
        return self._sandboxed(
            words, env, f"/{options.work_dir.lstrip('/')}", account, binds + launch.volumes, devices
        )

    def _sandboxed(
        self,
        words: list[str],
        env: dict[str, str],
        cwd: str,
        account: Account | None,
        binds: Iterable[Bind] = (),
        devices: Iterable[Path] = (),
    ) -> Command:
        line = ["bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        line += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
        for path in (*SYSTEM, *RESOLVERS):
            if Path(path).exists():
                line += [*_parents(path), "--ro-bind", path, path]
        for secret in self._hidden:
            if secret.exists() and any(secret.is_relative_to(top) for top in SYSTEM):
                line += ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
                line.append(str(secret))
        for device in map(str, devices):
            line += [*_parents(device), "--dev-bind-try", device, device]
        for source, target, read_only in binds:
            line += [*_parents(target), "--ro-bind" if read_only else "--bind", str(source), target]
        line += ["--chmod", "1777", "/", "--cap-drop", "ALL"]  # A task starts in "/", and writes.
        if account and is_root():
            line += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--", "setpriv"]
            line += [f"--reuid={account.uid}", f"--regid={account.gid}", "--inh-caps=-all"]
            line.append(f"--groups={','.join(map(str, account.groups))}")
        # The task's variables travel under harmless names, and get their own only after root is
        # given up: LD_PRELOAD must not reach bwrap, and a secret must not show in `ps`.
        carried = {f"V{n}": f"{name}={value}" for n, (name, value) in enumerate(env.items())}
        unpack = " ".join(["--", *(f"${{{name}}}" for name in carried)])
        line += ["--", "env", "-i", "-C", cwd, "-S", unpack]
        line += [shutil.which("setpriv", path=PATH) or "setpriv", "--no-new-privs", "--", *words]
        return Command(line, {"PATH": PATH} | carried, "/", wrappers=2)

    def _try(self) -> bool:
        try:
            account = account_of(DEFAULT_USER) if is_root() else None
            trial = self._sandboxed(["true"], {"PATH": PATH}, "/", account)
            return not subprocess.run(trial.words, env=trial.env, capture_output=True).returncode
        except (OSError, CannotStart):
            return False


def _may_be_root(launch: Launch) -> bool:
    return launch.attempt.assignment.privileged or not is_root()


def _parents(path: str) -> list[str]:
    """Left to itself, bubblewrap makes the folders above a mount point private to root."""
    above = [str(parent) for parent in reversed(Path(path).parents[:-1])]
    return [word for folder in above for word in ("--perms", "0755", "--dir", folder)]


def _program(command: str, launch: Launch, path: str) -> str:
    """The command's path in the sandbox. One that is missing fails the start, not the task."""
    folder = launch.folder
    if any(command.startswith(volume.target) for volume in launch.volumes):
        return command
    for inside in (Path("/local", command), Path("/", command)):
        top = folder.shared.parent if inside.parts[1:2] == (SHARED,) else folder.own
        in_system = any(inside.is_relative_to(system) for system in SYSTEM)
        on_host = inside if in_system else top / inside.relative_to("/")
        if on_host.is_file() or on_host.is_symlink():
            return str(inside)
    if "/" not in command and (path != PATH or shutil.which(command, path=PATH)):
        return command
    raise CannotStart(f'Cannot run "{command}": the sandbox has no such file')
