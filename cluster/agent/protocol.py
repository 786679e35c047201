"""What an executor and the server say to each other, over one WebSocket for each node.

The executor dials `PATH` with `Authorization: Bearer TOKEN`, a join token the first time and its
node's own token afterwards. It sends `Hello`; the server answers `Welcome` and a complete
`Desired`, or `Refused`. Each frame is one message, as JSON.

Both sides send state, not commands, so a message that comes twice changes nothing and one that
is lost is made up for by the next connection. Times are Unix seconds on the sender's clock.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Literal

from msgspec import json

from cluster.nodespec.spec import ForeignAllocation, HostVolume, NodeSpec
from cluster.resources.booking import HeldCard
from cluster.taskspec import Check, TaskBase
from cluster.value import Value

VERSION = 1
PATH = "/ws/agent/"
HEARTBEAT_S = 5.0
USAGE_S = 15.0
WATCHED_USAGE_S = 1.0
MAX_EVENTS = 20  # A task's status carries its latest ones.
LOG_CHUNK_BYTES = 64 * 1024


class Message(Value, frozen=True, tag_field="type", tag=str.lower, omit_defaults=True):
    """One frame. Its "type" is the name of its class, in lower case."""


# What to run.


class TaskRun(TaskBase, frozen=True, omit_defaults=True):
    """A task with everything that placement decided. The executor fills in `${…}`."""

    granted: dict[str, str] = {}  # Resource, device, port and limit variables, over `env`.
    secrets: tuple[str, ...] = ()  # The secret items in `granted`, to keep out of events.
    cpu_mhz: int = 100  # Its weight against other tasks.
    cores: tuple[int, ...] = ()  # Pinned.
    memory_mib: int = 300
    memory_max_mib: int = 0  # 0 is the same as `memory_mib`, and -1 is unlimited.
    cards: tuple[HeldCard, ...] = ()


class BoundPort(Value, frozen=True, omit_defaults=True):
    label: str
    address: str
    port: int
    to: int = 0
    task: str = ""  # Empty for a port of the group's network.


class HealthRule(Value, frozen=True):
    """When an allocation counts as healthy. The default is as soon as its tasks run."""

    checks: bool = False  # Its checks must pass too.
    min_healthy_s: float = 0
    deadline_s: float = 0  # It is unhealthy if it takes longer. 0 waits for ever.


class Assignment(Value, frozen=True, omit_defaults=True):
    """An allocation that should run. A changed one with the same id is an in-place update."""

    id: int
    uuid: str  # What the task sees as NOMAD_ALLOC_ID.
    job: str
    group: str
    tasks: tuple[TaskRun, ...]
    index: int = 0
    namespace: str = "default"
    region: str = "global"
    job_name: str = ""
    parent: str = ""
    version: int = 0  # The job's. Health is judged afresh when it changes.
    finishes: bool = False  # Batch work: exit code 0 completes it. A service is restarted.
    privileged: bool = False  # An admin submitted it, so it may escape isolation.
    after: tuple[int, ...] = ()  # It waits until those of these that the node has have ended.
    ports: tuple[BoundPort, ...] = ()
    checks: tuple[Check, ...] = ()  # The group's.
    health: HealthRule = HealthRule()
    volumes: dict[str, HostVolume] = {}  # By the name that the group gives each.
    variables: dict[str, str] = {}  # "node.datacenter", "attr.cpu.arch", "meta.rack" and so on.
    manages_gpus: bool = True  # False on a node that declares its own `gpu` resource.
    payload: bytes = b""
    document: dict[str, Any] | None = None  # The whole job, if `Hello` asked for it.

    @property
    def name(self) -> str:
        return f"{self.job}.{self.group}[{self.index}]"


# What became of it.


class EventKind(StrEnum):
    RECEIVED = "received"
    DOWNLOADING = "downloading"
    STARTED = "started"
    START_FAILED = "start_failed"
    EXITED = "exited"
    OUT_OF_MEMORY = "out_of_memory"
    OVER_GPU_MEMORY = "over_gpu_memory"
    TIMED_OUT = "timed_out"
    CHECK_FAILED = "check_failed"
    RESTARTING = "restarting"
    NOT_RESTARTING = "not_restarting"
    STOPPING = "stopping"


class TaskEvent(Value, frozen=True):
    at: float
    kind: EventKind
    message: str


class TaskState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DEAD = "dead"


class TaskStatus(Value, frozen=True, omit_defaults=True):
    state: TaskState = TaskState.PENDING
    failed: bool = False
    restarts: int = 0
    exit_code: int | None = None  # 128 + N after signal N.
    started_at: float | None = None
    finished_at: float | None = None
    events: tuple[TaskEvent, ...] = ()


class CheckResult(Value, frozen=True):
    name: str
    task: str  # Empty for a check of the group.
    passing: bool
    output: str


class RunState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETE = "complete"  # It finished its work.
    FAILED = "failed"
    STOPPED = "stopped"  # It was told to stop.

    @property
    def ended(self) -> bool:
        """None of its processes is left, and none will start: what it held may be released."""
        return self not in (RunState.PENDING, RunState.RUNNING)


class AllocationStatus(Value, frozen=True, omit_defaults=True):
    """All that is known of an allocation, so only the latest one matters."""

    id: int
    sequence: int  # Rises with each change. An ended state counts whatever its number.
    state: RunState
    version: int = 0  # Of the assignment that `healthy` speaks of.
    healthy: bool | None = None  # None until it is known.
    failed_to_start: bool = False  # It failed before its command ran, so the node may be at fault.
    handed_back: bool = False  # It ended through no fault of its own, and needs another place.
    message: str = ""  # Why it ended, or why it is unhealthy.
    tasks: dict[str, TaskStatus] = {}
    checks: tuple[CheckResult, ...] = ()


# What it uses.


class CardUsage(Value, frozen=True, omit_defaults=True):
    """None is a figure that cannot be measured."""

    memory_mib: int | None = None
    load_percent: int | None = None
    temperature_c: int | None = None
    power_w: int | None = None


class Usage(Value, frozen=True, omit_defaults=True):
    cpu_mhz: int = 0
    memory_mib: int = 0
    disk_mib: int | None = None  # Measured for a node only.
    cards: dict[str, CardUsage] = {}  # By card id.


# From the executor.

# Work that something else placed on the node, or None from an executor that counts no such work.
Foreign = tuple[ForeignAllocation, ...] | None


class Hello(Message, frozen=True):
    spec: NodeSpec
    instance: str  # Random and kept on disk. It tells a retried join from a second machine.
    protocol: int
    allocations: tuple[int, ...] = ()  # Those that it has, ended or not.
    executor: str = "agent"
    wants_documents: bool = False
    foreign: Foreign = None


class SpecChanged(Message, frozen=True):
    """Replaces the spec of `Hello`, for instance when a card has failed."""

    spec: NodeSpec
    foreign: Foreign = None


class Report(Message, frozen=True):
    """Each status is sent again until it is acknowledged."""

    statuses: tuple[AllocationStatus, ...]


class Heartbeat(Message, frozen=True):
    """Sent every `Welcome.heartbeat_s`. It needs no answer."""


class Sample(Message, frozen=True):
    at: float
    node: Usage
    allocations: dict[int, Usage] = {}
    synthetic: bool = False


class LogChunk(Message, frozen=True):
    request: str
    data: bytes = b""
    offset: int = 0  # Of the first byte, among all that the task ever wrote to the stream.
    end: bool = False  # Nothing more will come.
    error: str = ""


# From the server.


class Welcome(Message, frozen=True):
    cluster: str  # Names the installation, since allocation ids mean nothing in another.
    token: str = ""  # The node's own, in answer to a join token.
    heartbeat_s: float = HEARTBEAT_S


class Refused(Message, frozen=True):
    """The server closes the socket after this. Tasks are left running."""

    reason: str
    retry: bool = False  # Trying again may help, as when the database is away.


class Desired(Message, frozen=True):
    """What the node should run.

    Everything in `stop` is reported as ended, even if the node never heard of it, and never
    starts afterwards. When `complete`, whatever else the node has is stopped too, and nothing new
    starts before it has ended.
    """

    run: tuple[Assignment, ...] = ()
    stop: dict[int, str] = {}  # With the reason.
    complete: bool = False


class Acknowledged(Message, frozen=True):
    """These statuses are stored."""

    sequences: dict[int, int]  # By allocation id.


class Watch(Message, frozen=True):
    """Send a sample now, and every `WATCHED_USAGE_S` for this long. Send it again to go on."""

    for_s: float


class ReadLog(Message, frozen=True):
    request: str  # Any id that is not in use on this connection.
    allocation: int
    task: str
    stream: Literal["stdout", "stderr"] = "stdout"
    offset: int = 0  # A negative one counts back from the end.
    follow: bool = False  # Until the task has ended for good, or `CancelLog`.


class CancelLog(Message, frozen=True):
    request: str


FromExecutor = Hello | SpecChanged | Report | Heartbeat | Sample | LogChunk
FromServer = Welcome | Refused | Desired | Acknowledged | Watch | ReadLog | CancelLog

encode = json.Encoder().encode
decode_from_executor: Callable[[bytes | str], FromExecutor] = json.Decoder(FromExecutor).decode
decode_from_server: Callable[[bytes | str], FromServer] = json.Decoder(FromServer).decode
