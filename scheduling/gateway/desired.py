"""What each connected executor should be told next, read from the database by revision."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec.structs import replace

from cluster.agent.protocol import Assignment, Desired
from cluster.models import Node
from scheduling import actions
from scheduling.gateway.assignments import Instance, Release, assignment
from scheduling.gateway.link import Link
from scheduling.models import Allocation, JobVersion, public_id

logger = logging.getLogger(__name__)

Phase, Status = Allocation.Phase, Allocation.Status
RELEASED = "an admin released it"


class Row(NamedTuple):
    id: int
    node: str
    phase: str
    status: str
    version_id: int
    stop_reason: str


def assigned() -> QuerySet[Allocation]:
    """All that executors may know of. A successor is blocked until its predecessors have ended."""
    return Allocation.objects.exclude(job=None).exclude(status=Status.BLOCKED)


class Update(NamedTuple):
    link: Link
    desired: Desired
    told: dict[int, int | None]


def updates(links: Mapping[str, Link], seen: int) -> tuple[int, list[Update]]:
    """The present revision, and what brings each link to it. Those told anything were at `seen`."""
    with actions.consistent_read():
        position = actions.position()
        in_reach = position.horizon <= seen <= position.revision
        afresh = {node for node, link in links.items() if link.told is None or not in_reach}
        rows: dict[str, list[Row]] = defaultdict(list, {node: [] for node in afresh})
        if afresh:
            for row in _rows(assigned().filter(node__in=afresh).exclude(phase=Phase.ENDED)):
                rows[row.node].append(row)
        if seen != position.revision and len(afresh) < len(links):
            for row in _rows(assigned().filter(revision__range=(seen + 1, position.revision))):
                if row.node in links and row.node not in afresh:
                    rows[row.node].append(row)

        told = {node: {} if node in afresh else dict(links[node].told or {}) for node in rows}
        starts = {node: _to_run(rows[node], told[node]) for node in rows}
        resolved = _resolve(
            [row for node in starts for row in starts[node]],
            with_documents={node for node in starts if links[node].wants_documents},
        )
    result = []
    for node, node_rows in rows.items():
        run = [resolved[row.id] for row in starts[node] if row.id in resolved]
        # A complete list would stop a running task that could not be resolved again.
        complete = node in afresh and len(run) == len(starts[node])
        desired = Desired(tuple(run), _to_stop(node_rows, told[node]), complete)
        result.append(Update(links[node], desired, _after(node_rows, told[node])))
    return position.revision, result


def _rows(allocations: QuerySet[Allocation]) -> Iterable[Row]:
    return map(Row._make, allocations.order_by().values_list(*Row._fields))


def _to_run(rows: list[Row], told: Mapping[int, int | None]) -> list[Row]:
    return [row for row in rows if row.phase == Phase.WANTED and told.get(row.id) != row.version_id]


def _to_stop(rows: list[Row], told: Mapping[int, int | None]) -> dict[int, str]:
    stopping = {
        row.id: row.stop_reason
        for row in rows
        if row.phase == Phase.STOPPING and told.get(row.id, row.version_id) is not None
    }
    released = {row.id: RELEASED for row in rows if row.status == Status.LOST and row.id in told}
    return stopping | released


def _after(rows: list[Row], told: dict[int, int | None]) -> dict[int, int | None]:
    for row in rows:
        match row.phase:
            case Phase.WANTED:
                told[row.id] = row.version_id
            case Phase.STOPPING:
                told[row.id] = None
            case Phase.ENDED:
                told.pop(row.id, None)
    return told


def _resolve(rows: list[Row], with_documents: Collection[str]) -> dict[int, Assignment]:
    if not rows:
        return {}
    shared = actions.cluster_settings().resources
    nodes = dict(Node.objects.filter(name__in={r.node for r in rows}).values_list("name", "spec"))
    versions = JobVersion.objects.only("spec", "number", "created_at", "privileged", "payload")
    releases = {
        key: Release(row.spec, row.number, row.created_at, row.privileged, row.payload or b"")
        for key, row in versions.in_bulk({row.version_id for row in rows}).items()
    }
    documents = JobVersion.objects.only("document").in_bulk(
        {row.version_id for row in rows if row.node in with_documents}
    )
    details = Allocation.objects.only("group", "index", "booking", "attempt")
    allocations = details.in_bulk([row.id for row in rows])
    resolved = {}
    for row in rows:
        held, release = allocations[row.id], releases[row.version_id]
        if row.node in with_documents:
            release = replace(release, document=documents[row.version_id].document)
        instance = Instance(
            row.id, public_id(row.id), held.group, held.index, held.booking, held.attempt
        )
        try:
            resolved[row.id] = assignment(instance, release, nodes[row.node], shared)
        except Exception:  # One allocation must not keep every node from its work.
            logger.exception("Allocation %s could not be resolved", instance.uuid)
    return resolved
