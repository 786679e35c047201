"""The whole map, and what has changed on it since a revision.

The warm snapshot supplies the content, and the database only which rows changed. Those rows are
read after the snapshot is taken, so they may run ahead of it. That is harmless: a row that is
ahead has a later revision than the reply, and so comes again in the next delta.
"""

import gzip
import threading
from collections.abc import Collection
from operator import attrgetter

import msgspec
from django.db.models import QuerySet
from msgspec.structs import replace

from cluster.models import Node as NodeRow
from scheduling import actions
from scheduling.api.live.columns import allocation_columns, node_columns, units
from scheduling.api.show.amounts import capacity
from scheduling.api.values.live import ClusterMap, DeltaFrame, MapNodes, ReloadFrame
from scheduling.engine.state import Allocation, Node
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
        epoch, revision = _Packed.of
        if epoch != now.epoch or revision != now.revision:
            whole = whole_map()
            _Packed.content = gzip.compress(msgspec.json.encode(whole), compresslevel=2, mtime=0)
            _Packed.of = now.epoch, whole.revision
        return _Packed.content


def whole_map() -> ClusterMap:
    view = actions.view()
    nodes, allocations = list(view.snapshot.nodes.values()), list(view.snapshot.allocations())
    # Nodes change far less often than their work does, so their part is kept with them.
    drawn = view.snapshot.fleet.nodes.derived("map", lambda: node_columns(nodes))
    rows = NodeRow.objects.all(), AllocationRow.objects.all()
    return _part(view, nodes, drawn, allocations, *rows)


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
    return DeltaFrame(
        since=since,
        changed=_part(view, present, node_columns(present), live.values(), nodes, allocations),
        removed_nodes=sorted(name for name in names if name not in known),
        removed_allocations=[id for id in ids if id not in live],
        jobs=keys,
    )


def _part(
    view: actions.View,
    nodes: Collection[Node],
    drawn: MapNodes,
    allocations: Collection[Allocation],
    node_rows: QuerySet[NodeRow],
    allocation_rows: QuerySet[AllocationRow],
) -> ClusterMap:
    flagged = set(node_rows.exclude(shortfalls=()).values_list("name", flat=True) if nodes else ())
    starting = allocation_rows.filter(STARTING, phase="wanted").values_list("id", flat=True)
    # By node, so that each node's name repeats near enough to itself to be compressed away.
    by_node = sorted(allocations, key=attrgetter("node"))
    groups, columns = allocation_columns(by_node, set(starting) if allocations else (), nodes)
    return ClusterMap(
        revision=view.revision,
        resources=units(nodes, view.snapshot.resources),
        capacity=capacity(view.snapshot.resources),
        nodes=replace(drawn, flagged=[name in flagged for name in drawn.name]),
        groups=groups,
        allocations=columns,
    )
