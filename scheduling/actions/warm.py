"""The snapshot that each process keeps, and brings up to date by revision.

A kept snapshot is never changed, only forked and replaced, and holds only what is committed.
"""

import threading
from typing import NamedTuple

import msgspec
from django.db import connection

from cluster.models import Cluster, Node
from scheduling import engine
from scheduling.actions.ledger import Position, consistent_read, position
from scheduling.engine import Demand, Snapshot
from scheduling.engine.state import NodeStatus, Phase
from scheduling.models import Allocation, JobVersion, Ledger, Tombstone, bulk

_ALLOCATION = (
    *("id", "version_id", "foreign", "group", "index"),
    *("node", "booking", "phase", "healthy", "canary"),
)
# With both ends given, PostgreSQL uses the index even before it has statistics of the table.
_CHANGED = "revision > %s AND revision <= %s"


class View(NamedTuple):
    revision: int
    snapshot: Snapshot


_guard = threading.Lock()
_kept: dict[str, View] = {}  # By epoch. There is one at most.


def view() -> View:
    """The cluster as it is now, in a fork that the caller may change."""
    return fork_at(position(), keep=not connection.in_atomic_block)


def fork_at(at: Position, *, keep: bool, locked: bool = False) -> View:
    """A fork that is no older than `at`, and exactly that old if the caller holds the lock.

    `keep` must be false inside a transaction that may have written, and may yet roll back.
    """
    with _guard:
        known = _kept.get(at.epoch)
        if known and locked and known.revision > at.revision:
            known = None  # The database has been restored from a backup.
        if known is None or known.revision < at.revision:
            known = _catch_up(known)
            if keep:
                _kept.clear()
                _kept[at.epoch] = known
        return View(known.revision, known.snapshot.fork())


def advance(at: Position, snapshot: Snapshot | None) -> None:
    """Take in what this process has just committed on top of `at`, without reading it back."""
    with _guard:
        known = _kept.get(at.epoch)
        if known and known.revision <= at.revision:
            if snapshot is not None:
                _kept[at.epoch] = View(at.revision + 1, snapshot)
            elif known.revision == at.revision:
                _kept[at.epoch] = View(at.revision + 1, known.snapshot)


def forget() -> None:
    """Free the snapshot. The next reader loads it from the database."""
    with _guard:
        _kept.clear()


def engine_node(node: Node) -> engine.state.Node:
    keeps = bool(node.drain and node.drain.keep_system_jobs)
    return engine.state.Node(node.spec, NodeStatus(node.status), keeps_system_jobs=keeps)


def _catch_up(known: View | None) -> View:
    with consistent_read():
        columns = ("revision", "horizon", "demand", "reservations")
        [(revision, horizon, demand, reservations)] = bulk.select(Ledger, columns, "id = 1")
        if known and known.revision >= horizon:
            since, snapshot = known.revision, known.snapshot.fork()
        else:
            since, snapshot = -1, Snapshot()

        snapshot.reservations = reservations
        if demand:
            snapshot.demand = msgspec.json.decode(demand, type=Demand)
        changed = _CHANGED, since, revision
        for resources, scheduler in bulk.select(Cluster, ("resources", "scheduler"), *changed):
            snapshot.set_resources(resources)
            snapshot.scheduler = scheduler

        live, ended = _allocations_between(since, revision)
        snapshot.remove_allocations(ended)
        removed = bulk.select(Tombstone, ("name",), "revision > %s AND kind = 'node'", since)
        if removed and since >= 0:
            snapshot.remove_nodes([name for (name,) in removed])
        if nodes := bulk.load(Node, ("id", "spec", "status", "drain"), *changed):
            snapshot.put_nodes(map(engine_node, nodes))
        snapshot.put_allocations(live)
    return View(revision, snapshot)


def _allocations_between(since: int, until: int) -> tuple[list[engine.state.Allocation], list[int]]:
    """Those that changed and are live, and the ids of those that ended."""
    where = _CHANGED if since >= 0 else f"{_CHANGED} AND phase <> 'ended'"
    rows = bulk.select(Allocation, _ALLOCATION, where, since, until)
    versions = {row[1] for row in rows} - {None}
    owners = dict(
        map(tuple, bulk.select(JobVersion, ("id", "owners"), *bulk.among("id", versions)))
        if versions
        else ()
    )
    live, ended = [], []
    for key, version, foreign, group, index, node, booking, phase, healthy, canary in rows:
        if phase == "ended":
            ended.append(key)
        else:
            owner = foreign or owners[version][group]
            live.append(
                engine.state.Allocation(
                    key, owner, index, node, booking, Phase(phase), bool(healthy), bool(canary)
                )
            )
    return live, ended
