"""Jobs, evaluations and allocations, as they stand."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from cluster.agent.protocol import CheckResult, TaskStatus
from cluster.rest import Input
from cluster.value import Value
from scheduling.api.values.common import Count, InNamespace, Key, PageQuery
from scheduling.engine.result import Unplaced
from scheduling.jobspec import FieldChange
from scheduling.jobspec.spec import JobType, Parameterized, Periodic
from scheduling.lifecycle.rollout import Rollout

JobStatus = Literal[
    "pending", "waiting", "running", "scheduled", "stopping", "stopped", "complete", "failed"
]
EvaluationStatus = Literal["pending", "blocked", "complete", "failed"]
AllocationPhase = Literal["wanted", "stopping", "lost", "ended"]
AllocationState = Literal["blocked", "pending", "running", "complete", "failed", "stopped", "lost"]


class JobQuery(PageQuery, frozen=True):
    """`parent` picks the children of one job. An empty one picks the jobs that have none."""

    namespace: str | None = None
    search: str = ""
    status: tuple[JobStatus, ...] = ()
    type: tuple[JobType, ...] = ()
    pool: str | None = None
    parent: str | None = None
    order: Literal["recent", "id"] = "recent"


class JobSummary(Value, frozen=True):
    """`counts` has its allocations by state. `waiting` is how many instances have no place."""

    id: str
    namespace: str
    parent: str
    type: JobType
    priority: int
    pool: str
    status: JobStatus
    version: int
    modify_index: int
    counts: dict[str, int]
    waiting: int
    unplaced: tuple[Unplaced, ...]
    error: str
    rollout: Rollout | None
    submitted_at: datetime
    waiting_since: datetime | None
    next_launch: datetime | None


class JobPage(Value, frozen=True):
    total: int
    items: list[JobSummary]


class GroupSummary(Value, frozen=True):
    name: str
    count: int
    tasks: list[str]
    counts: dict[str, int]


class JobDetail(JobSummary, frozen=True):
    """`job` is Nomad's JSON form. A viewer gets it without its sensitive values."""

    groups: list[GroupSummary]
    stopped: bool
    stable_version: int | None
    deferred: int
    evaluation_id: int
    periodic: Periodic | None
    parameterized: Parameterized | None
    skipped_launch: str
    job: dict[str, Any]


class JobPageQuery(PageQuery, frozen=True):
    namespace: str = "default"


class VersionSummary(Value, frozen=True):
    """`diff` is against the version before, and null where that has been collected."""

    version: int
    note: str
    submitted_by: str
    created_at: datetime
    current: bool
    stable: bool
    rollout: Rollout | None
    diff: tuple[FieldChange, ...] | None


class VersionPage(Value, frozen=True):
    total: int
    items: list[VersionSummary]


class DiffQuery(InNamespace, frozen=True, kw_only=True):
    old: Count
    new: Count | None = None


class DiffReply(Value, frozen=True):
    diff: tuple[FieldChange, ...]


class SourceQuery(InNamespace, frozen=True):
    version: Count | None = None


class SourceReply(Value, frozen=True):
    """What was submitted. If that was no text, `generated` is true and `source` is HCL for it."""

    version: int
    source: str
    generated: bool
    file: str = ""
    variables: dict[str, str] = {}
    var_files: dict[str, str] = {}
    files: dict[str, str] = {}


class RolloutGroup(Value, frozen=True):
    """The wanted instances of a group. Those that are not `current` are `outdated`."""

    name: str
    desired: int
    current: int
    healthy: int
    canaries: int
    outdated: int


class RolloutReply(Value, frozen=True):
    version: int
    rollout: Rollout | None
    groups: list[RolloutGroup]


class Event(Value, frozen=True):
    at: datetime
    kind: str
    message: str
    allocation: int | None = None
    task: str = ""


class EventList(Value, frozen=True):
    """The latest first."""

    items: list[Event]


class EvaluationQuery(PageQuery, frozen=True):
    namespace: str | None = None
    job: str | None = None
    status: tuple[EvaluationStatus, ...] = ()


class EvaluationSummary(Value, frozen=True):
    """The figures are those of its last run. They are all zero until `evaluated` is true."""

    id: int
    namespace: str
    job: str
    trigger: str
    status: EvaluationStatus
    created_at: datetime
    evaluated: bool
    placed: int
    updated: int
    stopped: int
    preempted: int
    deferred: int
    unplaced: tuple[Unplaced, ...]
    notices: tuple[str, ...]
    error: str


class EvaluationPage(Value, frozen=True):
    total: int
    items: list[EvaluationSummary]


class AllocationQuery(PageQuery, frozen=True):
    """`live` picks those that hold something. `prefix` is the start of a `public_id`."""

    namespace: str | None = None
    job: str | None = None
    group: str | None = None
    node: str | None = None
    evaluation: Key | None = None
    status: tuple[AllocationState, ...] = ()
    live: bool | None = None
    prefix: str = ""


class AllocationSummary(Value, frozen=True):
    """`phase` is what Bayplan wants, and `status` is what happened."""

    id: int
    public_id: str
    namespace: str
    job: str
    group: str
    index: int
    version: int | None
    foreign: bool
    node: str
    phase: AllocationPhase
    status: AllocationState
    healthy: bool | None
    canary: bool
    message: str
    stop_reason: str
    amounts: dict[str, int]
    cards: list[str]
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class AllocationPage(Value, frozen=True):
    total: int
    items: list[AllocationSummary]


class Held(Value, frozen=True):
    """One thing that an allocation holds, in words, with secrets masked."""

    resource: str
    what: str
    task: str = ""
    label: str = ""


class AllocationDetail(AllocationSummary, frozen=True):
    """`after` lists what must end before it starts. Viewers get none of the agent's words."""

    holds: list[Held]
    tasks: dict[str, TaskStatus]
    checks: tuple[CheckResult, ...]
    after: list[int]
    replaces: int | None
    attempt: int


class LogsQuery(Input, frozen=True):
    """A negative `offset` counts back from the end. `follow` waits a moment for more."""

    task: str = ""
    stream: Literal["stdout", "stderr"] = "stdout"
    offset: Annotated[int, Meta(gt=-(2**53), lt=2**53)] = -65536
    follow: bool = False


class LogsReply(Value, frozen=True):
    """Ask again from `next_offset` until `ended`."""

    task: str
    text: str
    offset: int
    next_offset: int
    ended: bool
