"""The parts of Nomad's replies that Bayplan reads. Nomad writes null for an empty list or map."""

from datetime import datetime

from msgspec import Struct

_ACRONYMS = {"id": "ID", "ids": "IDs", "ip": "IP", "mb": "MB", "mbits": "MBits", "tg": "TG"}


def _go_name(name: str) -> str:
    return "".join(_ACRONYMS.get(word, word.capitalize()) for word in name.split("_"))


class Reply(Struct, frozen=True, rename=_go_name):
    pass


# Nodes.


class NodeStub(Reply, frozen=True):
    id: str
    name: str
    status: str
    create_index: int
    modify_index: int

    @property
    def is_up(self) -> bool:
        return self.status == "ready"


class Cpu(Reply, frozen=True):
    cpu_shares: int = 0
    total_cpu_cores: int = 0
    reservable_cpu_cores: list[int] | None = None
    reserved_cpu_cores: list[int] | None = None  # Kept from all work.
    reserved_cores: list[int] | None = None  # Held by a task.


class Memory(Reply, frozen=True):
    memory_mb: int = 0
    memory_max_mb: int = 0


class Disk(Reply, frozen=True):
    disk_mb: int = 0


class Port(Reply, frozen=True):
    value: int = 0
    host_ip: str = ""


class Network(Reply, frozen=True):
    ip: str = ""
    mbits: int = 0
    reserved_ports: list[Port] | None = None
    dynamic_ports: list[Port] | None = None


class Address(Reply, frozen=True):
    address: str
    alias: str = "default"
    reserved_ports: str = ""


class Interface(Reply, frozen=True):
    speed: int = 0
    addresses: list[Address] | None = None


class Instance(Reply, frozen=True):
    id: str
    healthy: bool = True


class Devices(Reply, frozen=True):
    vendor: str
    type: str
    name: str
    instances: list[Instance] | None = None
    attributes: dict[str, dict[str, str | int | float | bool | None]] | None = None
    device_ids: list[str] | None = None  # Held by a task.


class Capacity(Reply, frozen=True):
    cpu: Cpu = Cpu()
    memory: Memory = Memory()
    disk: Disk = Disk()
    node_networks: list[Interface] | None = None
    devices: list[Devices] | None = None
    min_dynamic_port: int = 0
    max_dynamic_port: int = 0


class ReservedPorts(Reply, frozen=True):
    reserved_host_ports: str = ""


class Reserved(Reply, frozen=True):
    cpu: Cpu = Cpu()
    memory: Memory = Memory()
    disk: Disk = Disk()
    networks: ReservedPorts = ReservedPorts()


class Driver(Reply, frozen=True):
    detected: bool = False
    healthy: bool = False


class Volume(Reply, frozen=True):
    path: str = ""
    read_only: bool = False


class Node(NodeStub, frozen=True):
    datacenter: str = ""
    node_pool: str = ""
    node_class: str = ""
    scheduling_eligibility: str = "eligible"
    attributes: dict[str, str] | None = None
    meta: dict[str, str] | None = None
    drivers: dict[str, Driver] | None = None
    host_volumes: dict[str, Volume] | None = None
    node_resources: Capacity | None = None
    reserved_resources: Reserved | None = None


# Allocations.


class TaskHolding(Reply, frozen=True):
    cpu: Cpu = Cpu()
    memory: Memory = Memory()
    networks: list[Network] | None = None
    devices: list[Devices] | None = None


class SharedHolding(Reply, frozen=True):
    disk_mb: int = 0
    networks: list[Network] | None = None
    ports: list[Port] | None = None


class Lifecycle(Reply, frozen=True):
    hook: str = ""
    sidecar: bool = False


class Holding(Reply, frozen=True):
    shared: SharedHolding = SharedHolding()
    tasks: dict[str, TaskHolding] | None = None
    task_lifecycles: dict[str, Lifecycle | None] | None = None


class TaskEvent(Reply, frozen=True):
    type: str
    time: int  # In nanoseconds.
    display_message: str = ""
    details: dict[str, str] | None = None


class TaskState(Reply, frozen=True):
    state: str
    failed: bool = False
    restarts: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    events: list[TaskEvent] | None = None


class Health(Reply, frozen=True):
    healthy: bool | None = None


class Allocation(Reply, frozen=True):
    id: str
    name: str
    namespace: str
    node_id: str
    job_id: str
    task_group: str
    client_status: str
    desired_status: str
    create_index: int
    modify_index: int
    client_description: str = ""
    desired_description: str = ""
    allocated_resources: Holding | None = None
    task_states: dict[str, TaskState] | None = None
    deployment_status: Health | None = None

    @property
    def is_live(self) -> bool:
        """One that was told to stop holds its room until its node says that it has."""
        return self.client_status not in ("complete", "failed", "lost")


# Scheduling.


class Shortage(Reply, frozen=True):
    constraint_filtered: dict[str, int] | None = None
    dimension_exhausted: dict[str, int] | None = None
    quota_exhausted: list[str] | None = None


class Evaluation(Reply, frozen=True):
    status: str
    modify_index: int
    failed_tg_allocs: dict[str, Shortage] | None = None


class Preemption(Reply, frozen=True):
    batch_scheduler_enabled: bool = False
    service_scheduler_enabled: bool = False


class SchedulerConfig(Reply, frozen=True):
    scheduler_algorithm: str = "binpack"
    memory_oversubscription_enabled: bool = False
    preemption_config: Preemption = Preemption()

    @property
    def preempts(self) -> bool:
        config = self.preemption_config
        return config.batch_scheduler_enabled or config.service_scheduler_enabled


class SchedulerReply(Reply, frozen=True):
    scheduler_config: SchedulerConfig


class Token(Reply, frozen=True):
    accessor_id: str = ""
    type: str = ""

    @property
    def is_limited(self) -> bool:
        return self.type == "client" and self.accessor_id != "acls-disabled"


class Namespace(Reply, frozen=True):
    name: str


class File(Reply, frozen=True):
    name: str
    size: int
