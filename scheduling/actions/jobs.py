"""Submitting, stopping, scaling and reverting jobs, each with its dry run."""

from collections.abc import Sequence
from functools import partial

from accounts.actors import Actor
from cluster.problems import InvalidInput, Problem
from scheduling import jobspec
from scheduling.actions import versions
from scheduling.actions.change import Change
from scheduling.actions.errors import Conflict, NotFound
from scheduling.actions.previews import Applied, JobPlan, perform, preview
from scheduling.actions.receipts import commit_once
from scheduling.actions.versions import Submission, Submitted, add_version, recall
from scheduling.jobspec.spec import JobKey
from scheduling.lifecycle import rollout
from scheduling.models import Evaluation, Job, JobVersion


def submit_jobs(
    actor: Actor, submissions: Sequence[Submission], *, idempotency_key: str = ""
) -> list[Submitted]:
    """Store all of these jobs or none. A worker places them."""
    specs = [submission.job.spec for submission in submissions]
    for spec in specs:
        versions.authorize(actor, spec)

    def submit(change: Change) -> list[Submitted]:
        known = change.jobs_named(spec.key for spec in specs)  # One query for them all.
        indexes = {key: job.modify_index for key, job in known.items()}
        answers = []
        for submission in submissions:
            job = _store(change, actor, submission)
            answers.append(Submitted.of(job, changed=job.modify_index != indexes.get(job.key)))
        for spec in specs:  # Last, since a parent may come later in the batch.
            if spec.after:
                versions.check_parents(change, spec)
        return answers

    documents = [submission.job.document for submission in submissions]
    return commit_once(actor, idempotency_key, documents, submit)


def plan_job(actor: Actor, job: jobspec.Job) -> JobPlan:
    notices = tuple(versions.refusal_of(actor, job.spec).splitlines())
    step = partial(_submit, actor=actor, submission=Submission(job))
    return preview(actor, job.spec.key, job.document, step, notices)


def apply_job(actor: Actor, submission: Submission, token: str) -> Applied:
    job = submission.job
    versions.authorize(actor, job.spec)
    step = partial(_submit, actor=actor, submission=submission)
    return perform(actor, job.spec.key, job.document, step, token)


def _submit(change: Change, actor: Actor, submission: Submission) -> Job:
    job = _store(change, actor, submission)
    if submission.job.spec.after:
        versions.check_parents(change, submission.job.spec)
    return job


def _store(change: Change, actor: Actor, submission: Submission) -> Job:
    new, key = submission.job, submission.job.spec.key
    job = change.jobs_named([key]).get(key)
    versions.check_index(key, job, submission.check_index)
    versions.admit(change, new.spec, job)
    before = {"version": job.version} if job and not job.purged else None
    if job and versions.is_repeat(job, new):
        change.evaluate(job, Evaluation.Trigger.SUBMIT)
    else:
        job = add_version(change, actor, new, source=submission.source)
    change.audit(actor, "job.submit", f"job/{key}", before, {"version": job.version})
    return job


def plan_stop(actor: Actor, key: JobKey) -> JobPlan:
    return preview(actor, key, "stop", partial(_stop, actor=actor, key=key, purge=False))


def stop_job(actor: Actor, key: JobKey, *, purge: bool = False, token: str = "") -> Applied:
    """Stop a job. The children of a template go on. A purged job is hidden, then deleted."""
    return perform(actor, key, "stop", partial(_stop, actor=actor, key=key, purge=purge), token)


def _stop(change: Change, actor: Actor, key: JobKey, purge: bool) -> Job:
    job = change.job(key)
    change.audit(actor, "job.purge" if purge else "job.stop", f"job/{key}", {"status": job.status})
    if not job.stopped:
        job.stopped, job.ended_at = True, None
        versions.mark_modified(change, job)
        job.rollout = job.rollout and rollout.cancel(job.rollout, "The job was stopped", change.now)
    job.purged = purge
    change.evaluate(job, Evaluation.Trigger.STOP)
    return job


def plan_scale(actor: Actor, key: JobKey, group: str, count: int) -> JobPlan:
    step = partial(_scale, actor=actor, key=key, group=group, count=count, index=None)
    return preview(actor, key, ("scale", group, count), step)


def scale_job(
    actor: Actor,
    key: JobKey,
    group: str,
    count: int,
    *,
    check_index: int | None = None,
    token: str = "",
) -> Applied:
    step = partial(_scale, actor=actor, key=key, group=group, count=count, index=check_index)
    return perform(actor, key, ("scale", group, count), step, token)


def _scale(
    change: Change, actor: Actor, key: JobKey, group: str, count: int, index: int | None
) -> Job:
    job = change.job(key)
    versions.check_index(key, job, index)
    if job.stopped:
        raise Conflict(f'"{key}" is stopped. Submit it again first')
    new = jobspec.scaled(recall(job.current), group, count)
    was = next(g.count for g in job.current.spec.groups if g.name == group)
    change.audit(actor, "job.scale", f"job/{key}", {group: was}, {group: count})
    if was == count:
        change.evaluate(job, Evaluation.Trigger.SUBMIT)
        return job
    note = f'Scaled "{group}" from {was} to {count}'
    return add_version(change, actor, new, source=job.current.source, note=note, scaling=True)


def plan_revert(actor: Actor, key: JobKey, version: int) -> JobPlan:
    step = partial(_revert, actor=actor, key=key, number=version, index=None)
    return preview(actor, key, ("revert", version), step)


def revert_job(
    actor: Actor, key: JobKey, version: int, *, check_index: int | None = None, token: str = ""
) -> Applied:
    step = partial(_revert, actor=actor, key=key, number=version, index=check_index)
    return perform(actor, key, ("revert", version), step, token)


def _revert(change: Change, actor: Actor, key: JobKey, number: int, index: int | None) -> Job:
    job = change.job(key)
    versions.check_index(key, job, index)
    if number == job.version and not job.stopped:
        raise InvalidInput(Problem(f'"{key}" is at version {number} already'))
    old = JobVersion.objects.filter(job=job.id, number=number).first()
    if old is None:
        raise NotFound(f'"{key}" has no version {number}')
    versions.authorize(actor, old.spec)
    versions.admit(change, old.spec, job)
    before = {"version": job.version}
    add_version(change, actor, recall(old), source=old.source, note=f"Reverted to version {number}")
    if old.spec.after:
        versions.check_parents(change, old.spec)
    change.audit(actor, "job.revert", f"job/{key}", before, {"version": job.version, "of": number})
    return job
