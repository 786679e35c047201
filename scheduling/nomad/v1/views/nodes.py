"""Nodes: reading, draining and closing them."""

from collections.abc import Iterator, Sequence

from django.db.models import Max, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from cluster.durations import SECOND
from cluster.models import Node
from cluster.nodespec.spec import NodeSpec
from cluster.problems import InvalidInput, Problem
from scheduling import actions
from scheduling.models import Tombstone
from scheduling.nomad.v1.base import NomadView, reply, revision
from scheduling.nomad.v1.listing import Json, Page, page
from scheduling.nomad.v1.requests import DrainBody, EligibilityBody
from scheduling.nomad.v1.show import allocations, nodes
from scheduling.nomad.v1.views.work import AllocationLists


def find_node(id: str) -> NodeSpec:
    for node in actions.view().snapshot.nodes.values():
        if node.spec.unique_id == id:
            return node.spec
    raise actions.NotFound("node not found")


def _rows() -> QuerySet[Node]:
    """The snapshot has each spec already, which saves unsealing the rows'."""
    return Node.objects.defer("detected", "edits", "spec")


class NodesView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        changes = (Node.objects.all(), Tombstone.objects.filter(kind=Tombstone.Kind.NODE))
        index = max(rows.aggregate(last=Max("revision"))["last"] or 0 for rows in changes)
        return self.read(index, self._page)

    def _page(self) -> Page:
        query, prefix = self.query, self.query.prefix.lower()
        specs = {
            name: node.spec
            for name, node in actions.view().snapshot.nodes.items()
            if node.spec.unique_id.startswith(prefix)
        }

        def stubs(rows: Sequence[Node]) -> Iterator[tuple[Node, Json]]:
            for row in rows:
                if spec := specs.get(row.name):
                    extra = nodes.resources(spec) if query.resources else {}
                    yield row, nodes.stub(row, spec) | extra

        rows = _rows().filter(name__in=specs) if prefix else _rows()
        return page(
            rows, query, stubs, order=("name",), whole=lambda row: nodes.whole(row, specs[row.name])
        )


class NodeView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        row = Node.objects.defer("detected", "edits").get(name=find_node(id).name)
        return self.read(row.revision, lambda: nodes.whole(row, row.spec))


class NodeAllocationsView(AllocationLists):
    def get(self, request: Request, id: str) -> HttpResponse:
        return self.allocations(allocations.rows().filter(node=find_node(id).name), whole=True)


class DrainView(NomadView):
    def put(self, request: Request, id: str) -> HttpResponse:
        body, names = self.body(DrainBody), [find_node(id).name]
        before = _rows().get(name=names[0])
        if drain := body.drain_spec:
            actions.drain_nodes(
                self.actor,
                names,
                deadline_s=max(0, drain.deadline / SECOND) if drain.deadline else None,
                keep_system_jobs=drain.ignore_system_jobs,
            )
        else:
            eligible = body.mark_eligible or before.eligible
            actions.cancel_drain(self.actor, names, eligible=eligible)
        # The command waits for a change after this index, and an empty node may have none.
        return reply({"NodeModifyIndex": revision(), "EvalIDs": None}, before.revision - 1)

    post = put


class EligibilityView(NomadView):
    def put(self, request: Request, id: str) -> HttpResponse:
        wish = self.body(EligibilityBody).eligibility
        if wish not in ("eligible", "ineligible"):
            raise InvalidInput(Problem('Eligibility must be "eligible" or "ineligible"'))
        actions.set_eligibility(self.actor, [find_node(id).name], eligible=wish == "eligible")
        index = revision()
        return reply({"NodeModifyIndex": index, "EvalIDs": None}, index)

    post = put
