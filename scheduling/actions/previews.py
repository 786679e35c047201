"""Showing what an action on a job would do, and then doing exactly that.

Both run the same step. A preview runs it on a draft, and signs the plan that follows.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

import msgspec
from django.core import signing
from msgspec.structs import replace

from accounts.actors import Actor
from cluster.problems import InvalidInput, Problem
from cluster.value import Value
from scheduling import engine, jobspec
from scheduling.actions.change import Change, changing, draft
from scheduling.actions.commit import commit_plan, next_plan, prepare
from scheduling.actions.errors import Conflict
from scheduling.actions.receipts import fingerprint
from scheduling.actions.settling import follow_up
from scheduling.actions.versions import Submitted
from scheduling.engine.result import Commitment, Plan
from scheduling.jobspec import FieldChange
from scheduling.jobspec.spec import JobKey
from scheduling.models import Job

TOKEN_LIFETIME = timedelta(hours=1)
_SALT = "bayplan.plan"

Step = Callable[[Change], Job]
"""Changes a job in memory, and asks for its evaluation."""


class JobPlan(Value, frozen=True):
    plan: Plan  # Binding.
    forecast: Plan | None  # Where a rollout or a drain would end.
    diff: tuple[FieldChange, ...]
    version: int | None  # The job's, before this plan. None if the job is new.
    modify_index: int
    next_launch: datetime | None
    token: str


class Applied(Value, frozen=True):
    submitted: Submitted
    plan: Plan


class StalePlan(Conflict):
    def __init__(self, message: str, fresh: JobPlan) -> None:
        super().__init__(message)
        self.fresh = fresh


class _Promise(Value, frozen=True, array_like=True):
    """What a token says."""

    request: str  # Who asked for what.
    modify_index: int
    commitment: Commitment


def preview(
    actor: Actor, key: JobKey, request: object, step: Step, notices: tuple[str, ...] = ()
) -> JobPlan:
    change = draft()
    before = _visible(change, key)
    old, version = (before.current, before.version) if before else (None, None)
    index = before.modify_index if before else 0
    job = step(change)

    if job.ended_at:
        plan, forecast = next_plan(change, job), None
        notices += (f"The job is {job.status} already, and this would not change it.",)
    else:
        shown = engine.preview(change.snapshot, *prepare(change, job))
        plan, forecast = shown.plan, shown.forecast
    # A template is shown as one launch, which promises nothing about the launches to come.
    binding = Plan(job.name, job.namespace) if job.schedule else plan
    promise = _Promise(_subject(actor, key, request), index, engine.commitment(binding))
    same = old is job.current
    return JobPlan(
        plan=replace(plan, notices=(*notices, *plan.notices)),
        forecast=forecast,
        diff=() if same else jobspec.diff(old.document if old else None, job.current.document),
        version=version,
        modify_index=index,
        next_launch=job.schedule.next_at if job.schedule and not job.stopped else None,
        token=signing.dumps(msgspec.to_builtins(promise), salt=_SALT, compress=True),
    )


def perform(actor: Actor, key: JobKey, request: object, step: Step, token: str) -> Applied:
    """Take the step and commit its plan: the one that `token` promises, or else a fresh one."""
    promise = _read(token, _subject(actor, key, request)) if token else None
    try:
        with changing() as change:
            before = _visible(change, key)
            index = before.modify_index if before else 0
            if promise and promise.modify_index != index:
                raise _Broken("The job has changed since this plan was made")
            job = step(change)
            active = not job.ended_at
            # Every filter runs again, under the lock, for the nodes and cards that were shown.
            plan = next_plan(change, job, promise.commitment.placed if promise else ())
            if promise and engine.commitment(plan) != promise.commitment:
                raise _Broken("The cluster has changed since this plan was made")
            submitted = Submitted.of(job, changed=job.modify_index != index)
            commit_plan(change, job, plan)
            follow_up(change, [job] if active and job.ended_at else [])
    except _Broken as broken:
        raise StalePlan(str(broken), preview(actor, key, request, step)) from None
    return Applied(submitted, plan)


class _Broken(Exception):
    """Leaves the transaction, so that the new plan is made without the lock."""


def _visible(change: Change, key: JobKey) -> Job | None:
    job = change.jobs_named([key]).get(key)
    return None if job is None or job.purged else job


def _subject(actor: Actor, key: JobKey, request: object) -> str:
    return fingerprint((actor.name, actor.user_id, key, request))


def _read(token: str, subject: str) -> _Promise:
    try:
        promise = msgspec.convert(
            signing.loads(token, salt=_SALT, max_age=TOKEN_LIFETIME), _Promise
        )
    except signing.SignatureExpired:
        raise InvalidInput(Problem("This plan is more than an hour old. Plan again")) from None
    except signing.BadSignature:
        raise InvalidInput(Problem("This is not a plan that this server made")) from None
    if promise.request != subject:
        raise InvalidInput(Problem("This plan was made for another user or another request"))
    return promise
