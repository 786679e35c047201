"""Backups. Whatever the database, a backup is a SQLite file like the one that `bayplan up` keeps.

So restoring a backup, and moving from SQLite to PostgreSQL, are the same thing.
"""

import os
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import F, Model

from accounts.sealing import BrokenSeal
from cluster.models import Node
from cluster.problems import InvalidInput, Problem
from scheduling.actions import consistent_read
from scheduling.models import Job, Ledger

_FILE = "backup"  # The alias of the backup's connection.
_BATCH = 1000


def back_up(path: Path) -> None:
    """Copy the database as it is at one moment. The cluster may go on working meanwhile."""
    if path.exists():
        raise InvalidInput(Problem(f"{path} exists already"))
    if not os.access(path.parent, os.W_OK):
        raise InvalidInput(Problem(f"{path.parent} is not a folder that can be written"))
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with _connected(draft), consistent_read():
            _copy(DEFAULT_DB_ALIAS, _FILE)
        draft.replace(path)


def restore(path: Path, *, replace: bool) -> None:
    """Put a backup in the place of all that the database holds, or fail and change nothing."""
    call_command("migrate", verbosity=0, skip_checks=True)
    if not replace and (Job.objects.exists() or Node.objects.exists()):
        raise InvalidInput(Problem("the database has jobs or nodes; --replace erases them"))
    with (
        tempfile.TemporaryDirectory() as scratch,
        # A copy, since an older backup must be migrated before it can be read.
        _connected(_checked_copy(path, Path(scratch, "backup.sqlite3"))),
        transaction.atomic(),
    ):
        _copy(_FILE, DEFAULT_DB_ALIAS)
        _leave_a_gap()


def _checked_copy(path: Path, copy: Path) -> Path:
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.execute(f"SELECT 1 FROM {Ledger._meta.db_table}")
            source.backup(target)
    except sqlite3.Error as error:
        raise InvalidInput(Problem(f"{path} is not a Bayplan backup: {error}")) from error
    return copy


def _leave_a_gap() -> None:
    """Agents and browsers remember ids and revisions from after the backup. None may come again."""
    gap = 2**27 + secrets.randbelow(2**30)
    Ledger.objects.update(
        next_id=F("next_id") + gap,
        revision=F("revision") + gap,
        horizon=F("revision") + gap,
        summoned=False,
    )


@contextmanager
def _connected(path: Path) -> Iterator[None]:
    database = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[_FILE] = connections.configure_settings(database)[DEFAULT_DB_ALIAS]
    try:
        call_command("migrate", database=_FILE, verbosity=0, skip_checks=True)
        yield
    except BrokenSeal:
        message = "the secrets were sealed with another key; set BAYPLAN_SECRET_KEY to that one"
        raise InvalidInput(Problem(message)) from None
    finally:
        connections[_FILE].close()
        del connections[_FILE], connections.settings[_FILE]


def _copy(source: str, target: str) -> None:
    models = list(apps.get_models(include_auto_created=True))
    operations = connections[target].ops
    # Foreign keys are checked at commit, so tables may be filled in any order.
    with transaction.atomic(target), connections[target].cursor() as cursor:
        operations.execute_sql_flush(
            operations.sql_flush(no_style(), [model._meta.db_table for model in models])
        )
        for model in models:
            _copy_table(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_table(model: type[Model], source: str, target: str) -> None:
    rows = model._base_manager.using(source).order_by("pk")
    batch = list(rows[:_BATCH])
    while batch:
        model._base_manager.using(target).bulk_create(batch)
        batch = list(rows.filter(pk__gt=batch[-1].pk)[:_BATCH])
