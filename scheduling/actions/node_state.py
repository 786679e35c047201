"""What follows from any change to a node: its status, its timer, its drain and who is woken."""

from collections.abc import Collection, Iterable

from cluster.models import Node
from scheduling.actions import allocations, topics
from scheduling.actions.change import Change
from scheduling.actions.settling import settle
from scheduling.actions.warm import engine_node
from scheduling.engine import Snapshot, conflicts
from scheduling.engine.state import Allocation, NodeStatus, Phase
from scheduling.jobspec.spec import JobType
from scheduling.lifecycle import outcomes, strikes
from scheduling.models import Evaluation, bulk

Trigger = Evaluation.Trigger


def refresh(change: Change, nodes: Collection[Node]) -> None:
    """Call this after altering nodes."""
    snapshot = change.snapshot
    for node in nodes:
        _expire(change, node)
        _advance_drain(change, node)
        spec = node.spec
        node.datacenter, node.pool, node.node_class = spec.datacenter, spec.pool, spec.node_class
        node.status = _status(node)

    changed = [new for new in map(engine_node, nodes) if new != snapshot.nodes.get(new.spec.name)]
    snapshot.put_nodes(changed)
    change.nodes_to_tell.update(node.spec.name for node in changed)
    if opened := {node.spec.name for node in changed if node.status is NodeStatus.READY}:
        change.freed.add(topics.CAPACITY)
        for job in change.jobs_awaiting([topics.EVERY_NODE]):
            job.outcomes = outcomes.forgive(job.outcomes, opened)
            change.evaluate(job, Trigger.NODE)
    elif changed:
        # A system job need not wait any more for a node that has closed.
        for job in change.jobs_awaiting([topics.EVERY_NODE]):
            if job.unplaced:
                change.evaluate(job, Trigger.NODE)


def after_endings(change: Change, ended: Collection[Allocation]) -> None:
    """Let the jobs and the nodes of allocations that have ended move on."""
    for job in allocations.jobs_of(change, ended):
        # A system job that has left its last node must say why it runs nowhere.
        nowhere = job.type == JobType.SYSTEM and not allocations.live_of(change.snapshot, job.key)
        if job.deferred or (nowhere and not job.stopped):
            change.evaluate(job, Trigger.PROGRESS)
        settle(change, job)

    known = change.snapshot.nodes
    names = {allocation.node for allocation in ended}
    draining = {n for n in names if n in known and known[n].status is NodeStatus.DRAINING}
    nodes = change.nodes_named(draining | _flagged(names)).values()
    for node in nodes:
        if node.shortfalls:
            node.shortfalls = shortfalls(change.snapshot, node)
    refresh(change, nodes)


def shortfalls(snapshot: Snapshot, node: Node) -> tuple[str, ...]:
    """What is held there and not offered. Work that is stopping has not let go of it yet."""
    found = conflicts(snapshot, node.spec) if snapshot.allocations_on(node.name) else ()
    return tuple(found) or (node.shortfalls if snapshot.stopping_on(node.name) else ())


def _flagged(names: Iterable[str]) -> set[str]:
    """Those of these nodes that hold more than they report."""
    where, values = bulk.among("name", names)
    return {
        name for (name,) in bulk.select(Node, ("name",), f"{where} AND shortfalls <> '[]'", values)
    }


def must_leave(snapshot: Snapshot, node: Node) -> list[Allocation]:
    """What keeps a drain of this node from being finished."""
    keep = node.drain is not None and node.drain.keep_system_jobs
    live = allocations.live_on(snapshot, [node.name])
    return [a for a in live if not (keep and a.owner.type.on_every_node)]


def _status(node: Node) -> NodeStatus:
    if node.lost_at:
        return NodeStatus.LOST
    if node.drain:
        return NodeStatus.DRAINING
    if not (node.eligible and node.spec.eligible):
        return NodeStatus.INELIGIBLE
    return NodeStatus.SET_ASIDE if node.set_aside_until else NodeStatus.READY


def _expire(change: Change, node: Node) -> None:
    if node.set_aside_until and node.set_aside_until <= change.now:
        node.set_aside_until = None
    node.strikes = strikes.current(node.strikes, change.now)
    timers = [node.set_aside_until, node.drain and node.drain.deadline]
    timers += [at + strikes.WINDOW for at in node.strikes.values()]
    node.due_at = min((at for at in timers if at and at > change.now), default=None)


def _advance_drain(change: Change, node: Node) -> None:
    if node.drain is None:
        return
    left = must_leave(change.snapshot, node)
    wanted = [allocation for allocation in left if allocation.phase is Phase.WANTED]
    if not left:
        node.drain = None
    elif node.drain.deadline and node.drain.deadline <= change.now:
        allocations.stop(change, wanted, "The drain of its node reached its deadline")
        allocations.evaluate_jobs_of(change, wanted, Trigger.DRAIN)
    elif all(allocation.owner.type.on_every_node for allocation in wanted):
        allocations.evaluate_jobs_of(change, wanted, Trigger.DRAIN)  # System jobs leave last.
