"""What belongs to the whole cluster: its resources and its scheduler's settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from accounts.actors import Actor
from cluster.models import Cluster
from cluster.nodespec.spec import NodeSpec, SchedulerSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.declaration import Declaration, declaration_of, declared_all, disagreement
from cluster.resources.kinds import Resource, is_built_in
from scheduling.actions import topics
from scheduling.actions.change import Change, changing, draft
from scheduling.actions.errors import Conflict
from scheduling.actions.rehearsals import NodesPlan, rehearsal
from scheduling.engine import Snapshot, cluster_conflicts


def plan_resources(declarations: Mapping[str, Declaration]) -> NodesPlan:
    scratch = draft().snapshot
    resources = declared_all(declarations, scratch.resources)
    check_kinds(scratch, [], resources)
    if held := cluster_conflicts(scratch, resources):
        return NodesPlan(tuple(held))
    scratch.set_resources(resources)
    return NodesPlan(plans=tuple(rehearsal(scratch)))


def set_resources(
    actor: Actor, declarations: Mapping[str, Declaration], *, version: int | None = None
) -> Cluster:
    """Replace the cluster-wide resources."""
    with changing() as change:
        _check_version(change.cluster, version)
        store_resources(change, actor, declared_all(declarations, change.cluster.resources))
    return change.cluster


def set_scheduler(actor: Actor, scheduler: SchedulerSpec, *, version: int | None = None) -> Cluster:
    with changing() as change:
        _check_version(change.cluster, version)
        store_scheduler(change, actor, scheduler)
    return change.cluster


def _check_version(cluster: Cluster, version: int | None) -> None:
    if version is not None and version != cluster.version:
        raise Conflict("The settings have been changed since you opened them. Load them again")


def store_resources(change: Change, actor: Actor, resources: dict[str, Resource]) -> None:
    cluster = change.cluster
    if resources == cluster.resources:
        return
    check_kinds(change.snapshot, [], resources)
    if held := cluster_conflicts(change.snapshot, resources):
        raise Conflict(*held)
    change.audit(
        actor, "cluster.resources", "cluster", _shown(cluster.resources), _shown(resources)
    )
    cluster.resources, cluster.version = resources, cluster.version + 1
    change.snapshot.set_resources(resources)
    change.freed.add(topics.CAPACITY)


def store_scheduler(change: Change, actor: Actor, scheduler: SchedulerSpec) -> None:
    cluster = change.cluster
    if scheduler != cluster.scheduler:
        change.audit(actor, "cluster.scheduler", "cluster", cluster.scheduler, scheduler)
        cluster.scheduler = change.snapshot.scheduler = scheduler
        cluster.version += 1
        change.freed.add(topics.CAPACITY)


def _shown(resources: Mapping[str, Resource]) -> dict[str, Declaration]:
    return {name: declaration_of(name, resource) for name, resource in resources.items()}


def check_kinds(
    snapshot: Snapshot, new: Sequence[NodeSpec], cluster_wide: Mapping[str, Resource]
) -> None:
    """Refuse a name that would mean two things, once `new` has replaced its namesakes."""
    names = {name for spec in new for name in spec.resources if not is_built_in(name)}
    if not new:
        names = set(cluster_wide)
    if not names:
        return
    replaced = {spec.name for spec in new}
    others = (node.spec for name, node in snapshot.nodes.items() if name not in replaced)
    for problem in _clashes(chain(others, new), names, cluster_wide):
        raise InvalidInput(Problem(problem))


def _clashes(
    specs: Iterable[NodeSpec], names: set[str], cluster_wide: Mapping[str, Resource]
) -> Iterable[str]:
    first: dict[str, NodeSpec] = {}
    for spec in specs:
        for name in names.intersection(spec.resources):
            if name in cluster_wide:
                yield f'resource "{name}" cannot belong both to the cluster and to "{spec.name}"'
            other = first.setdefault(name, spec)
            where = f'on node "{other.name}"'
            if cause := disagreement(name, spec.resources[name], other.resources[name], where):
                yield f'node "{spec.name}": {cause}'
