"""The cluster's revision: reading it, locking it, and reading other tables as of it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection, transaction

from cluster.models import Cluster
from cluster.problems import InvalidInput, Problem
from cluster.value import Value
from scheduling.models import Ledger, bulk

_READ = "SELECT epoch, revision, horizon, next_id, summoned FROM scheduling_ledger"
_BEGIN_READ = {
    "sqlite": "BEGIN DEFERRED",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}

_thread = threading.local()


class Position(Value, frozen=True):
    """The small columns of the `Ledger` row."""

    epoch: str
    revision: int
    horizon: int
    next_id: int
    summoned: bool


def position() -> Position:
    return _read(_READ)


def lock() -> Position:
    """Take the cluster's lock, until the transaction ends. On SQLite, BEGIN has taken it."""
    return _read(_READ if connection.vendor == "sqlite" else f"{_READ} FOR UPDATE")


def _read(sql: str) -> Position:
    if not (rows := bulk.query(sql)):
        _found_cluster()
        rows = bulk.query(sql)
    return Position(*rows[0])


@transaction.atomic
def _found_cluster() -> None:
    # Keys start anywhere, so that two installations on one machine do not name tasks alike.
    ledger = Ledger(pk=1, epoch=secrets.token_hex(16), next_id=1 + secrets.randbelow(1 << 30))
    Cluster.objects.bulk_create([Cluster(pk=1, sandbox=settings.SANDBOX)], ignore_conflicts=True)
    Ledger.objects.bulk_create([ledger], ignore_conflicts=True)


@contextmanager
def consistent_read() -> Iterator[None]:
    """Let several queries see one revision, without holding up any writer."""
    if connection.in_atomic_block or getattr(_thread, "reading", False):
        yield
        return
    position()  # The first use of a database writes, which it could not do inside.
    bulk.execute(_BEGIN_READ[connection.vendor])
    _thread.reading = True
    try:
        yield
    finally:
        _thread.reading = False
        bulk.execute("ROLLBACK")


def cluster_settings() -> Cluster:
    position()
    return Cluster.objects.get()


def check_installation() -> None:
    """Refuse to open a real installation as a sandbox, or a sandbox as a real one."""
    if cluster_settings().sandbox != settings.SANDBOX:
        found = "a real installation" if settings.SANDBOX else "a sandbox"
        wanted = "a sandbox" if settings.SANDBOX else "a real installation"
        raise InvalidInput(
            Problem(f"This data belongs to {found}. Use another data folder for {wanted}.")
        )
