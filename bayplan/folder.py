"""The data folder: a SQLite database, the secret key, and whether the cluster is a sandbox."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_data_path


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls, *, sandbox: bool = False) -> Self:
        """The folder that BAYPLAN_DATA_DIR names, or else one among the user's data."""
        fallback = user_data_path("bayplan") / ("sandbox" if sandbox else "cluster")
        return cls(Path(os.environ.get("BAYPLAN_DATA_DIR") or fallback).expanduser().absolute())

    @property
    def database(self) -> Path:
        return self.path / "bayplan.sqlite3"

    @property
    def is_sandbox(self) -> bool:
        return bool(self.read("sandbox"))

    def prepare(self) -> None:
        """Create the folder and its key, unless they are there."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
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
        draft.touch(mode=0o600)
        with draft.open("w", encoding="utf-8") as file:
            file.write(f"{text}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)
