"""A job with its defaults filled in: what the engine, the server and the executors read.

Durations are in seconds. Job-level settings that a group inherits are already merged into it.
"""

from enum import StrEnum
from typing import NamedTuple

from cluster.features import Feature
from cluster.nodespec.spec import Algorithm
from cluster.problems import Place
from cluster.taskspec import Check, TaskBase
from cluster.value import Value

UNLIMITED = -1  # As `memory_max`.


class JobKey(NamedTuple):
    namespace: str
    id: str

    def __str__(self) -> str:
        return self.id if self.namespace == "default" else f"{self.id}@{self.namespace}"


class JobType(StrEnum):
    SERVICE = "service"
    BATCH = "batch"
    SYSTEM = "system"
    SYSBATCH = "sysbatch"

    @property
    def on_every_node(self) -> bool:
        return self in (JobType.SYSTEM, JobType.SYSBATCH)

    @property
    def finishes(self) -> bool:
        return self in (JobType.BATCH, JobType.SYSBATCH)


class Constraint(Value, frozen=True):
    """Either side is a literal or a reference such as `${meta.rack}`."""

    left: str
    operator: str = "="
    right: str = ""

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right}".rstrip()


class Affinity(Value, frozen=True):
    rule: Constraint
    weight: int = 50


class Spread(Value, frozen=True):
    attribute: str
    weight: int = 50
    targets: dict[str, int] = {}  # Percent, by value.


class Distinct(Value, frozen=True):
    """At most `limit` instances for each value. `distinct_hosts` is one for each node."""

    attribute: str = "${node.unique.name}"
    limit: int = 1
    whole_job: bool = False  # Counts the instances of every group, not just its own.
    rule: str = "distinct_hosts"  # Or "distinct_property" or "max_per_node", for messages.


class DeviceAsk(Value, frozen=True):
    """Whole cards, unless `memory_mib` or `thousandths` asks for a part of each."""

    name: str  # "type", "vendor/type" or "vendor/type/model"
    count: int = 1
    memory_mib: int = 0
    thousandths: int = 0
    constraints: tuple[Constraint, ...] = ()  # Includes `${device.*}` ones written further out.
    affinities: tuple[Affinity, ...] = ()


class Port(Value, frozen=True):
    label: str
    static: int = 0
    to: int = 0
    host_network: str = "default"
    range: tuple[int, int] | None = None


class Network(Value, frozen=True):
    mode: str = "host"
    mbits: int = 0
    ports: tuple[Port, ...] = ()


class Resources(Value, frozen=True):
    cpu_mhz: int = 100  # 0 when `cores` or `milli_cores` stands in its place.
    cores: int = 0  # Pinned.
    milli_cores: int = 0  # A Chronos `cpus`: that many cores' worth of MHz, unpinned.
    memory_mib: int = 300
    memory_max_mib: int = 0
    network: Network = Network()
    devices: tuple[DeviceAsk, ...] = ()
    # As written, since the meaning depends on the kind that the cluster declares:
    # "2", "10 Gbps", "private", or a tuple that names items.
    custom: dict[str, str | tuple[str, ...]] = {}


class Volume(Value, frozen=True):
    source: str
    type: str = "host"
    read_only: bool = False
    per_alloc: bool = False

    def source_for(self, index: int) -> str:
        """The name of the volume that this instance mounts."""
        return f"{self.source}[{index}]" if self.per_alloc else self.source


class Task(TaskBase, frozen=True):
    resources: Resources = Resources()


class Update(Value, frozen=True):
    max_parallel: int = 1
    canary: int = 0
    auto_promote: bool = False
    auto_revert: bool = False
    health_check: str = "checks"
    min_healthy_s: float = 10
    healthy_deadline_s: float = 300
    progress_deadline_s: float = 600


class Migrate(Value, frozen=True):
    max_parallel: int = 1
    health_check: str = "checks"
    min_healthy_s: float = 10
    healthy_deadline_s: float = 300


class Reschedule(Value, frozen=True):
    attempts: int = 0
    interval_s: float = 0
    delay_s: float = 30
    delay_function: str = "exponential"
    max_delay_s: float = 3600
    unlimited: bool = True


class Fallback(Value, frozen=True):
    """Replaces a group's pool (unless empty) and its own constraints."""

    node_pool: str = ""
    constraints: tuple[Constraint, ...] = ()


class Need(Value, frozen=True):
    """Something that the executor must be able to do, and the words that ask for it."""

    feature: Feature
    what: str  # 'the "vault" block'
    place: Place = Place()


class Group(Value, frozen=True):
    name: str
    tasks: tuple[Task, ...]
    count: int = 1
    # A running instance with another `runtime` must be replaced. One with the same `runtime`
    # and another `digest` is updated in place. Neither depends on `count` or on positions.
    runtime: str = ""
    digest: str = ""
    constraints: tuple[Constraint, ...] = ()  # The group's own, which a fallback replaces.
    fixed_constraints: tuple[Constraint, ...] = ()  # The job's and the tasks'.
    distinct: tuple[Distinct, ...] = ()  # Includes `max_per_node`.
    affinities: tuple[Affinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    algorithm: Algorithm | None = None
    gang: bool = False
    fallbacks: tuple[Fallback, ...] = ()
    disk_mib: int = 300
    network: Network = Network()
    volumes: dict[str, Volume] = {}
    checks: tuple[Check, ...] = ()
    needs: tuple[Need, ...] = ()
    update: Update | None = None  # None replaces every instance at once, with no deployment.
    migrate: Migrate | None = None
    reschedule: Reschedule | None = None


class Periodic(Value, frozen=True):
    crons: tuple[str, ...] = ()
    repeat: str = ""  # A Chronos schedule, in place of `crons`: "R10/2027-01-31T02:00:00Z/PT6H".
    time_zone: str = "UTC"
    prohibit_overlap: bool = False
    enabled: bool = True
    epsilon_s: float | None = None  # A launch that is later than this is skipped.


class Parameterized(Value, frozen=True):
    payload: str = "optional"
    meta_required: tuple[str, ...] = ()
    meta_optional: tuple[str, ...] = ()


class JobSpec(Value, frozen=True):
    id: str
    groups: tuple[Group, ...]
    name: str = ""
    namespace: str = "default"
    region: str = "global"
    type: JobType = JobType.SERVICE
    priority: int = 50
    datacenters: tuple[str, ...] = ("*",)
    node_pool: str = "default"
    gang: bool = False  # Set on the job: every group at once, or none.
    parent: str = ""  # The id of the job that launched or dispatched this one.
    periodic: Periodic | None = None
    parameterized: Parameterized | None = None
    after: tuple[str, ...] = ()  # Chronos `parents`.
    soft_error: bool = False
    notices: tuple[str, ...] = ()  # What a plan should point out about the job as written.

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.id)

    @property
    def family(self) -> JobKey:
        """Children count as their parent, for spreading and for caps."""
        return JobKey(self.namespace, self.parent or self.id)

    @property
    def is_template(self) -> bool:
        """It runs only through children."""
        return bool(self.periodic or self.parameterized or self.after)
