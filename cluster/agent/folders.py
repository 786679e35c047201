"""The folders of an allocation, and the only way that the agent writes into them.

A task can put a symbolic link anywhere in its folders, even while the agent is at work there. So
paths are walked one step at a time from an open folder, and no link is ever followed.
"""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote

from cluster.agent.environment import Places

SHARED = "alloc"
MAX_NAME = 200
OPEN_TO_ALL = (
    0o777  # A container's user is not known in advance. The folder above keeps others out.
)


class Escape(OSError):
    """A path leads out of the task's folder."""

    def __init__(self, path: object) -> None:
        super().__init__(errno.EACCES, f'"{path}" leads out of the task\'s folder')


def file_name(task: str) -> str:
    """A task's name, made safe to use as a folder's."""
    name = quote(task, safe="")
    if name in ("", ".", "..", SHARED) or len(name) > MAX_NAME:
        return f"%-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name


def save(path: Path, content: bytes) -> None:
    """Replace one of the agent's own files. A crash leaves the old content or the new."""
    draft = path.with_suffix(".new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class TaskFolder:
    """A task's own folder, and the one that it shares with its group."""

    def __init__(self, allocation: Path, task: str) -> None:
        self._allocation = allocation
        self.own = allocation / file_name(task)
        self.shared = allocation / SHARED

    @property
    def places(self) -> Places:
        return Places(str(self.shared), str(self.own / "local"), str(self.own / "secrets"))

    def create(self, owner: tuple[int, int] | None) -> None:
        """`owner` is for a task that runs as another user without a sandbox, so must walk in."""
        self._allocation.mkdir(mode=0o700, exist_ok=True)
        for path in ("local", "secrets", "tmp", f"{SHARED}/data", f"{SHARED}/tmp"):
            self.make_folder(path)
        self.own.chmod(0o700)
        if owner:
            os.chown(self.own, *owner)
            self._allocation.chmod(0o711)

    def host_path(self, path: str) -> Path:
        """Where `path` lies on the machine. What is missing is made, as a folder."""
        parts = self._locate(path)
        with self._open(parts[:-1]) as parent:
            _make(parts[-1], parent)
            if stat.S_ISLNK(os.lstat(parts[-1], dir_fd=parent).st_mode):
                raise Escape(path)
        return self._allocation.joinpath(*parts)

    def make_folder(self, path: str) -> None:
        with self._open(self._locate(path)):
            pass

    def write(self, path: str, content: IO[bytes], mode: int = 0o644) -> None:
        with self._replacing(path) as (parent, name):
            fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
            with os.fdopen(fd, "wb") as file:
                shutil.copyfileobj(content, file)
                os.fchmod(fd, mode & 0o777)  # Never set-user-id.

    def link(self, path: str, target: str) -> None:
        with self._replacing(path) as (parent, name):
            os.symlink(target, name, dir_fd=parent)

    def hand_over(self, path: str, owner: tuple[int, int]) -> None:
        parts = self._locate(path)
        with self._open(parts[:-1]) as parent:
            os.chown(parts[-1], *owner, dir_fd=parent, follow_symlinks=False)

    def read(self, path: str, limit: int) -> bytes:
        parts = self._locate(path)
        with self._open(parts[:-1]) as parent:
            fd = os.open(parts[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            details = os.fstat(fd)
            if not stat.S_ISREG(details.st_mode) or details.st_size > limit:
                raise OSError(errno.EINVAL, f'"{path}" is not a file of at most {limit} bytes')
            return os.read(fd, limit)
        finally:
            os.close(fd)

    def _locate(self, path: str) -> tuple[str, ...]:
        """Steps from the allocation's folder. `path` is as an isolated task would write it."""
        parts = PurePosixPath(os.path.normpath(path.lstrip("/"))).parts
        if parts[:2] == ("..", SHARED):
            parts = parts[1:]
        if ".." in parts:
            raise Escape(path)
        return parts if parts[:1] == (SHARED,) else (self.own.name, *parts)

    @contextmanager
    def _replacing(self, path: str) -> Iterator[tuple[int, str]]:
        parts = self._locate(path)
        with self._open(parts[:-1]) as parent:
            with suppress(FileNotFoundError):
                os.unlink(parts[-1], dir_fd=parent)
            yield parent, parts[-1]

    @contextmanager
    def _open(self, parts: tuple[str, ...]) -> Iterator[int]:
        fd = os.open(self._allocation, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for depth, part in enumerate(parts, 1):
                _make(part, fd)
                if stat.S_ISLNK(os.lstat(part, dir_fd=fd).st_mode):
                    raise Escape("/".join(parts[1:depth]))
                outer, fd = fd, os.open(part, _FOLDER_ITSELF, dir_fd=fd)
                os.close(outer)
            yield fd
        finally:
            os.close(fd)


_FOLDER_ITSELF = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def _make(name: str, parent: int) -> None:
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
        fd = os.open(name, _FOLDER_ITSELF, dir_fd=parent)
        try:
            os.fchmod(fd, OPEN_TO_ALL)
        finally:
            os.close(fd)
