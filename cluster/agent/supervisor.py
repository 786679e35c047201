"""A small process that stands between the agent and one attempt of a task, and outlives the agent.

It starts the command, writes its logs, passes on signals and records how it ended. Its orders come
as JSON on standard input, and it closes standard output once the command runs. In its folder:

    control   a socket: each byte is a signal to send, and it closes when the attempt is over
    claimed   written before the command starts, so that it never starts twice
    exit      written when no process of the task is left

There is one for each task, so it imports little, and only from the standard library.
"""

import ctypes
import json
import os
import selectors
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypedDict

from cluster.agent.logs import LogWriter

LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
CLONE_NEWNS = 0x20000
MS_NODEV, MS_REMOUNT, MS_BIND, MS_SLAVE = 0x4, 0x20, 0x1000, 0x80000
PIPE_BYTES = 65536

libc = ctypes.CDLL(None, use_errno=True)


class Orders(TypedDict):
    folder: str
    control_fd: int
    command: list[str]
    env: dict[str, str]
    cwd: str
    user: tuple[int, int, list[int]] | None  # Its id, its group and its other groups.
    cgroups: list[str]  # Files to write the task's process id into.
    denied_devices: list[str]
    wrappers: int  # How many processes of a sandbox stand above the task's own.
    logs: tuple[str, str]
    log_files: int
    log_file_bytes: int


def main() -> None:
    orders: Orders = json.load(sys.stdin)
    if os.fork():
        os._exit(0)  # The agent is not its parent, so has nothing to reap and can come and go.
    os.set_inheritable(orders["control_fd"], False)
    if LINUX:
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1)  # A daemon that the task leaves is still found.
    folder = Path(orders["folder"])
    (folder / "exit.new").write_text(" ")  # Room for the exit code, should the disk fill up.
    record(folder / "claimed", {"supervisor": os.getpid()})
    outcome = supervise(orders)
    record(folder / "exit", outcome)


def record(path: Path, content: object) -> None:
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        json.dump(content, file)
    draft.replace(path)


def supervise(orders: Orders) -> dict[str, object]:
    wake_read, wake_write = os.pipe()
    os.set_blocking(wake_write, False)
    signal.set_wakeup_fd(wake_write, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)

    (out, out_end), (err, err_end), (failure, failure_end) = os.pipe(), os.pipe(), os.pipe()
    if not (pid := os.fork()):
        become_task(orders, out_end, err_end, failure_end)
    for end in (out_end, err_end, failure_end):
        os.close(end)
    if cause := os.read(failure, PIPE_BYTES):
        os.waitpid(pid, 0)
        return {"error": cause.decode()}
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)

    logs = {
        pipe: LogWriter(Path(folder), orders["log_files"], orders["log_file_bytes"])
        for pipe, folder in zip((out, err), orders["logs"], strict=True)
    }
    code = attend(pid, orders, logs, wake_read)
    kill_the_rest(pid)
    for pipe, log in logs.items():
        os.set_blocking(pipe, False)
        with suppress(BlockingIOError):
            while data := os.read(pipe, PIPE_BYTES):
                log.write(data)
    return {"code": code}


def attend(pid: int, orders: Orders, logs: dict[int, LogWriter], wake: int) -> int:
    """Copy output and pass on signals until the task exits. Returns its exit code."""
    control = socket.socket(fileno=os.dup(orders["control_fd"]))
    selector = selectors.DefaultSelector()
    for source in (*logs, wake, control.fileno()):
        selector.register(source, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fd == control.fileno():
                selector.register(control.accept()[0].detach(), selectors.EVENT_READ)
            elif not (data := receive(key.fd)):
                selector.unregister(key.fd)
                if key.fd not in logs:
                    os.close(key.fd)
            elif key.fd in logs:
                logs[key.fd].write(data)
            else:
                for number in data:
                    if number != signal.SIGCHLD:
                        send(pid, number, orders["wrappers"])
                while (child := os.waitpid(-1, os.WNOHANG))[0]:
                    if child[0] == pid:
                        code = os.waitstatus_to_exitcode(child[1])
                        return code if code >= 0 else 128 - code


def receive(fd: int) -> bytes:
    try:
        return os.read(fd, PIPE_BYTES)
    except ConnectionError:  # The agent was killed.
        return b""


def send(pid: int, number: int, wrappers: int) -> None:
    """Signal the task itself, since a sandbox would die of the signal and take the task along."""
    target = pid
    for _ in range(wrappers if number != signal.SIGKILL else 0):
        if not (below := children(target)):
            target, number = pid, signal.SIGKILL  # The task has not begun, or is over.
            break
        target = below[0]
    with suppress(ProcessLookupError):
        os.kill(target, number)


def children(parent: int) -> list[int]:
    """Oldest first."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields = stat.read_bytes().rpartition(b")")[2].split()
            if int(fields[1]) == parent:
                found.append((int(fields[19]), int(stat.parent.name)))
    return [pid for _, pid in sorted(found)]


def kill_the_rest(group: int) -> None:
    """What a task leaves behind would go on using what is about to be released."""
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for orphan in children(os.getpid()):
                    with suppress(OSError):
                        os.kill(orphan, signal.SIGKILL)
                os.waitpid(-1, 0)


def become_task(orders: Orders, out: int, err: int, failure: int) -> NoReturn:
    doing = "set the task up"
    try:
        os.setsid()
        for cgroup in orders["cgroups"]:
            Path(cgroup).write_text(str(os.getpid()))
        deny(orders["denied_devices"])
        for standard, fd in enumerate((os.open(os.devnull, os.O_RDONLY), out, err)):
            os.dup2(fd, standard)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.umask(0o022)
        doing = f"enter {orders['cwd']}"
        os.chdir(orders["cwd"])
        if orders["user"]:
            uid, gid, groups = orders["user"]
            doing = f"become user {uid}"
            os.setgroups(groups)
            os.setgid(gid)
            os.setuid(uid)
        if LINUX:
            libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        doing = f'run "{orders["command"][0]}"'
        os.execvpe(orders["command"][0], orders["command"], orders["env"])
    except (OSError, ValueError) as error:
        cause = f"Cannot {doing}: {getattr(error, 'strerror', None) or error}"
        os.write(failure, cause.encode(errors="replace"))
    finally:
        os._exit(127)


def deny(devices: list[str]) -> None:
    """Make these device files unusable for this process and its children.

    Only /dev is cut off from the host, so a task that mounts something elsewhere still can.
    """

    def check(result: int) -> None:
        if result:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    if devices:
        check(libc.unshare(CLONE_NEWNS))
        check(libc.mount(None, b"/dev", None, MS_SLAVE, None))
    for device in map(os.fsencode, devices):
        check(libc.mount(device, device, None, MS_BIND, None))
        check(libc.mount(None, device, None, MS_REMOUNT | MS_BIND | MS_NODEV, None))


if __name__ == "__main__":
    main()
