"""Real PostgreSQL, Redis and Nomad servers, on free ports and in temporary folders."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from benchmarks.nomad_peer import running_nomad
from tests.support.needs import program
from tests.support.processes import Process, free_port


class Postgres(Process):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def __init__(self, folder):
        self.port, self.bin = free_port(), Path(program("initdb")).resolve().parent
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        create = [self.bin / "initdb", "-D", "data", "-U", "bayplan", "-A", "trust", "--no-sync"]
        subprocess.run(
            [*create, "-E", "UTF8", "--locale=C"], check=True, capture_output=True, **options
        )
        run = [
            self.bin / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            folder,
        ]
        super().__init__([*run, "-N", 300], folder / "postgres.log", **options)

    def is_ready(self):
        return "ready to accept connections" in self.log

    def url(self, database="postgres"):
        return f"postgres://bayplan@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"bayplan_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port]
        super().__init__([*command, "--save", ""], folder / "redis.log", cwd=folder)

    def is_ready(self):
        return "Ready to accept connections" in self.log


@contextmanager
def running_postgres():
    # Not under pytest's folders, which only their owner may enter.
    with (
        tempfile.TemporaryDirectory(prefix="postgres-") as folder,
        Postgres(Path(folder)) as server,
    ):
        yield server


@pytest.fixture(scope="session")
def postgres():
    """Shared by the whole run. A test that stops PostgreSQL uses `running_postgres`."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def nomad_binary():
    return program(os.environ.get("NOMAD_BIN") or "nomad")


@pytest.fixture(scope="module")
def nomad(nomad_binary):
    """A real Nomad server with no client. See benchmarks/nomad_peer.py."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOMAD_BIN", nomad_binary)
        with running_nomad() as server:
            yield server
