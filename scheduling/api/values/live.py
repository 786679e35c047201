"""The cluster map, and the frames of the browser's socket."""

from typing import Literal

from cluster.agent.protocol import Usage
from cluster.rest import Input
from cluster.value import Value
from scheduling.api.values.common import Key
from scheduling.engine.state import NodeStatus
from scheduling.gateway.usage import FleetUsage
from scheduling.jobspec.spec import JobKey

MapState = Literal["pending", "running", "stopping", "lost"]


class MapResource(Value, frozen=True):
    """Divide an amount by `scale` to write it in `unit`. Items are counted one by one."""

    unit: str = ""
    scale: float = 1


class MapCard(Value, frozen=True, array_like=True):
    id: str
    name: str  # "vendor/type/model"
    memory_mib: int
    healthy: bool


class MapShare(Value, frozen=True, array_like=True):
    """`card` is a position in its node's `cards` if the same message has them, or else an id."""

    card: int | str
    whole: bool
    memory_mib: int
    thousandths: int


class MapNodes(Value, frozen=True):
    """Columns of equal length. `capacity` is what can be booked of each countable resource."""

    name: list[str] = []
    status: list[NodeStatus] = []
    datacenter: list[str] = []
    pool: list[str] = []
    node_class: list[str] = []
    meta: list[dict[str, str]] = []
    capacity: list[dict[str, int]] = []
    cards: list[tuple[MapCard, ...]] = []
    flagged: list[bool] = []


class MapGroup(Value, frozen=True):
    """What many allocations have in common. `family` is a child's parent, or else the job."""

    namespace: str
    job: str
    family: str
    group: str
    amounts: dict[str, int]
    foreign: bool


class MapAllocations(Value, frozen=True):
    """Columns of equal length. `group` is a position in the `groups` of the same message."""

    id: list[int] = []
    node: list[str] = []
    group: list[int] = []
    index: list[int] = []
    state: list[MapState] = []
    cards: list[tuple[MapShare, ...]] = []


class ClusterMap(Value, frozen=True):
    """Every node, and every allocation that holds something. `capacity` is cluster-wide."""

    revision: int
    resources: dict[str, MapResource]
    capacity: dict[str, int]
    nodes: MapNodes
    groups: list[MapGroup]
    allocations: MapAllocations


class UsageSample(Value, frozen=True):
    """`at` is in seconds since 1970. `allocations` is empty in an allocation's own history."""

    at: float
    usage: Usage
    allocations: dict[int, Usage]
    synthetic: bool


class UsageHistory(Value, frozen=True):
    samples: list[UsageSample]


class DeltaFrame(Value, frozen=True, tag="delta"):
    """What changed after revision `since`. Remove first, then add or replace what is `changed`.

    `resume` is always answered by a delta or a reload, even if nothing changed. `jobs` lists the
    ones whose status or version changed. `changed.resources` names only what `changed` uses.
    """

    since: int
    changed: ClusterMap
    removed_nodes: list[str]
    removed_allocations: list[int]
    jobs: list[JobKey]


class ReloadFrame(Value, frozen=True, tag="reload"):
    """The client is too far behind. It fetches the map again and sends `resume`."""


class UsageFrame(Value, frozen=True, tag="usage"):
    usage: FleetUsage


class SampleFrame(Value, frozen=True, tag="sample"):
    """Sent every second for the watched node."""

    node: str
    sample: UsageSample


class ErrorFrame(Value, frozen=True, tag="error"):
    message: str


class ResumeFrame(Input, frozen=True, tag="resume"):
    """Asks for every change after this revision, now and from now on."""

    since: Key


class WatchFrame(Input, frozen=True, tag="watch"):
    """Asks for a node's usage every second, in place of the last one's. Null stops it."""

    node: str | None


ServerFrame = DeltaFrame | ReloadFrame | UsageFrame | SampleFrame | ErrorFrame
ClientFrame = ResumeFrame | WatchFrame
