"""What-if: changing the nodes of a scratch copy of the cluster, and writing such a copy out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from cluster import nodespec
from cluster.nodespec.spec import ClusterSpec, ForeignAllocation, NodeSpec, SchedulerSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.sets import keep_ids, masked_resources
from scheduling import engine
from scheduling.actions.reads import queue
from scheduling.actions.rehearsals import notable, plan_jobs
from scheduling.actions.settings import check_kinds
from scheduling.api.edits import form_for
from scheduling.api.live.columns import node_columns
from scheduling.api.show.nodes import no_such_node
from scheduling.api.values.nodes import (
    MAX_NODES,
    GroupEffect,
    NodeChange,
    StillWaiting,
    WhatIfReply,
    WhatIfRequest,
)
from scheduling.engine import Snapshot
from scheduling.engine.result import Plan
from scheduling.engine.state import Allocation, Node, Phase
from scheduling.jobspec.spec import JobKey

MAX_DEVICES = 100_000


class Alteration(NamedTuple):
    nodes: list[Node]  # Added or resized.
    displaced: list[Allocation]


def what_if(scratch: Snapshot, change: WhatIfRequest) -> WhatIfReply:
    nodes, displaced = alter(scratch, change)
    plans = plan_jobs(scratch, [*change.resize, *change.remove])
    shown = notable(plans)
    effects = _effects(shown, displaced)
    tried = sum(job.waiting_since is not None for job in plans)
    return WhatIfReply(
        effects=effects,
        waiting=_still_waiting(plans.values(), effects),
        untried=max(0, queue().count() - tried),
        plans=shown,
        nodes=node_columns(nodes),
        displaced=[a.id for a in displaced],
    )


def alter(scratch: Snapshot, change: WhatIfRequest) -> Alteration:
    """Changes are made to masked resources, or their outcome would confirm a guessed secret."""
    for name in (*change.copies, *change.resize, *change.remove):
        if name not in scratch.nodes:
            raise no_such_node(name)
    groups = (group for edit in change.resize.values() for group in edit.form.devices or ())
    if sum(max(group.size, 0) for group in groups) > MAX_DEVICES:
        raise InvalidInput(
            Problem(f"a what-if can resize nodes to at most {MAX_DEVICES:,} devices")
        )
    file = nodespec.read_cluster(change.add, max_nodes=MAX_NODES) if change.add else ClusterSpec()
    _take_settings(scratch, file)
    added = [Node(spec) for spec in _additions(scratch, file.nodes, change.copies)]
    resized = [
        _resized(scratch.nodes[name], change.resize[name])
        for name in sorted(change.resize.keys() - change.remove)
    ]
    nodes = added + resized
    check_kinds(scratch, [node.spec for node in nodes], scratch.resources)

    displaced = [a for name in set(change.remove) for a in scratch.allocations_on(name)]
    scratch.remove_allocations([allocation.id for allocation in displaced])
    scratch.remove_nodes(set(change.remove))
    for node in resized:
        displaced += _make_room(scratch, node.spec)
    scratch.put_nodes(nodes)
    return Alteration(
        nodes, sorted((a for a in displaced if a.phase is Phase.WANTED), key=attrgetter("id"))
    )


def export(snapshot: Snapshot, *, with_allocations: bool) -> str:
    wanted = [a for a in snapshot.allocations() if with_allocations and a.phase is Phase.WANTED]
    return nodespec.write_cluster(
        ClusterSpec(
            nodes=tuple(node.spec for _, node in sorted(snapshot.nodes.items())),
            resources=dict(snapshot.resources),
            scheduler=snapshot.scheduler,
            allocations=tuple(
                ForeignAllocation(
                    a.node, a.owner.job.id, a.owner.group, a.index, a.booking, a.owner.job.namespace
                )
                for a in wanted
            ),
        )
    )


def _take_settings(scratch: Snapshot, file: ClusterSpec) -> None:
    if file.allocations:
        raise InvalidInput(Problem('a what-if adds empty nodes: leave out the "allocation" blocks'))
    if file.scheduler != SchedulerSpec():
        scratch.scheduler = file.scheduler
    if file.resources:
        known = masked_resources(scratch.resources)
        resources = known | keep_ids(file.resources, known)
        check_kinds(scratch, [], resources)
        if held := engine.cluster_conflicts(scratch, resources):
            raise InvalidInput(*map(Problem, held))
        scratch.set_resources(resources)


def _additions(
    scratch: Snapshot, written: Sequence[NodeSpec], copies: Mapping[str, int]
) -> list[NodeSpec]:
    if len(written) + sum(copies.values()) > MAX_NODES:
        raise InvalidInput(Problem(f"a what-if can add at most {MAX_NODES:,} nodes"))
    if taken := [spec.name for spec in written if spec.name in scratch.nodes]:
        raise InvalidInput(*(Problem(f'there is already a node "{name}"') for name in taken))
    used, specs = {*scratch.nodes, *(spec.name for spec in written)}, list(written)
    for name, number in copies.items():
        names = (f"{name}-copy-{n}" for n in count(1))
        free = islice((each for each in names if each not in used), number)
        specs += (replace(scratch.nodes[name].spec, name=each, id="") for each in free)
    return specs


def _resized(node: Node, change: NodeChange) -> Node:
    spec = nodespec.masked(node.spec)
    edits = nodespec.edits_from(form_for(change, spec), spec, spec)
    return replace(node, spec=nodespec.edited(spec, edits, spec))


def _make_room(scratch: Snapshot, resized: NodeSpec) -> list[Allocation]:
    """Take off a node what no longer fits. Higher priority keeps its place first, then age."""
    if not engine.conflicts(scratch, resized):
        return []
    present = sorted(scratch.allocations_on(resized.name), key=lambda a: (-a.owner.priority, a.id))
    scratch.remove_allocations([allocation.id for allocation in present])
    displaced = []
    for allocation in present:
        scratch.put_allocations([allocation])
        if engine.conflicts(scratch, resized):
            scratch.remove_allocations([allocation.id])
            displaced.append(allocation)
    return displaced


def _effects(plans: Iterable[Plan], displaced: list[Allocation]) -> list[GroupEffect]:
    """A system job's instance on a removed node neither moves nor is stranded."""
    lost = Counter((a.owner.job, a.owner.group) for a in displaced)
    rooted = {a.owner.job for a in displaced if a.owner.type.on_every_node}
    homeless = Counter((a.owner.job, a.owner.group) for a in displaced if a.owner.foreign)
    placed = Counter[tuple[JobKey, str]]()
    for plan in plans:
        job = JobKey(plan.namespace, plan.job)
        placed.update((job, placement.group) for placement in plan.placed)
        homeless.update({(job, left.group): left.count for left in plan.unplaced})
    effects = []
    for job, group in sorted(placed.keys() | lost.keys()):
        key = job, group
        moved = 0 if job in rooted else min(placed[key], lost[key])
        started, stranded = placed[key] - moved, min(lost[key] - moved, homeless[key])
        if started or moved or stranded:
            effects.append(GroupEffect(job.namespace, job.id, group, started, moved, stranded))
    return effects


def _still_waiting(plans: Iterable[Plan], effects: list[GroupEffect]) -> list[StillWaiting]:
    stranded = Counter({(e.namespace, e.job, e.group): e.stranded for e in effects})
    waiting = []
    for plan in plans:
        for left in plan.unplaced:
            key = plan.namespace, plan.job, left.group
            if number := left.count - stranded[key]:
                reason = left.reasons[0].message if left.reasons else ""
                waiting.append(StillWaiting(*key, number, left.verdict, reason))
    return waiting
