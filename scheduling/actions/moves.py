"""Carrying out the moves of a rebalance, under each job's `migrate` limits."""

from collections.abc import Mapping

from accounts.actors import SYSTEM, Actor
from cluster.problems import InvalidInput, Problem, did_you_mean
from scheduling.actions import allocations
from scheduling.actions.change import Change, changing, draft
from scheduling.actions.commit import prepare
from scheduling.actions.errors import Conflict
from scheduling.actions.versions import Submitted
from scheduling.engine import rebalance, rehearse
from scheduling.engine.rebalancing import Goal, Proposal
from scheduling.engine.result import Plan
from scheduling.engine.state import NodeStatus, Phase
from scheduling.jobspec.spec import JobKey, JobSpec
from scheduling.models import Evaluation, Job


def propose_moves(
    goal: Goal, *, pool: str = "", max_moves: int = 10
) -> tuple[Proposal, list[Plan]]:
    """Both come from one snapshot, or a commit between them could outdate a move."""
    change = draft()
    pools = {node.spec.pool for node in change.snapshot.nodes.values()}
    if pool and pool not in pools:
        raise InvalidInput(Problem(f'no node is in the pool "{pool}"{did_you_mean(pool, pools)}'))

    def job_of(key: JobKey) -> JobSpec | None:
        job = change.jobs_named([key]).get(key)
        return None if job is None or job.stopped else job.current.spec

    proposal = rebalance(change.snapshot, job_of, goal, pool=pool, max_moves=max_moves)
    jobs = _assign(change, SYSTEM, {move.id: move.to for move in proposal.moves})
    return proposal, rehearse(change.snapshot, [prepare(change, job) for job in jobs])


def move_allocations(actor: Actor, moves: Mapping[int, str]) -> list[Submitted]:
    """Move allocations, each given by its id, to the nodes that are named."""
    with changing() as change:
        jobs = _assign(change, actor, moves)
    return [Submitted.of(job, changed=False) for job in jobs]


def _assign(change: Change, actor: Actor, moves: Mapping[int, str]) -> list[Job]:
    snapshot = change.snapshot
    moving = []
    for key, target in moves.items():
        allocation, node = snapshot.allocation(key), snapshot.nodes.get(target)
        if allocation is None or allocation.phase is not Phase.WANTED or allocation.owner.foreign:
            raise Conflict(f"Allocation {key} is not one that can be moved any more")
        if allocation.owner.type.on_every_node:
            raise Conflict(f"{allocation.name} is part of a system job, and belongs to its node")
        if node is None or node.status is not NodeStatus.READY:
            raise Conflict(f'"{target}" takes no new work')
        if allocation.node != target:
            moving.append(allocation)

    jobs = {job.key: job for job in allocations.jobs_of(change, moving)}
    for allocation in moving:
        job, target = jobs[allocation.owner.job], moves[allocation.id]
        job.moves = {**job.moves, allocation.id: target}
        change.evaluate(job, Evaluation.Trigger.REBALANCE)
        before = {allocation.name: allocation.node}
        change.audit(actor, "job.move", f"job/{job}", before, {allocation.name: target})
    return list(jobs.values())
