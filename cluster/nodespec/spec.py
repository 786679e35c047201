"""What a node and a cluster offer, however they were described."""

from enum import StrEnum
from functools import lru_cache
from uuid import NAMESPACE_DNS, uuid5

from cluster.features import Feature
from cluster.resources.booking import Booking
from cluster.resources.kinds import PORTS, Device, Resource
from cluster.value import Value

ANY = "*"  # In `NodeSpec.drivers`: a simulated node has every driver.


class HostNetwork(Value, frozen=True):
    address: str
    ports: str = PORTS  # The resource that counts its ports; networks on one address share it.


class HostVolume(Value, frozen=True):
    path: str
    read_only: bool = False


class NodeSpec(Value, frozen=True):
    """`resources` holds the built-in ones, such as `cpu` and `ports`, beside the custom ones."""

    name: str
    datacenter: str = "dc1"
    pool: str = "default"
    node_class: str = ""
    address: str = "127.0.0.1"  # Of the default network.
    attributes: dict[str, str] = {}  # Without the "attr." prefix.
    meta: dict[str, str] = {}
    drivers: tuple[str, ...] = ()
    resources: dict[str, Resource] = {}
    devices: tuple[Device, ...] = ()
    networks: dict[str, HostNetwork] = {}  # Other than the default.
    volumes: dict[str, HostVolume] = {}
    lacks: tuple[Feature, ...] = ()
    caveats: tuple[str, ...] = ()  # Limits that it cannot enforce. A plan repeats them.
    id: str = ""  # What another scheduler knows it by.
    eligible: bool = True  # False while its executor gives it no new work, as in a Nomad drain.

    @property
    def unique_id(self) -> str:
        """`${node.unique.id}`, and the id that Nomad's command shows."""
        return self.id or _id_of(self.name)


@lru_cache(maxsize=2**16)
def _id_of(name: str) -> str:
    return str(uuid5(NAMESPACE_DNS, name))


class Algorithm(StrEnum):
    BINPACK = "binpack"
    SPREAD = "spread"
    LEAST_INSTANCES = "least_instances"


class Policy(Value, frozen=True):
    """Scheduler settings for a pool or a node class. None leaves it to the wider scope."""

    algorithm: Algorithm | None = None
    preemption: bool | None = None


class SchedulerSpec(Value, frozen=True):
    algorithm: Algorithm = Algorithm.BINPACK
    preemption: bool = False
    pools: dict[str, Policy] = {}
    classes: dict[str, Policy] = {}


class ForeignAllocation(Value, frozen=True):
    """Work that something else placed. It is counted and never touched."""

    node: str
    job: str
    group: str
    index: int
    booking: Booking
    namespace: str = "default"


class ClusterSpec(Value, frozen=True):
    """The contents of a cluster file."""

    nodes: tuple[NodeSpec, ...] = ()
    resources: dict[str, Resource] = {}  # Cluster-wide.
    scheduler: SchedulerSpec = SchedulerSpec()
    allocations: tuple[ForeignAllocation, ...] = ()
    notices: tuple[str, ...] = ()
