"""Nodes joining, being imported and being edited."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from accounts.actors import SYSTEM, Actor
from cluster.models import SIMULATED, Node
from cluster.nodespec import NodeEdits, NodeForm, edited, edits_from, node_form
from cluster.nodespec.names import check_label
from cluster.nodespec.spec import ClusterSpec, ForeignAllocation, NodeSpec, SchedulerSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.sets import keep_ids
from cluster.value import Value
from scheduling.actions import allocations, settings
from scheduling.actions.change import Change, changing, draft
from scheduling.actions.errors import Conflict
from scheduling.actions.foreign import replace_foreign
from scheduling.actions.losses import bring_back
from scheduling.actions.node_state import refresh, shortfalls
from scheduling.actions.rehearsals import NodesPlan, rehearsal
from scheduling.engine import conflicts
from scheduling.models import Evaluation


class Joining(NamedTuple):
    spec: NodeSpec  # As its executor detected it.
    executor: str = "agent"
    instance: str = ""


class NodeEdit(NamedTuple):
    name: str
    form: NodeForm
    version: int | None = None  # The node's, when the form was filled in.


class Imported(Value, frozen=True):
    added: int
    updated: int
    notices: tuple[str, ...]


def register_nodes(actor: Actor, joinings: Sequence[Joining]) -> None:
    """Take real nodes in, or back. An admin's edits stay, and so does whatever is held."""
    with changing() as change:
        if change.cluster.sandbox:
            raise InvalidInput(Problem("This is a sandbox, which real nodes cannot join"))
        nodes, _ = _describe(change, actor, joinings)
        bring_back(change, nodes)
        refresh(change, nodes)


def import_cluster(actor: Actor, cluster: ClusterSpec) -> Imported:
    """Add a cluster file's contents to a sandbox. What the file does not name stays."""
    with changing() as change:
        stored = change.cluster
        if not stored.sandbox:
            raise InvalidInput(
                Problem("Simulated nodes can only be added to a sandbox: `bayplan up --sandbox`")
            )
        if cluster.resources:
            resources = stored.resources | keep_ids(cluster.resources, stored.resources)
            settings.store_resources(change, actor, resources)
        if cluster.scheduler != SchedulerSpec():
            settings.store_scheduler(change, actor, cluster.scheduler)

        known = len(change.snapshot.nodes)
        nodes, changed = _describe(change, actor, [Joining(s, SIMULATED) for s in cluster.nodes])
        refresh(change, nodes)
        replace_foreign(change, _foreign_work(cluster))
        edits = (node.spec for node in changed if node.shortfalls)
        if held := [message for spec in edits for message in conflicts(change.snapshot, spec)]:
            raise Conflict(*held)
        added = len(change.snapshot.nodes) - known
    return Imported(added, len(changed) - added, cluster.notices)


def _foreign_work(cluster: ClusterSpec) -> dict[str, list[ForeignAllocation]]:
    work: dict[str, list[ForeignAllocation]] = {spec.name: [] for spec in cluster.nodes}
    for allocation in cluster.allocations:
        work.setdefault(allocation.node, []).append(allocation)
    return work


def _describe(
    change: Change, actor: Actor, joinings: Sequence[Joining]
) -> tuple[list[Node], list[Node]]:
    """Store what was detected. Returns all of the nodes, and those that are new or different."""
    nodes = change.nodes_named(joining.spec.name for joining in joinings)
    changed = []
    for detected, executor, instance in joinings:
        name = detected.name
        node = nodes.get(name)
        if node is None:
            node = nodes[name] = change.add(_new(change, detected))
            change.audit(actor, "node.register", f"node/{name}", after={"executor": executor})
            changed.append(node)
        elif node.instance and instance and node.instance != instance:
            raise Conflict(
                f'Another machine has joined as "{name}". Rename one, or remove that one'
            )
        elif node.detected != detected:
            node.detected = detected
            spec = edited(detected, node.edits, node.spec)
            if _respecify(change, actor, "node.register", node, spec):
                changed.append(node)
        node.executor, node.instance = executor, instance or node.instance
    _check_kinds(change, changed)
    return list(nodes.values()), changed


def _new(change: Change, detected: NodeSpec) -> Node:
    try:
        check_label("node", detected.name)
    except ValueError as error:
        raise InvalidInput(Problem(str(error))) from None
    return Node(
        id=change.new_id(),
        name=detected.name,
        detected=detected,
        spec=edited(detected, NodeEdits()),
        created_at=change.now,
        revision=change.revision,
    )


def _respecify(change: Change, actor: Actor, action: str, node: Node, spec: NodeSpec) -> bool:
    """Give the node a new description, and return whether it differs."""
    if spec == node.spec:
        return False
    change.audit(actor, action, f"node/{node.name}", node_form(node.spec), node_form(spec))
    node.spec, node.version = spec, node.version + 1
    node.shortfalls = shortfalls(change.snapshot, node)
    # Its work may no longer meet its constraints here.
    present = allocations.live_on(change.snapshot, [node.name])
    allocations.evaluate_jobs_of(change, present, Evaluation.Trigger.NODE)
    return True


def _check_kinds(change: Change, nodes: Iterable[Node]) -> None:
    settings.check_kinds(change.snapshot, [node.spec for node in nodes], change.snapshot.resources)


def plan_node_edits(edits: Sequence[NodeEdit]) -> NodesPlan:
    change = draft()
    nodes, refusals = _edit(change, SYSTEM, edits)
    if refusals:
        return NodesPlan(tuple(refusals))
    change.snapshot.put_nodes(replace(change.snapshot.nodes[n.name], spec=n.spec) for n in nodes)
    return NodesPlan(plans=tuple(rehearsal(change.snapshot, [node.name for node in nodes])))


def edit_nodes(actor: Actor, edits: Sequence[NodeEdit]) -> list[Node]:
    """Edit all of these nodes or none."""
    with changing() as change:
        nodes, refusals = _edit(change, actor, edits)
        if refusals:
            raise Conflict(*refusals)
        refresh(change, nodes)
    return nodes


def _edit(change: Change, actor: Actor, edits: Sequence[NodeEdit]) -> tuple[list[Node], list[str]]:
    nodes = {node.name: node for node in change.nodes([edit.name for edit in edits])}
    refusals = []
    for name, form, version in edits:
        node = nodes[name]
        if version is not None and version != node.version:
            refusals.append(f'"{name}" has been changed since you opened it. Load it again')
            continue
        # A node that reports too little can still be edited, as long as that gets no worse.
        known = {*node.shortfalls, *conflicts(change.snapshot, node.spec)}
        node.edits = edits_from(form, node.detected, node.spec)
        _respecify(change, actor, "node.edit", node, edited(node.detected, node.edits, node.spec))
        refusals += [message for message in node.shortfalls if message not in known]
    _check_kinds(change, nodes.values())
    return list(nodes.values()), refusals
