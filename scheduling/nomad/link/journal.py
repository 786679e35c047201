"""What the link has handed to Nomad, on disk, so that a restart hands nothing over again."""

import secrets
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from cluster.agent.protocol import AllocationStatus, RunState
from cluster.value import Value
from scheduling.jobspec.spec import JobKey

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (
        id INTEGER PRIMARY KEY, node TEXT NOT NULL, ended_at REAL, entry BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_node ON entries (node, ended_at);
"""


class Ending(Value, frozen=True):
    state: RunState
    message: str = ""
    handed_back: bool = False


class Entry(Value, frozen=True):
    """One allocation. It is written before Nomad is asked, and before the server is told."""

    id: int
    node: str
    job: JobKey
    group: str  # Its own, in Nomad's job.
    version: int | None = None  # The job version that Nomad has taken; None until it has one.
    copy: str = ""  # The id of Nomad's allocation.
    ending: Ending | None = None  # Decided, though its tasks may not have ended yet.
    last_word: AllocationStatus | None = None  # Set once nothing of it runs, or ever will.
    ended_at: float | None = None


class Journal:
    def __init__(self, file: Path) -> None:
        self._database = sqlite3.connect(file)
        self._database.executescript(_SCHEMA)
        with self._database as database:
            database.execute(
                "INSERT OR IGNORE INTO facts VALUES ('mark', ?), ('names', '{}')",
                [secrets.token_hex(8)],
            )
        self.mark = self._fact("mark")  # On the jobs that this link made, and on no others.

    def close(self) -> None:
        self._database.close()

    @property
    def names(self) -> dict[str, str]:
        """The name that each of Nomad's nodes has here, by its id."""
        return msgspec.json.decode(self._fact("names"), type=dict[str, str])

    @names.setter
    def names(self, names: Mapping[str, str]) -> None:
        with self._database as database:
            text = msgspec.json.encode(names).decode()
            database.execute("UPDATE facts SET value = ? WHERE name = 'names'", [text])

    def write(self, entries: Iterable[Entry]) -> None:
        rows = [(it.id, it.node, it.ended_at, msgspec.json.encode(it)) for it in entries]
        with self._database as database:
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)

    def find(self, id: int) -> Entry | None:
        return next(iter(self._entries("id = ?", id)), None)

    def unfinished(self) -> list[Entry]:
        return self._entries("ended_at IS NULL")

    def forget_node(self, node: str) -> None:
        with self._database as database:
            database.execute("DELETE FROM entries WHERE node = ?", [node])

    def forget_ended(self, node: str, before: float) -> None:
        with self._database as database:
            database.execute("DELETE FROM entries WHERE node = ? AND ended_at < ?", [node, before])

    def _entries(self, where: str, *values: object) -> list[Entry]:
        rows = self._database.execute(f"SELECT entry FROM entries WHERE {where}", values)
        return [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]

    def _fact(self, name: str) -> str:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return str(row[0])
