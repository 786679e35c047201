"""Reading, planning and changing jobs."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta

from cluster.nodespec.spec import Algorithm
from cluster.problems import Problem
from cluster.rest import ErrorReply, Input
from cluster.value import Value
from scheduling.api.values.common import Count, InNamespace, Key, Wait
from scheduling.api.values.jobs import EvaluationSummary
from scheduling.engine.result import NodeVerdict, Plan
from scheduling.jobspec import FieldChange

MAX_BATCH = 5000


class JobInput(Input, frozen=True):
    """Either `source`, the text of a job file, or `job`, its JSON once parsed.

    `algorithm` overrides the job's own and the cluster's. `files` is all that `file()` can read.
    """

    source: str | None = None
    job: dict[str, Any] | None = None
    file: str = ""
    variables: dict[str, str] = {}
    var_files: dict[str, str] = {}
    files: dict[str, str] = {}
    algorithm: Algorithm | None = None


class SubmitRequest(JobInput, frozen=True):
    """With `check_index`, the job's `modify_index` must still be that. 0 means a new job."""

    check_index: Key | None = None


class BatchRequest(Input, frozen=True):
    jobs: Annotated[list[SubmitRequest], Meta(min_length=1, max_length=MAX_BATCH)]


class ApplyRequest(JobInput, frozen=True, kw_only=True):
    """The job exactly as it was planned, and the plan's token."""

    token: Annotated[str, Meta(min_length=1)]


class WhyRequest(JobInput, frozen=True, kw_only=True):
    node: str


class ChangeRequest(Input, frozen=True):
    """`dry_run` only shows the plan. Sending its `token` makes that plan binding."""

    dry_run: bool = False
    token: str = ""


class StopRequest(ChangeRequest, frozen=True):
    purge: bool = False


class ScaleRequest(ChangeRequest, frozen=True, kw_only=True):
    group: str
    count: Count


class RevertRequest(ChangeRequest, frozen=True, kw_only=True):
    version: Count


class PauseRequest(Input, frozen=True):
    paused: bool = True


class DispatchRequest(Input, frozen=True):
    meta: dict[str, str] = {}
    payload: bytes = b""


class LaunchQuery(InNamespace, frozen=True):
    wait: Wait = 0


class WhyQuery(InNamespace, frozen=True, kw_only=True):
    node: str


class ParseReply(Value, frozen=True):
    """The job in Nomad's JSON form, and the same written as HCL."""

    job: dict[str, Any]
    source: str


class PlanReply(Value, frozen=True, tag="plan"):
    """`plan` is binding. `forecast` is where a rollout ends, if it takes more steps.

    `version` is that of the job that runs now, and null for a new job.
    """

    plan: Plan
    forecast: Plan | None
    diff: tuple[FieldChange, ...]
    version: int | None
    modify_index: int
    next_launch: datetime | None
    token: str


class DraftReply(Value, frozen=True):
    """Either `problems` or a `preview`. `job` is there whenever the text could be read."""

    problems: tuple[Problem, ...]
    job: dict[str, Any] | None
    preview: PlanReply | None


class SubmitReply(Value, frozen=True):
    """The job is stored. `evaluation` is there when the request asked to wait for it."""

    namespace: str
    job: str
    version: int
    modify_index: int
    changed: bool
    evaluation_id: int
    evaluation: EvaluationSummary | None = None


class BatchReply(Value, frozen=True):
    jobs: list[SubmitReply]


class AppliedReply(Value, frozen=True, tag="applied"):
    submitted: SubmitReply
    plan: Plan


class ConflictReply(ErrorReply, frozen=True):
    """When `code` is "stale_plan", `fresh` is the plan to show in place of the refused one."""

    fresh: PlanReply | None = None


class WhyReply(Value, frozen=True):
    groups: tuple[NodeVerdict, ...]


class Starter(Value, frozen=True):
    name: str
    title: str
    source: str


class StarterList(Value, frozen=True):
    items: list[Starter]
