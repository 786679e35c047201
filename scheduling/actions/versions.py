"""Admitting a job, and making it the current version."""

from collections.abc import Iterable
from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from msgspec.structs import replace

from accounts.actors import Actor, Role
from cluster.features import ESCAPES
from cluster.problems import InvalidInput, Problem
from cluster.value import Value
from scheduling import jobspec
from scheduling.actions import holds
from scheduling.actions.allocations import live_of
from scheduling.actions.change import Change
from scheduling.actions.errors import Conflict
from scheduling.engine.state import Owner
from scheduling.jobspec.spec import JobKey, JobSpec, Need
from scheduling.lifecycle import launches, outcomes, rollout
from scheduling.models import Evaluation, Job, JobVersion, Source, bulk

LONGEST_ID = 480  # Leaves room in the column for the suffix of a launch.
LONGEST_NAME = 128


class Submission(NamedTuple):
    job: jobspec.Job
    source: Source | None = None
    check_index: int | None = None  # The job's `modify_index` as last seen, or 0 for a new job.


class Submitted(Value, frozen=True):
    namespace: str
    job: str
    version: int
    modify_index: int
    evaluation: int
    changed: bool = True

    @classmethod
    def of(cls, job: Job, *, changed: bool = True) -> "Submitted":
        return cls(
            job.namespace, job.name, job.version, job.modify_index, job.evaluation_id, changed
        )


def needs_of(spec: JobSpec) -> list[Need]:
    return list(dict.fromkeys(need for group in spec.groups for need in group.needs))


def escapes_of(spec: JobSpec) -> list[Need]:
    return [need for need in needs_of(spec) if need.feature in ESCAPES]


def refusal_of(actor: Actor, spec: JobSpec) -> str:
    """Why this user may not submit the job, if they may not."""
    if actor.may(Role.ADMIN):
        return ""
    return "\n".join(
        str(Problem(f"Only an admin may submit {need.what}, which escapes isolation", need.place))
        for need in escapes_of(spec)
    )


def authorize(actor: Actor, spec: JobSpec) -> None:
    if refusal := refusal_of(actor, spec):
        raise PermissionDenied(refusal)


def check_index(key: JobKey, job: Job | None, expected: int | None) -> None:
    found = job.modify_index if job and not job.purged else 0
    if expected is not None and expected != found:
        state = f"is at index {found}" if found else "does not exist"
        raise Conflict(f'The job "{key}" {state}, and index {expected} was expected')


def admit(change: Change, spec: JobSpec, existing: Job | None) -> None:
    """Refuse a job that cannot run here as it is written."""
    problems = [*_too_long(spec), *_unsupported(change, spec)]
    if existing and not (existing.stopped or existing.ended_at):
        before, after = _kind(existing.current.spec), _kind(spec)
        if before != after:
            message = f'"{spec.key}" is a {before} job. Stop it before making it a {after} job'
            problems.append(Problem(message))
    if problems:
        raise InvalidInput(*problems)


def _kind(spec: JobSpec) -> str:
    return f"scheduled or parameterized {spec.type}" if spec.is_template else spec.type


def _too_long(spec: JobSpec) -> Iterable[Problem]:
    if len(spec.id) > LONGEST_ID - (0 if spec.parent else 40):
        yield Problem(f"A job's id can have {LONGEST_ID - 40} characters at most")
    for name in (spec.namespace, spec.node_pool, *(group.name for group in spec.groups)):
        if len(name) > LONGEST_NAME:
            yield Problem(f'The name "{name[:20]}…" has more than {LONGEST_NAME} characters')


def _unsupported(change: Change, spec: JobSpec) -> Iterable[Problem]:
    for need in needs_of(spec):
        nodes = change.snapshot.nodes
        if nodes and all(need.feature in node.spec.lacks for node in nodes.values()):
            verb = "allows" if need.feature in ESCAPES else "can run a job with"
            yield Problem(f"No node here {verb} {need.what}", need.place)


def check_parents(change: Change, spec: JobSpec) -> None:
    """Refuse a job that follows a missing job, or itself."""
    known: dict[str, tuple[str, ...]] = {}
    names = set(spec.after)
    while names:
        found = change.jobs_named(JobKey(spec.namespace, name) for name in names).values()
        parents = {job.name: job.current.spec.after for job in found if not job.purged}
        known |= parents
        names = {name for after in parents.values() for name in after} - known.keys()
    jobspec.check_parents(spec, known)


def is_repeat(job: Job, new: jobspec.Job) -> bool:
    """Whether submitting `new` asks for nothing. After a stop or a failure it asks for a retry."""
    failed = job.outcomes.failed_for_good or (
        job.rollout and job.rollout.status is rollout.RolloutStatus.FAILED
    )
    return not (job.stopped or failed) and job.current.document == new.document


def add_version(
    change: Change,
    actor: Actor,
    new: jobspec.Job,
    *,
    source: Source | None = None,
    payload: bytes | None = None,
    note: str = "",
    scaling: bool = False,
) -> Job:
    """Make `new` the job's current version, and ask for it to be evaluated."""
    spec = new.spec
    job = change.jobs_named([spec.key]).get(spec.key)
    if job and job.purged and not live_of(change.snapshot, job.key):
        job.name = f"{job.name}~{job.id}"  # Out of the way until it is collected.
        job = None
    resumed = job is not None and not (job.stopped or job.ended_at)
    if job is None:
        job = change.add(_first(change, spec))
    else:
        payload = job.current.payload if job.parent else None
        _succeed(change, job, spec, resumed=resumed, scaling=scaling)

    job.current = change.add(
        bulk.new(
            JobVersion,
            id=change.new_id(),
            job_id=job.id,
            number=job.version,
            document=new.document,
            spec=spec,
            source=source,
            payload=payload,
            owners={group.name: Owner.of(spec, group) for group in spec.groups},
            privileged=bool(escapes_of(spec)),
            note=note,
            submitted_by=actor.name,
            created_at=change.now,
        )
    )
    if resumed:
        holds.review(change, job)
    job.parent, job.type, job.priority = spec.parent, spec.type, spec.priority
    job.pool, job.status = spec.node_pool, Job.Status.PENDING
    job.submitted_at = change.now
    mark_modified(change, job)
    change.evaluate(job, Evaluation.Trigger.SUBMIT)
    return job


def mark_modified(change: Change, job: Job) -> None:
    """Two changes in one transaction get different indexes, so a check tells them apart."""
    job.modify_index = max(change.revision, job.modify_index + 1)


def _first(change: Change, spec: JobSpec) -> Job:
    return bulk.new(
        Job,
        id=change.new_id(),
        namespace=spec.namespace,
        name=spec.id,
        version=0,
        modify_index=0,
        rollout=rollout.begin(spec, change.now),
        schedule=launches.begin(spec, change.now) if spec.is_template else None,
        created_at=change.now,
        revision=change.revision,
    )


def _succeed(change: Change, job: Job, spec: JobSpec, *, resumed: bool, scaling: bool) -> None:
    """Decide how much of the job's past the next version inherits."""
    old = job.current.spec
    job.version += 1
    if not resumed:
        job.stable_version = None  # An automatic revert must not revive what was stopped.
    if job.rollout:
        past = rollout.cancel(job.rollout, f"Version {job.version} was submitted", change.now)
        change.update(JobVersion, job.current_id, rollout=past)

    if scaling:  # It brings no new code, so the rollout and the failures stay as they stand.
        if job.stable_version == job.version - 1:
            job.stable_version = job.version
    else:
        job.rollout = rollout.begin(spec, change.now)
        runtimes = {(group.name, group.runtime) for group in old.groups}
        same = {g.name for g in spec.groups if (g.name, g.runtime) in runtimes}
        retried = job.status == Job.Status.FAILED
        carried = outcomes.carry_over(job.outcomes, same if resumed or retried else set())
        job.outcomes = replace(carried, ran=job.outcomes.ran) if resumed else carried

    if not spec.is_template:
        job.schedule = None
    elif not (job.schedule and job.schedule.next_at and resumed and old.periodic == spec.periodic):
        credits = job.schedule.credits if job.schedule and resumed else {}
        job.schedule = replace(launches.begin(spec, change.now), credits=credits)
    job.stopped = job.purged = False
    job.ended_at, job.moves, job.unplaced = None, {}, ()


def recall(version: JobVersion) -> jobspec.Job:
    return jobspec.Job(version.document, version.spec)
