"""The steps in an allocation's life, each made in the snapshot and in the database at once."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from scheduling import models
from scheduling.actions import topics
from scheduling.actions.change import Change
from scheduling.engine import Snapshot
from scheduling.engine.result import DEVICES
from scheduling.engine.state import Allocation, Phase
from scheduling.jobspec.spec import JobKey
from scheduling.models import Evaluation, Holding, Job, Succession, bulk

Status = models.Allocation.Status

# A span of more items than this is guarded in `Holding` by its two ends alone.
LONGEST_GUARDED_SPAN = 4096


def live_of(snapshot: Snapshot, job: JobKey) -> list[Allocation]:
    return [a for a in snapshot.allocations_of(job) if not a.owner.foreign]


def live_on(snapshot: Snapshot, nodes: Iterable[str]) -> list[Allocation]:
    return [a for node in nodes for a in snapshot.allocations_on(node) if not a.owner.foreign]


def jobs_of(change: Change, allocations: Iterable[Allocation]) -> list[Job]:
    keys = (a.owner.job for a in allocations if not a.owner.foreign)
    return list(change.jobs_named(keys).values())


def evaluate_jobs_of(
    change: Change, allocations: Iterable[Allocation], trigger: Evaluation.Trigger
) -> None:
    for job in jobs_of(change, allocations):
        change.evaluate(job, trigger)


def take_holdings(change: Change, allocations: Iterable[Allocation]) -> None:
    cluster_wide = change.snapshot.resources
    rows: list[bulk.Row] = [
        (*thing, allocation.id)
        for allocation in allocations
        if allocation.booking.items or allocation.booking.cards
        for thing in set(_exclusive(allocation, cluster_wide))
    ]
    change.insert(Holding, ("node", "resource", "item", "allocation_id"), rows)


def _exclusive(allocation: Allocation, cluster_wide: Collection[str]) -> Iterator[tuple[str, ...]]:
    for card in allocation.booking.cards:
        if card.whole:
            yield allocation.node, DEVICES, card.id
    for held in allocation.booking.items:
        node = "" if held.resource in cluster_wide else allocation.node
        for low, high in held.items.spans:
            for item in range(low, high + 1) if high - low < LONGEST_GUARDED_SPAN else (low, high):
                yield node, held.resource, str(item)


def record_stop(change: Change, allocation: Allocation, reason: str) -> None:
    """Store that an allocation is stopping. Its room is free for successors from now on."""
    change.set_allocation(allocation.id, phase=Phase.STOPPING, stop_reason=reason)
    change.nodes_to_tell.add(allocation.node)
    change.freed |= topics.released_by(allocation)


def stop(change: Change, allocations: Collection[Allocation], reason: str) -> None:
    change.snapshot.put_allocations(replace(a, phase=Phase.STOPPING) for a in allocations)
    for allocation in allocations:
        record_stop(change, allocation, reason)


def set_phase(change: Change, allocations: Collection[Allocation], phase: Phase) -> None:
    change.snapshot.put_allocations(replace(a, phase=phase) for a in allocations)
    for allocation in allocations:
        change.set_allocation(allocation.id, phase=phase)
        change.nodes_to_tell.add(allocation.node)


def end(change: Change, endings: Mapping[int, Status]) -> list[Allocation]:
    """Release what these allocations hold, and let their successors start.

    Returns all that ended, which includes successors that were stopped before they could start.
    """
    ended: list[Allocation] = []
    while endings:
        change.flush()
        gone = _live(change, endings)
        change.snapshot.remove_allocations(endings)
        for allocation in gone:
            status = endings[allocation.id]
            change.set_allocation(allocation.id, phase="ended", status=status, ended_at=change.now)
            change.nodes_to_tell.add(allocation.node)
            if allocation.phase is not Phase.STOPPING:
                change.freed |= topics.released_by(allocation)
        bulk.delete(Holding, "allocation_id", endings)
        ended += gone

        unblocked = _live(change, _unblock(endings))
        starting = [a for a in unblocked if a.phase is Phase.WANTED]
        take_holdings(change, starting)
        for allocation in starting:
            change.set_allocation(allocation.id, status=Status.PENDING)
            change.nodes_to_tell.add(allocation.node)
        endings = {a.id: Status.STOPPED for a in unblocked if a.phase is not Phase.WANTED}
    return ended


def cancel_successors(change: Change, stuck: Iterable[Allocation], reason: str) -> list[Allocation]:
    """End whichever of `stuck` have not started, and all that wait for any of them."""
    change.flush()
    keys = {allocation.id for allocation in stuck}
    cancelled = _successions("successor_id", "successor_id", keys)
    while keys := _successions("successor_id", "predecessor_id", keys) - cancelled:
        cancelled |= keys
    for key in cancelled:
        change.set_allocation(key, stop_reason=reason)
    return end(change, dict.fromkeys(cancelled, Status.STOPPED))


def _unblock(ended: Collection[int]) -> set[int]:
    """Forget the successions of `ended`, and return the successors that have none left."""
    bulk.delete(Succession, "successor_id", ended)
    successors = _successions("successor_id", "predecessor_id", ended)
    if not successors:
        return successors
    bulk.delete(Succession, "predecessor_id", ended)
    return successors - _successions("successor_id", "successor_id", successors)


def _successions(wanted: str, column: str, keys: Iterable[int]) -> set[int]:
    return {key for (key,) in bulk.select(Succession, (wanted,), *bulk.among(column, keys))}


def _live(change: Change, keys: Iterable[int]) -> list[Allocation]:
    return [a for key in sorted(keys) if (a := change.snapshot.allocation(key))]
