"""The whole map, and what has changed on it since a revision.

The warm snapshot supplies the content, and the database only which rows changed. Those rows are
read after the snapshot is taken, so they may run ahead of it. That is harmless: a row that is
ahead has a later revision than the reply, and so comes again in the next delta.
"""

import threading
from collections.abc import Collection, Iterable
from typing import cast

import msgspec
from django.db.models import QuerySet
from isal import igzip

from cluster.models import Node as NodeRow
from scheduling import actions
from scheduling.api.live.columns import DrawnNodes, allocation_columns, draw_nodes, units
from scheduling.api.show.amounts import capacity
from scheduling.api.values.live import ClusterMap, DeltaFrame, MapNodes, ReloadFrame
from scheduling.engine.state import Allocation
from scheduling.jobspec.spec import JobKey
from scheduling.models import Allocation as AllocationRow
from scheduling.models import Job, Tombstone
from scheduling.models.allocations import STARTING

MAX_CHANGES = 10_000  # Allocations or jobs in one delta. Past that, the compressed map is smaller.


class _Packed:
    """The latest map. However many ask for one revision, one of them builds it."""

    lock = threading.Lock()
    of = ("", -1)
    content = b""


def packed_map() -> bytes:
    """The map as gzipped JSON."""
    now = actions.position()
    with _Packed.lock:
        if _Packed.of != (now.epoch, now.revision):
            view = actions.view()
            _Packed.content = igzip.compress(_whole_map(view), compresslevel=2, mtime=0)
            _Packed.of = now.epoch, view.revision
        return _Packed.content


def _whole_map(view: actions.View) -> bytes:
    fleet, flagged = view.snapshot.fleet, _flagged(NodeRow.objects.all())

    def draw() -> DrawnNodes:
        drawn = draw_nodes(fleet.by_name.values(), flagged)
        encoded = msgspec.Raw(msgspec.json.encode(drawn.columns))
        return drawn._replace(columns=cast(MapNodes, encoded))

    # Nodes change far less often than their work does, so their part is kept with them.
    nodes = fleet.nodes.derived(("map", flagged), draw)
    starting = _starting(AllocationRow.objects.all())
    return msgspec.json.encode(_part(view, nodes, view.snapshot.allocations(), starting))


def changes_since(since: int) -> DeltaFrame | ReloadFrame:
    view = actions.view()
    nodes = NodeRow.objects.filter(revision__gt=since)
    allocations = AllocationRow.objects.filter(revision__gt=since)
    ids = list(allocations.values_list("id", flat=True)[: MAX_CHANGES + 1])
    jobs = Job.objects.filter(revision__gt=since).values_list("namespace", "name")
    keys = [JobKey(*key) for key in jobs[: MAX_CHANGES + 1]]
    buried = Tombstone.objects.filter(revision__gt=since, kind=Tombstone.Kind.NODE)
    names = {*nodes.values_list("name", flat=True), *buried.values_list("name", flat=True)}
    # Read last, so that nothing was collected unnoticed while the rows above were being read.
    horizon = actions.position().horizon
    if not horizon <= since <= view.revision or max(len(ids), len(keys)) > MAX_CHANGES:
        return ReloadFrame()

    known = view.snapshot.nodes
    live = {id: found for id in ids if (found := view.snapshot.allocation(id))}
    present = [known[name] for name in names if name in known]
    drawn = draw_nodes(present, _flagged(nodes) if present else ())
    return DeltaFrame(
        since=since,
        changed=_part(view, drawn, live.values(), _starting(allocations) if live else ()),
        removed_nodes=sorted(name for name in names if name not in known),
        removed_allocations=[id for id in ids if id not in live],
        jobs=keys,
    )


def _flagged(rows: QuerySet[NodeRow]) -> frozenset[str]:
    return frozenset(rows.exclude(shortfalls=()).values_list("name", flat=True))


def _starting(rows: QuerySet[AllocationRow]) -> set[int]:
    return set(rows.filter(STARTING, phase="wanted").values_list("id", flat=True))


def _part(
    view: actions.View,
    nodes: DrawnNodes,
    allocations: Iterable[Allocation],
    starting: Collection[int],
) -> ClusterMap:
    groups, columns = allocation_columns(allocations, starting, nodes)
    return ClusterMap(
        revision=view.revision,
        resources=units(nodes.resources | view.snapshot.resources),
        capacity=capacity(view.snapshot.resources),
        nodes=nodes.columns,
        groups=groups,
        allocations=columns,
    )
