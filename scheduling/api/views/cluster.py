"""The cluster as a whole: its map, resources and settings, and scratch copies of it."""

import gzip

from django.http import HttpResponse
from django.middleware.gzip import re_accepts_gzip
from rest_framework.request import Request

from accounts.authentication import actor_of
from accounts.permissions import IsViewer, ViewerReadsAdminWrites
from cluster.models import Cluster
from cluster.resources.declaration import declaration_of
from cluster.rest import ValueView, endpoint
from scheduling import actions
from scheduling.api import scratch
from scheduling.api.live.map import packed_map
from scheduling.api.show import resources
from scheduling.api.values.common import PageQuery
from scheduling.api.values.live import ClusterMap
from scheduling.api.values.nodes import (
    ClusterReply,
    EffectReply,
    ExportQuery,
    ResourceDetail,
    ResourceList,
    ResourcesRequest,
    SchedulerRequest,
    WhatIfReply,
    WhatIfRequest,
)
from scheduling.api.views.base import CONFLICTS, ActionView, effect_reply
from scheduling.engine import Snapshot
from scheduling.gateway.usage import FleetUsage, fleet_usage

CLUSTER_FILE = "text/plain"


class MapView(ValueView):
    @endpoint()
    def get(self, request: Request) -> ClusterMap | HttpResponse:
        """Everything that the map draws. The socket sends what changes after its `revision`."""
        content, headers = packed_map(), {"Vary": "Accept-Encoding"}
        if re_accepts_gzip.search(request.headers.get("Accept-Encoding", "")):
            headers["Content-Encoding"] = "gzip"
        else:
            content = gzip.decompress(content)
        return HttpResponse(content, content_type="application/json", headers=headers)


class FleetUsageView(ValueView):
    @endpoint()
    def get(self, request: Request) -> FleetUsage:
        """The latest measured usage of every node."""
        return fleet_usage()


class ResourcesView(ValueView):
    @endpoint()
    def get(self, request: Request) -> ResourceList:
        """List each custom resource and model of device, with how much is booked and free."""
        return ResourceList(resources.summaries(actions.view().snapshot))


class ResourceView(ValueView):
    @endpoint()
    def get(self, request: Request, name: str, query: PageQuery) -> ResourceDetail:
        """Show who holds a resource or a model of device, and who waits for it."""
        return resources.detail(actions.view().snapshot, name, query)


class ClusterView(ValueView):
    @endpoint()
    def get(self, request: Request) -> ClusterReply:
        """Show the scheduler's settings and the cluster-wide resources."""
        return _cluster_reply(actions.cluster_settings())


class ClusterResourcesView(ActionView):
    permission_classes = (ViewerReadsAdminWrites,)

    @endpoint(also=CONFLICTS)
    def put(self, request: Request, body: ResourcesRequest) -> EffectReply:
        """Replace the cluster-wide resources. A secret item that is sent as its mask is kept."""
        if body.dry_run:
            return effect_reply(actions.plan_resources(body.resources))
        actions.set_resources(actor_of(request), body.resources, version=body.version)
        return EffectReply(done=True)


class SchedulerView(ActionView):
    permission_classes = (ViewerReadsAdminWrites,)

    @endpoint(also=CONFLICTS)
    def put(self, request: Request, body: SchedulerRequest) -> ClusterReply:
        """Replace the scheduler's settings. Running work stays where it is."""
        actor = actor_of(request)
        return _cluster_reply(actions.set_scheduler(actor, body.scheduler, version=body.version))


class ExportView(ValueView):
    @endpoint(media_type=CLUSTER_FILE)
    def get(self, request: Request, query: ExportQuery) -> str | HttpResponse:
        """Write the cluster as a cluster file for `bayplan simulate`, with secrets masked."""
        return _download(actions.view().snapshot, query)


class WhatIfView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint()
    def post(self, request: Request, body: WhatIfRequest) -> WhatIfReply:
        """Change nodes in a scratch copy, and say what would start, move, be stranded or wait."""
        return scratch.what_if(actions.view().snapshot, body)


class WhatIfExportView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint(media_type=CLUSTER_FILE)
    def post(self, request: Request, body: WhatIfRequest, query: ExportQuery) -> str | HttpResponse:
        """Write the scratch copy as a cluster file, without the work that lost its place."""
        snapshot = actions.view().snapshot
        scratch.alter(snapshot, body)
        return _download(snapshot, query)


def _cluster_reply(cluster: Cluster) -> ClusterReply:
    declared = {name: declaration_of(name, kind) for name, kind in cluster.resources.items()}
    return ClusterReply(cluster.sandbox, cluster.version, declared, cluster.scheduler)


def _download(snapshot: Snapshot, query: ExportQuery) -> HttpResponse:
    return HttpResponse(
        scratch.export(snapshot, with_allocations=query.allocations),
        content_type=f"{CLUSTER_FILE}; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="cluster.hcl"'},
    )
