"""Nodes, resources and the settings of the cluster."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from cluster.nodespec import NodeForm
from cluster.nodespec.spec import HostNetwork, HostVolume, SchedulerSpec
from cluster.resources.declaration import Declaration
from cluster.rest import Input
from cluster.value import Value
from scheduling.api.values.common import Count, PageQuery
from scheduling.api.values.live import MapNodes
from scheduling.engine.result import Plan, Verdict
from scheduling.engine.state import NodeStatus

MAX_NODES = 5000  # In one request.
NodeNames = Annotated[list[str], Meta(min_length=1, max_length=MAX_NODES)]


class NodeQuery(PageQuery, frozen=True):
    search: str = ""
    status: tuple[NodeStatus, ...] = ()
    datacenter: str | None = None
    pool: str | None = None
    node_class: str | None = None


class NodeSummary(Value, frozen=True):
    """`shortfalls` says what is held there although the node no longer reports it."""

    name: str
    status: NodeStatus
    eligible: bool
    datacenter: str
    pool: str
    node_class: str
    executor: str
    simulated: bool
    version: int
    last_seen: datetime | None
    shortfalls: tuple[str, ...]
    capacity: dict[str, int]
    booked: dict[str, int]
    cards: int
    allocations: int


class NodePage(Value, frozen=True):
    total: int
    items: list[NodeSummary]


class DrainState(Value, frozen=True):
    total: int
    remaining: int
    deadline: datetime | None


class NodeDetail(NodeSummary, frozen=True):
    """`current` is `detected` under an admin's edits. Either can be sent back as a form."""

    current: NodeForm
    detected: NodeForm
    address: str
    drivers: tuple[str, ...]
    networks: dict[str, HostNetwork]
    volumes: dict[str, HostVolume]
    caveats: tuple[str, ...]
    drain: DrainState | None
    lost_at: datetime | None
    set_aside_until: datetime | None


class ImportRequest(Input, frozen=True):
    source: str
    file: str = ""


class ImportReply(Value, frozen=True):
    added: int
    updated: int
    notices: tuple[str, ...]


class NodeChange(Input, frozen=True):
    """A field of `form` replaces the node's whole field.

    `resources`, `meta` and `attributes` change only the entries that they name. Null removes one.
    """

    form: NodeForm = NodeForm()
    resources: dict[str, Declaration | None] = {}
    meta: dict[str, str | None] = {}
    attributes: dict[str, str | None] = {}


class EditNodesRequest(NodeChange, frozen=True, kw_only=True):
    """`nodes` gives the `version` that each must still have, or null to skip that check."""

    nodes: Annotated[dict[str, Count | None], Meta(min_length=1, max_length=MAX_NODES)]
    dry_run: bool = False


class NodesRequest(Input, frozen=True):
    nodes: NodeNames


class DrainRequest(NodesRequest, frozen=True):
    """A `deadline_s` of 0 stops everything now, and null waits for as long as it takes."""

    deadline_s: Annotated[float, Meta(ge=0, le=365 * 86400)] | None = 3600
    keep_system_jobs: bool = False
    dry_run: bool = False


class EligibilityRequest(NodesRequest, frozen=True):
    eligible: bool = True


class RemoveRequest(NodesRequest, frozen=True):
    """`force` releases what lost or simulated nodes still hold."""

    force: bool = False
    dry_run: bool = False


class EffectReply(Value, frozen=True):
    """After a dry run, why the change would be refused, and what it would start, move or strand."""

    done: bool
    conflicts: tuple[str, ...] = ()
    plans: tuple[Plan, ...] = ()


class ReleaseReply(Value, frozen=True):
    released: int


class Waiter(Value, frozen=True):
    namespace: str
    job: str
    group: str
    count: int
    verdict: Verdict
    since: datetime | None


class ResourceSummary(Value, frozen=True):
    """A custom resource, or a model of device. The amounts are in words, with their units.

    `type` is a declaration's, or "device". An enum is never used up, so it has only `options`.
    What is on a node that takes no new work, or on an unhealthy card, is not `free`.
    """

    name: str
    type: str
    cluster_wide: bool
    secret: bool
    nodes: int
    total: str
    booked: str
    free: str
    booked_fraction: float
    options: list[str]
    holder_count: int
    waiting_count: int


class ResourceList(Value, frozen=True):
    items: list[ResourceSummary]


class Holder(Value, frozen=True):
    allocation: int
    namespace: str
    job: str
    group: str
    index: int
    node: str
    what: str


class ResourceDetail(ResourceSummary, frozen=True):
    """`holders` is paged. `waiters` is in the order of the queue."""

    holders: list[Holder]
    waiters: list[Waiter]


class ClusterReply(Value, frozen=True):
    """`version` rises with each edit of `resources` or `scheduler`."""

    sandbox: bool
    version: int
    resources: dict[str, Declaration]
    scheduler: SchedulerSpec


class ResourcesRequest(Input, frozen=True):
    """Every cluster-wide resource: one that is left out is removed."""

    resources: dict[str, Declaration]
    version: Count | None = None
    dry_run: bool = False


class SchedulerRequest(Input, frozen=True):
    scheduler: SchedulerSpec
    version: Count | None = None


class ExportQuery(Input, frozen=True):
    allocations: bool = True


class WhatIfRequest(Input, frozen=True):
    """`add` is a cluster file of new nodes, cluster-wide resources or scheduler settings.

    `copies` adds that many nodes like an existing one.
    """

    add: Annotated[str, Meta(max_length=2**16)] = ""
    copies: dict[str, Annotated[int, Meta(ge=1, le=MAX_NODES)]] = {}
    resize: Annotated[dict[str, NodeChange], Meta(max_length=MAX_NODES)] = {}
    remove: Annotated[list[str], Meta(max_length=MAX_NODES)] = []


class GroupEffect(Value, frozen=True):
    namespace: str
    job: str
    group: str
    started: int
    moved: int
    stranded: int


class StillWaiting(Value, frozen=True):
    """Instances that would have no place, apart from the stranded. `reason` is the nearest miss."""

    namespace: str
    job: str
    group: str
    count: int
    verdict: Verdict
    reason: str


class WhatIfReply(Value, frozen=True):
    """`nodes` has those that were added or resized. `displaced` lost their place there.

    `waiting` is in the queue's order. `untried` counts the jobs too far back in it to be planned.
    """

    effects: list[GroupEffect]
    waiting: list[StillWaiting]
    untried: int
    plans: list[Plan]
    nodes: MapNodes
    displaced: list[int]
