"""Nodes: what they offer, and taking them in and out of service."""

from rest_framework.request import Request

from accounts.authentication import actor_of
from accounts.permissions import ViewerReadsAdminWrites
from cluster import nodespec
from cluster.models import Node
from cluster.rest import ValueView, endpoint
from scheduling import actions
from scheduling.api.edits import form_for
from scheduling.api.show import nodes as show
from scheduling.api.values.live import UsageHistory
from scheduling.api.values.nodes import (
    DrainRequest,
    EditNodesRequest,
    EffectReply,
    EligibilityRequest,
    ImportReply,
    ImportRequest,
    NodeDetail,
    NodePage,
    NodeQuery,
    ReleaseReply,
    RemoveRequest,
)
from scheduling.api.views.base import CONFLICTS, ActionView, effect_reply, narrowed, page
from scheduling.gateway.usage import node_history

DONE = EffectReply(done=True)


class NodesView(ActionView):
    permission_classes = (ViewerReadsAdminWrites,)

    @endpoint()
    def get(self, request: Request, query: NodeQuery) -> NodePage:
        """List nodes by name."""
        nodes = narrowed(
            Node.objects.defer("detected", "edits", "spec").order_by("name"),
            {
                "name__icontains": query.search or None,
                "status__in": query.status,
                "datacenter": query.datacenter,
                "pool": query.pool,
                "node_class": query.node_class,
            },
        )
        rows, snapshot = page(nodes, query), actions.view().snapshot
        items = [show.summary(row, snapshot) for row in rows if row.name in snapshot.nodes]
        return NodePage(nodes.count(), items)

    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: ImportRequest) -> ImportReply:
        """Add the nodes of a cluster file to a sandbox, or update those that it has."""
        cluster = nodespec.read_cluster(body.source, body.file)
        imported = actions.import_cluster(actor_of(request), cluster)
        return ImportReply(imported.added, imported.updated, tuple(imported.notices))

    @endpoint(also=CONFLICTS)
    def patch(self, request: Request, body: EditNodesRequest) -> EffectReply:
        """Make the same edit to one node or many: all of them, or none."""
        rows = Node.objects.only("name", "spec", "version").in_bulk(body.nodes, field_name="name")
        edits = []
        for name, version in body.nodes.items():
            if name not in rows:
                raise show.no_such_node(name)
            # The form is made from this reading of the node, so it must not outlive it.
            version = rows[name].version if version is None else version
            edits.append(actions.NodeEdit(name, form_for(body, rows[name].spec), version))
        if body.dry_run:
            return effect_reply(actions.plan_node_edits(edits))
        actions.edit_nodes(actor_of(request), edits)
        return DONE


class NodeView(ValueView):
    @endpoint()
    def get(self, request: Request, name: str) -> NodeDetail:
        """Show a node, with what was detected beside what is in effect."""
        return show.detail(_find(name), actions.view().snapshot)


class NodeUsageView(ValueView):
    @endpoint()
    def get(self, request: Request, name: str) -> UsageHistory:
        """List a node's recent measured usage, oldest first."""
        return UsageHistory(list(map(show.usage_sample, node_history(_find(name).name))))


class ReleaseNodeView(ActionView):
    permission_classes = (ViewerReadsAdminWrites,)

    @endpoint(also=CONFLICTS)
    def post(self, request: Request, name: str) -> ReleaseReply:
        """Release what a lost node's work still holds. Be sure that the work has ended."""
        return ReleaseReply(actions.release_lost(actor_of(request), name))


class DrainView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: DrainRequest) -> EffectReply:
        """Move the work off nodes. A drained node is left ineligible."""
        if body.dry_run:
            plan = actions.plan_drain(body.nodes, keep_system_jobs=body.keep_system_jobs)
            return effect_reply(plan)
        actions.drain_nodes(
            actor_of(request),
            body.nodes,
            deadline_s=body.deadline_s,
            keep_system_jobs=body.keep_system_jobs,
        )
        return DONE


class CancelDrainView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: EligibilityRequest) -> EffectReply:
        """Stop draining nodes. What has moved stays where it is."""
        actions.cancel_drain(actor_of(request), body.nodes, eligible=body.eligible)
        return DONE


class EligibilityView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: EligibilityRequest) -> EffectReply:
        """Let nodes take new work, or keep it from them."""
        actions.set_eligibility(actor_of(request), body.nodes, eligible=body.eligible)
        return DONE


class RemovalView(ActionView):
    permission_classes = (ViewerReadsAdminWrites,)

    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: RemoveRequest) -> EffectReply:
        """Remove nodes that hold nothing, and revoke their agents' tokens."""
        if body.dry_run:
            return effect_reply(actions.plan_removal(body.nodes))
        actions.remove_nodes(actor_of(request), body.nodes, force=body.force)
        return DONE


def _find(name: str) -> Node:
    if node := Node.objects.defer("edits").filter(name=name).first():
        return node
    raise show.no_such_node(name)
