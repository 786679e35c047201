"""One transaction under the cluster's lock, which every write goes through.

An action loads rows through its `Change` and alters them in memory, along with a fork of the
snapshot. At the end the differences are written with a few statements, however many rows there
are, and stamped with the next revision.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from celery import current_app
from django.db import OperationalError, connection, transaction
from django.db.models import Model
from django.utils import timezone
from kombu.exceptions import KombuError

from accounts.actors import Actor
from accounts.audit import audit_many
from cluster.models import Cluster, Node
from scheduling.actions import hints, ledger, topics, warm
from scheduling.actions.errors import NotFound
from scheduling.engine import Snapshot
from scheduling.jobspec.spec import JobKey
from scheduling.models import (
    Allocation,
    Evaluation,
    Job,
    JobVersion,
    Ledger,
    Result,
    Tombstone,
    Wait,
    bulk,
)

M = TypeVar("M", bound=Model)

LOCK_TIMEOUT_S = 20
# While jobs stream in, the worker lets them gather, or each would get a message and a commit of
# its own. A job that arrives alone never waits, and nor does a backlog.
GATHER_S = 0.05
ENOUGH_GATHERED = 50

logger = logging.getLogger(__name__)

# The threads of a process queue here, where the next one wakes at once. In SQLite's own busy
# handler they would sleep. It also lets each start from the snapshot that the last one left.
_turn = threading.Lock()

_CONCLUDE = """
    UPDATE scheduling_evaluation
    SET status = CASE WHEN id = %s THEN %s ELSE 'complete' END,
        result = %s, likeness = %s, revision = %s
    WHERE job_id = %s AND status IN ('pending', 'blocked')
"""
_WAKE = """
    UPDATE scheduling_evaluation SET status = 'pending'
    WHERE status = 'blocked' AND job_id IN (SELECT job_id FROM scheduling_wait WHERE {})
"""


class Change:
    def __init__(self, at: ledger.Position, *, locked: bool, nested: bool) -> None:
        self.now = timezone.now()
        self.revision = at.revision + 1
        self.summoned = at.summoned
        self.work_left = False  # Some evaluation is pending, so a worker must come.
        self.in_stream = False  # It was asked for before the worker had dealt with the last.
        self.freed: set[str] = set()  # Topics, whose waiting jobs are woken at the end.
        self.nodes_to_tell: set[str] = set()
        self.ledger_changes: dict[str, Any] = {}

        self._at, self._locked, self._nested = at, locked, nested
        self._next_id, self._horizon = at.next_id, at.horizon
        self._wrote = False
        self._jobs: dict[int, Job] = {}
        self._named: dict[JobKey, Job | None] = {}
        self._nodes: dict[str, Node] = {}
        self._loaded: list[tuple[Model, dict[str, Any]]] = []  # Each with its stored values.
        self._awaited: dict[int, set[str]] = {}  # By job, its stored topics.
        self._added: defaultdict[type[Model], list[Model]] = defaultdict(list)
        self._inserts: defaultdict[tuple[type[Model], tuple[str, ...]], list[bulk.Row]]
        self._inserts = defaultdict(list)
        self._updates: defaultdict[type[Model], dict[int, dict[str, Any]]] = defaultdict(dict)
        self._requested: dict[int, Evaluation] = {}  # By job, those not yet written or run.
        self._concluded: list[bulk.Row] = []
        self._audits: defaultdict[tuple[Actor, str], list[tuple[str, object, object]]]
        self._audits = defaultdict(list)

    # Reading

    @cached_property
    def snapshot(self) -> Snapshot:
        return warm.fork_at(self._at, keep=not self._nested, locked=self._locked).snapshot

    @cached_property
    def cluster(self) -> Cluster:
        [cluster] = bulk.load(Cluster, bulk.columns_of(Cluster), "id = 1")
        return self._track(cluster)

    def job(self, key: JobKey) -> Job:
        job = self.jobs_named([key]).get(key)
        if job is None or job.purged:
            raise NotFound(f'There is no job "{key}"')
        return job

    def jobs_named(self, keys: Iterable[JobKey]) -> dict[JobKey, Job]:
        wanted = dict.fromkeys(keys)
        if unknown := [key for key in wanted if key not in self._named]:
            self._named.update(dict.fromkeys(unknown))
            self._load_jobs(*bulk.among("name", {key.id for key in unknown}))
        return {key: job for key in wanted if (job := self._named[key])}

    def jobs(self, ids: Iterable[int]) -> list[Job]:
        wanted = dict.fromkeys(ids)
        if unknown := wanted.keys() - self._jobs.keys():
            self._load_jobs(*bulk.among("id", unknown))
        return [self._jobs[key] for key in wanted if key in self._jobs]

    def jobs_awaiting(self, awaited: Iterable[str]) -> list[Job]:
        rows = bulk.select(Wait, ("job_id",), *bulk.among("topic", awaited))
        return self.jobs(key for (key,) in rows)

    def _load_jobs(self, *where: Any) -> None:
        jobs = [j for j in bulk.load(Job, bulk.columns_of(Job), *where) if j.id not in self._jobs]
        if not jobs:
            return
        where = bulk.among("id", [job.current_id for job in jobs])
        columns = ("id", "number", "spec", "privileged")
        versions = {version.id: version for version in bulk.load(JobVersion, columns, *where)}
        for job in jobs:
            job.current = versions[job.current_id]
            self._jobs[job.id] = self._named[job.key] = self._track(job)
            self._awaited[job.id] = topics.awaited_by(job)

    def nodes_named(self, names: Iterable[str]) -> dict[str, Node]:
        wanted = dict.fromkeys(names)
        if unknown := wanted.keys() - self._nodes.keys():
            for node in bulk.load(Node, bulk.columns_of(Node), *bulk.among("name", unknown)):
                self._nodes[node.name] = self._track(node)
        return {name: self._nodes[name] for name in wanted if name in self._nodes}

    def nodes(self, names: Collection[str]) -> list[Node]:
        found = self.nodes_named(names)
        for name in names:
            if name not in found:
                raise NotFound(f'There is no node "{name}"')
        return list(found.values())

    def _track(self, row: M) -> M:
        self._loaded.append((row, vars(row).copy()))
        return row

    # Writing

    def new_id(self, count: int = 1) -> int:
        """The first of `count` keys in a row."""
        self._next_id += count
        return self._next_id - count

    def add(self, row: M) -> M:
        """Insert a row, with the values that it has when the change is written."""
        self._added[type(row)].append(row)
        if isinstance(row, Job):
            self._jobs[row.id] = self._named[row.key] = row
        elif isinstance(row, Node):
            self._nodes[row.name] = row
        return row

    def insert(self, model: type[Model], columns: tuple[str, ...], rows: list[bulk.Row]) -> None:
        """Insert rows that are too many to be worth an instance each."""
        if rows:
            self._inserts[model, columns] += rows

    def update(self, model: type[Model], key: int, **values: Any) -> None:
        """Set columns of a row that need not be loaded."""
        self._updates[model].setdefault(key, {}).update(values)

    def set_allocation(self, key: int, **values: Any) -> None:
        self._updates[Allocation].setdefault(key, {"revision": self.revision}).update(values)

    def audit(
        self, actor: Actor, action: str, target: str, before: object = None, after: object = None
    ) -> None:
        self._audits[actor, action].append((target, before, after))

    def bury(self, kind: Tombstone.Kind, key: int, name: str) -> None:
        """Leave a tombstone for a row that the caller deletes."""
        columns = ("kind", "key", "name", "revision", "created_at")
        self.insert(Tombstone, columns, [(kind, key, name, self.revision, self.now)])

    def raise_horizon(self, revision: int) -> None:
        """Say that the caller has deleted a row of that revision, and left no tombstone."""
        self._horizon = max(self._horizon, revision)
        self._wrote = True

    def evaluate(self, job: Job, trigger: Evaluation.Trigger) -> None:
        """Have the job planned again."""
        job.evaluation_id = self.request(job.id, job.priority, job.waiting_since, trigger)

    def request(
        self, job: int, priority: int, since: datetime | None, trigger: Evaluation.Trigger
    ) -> int:
        """The same for a job that is not loaded. The caller stores the id that it returns."""
        if job not in self._requested:
            evaluation = bulk.new(
                Evaluation,
                id=self.new_id(),
                job_id=job,
                trigger=trigger,
                status=Evaluation.Status.PENDING,
                priority=priority,
                queued_at=since or self.now,
                created_at=self.now,
                revision=self.revision,
            )
            self._requested[job] = self.add(evaluation)
        return self._requested[job].id

    def conclude(self, job: Job, result: Result, likeness: str = "") -> None:
        """Close the job's open evaluations. The latest stays, to be woken, if work is left over."""
        status = Evaluation.Status.BLOCKED if result.unplaced else Evaluation.Status.COMPLETE
        if result.error:
            status = Evaluation.Status.FAILED
        if evaluation := self._requested.pop(job.id, None):
            evaluation.status, evaluation.result = status, result
        text = msgspec.json.encode(result).decode()
        row = (job.evaluation_id, status.value, text, likeness, self.revision, job.id)
        self._concluded.append(row)

    def flush(self) -> None:
        """Write what has changed so far, so that a query sees it."""
        _ = self.snapshot  # Were it caught up any later, it would take in uncommitted rows.
        for row in self._write():
            if isinstance(row, Job | Node):
                self._track(row)

    def _write(self) -> list[Model]:
        """Write everything that is buffered, and return the rows that were added."""
        self._write_differences()
        # Before the inserts, so that an evaluation requested after a plan is left open.
        bulk.execute_many(_CONCLUDE, self._concluded)
        for model, added in self._added.items():
            columns = bulk.columns_of(model)
            bulk.insert(model, columns, list(map(attrgetter(*columns), added)))
        for (model, columns), rows in self._inserts.items():
            bulk.insert(model, columns, rows)
        for model, changes in self._updates.items():
            bulk.update(model, changes)
        self._write_waits()
        for (actor, action), entries in self._audits.items():
            audit_many(actor, action, entries)

        self.work_left |= bool(self._requested)
        new = [row for added in self._added.values() for row in added]
        buffers = (self._added, self._inserts, self._updates, self._concluded)
        for buffer in (*buffers, self._requested, self._audits):
            self._wrote |= bool(buffer)
            buffer.clear()
        return new

    def _write_differences(self) -> None:
        changes: defaultdict[type[Model], dict[int, dict[str, Any]]] = defaultdict(dict)
        for row, stored in self._loaded:
            values = vars(row)
            if values != stored:
                values["revision"] = self.revision
                columns = bulk.columns_of(type(row))
                changes[type(row)][row.pk] = {
                    c: values[c] for c in columns if c == "revision" or values[c] != stored[c]
                }
                stored.update(values)
        for model, changed in changes.items():
            bulk.update(model, changed)
            self._wrote = True

    def _write_waits(self) -> None:
        awaited = {key: topics.awaited_by(job) for key, job in self._jobs.items()}
        changed = [key for key, now in awaited.items() if now != self._awaited.get(key, set())]
        bulk.delete(Wait, "job_id", [key for key in changed if self._awaited.get(key)])
        if rows := [(topic, key) for key in changed for topic in awaited[key]]:
            bulk.insert(Wait, ("topic", "job_id"), rows)
        self._awaited = awaited

    def _finish(self) -> bool:
        """Write the rest, and return whether to send for a worker."""
        self._write()
        if self.freed:
            condition, freed = bulk.among("topic", {topics.ANY_ROOM, *self.freed})
            self.work_left |= bulk.execute(_WAKE.format(condition), freed) > 0
        summon = self.work_left and not self.summoned
        values = self.ledger_changes
        if (summoned := self.summoned or summon) != self._at.summoned:
            values["summoned"] = summoned
        if self._wrote:
            values.update(revision=self.revision, horizon=self._horizon, next_id=self._next_id)
        if values:
            bulk.update(Ledger, {1: values})
        return summon

    def _keep_snapshot(self) -> None:
        if self._wrote:
            warm.advance(self._at, vars(self).get("snapshot"))

    def _announce(self, *, summon: bool, pause_s: float) -> None:
        if self._wrote:
            hints.announce(self.revision, self.nodes_to_tell)
        if summon:
            evaluate = current_app.signature("scheduling.tasks.evaluate")
            try:
                evaluate.apply_async((pause_s,), retry=False)
            except KombuError as error:
                logger.warning("Could not reach a worker, so the sweep will: %s", error)


@contextmanager
def changing() -> Iterator[Change]:
    """Lock the cluster, and commit what the block does to the `Change`, or nothing if it raises.

    The lock makes plan and write one step: nothing can take a GPU between the two.
    """
    # A caller inside its own transaction may hold SQLite's lock, which the thread whose turn it
    # is may be waiting for.
    nested = connection.in_atomic_block
    with nullcontext() if nested else _take_turn():
        with transaction.atomic():
            change = Change(ledger.lock(), locked=True, nested=nested)
            yield change
            is_trickle = change.in_stream and len(change._requested) < ENOUGH_GATHERED
            summon = change._finish()
        if not nested:
            change._keep_snapshot()
    pause_s = GATHER_S if is_trickle else 0
    transaction.on_commit(lambda: change._announce(summon=summon, pause_s=pause_s))


def draft() -> Change:
    """A change that takes no lock and is never written, so a dry run can use the same code."""
    return Change(ledger.position(), locked=False, nested=connection.in_atomic_block)


@contextmanager
def _take_turn() -> Iterator[None]:
    connection.ensure_connection()  # Or its turn could be spent waiting for the pool.
    if not _turn.acquire(timeout=LOCK_TIMEOUT_S):
        raise OperationalError(f"The cluster has been locked for {LOCK_TIMEOUT_S} s")
    try:
        yield
    finally:
        _turn.release()
