"""The data folder: a SQLite database, the secret key, and whether the cluster is a sandbox."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from cluster.problems import InvalidInput, Problem

DEFAULT_PORT = 4747


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls, name: str = "cluster") -> Self:
        """The folder that BAYPLAN_DATA_DIR names, or else one among the user's data."""
        fallback = user_data_path("bayplan") / name
        return cls(Path(os.environ.get("BAYPLAN_DATA_DIR") or fallback).expanduser().absolute())

    @property
    def database(self) -> Path:
        return self.path / "bayplan.sqlite3"

    @property
    def is_sandbox(self) -> bool:
        return self.read("kind") == "sandbox"

    @contextmanager
    def claimed(self, *, sandbox: bool) -> Iterator[None]:
        """Hold the folder for one `bayplan up`. The lock ends with the process, however it ends."""
        with ExitStack() as held:
            try:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = held.enter_context((self.path / "lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._check_kind(sandbox=sandbox)
                self.prepare()
            except BlockingIOError:
                address = self.read("address") or "an unknown address"
                raise self._refusal(f"is in use by another `bayplan up` at {address}") from None
            except OSError as error:
                raise self._refusal(f"cannot be written: {error.strerror}") from error
            yield

    def _check_kind(self, *, sandbox: bool) -> None:
        """A folder keeps its kind, so that simulated nodes never take real work."""
        if (kind := self.read("kind")) and self.is_sandbox != sandbox:
            mend = "leave out --sandbox and --demo" if sandbox else "add --sandbox"
            raise self._refusal(f"holds a {kind} cluster: {mend}, or choose another --data-dir")

    def _refusal(self, cause: str) -> InvalidInput:
        return InvalidInput(Problem(f"{self.path} {cause}"))

    def prepare(self) -> None:
        """Create the folder and its key, unless they are there."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database.touch(mode=0o600)  # It holds sessions, and the folder may be an open one.
        if not self.read("secret-key"):
            self.write("secret-key", secrets.token_urlsafe(48))

    def read(self, name: str) -> str:
        """The text of a small file, or nothing if it is missing."""
        try:
            return (self.path / name).read_text(encoding="utf-8").strip()
        except FileNotFoundError:
            return ""

    def write(self, name: str, text: str) -> None:
        """Write a file that only its owner can read, whole or not at all."""
        draft = self.path / f".{name}.draft"
        try:
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as file:
                file.write(f"{text}\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path / name)
        except OSError as error:
            raise self._refusal(f"cannot be written: {error.strerror}") from error
