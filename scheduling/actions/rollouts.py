"""An operator's hand on a rollout: promote, pause, resume and fail."""

from functools import partial

from accounts.actors import Actor
from scheduling.actions import holds
from scheduling.actions.change import Change, changing
from scheduling.actions.errors import Conflict
from scheduling.actions.previews import Applied, JobPlan, perform, preview
from scheduling.actions.settling import fail_current_rollout
from scheduling.actions.versions import Submitted
from scheduling.jobspec.spec import JobKey
from scheduling.lifecycle import rollout
from scheduling.models import Evaluation, Job


def plan_promotion(actor: Actor, key: JobKey) -> JobPlan:
    return preview(actor, key, "promote", partial(_promote, actor=actor, key=key))


def promote_rollout(actor: Actor, key: JobKey, *, token: str = "") -> Applied:
    return perform(actor, key, "promote", partial(_promote, actor=actor, key=key), token)


def _promote(change: Change, actor: Actor, key: JobKey) -> Job:
    job, active = _active(change, key)
    if not active.awaits_promotion:
        raise Conflict(f'"{key}" has no canaries that are all healthy and wait to be promoted')
    job.rollout = rollout.promote(active, change.now)
    holds.review(change, job)
    change.evaluate(job, Evaluation.Trigger.ROLLOUT)
    change.audit(actor, "rollout.promote", f"job/{key}", after={"version": job.version})
    return job


def pause_rollout(actor: Actor, key: JobKey, *, paused: bool = True) -> Submitted:
    with changing() as change:
        job, active = _active(change, key)
        job.rollout = rollout.pause(active, change.now, paused=paused)
        holds.review(change, job)
        change.evaluate(job, Evaluation.Trigger.ROLLOUT)
        action = "rollout.pause" if paused else "rollout.resume"
        change.audit(actor, action, f"job/{key}", active.status, job.rollout.status)
    return Submitted.of(job, changed=False)


def fail_rollout(actor: Actor, key: JobKey) -> Submitted:
    """Replace nothing more, and go back to the stable version if the job has `auto_revert`."""
    with changing() as change:
        job, active = _active(change, key)
        version = job.version
        change.audit(actor, "rollout.fail", f"job/{key}", active.status, "failed")
        fail_current_rollout(change, job, f"Failed by {actor.name}")
    return Submitted.of(job, changed=job.version != version)


def _active(change: Change, key: JobKey) -> tuple[Job, rollout.Rollout]:
    job = change.job(key)
    if not (job.rollout and job.rollout.active):
        raise Conflict(f'"{key}" has no rollout in progress')
    return job, job.rollout
