"""Closing nodes to new work, and emptying them."""

from collections.abc import Collection
from datetime import datetime, timedelta

from msgspec.structs import replace

from accounts.actors import Actor
from cluster.models import Drain, Node
from cluster.problems import InvalidInput, Problem
from cluster.value import Value
from scheduling.actions import allocations, warm
from scheduling.actions.change import changing, draft
from scheduling.actions.errors import Conflict
from scheduling.actions.node_state import must_leave, refresh
from scheduling.actions.rehearsals import NodesPlan, rehearsal
from scheduling.engine.state import NodeStatus
from scheduling.models import Evaluation

LONGEST_DEADLINE_S = 365 * 86400


class DrainProgress(Value, frozen=True):
    total: int
    remaining: int
    deadline: datetime | None


def set_eligibility(actor: Actor, names: Collection[str], *, eligible: bool) -> None:
    """Making a node eligible also ends its being set aside."""
    with changing() as change:
        nodes = change.nodes(names)
        for node in nodes:
            if eligible and node.drain:
                raise Conflict(f'"{node.name}" is draining. Cancel its drain instead')
            change.audit(actor, "node.eligibility", f"node/{node.name}", node.eligible, eligible)
            node.eligible, node.set_aside_until, node.strikes = eligible, None, {}
        refresh(change, nodes)


def plan_drain(names: Collection[str], *, keep_system_jobs: bool = False) -> NodesPlan:
    """Where everything would be once the drain is over, and what would have nowhere to go."""
    change = draft()
    change.snapshot.put_nodes(
        replace(
            warm.engine_node(node), status=NodeStatus.DRAINING, keeps_system_jobs=keep_system_jobs
        )
        for node in change.nodes(names)
        if not node.lost_at
    )
    return NodesPlan(plans=tuple(rehearsal(change.snapshot, names, queue=False)))


def drain_nodes(
    actor: Actor,
    names: Collection[str],
    *,
    deadline_s: float | None = 3600,
    keep_system_jobs: bool = False,
) -> None:
    """Move work away under each job's `migrate` limits. A deadline of 0 stops it all now."""
    if deadline_s is not None and not 0 <= deadline_s <= LONGEST_DEADLINE_S:
        raise InvalidInput(Problem("A drain's deadline must be between 0 seconds and a year"))
    with changing() as change:
        nodes = change.nodes(names)
        deadline = None if deadline_s is None else change.now + timedelta(seconds=deadline_s)
        leaving = []
        for node in nodes:
            before = node.drain
            node.drain = drain = Drain(change.now, deadline, 0, keep_system_jobs)
            here = must_leave(change.snapshot, node)
            node.drain = replace(
                drain,
                started_at=before.started_at if before else change.now,
                total=max(len(here), before.total if before else 0),
            )
            node.eligible = False
            leaving += here
            change.audit(actor, "node.drain", f"node/{node.name}", before, node.drain)
        allocations.evaluate_jobs_of(change, leaving, Evaluation.Trigger.DRAIN)
        refresh(change, nodes)


def cancel_drain(actor: Actor, names: Collection[str], *, eligible: bool = True) -> None:
    """What has moved stays where it is now."""
    with changing() as change:
        nodes = change.nodes(names)
        for node in nodes:
            change.audit(actor, "node.cancel_drain", f"node/{node.name}", node.drain)
            node.drain, node.eligible = None, eligible
        staying = allocations.live_on(change.snapshot, names)
        allocations.evaluate_jobs_of(change, staying, Evaluation.Trigger.DRAIN)
        refresh(change, nodes)


def drain_progress(node: Node) -> DrainProgress | None:
    if node.drain is None:
        return None
    remaining = len(must_leave(warm.view().snapshot, node))
    return DrainProgress(node.drain.total, remaining, node.drain.deadline)
