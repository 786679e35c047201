"""Children of a template: dispatched, periodic, and those that follow other jobs."""

import secrets
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from accounts.actors import SYSTEM, Actor
from cluster.problems import InvalidInput, Problem
from scheduling import jobspec
from scheduling.actions.change import Change
from scheduling.actions.errors import Conflict
from scheduling.actions.previews import JobPlan, preview
from scheduling.actions.receipts import commit_once
from scheduling.actions.versions import Submitted, add_version, recall
from scheduling.jobspec.spec import JobKey
from scheduling.lifecycle import launches
from scheduling.models import Job, bulk


def dispatch_job(
    actor: Actor,
    key: JobKey,
    meta: Mapping[str, str] = {},
    payload: bytes = b"",
    *,
    idempotency_key: str = "",
) -> Submitted:
    def dispatch(change: Change) -> list[Submitted]:
        return [Submitted.of(_dispatch(change, actor, key, meta, payload))]

    [submitted] = commit_once(actor, idempotency_key, (key, dict(meta), payload), dispatch)
    return submitted


def launch_job(actor: Actor, key: JobKey, *, idempotency_key: str = "") -> Submitted:
    """Launch a scheduled job now, whatever its schedule says."""

    def launch(change: Change) -> list[Submitted]:
        return [Submitted.of(_launch_now(change, actor, key))]

    [submitted] = commit_once(actor, idempotency_key, (key, "launch"), launch)
    return submitted


def plan_child(
    actor: Actor, key: JobKey, meta: Mapping[str, str] = {}, payload: bytes = b""
) -> JobPlan:
    """Where a dispatch or a launch would go now. It has no token: a child joins the queue."""

    def step(change: Change) -> Job:
        if meta or payload or _template(change, key).current.spec.parameterized:
            return _dispatch(change, actor, key, meta, payload)
        return _launch_now(change, actor, key)

    return replace(preview(actor, key, "child", step), token="")


def _dispatch(
    change: Change, actor: Actor, key: JobKey, meta: Mapping[str, str], payload: bytes
) -> Job:
    template = _template(change, key)
    if not template.current.spec.parameterized:
        raise InvalidInput(Problem(f'"{key}" is not parameterized, so it cannot be dispatched'))
    name = f"{key.id}/dispatch-{int(change.now.timestamp())}-{secrets.token_hex(4)}"
    new = jobspec.child(recall(template.current), name, dict(meta), payload)
    change.audit(actor, "job.dispatch", f"job/{key}", after={"child": name})
    return add_version(change, actor, new, payload=payload or None)


def _launch_now(change: Change, actor: Actor, key: JobKey) -> Job:
    template = _template(change, key)
    spec = template.current.spec
    if spec.parameterized or not spec.is_template:
        raise InvalidInput(Problem(f'"{key}" has no schedule, so it cannot be launched'))
    return _launch(change, actor, template, change.now)


def launch_due(change: Change, template: Job) -> None:
    """Make the launches that are due.

    Each happens exactly once, since the child and the template's next time are one commit.
    """
    spec, schedule = template.current.spec, template.schedule
    if schedule is None or template.stopped or spec.parameterized:
        return
    periodic = spec.periodic
    if spec.after:
        exclusive = periodic is None or periodic.prohibit_overlap
        held = (periodic and not periodic.enabled) or (exclusive and _has_child(change, template))
        while not held and (spent := launches.spend(schedule, spec.after)):
            _launch(change, SYSTEM, template, change.now)
            schedule, held = spent, exclusive
    elif periodic:
        overlapping = periodic.prohibit_overlap and _has_child(change, template)
        schedule, due = launches.tick(schedule, periodic, overlapping=overlapping, now=change.now)
        if due:
            _launch(change, SYSTEM, template, due)
    template.schedule = schedule


def _template(change: Change, key: JobKey) -> Job:
    template = change.job(key)
    if template.stopped:
        raise Conflict(f'"{key}" is stopped. Submit it again first')
    return template


def _launch(change: Change, actor: Actor, template: Job, due: datetime) -> Job:
    second = int(due.timestamp())
    while change.jobs_named(
        [key := JobKey(template.namespace, f"{template.name}/periodic-{second}")]
    ):
        second += 1  # A forced launch, or one that follows another job, took this name.
    child = add_version(change, actor, jobspec.child(recall(template.current), key.id))
    child.current.created_at = due
    change.audit(actor, "job.launch", f"job/{template}", after={"child": key.id})
    return child


def _has_child(change: Change, template: Job) -> bool:
    """Whether one of its launches has not finished."""
    change.flush()
    where = "parent > '' AND parent = %s AND ended_at IS NULL AND namespace = %s LIMIT 1"
    return bool(bulk.select(Job, ("id",), where, template.name, template.namespace))
