"""Rollouts, which Nomad calls deployments. One has the id of the version that it rolls out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import F, Q, QuerySet

from cluster.durations import SECOND
from scheduling.jobspec.spec import Update
from scheduling.lifecycle.rollout import Rollout, RolloutStatus
from scheduling.models import Allocation, Evaluation, JobVersion, public_id
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show.times import moment, nanoseconds

_DESCRIPTIONS = {
    RolloutStatus.RUNNING: "Deployment is running",
    RolloutStatus.PAUSED: "Deployment is paused",
    RolloutStatus.SUCCESSFUL: "Deployment completed successfully",
}


def rows() -> QuerySet[JobVersion]:
    is_current = Q(job__current=F("id"), job__rollout__isnull=False)
    versions = JobVersion.objects.filter(Q(rollout__isnull=False) | is_current, job__purged=False)
    return versions.select_related("job").defer("document", "source", "payload", "owners")


def rollout_of(version: JobVersion) -> Rollout:
    rollout = version.job.rollout if version.job.current_id == version.id else version.rollout
    assert rollout is not None
    return rollout


def id_for(evaluation: Evaluation) -> str:
    """The deployment that the command goes on to watch, if it is one that will end by itself."""
    result = evaluation.result
    if not result or result.unplaced or evaluation.trigger == Evaluation.Trigger.STOP:
        return ""
    earlier = JobVersion.objects.filter(
        job=evaluation.job_id, created_at__lte=evaluation.created_at
    )
    version = rows().filter(id__in=earlier.order_by("-number").values("id")[:1]).first()
    if version is None:
        return ""
    # A scale inherits the rollout before it, and is not to blame for its failure.
    rollout = rollout_of(version)
    return "" if rollout.halted and rollout.started_at < version.created_at else version.public_id


def items(versions: Sequence[JobVersion]) -> Iterator[tuple[JobVersion, Json]]:
    placed = defaultdict[tuple[int | None, str], list[Allocation]](list)
    own = Allocation.objects.filter(job__in={v.job_id for v in versions}, version__in=versions)
    for allocation in own.only("version", "group", "healthy", "canary", "phase"):
        placed[allocation.version_id, allocation.group].append(allocation)
    for version in versions:
        job, rollout = version.job, rollout_of(version)
        groups = {
            group.name: _group(
                rollout,
                group.update,
                None if version.spec.type.on_every_node else group.count,
                placed[version.id, group.name],
            )
            for group in version.spec.groups
            if group.update
        }
        description = rollout.message or _DESCRIPTIONS.get(rollout.status, "")
        if rollout.awaits_promotion:
            description = "Deployment is running but requires manual promotion"
        deployment = {
            "ID": version.public_id,
            "Namespace": job.namespace,
            "JobID": job.name,
            "JobVersion": version.number,
            "JobModifyIndex": job.modify_index,
            "JobSpecModifyIndex": job.modify_index,
            "JobCreateIndex": 1,
            "IsMultiregion": False,
            "TaskGroups": groups,
            "Status": rollout.status,
            "StatusDescription": description,
            "CreateIndex": version.id,
            "ModifyIndex": job.revision,
            "CreateTime": nanoseconds(version.created_at),
            "ModifyTime": nanoseconds(version.created_at),
        }
        yield version, deployment


def deployment(version: JobVersion) -> Json:
    [(_, item)] = items([version])
    return item


def _group(rollout: Rollout, update: Update, count: int | None, placed: list[Allocation]) -> Json:
    desired = len(placed) if count is None else count
    canaries = [public_id(allocation.id) for allocation in placed if allocation.canary]
    unhealthy = sum(allocation.healthy is False for allocation in placed)
    healthy = sum(bool(allocation.healthy) for allocation in placed)
    if rollout.status is RolloutStatus.SUCCESSFUL:
        healthy = desired  # They were, even if they have passed on to a later version.
    return {
        "DesiredTotal": desired,
        "PlacedAllocs": max(len(placed), healthy),
        "HealthyAllocs": healthy,
        "UnhealthyAllocs": unhealthy,
        "DesiredCanaries": update.canary if canaries or rollout.promoted else 0,
        "PlacedCanaries": canaries or None,
        "Promoted": rollout.promoted and update.canary > 0,
        "AutoRevert": update.auto_revert,
        "AutoPromote": update.auto_promote,
        "ProgressDeadline": round(update.progress_deadline_s * SECOND),
        "RequireProgressBy": moment(rollout.deadline),
    }
