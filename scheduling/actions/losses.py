"""Nodes that fall silent, come back or are removed."""

from collections.abc import Collection, Iterable, Mapping

from accounts.actors import SYSTEM, Actor
from accounts.tokens import revoke_node_tokens
from cluster.models import Node
from cluster.words import listed
from scheduling import models
from scheduling.actions import allocations, holds, topics
from scheduling.actions.allocations import Status, live_of, live_on
from scheduling.actions.change import Change, changing, draft
from scheduling.actions.errors import Conflict
from scheduling.actions.node_state import after_endings, refresh
from scheduling.actions.rehearsals import NodesPlan, rehearsal
from scheduling.engine.state import Allocation, Hold, Phase, Slot, slot_of
from scheduling.models import Evaluation, Job, Tombstone, bulk

_NAMED_HOLDERS = 5


def mark_lost(names: Iterable[str]) -> None:
    """Replace these nodes' work. It keeps what it holds, since it may well be running still."""
    with changing() as change:
        _lose(change, [node for node in change.nodes_named(names).values() if not node.lost_at])


def _lose(change: Change, nodes: Collection[Node]) -> None:
    if not nodes:
        return
    for node in nodes:
        node.lost_at = change.now
        change.audit(SYSTEM, "node.lost", f"node/{node.name}")
    names = [node.name for node in nodes]
    # Whatever waits for work that may never be heard of again is planned afresh.
    stuck = live_on(change.snapshot, names)
    cancelled = allocations.cancel_successors(change, stuck, "A node that it waited for was lost")
    lost = live_on(change.snapshot, names)
    allocations.set_phase(change, lost, Phase.LOST)
    for allocation in lost:
        change.freed |= topics.released_by(allocation)  # It counts against no cap any more.
    allocations.evaluate_jobs_of(change, [*lost, *cancelled], Evaluation.Trigger.NODE)
    refresh(change, nodes)
    after_endings(change, cancelled)


def bring_back(change: Change, nodes: Iterable[Node]) -> None:
    """Stop the old copies of what was replaced meanwhile. What was not carries on."""
    returned = [node for node in nodes if node.lost_at]
    if not returned:
        return
    for node in returned:
        node.lost_at = None
        change.audit(SYSTEM, "node.return", f"node/{node.name}")
    found = [
        a for a in live_on(change.snapshot, (n.name for n in returned)) if a.phase is Phase.LOST
    ]
    where = bulk.among("id", [allocation.id for allocation in found])
    stopping = {
        key for key, why in bulk.select(models.Allocation, ("id", "stop_reason"), *where) if why
    }

    jobs = {job.key: job for job in allocations.jobs_of(change, found)}
    held = {key: holds.holds_of(job) for key, job in jobs.items()}
    taken = {key: _taken(change, job, held[key]) for key, job in jobs.items()}
    kept, replaced = list[Allocation](), list[Allocation]()
    for allocation in sorted(found, key=lambda a: -a.id):
        job, slot = jobs[allocation.owner.job], slot_of(allocation)
        if allocation.id in stopping:
            continue
        is_spare = _is_spare(allocation, held[job.key])
        if job.stopped or job.ended_at or slot in taken[job.key] or is_spare:
            replaced.append(allocation)
        else:
            kept.append(allocation)
            taken[job.key].add(slot)
    allocations.set_phase(change, [a for a in found if a.id in stopping], Phase.STOPPING)
    allocations.set_phase(change, kept, Phase.WANTED)
    allocations.stop(change, replaced, "It was replaced or stopped while its node was lost")
    allocations.evaluate_jobs_of(change, found, Evaluation.Trigger.NODE)
    change.freed.add(topics.CAPACITY)


def _taken(change: Change, job: Job, held: Mapping[str, Hold]) -> set[Slot]:
    """Where an instance that returns is not needed. A canary, even a failed one, is no stand-in."""
    settled = (
        it for it in job.outcomes.settled if not (it[0] in held and held[it[0]].version_of(it))
    )
    wanted = (a for a in live_of(change.snapshot, job.key) if a.phase is Phase.WANTED)
    return {*settled, *(slot_of(a) for a in wanted if not _is_spare(a, held))}


def _is_spare(allocation: Allocation, held: Mapping[str, Hold]) -> bool:
    hold = held.get(allocation.owner.group)
    return hold is not None and hold.is_spare(allocation)


def release_lost(actor: Actor, name: str) -> int:
    """Vouch that nothing runs on a lost node any more. Returns how many allocations ended."""
    with changing() as change:
        [node] = change.nodes([name])
        if not node.lost_at:
            raise Conflict(f'"{name}" is not lost, so its agent will release what it holds')
        held = live_on(change.snapshot, [name])
        change.audit(actor, "node.release", f"node/{name}", [a.name for a in held])
        _write_off(change, held)
    return len(held)


def _write_off(change: Change, held: Iterable[Allocation]) -> None:
    after_endings(change, allocations.end(change, {a.id: Status.LOST for a in held}))


def plan_removal(names: Collection[str]) -> NodesPlan:
    """Its conflicts are what `force` overrides, and its plans are what would then happen."""
    change = draft()
    scratch = change.snapshot
    held = _holders(change, change.nodes(names))
    scratch.remove_allocations([a.id for name in names for a in scratch.allocations_on(name)])
    scratch.remove_nodes(names)
    return NodesPlan(tuple(held), tuple(rehearsal(scratch, names)))


def remove_nodes(actor: Actor, names: Collection[str], *, force: bool = False) -> None:
    """Remove empty nodes. With `force`, lost and simulated ones need not be empty."""
    with changing() as change:
        nodes = change.nodes(names)
        guarded = [n for n in nodes if not (force and (n.lost_at or n.simulated))]
        if held := _holders(change, guarded):
            raise Conflict(*held)
        snapshot = change.snapshot
        _lose(change, [n for n in nodes if not n.lost_at and live_on(snapshot, [n.name])])
        _write_off(change, [a for node in nodes for a in snapshot.allocations_on(node.name)])
        for job in change.jobs_awaiting([topics.EVERY_NODE]):
            change.evaluate(job, Evaluation.Trigger.NODE)
        change.freed.add(topics.CAPACITY)  # A verdict of "waiting" may now be "never".

        for node in nodes:
            change.audit(actor, "node.remove", f"node/{node.name}", {"status": node.status})
            change.bury(Tombstone.Kind.NODE, node.id, node.name)
        change.flush()
        bulk.delete(Node, "id", [node.id for node in nodes])
        snapshot.remove_nodes([node.name for node in nodes])
        change.nodes_to_tell.update(names)
        revoke_node_tokens(actor, names)


def _holders(change: Change, nodes: Iterable[Node]) -> list[str]:
    messages = []
    for node in nodes:
        if live := live_on(change.snapshot, [node.name]):
            names = listed([allocation.name for allocation in live], most=_NAMED_HOLDERS)
            remedy = "Release it, or force this" if node.lost_at else "Drain it first"
            messages.append(f'"{node.name}" still has {names}. {remedy}')
    return messages
