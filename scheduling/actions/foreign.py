"""Work that something else placed. It is counted, and never touched."""

from collections.abc import Iterable, Mapping

import msgspec

from cluster.nodespec.spec import ForeignAllocation
from scheduling import models
from scheduling.actions import allocations
from scheduling.actions.allocations import Status
from scheduling.actions.change import Change, changing
from scheduling.engine.state import Allocation, Owner
from scheduling.jobspec.spec import JobKey
from scheduling.models import bulk

_NEW = (
    *("id", "foreign", "group", "index", "node", "booking"),
    *("phase", "status", "healthy", "created_at", "revision"),
)


def sync_foreign(work: Mapping[str, Iterable[ForeignAllocation]]) -> None:
    """Make these the foreign allocations of each node that is named."""
    with changing() as change:
        replace_foreign(change, work)


def replace_foreign(change: Change, work: Mapping[str, Iterable[ForeignAllocation]]) -> None:
    """They get no `Holding` rows: what is true elsewhere must be stored even if it clashes."""
    snapshot = change.snapshot
    new: list[Allocation] = []
    gone: list[int] = []
    for node, present in work.items():
        if node not in snapshot.nodes:
            continue
        known: dict[bytes, list[int]] = {}
        for old in snapshot.allocations_on(node):
            if old.owner.foreign:
                known.setdefault(_identity(old), []).append(old.id)
        for item in present:
            key = JobKey(item.namespace, item.job)
            owner = Owner(key, key, item.group, foreign=True)
            seen = Allocation(0, owner, item.index, node, item.booking, healthy=True)
            if same := known.get(_identity(seen)):
                same.pop()
            else:
                new.append(msgspec.structs.replace(seen, id=change.new_id()))
        gone += [key for keys in known.values() for key in keys]

    allocations.end(change, dict.fromkeys(gone, Status.COMPLETE))
    snapshot.put_allocations(new)
    state = ("wanted", "running", True, change.now, change.revision)
    rows: list[bulk.Row] = [
        (a.id, a.owner, a.owner.group, a.index, a.node, a.booking, *state) for a in new
    ]
    change.insert(models.Allocation, _NEW, rows)


def _identity(allocation: Allocation) -> bytes:
    parts = allocation.owner, allocation.index, allocation.booking
    return msgspec.json.encode(parts, order="deterministic")
