"""Jobs, their versions and their evaluations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

from msgspec.structs import asdict, replace

from scheduling import actions, jobspec
from scheduling.api.values.jobs import (
    EvaluationStatus,
    EvaluationSummary,
    GroupSummary,
    JobDetail,
    JobStatus,
    JobSummary,
    RolloutGroup,
    RolloutReply,
    VersionSummary,
)
from scheduling.engine import Snapshot
from scheduling.jobspec.spec import JobKey, JobType, Update
from scheduling.lifecycle.rollout import take_census
from scheduling.models import Evaluation, Job, JobVersion, Result

Tally = Mapping[str, Mapping[str, int]]  # Allocations by group and status.


def job_summaries(jobs: Sequence[Job]) -> list[JobSummary]:
    tallies = actions.tallies([job.id for job in jobs])
    return [_summary(job, tallies.get(job.id, {})) for job in jobs]


def _summary(job: Job, tally: Tally) -> JobSummary:
    return JobSummary(
        id=job.name,
        namespace=job.namespace,
        parent=job.parent,
        type=JobType(job.type),
        priority=job.priority,
        pool=job.pool,
        status=cast(JobStatus, job.status),
        version=job.version,
        modify_index=job.modify_index,
        counts=dict(sum(map(Counter, tally.values()), Counter[str]())),
        waiting=sum(unplaced.count for unplaced in job.unplaced),
        unplaced=job.unplaced,
        error=job.error,
        rollout=job.rollout,
        submitted_at=job.submitted_at,
        waiting_since=job.waiting_since,
        next_launch=job.schedule.next_at if job.schedule else None,
    )


def job_detail(job: Job, *, sensitive: bool) -> JobDetail:
    tally = actions.tallies([job.id]).get(job.id, {})
    spec, document = job.current.spec, job.current.document
    groups = [
        GroupSummary(g.name, g.count, [task.name for task in g.tasks], dict(tally.get(g.name, {})))
        for g in spec.groups
    ]
    return JobDetail(
        **asdict(_summary(job, tally)),
        groups=groups,
        stopped=job.stopped,
        stable_version=job.stable_version,
        deferred=job.deferred,
        evaluation_id=job.evaluation_id,
        periodic=spec.periodic,
        parameterized=spec.parameterized,
        skipped_launch=job.schedule.skipped if job.schedule else "",
        job=document if sensitive else jobspec.redacted(document),
    )


def version_summaries(
    job: Job, versions: Sequence[JobVersion], *, sensitive: bool
) -> list[VersionSummary]:
    by_number = {version.number: version for version in versions}
    summaries = []
    for version in versions:
        previous, current = by_number.get(version.number - 1), version.number == job.version
        comparable = previous is not None or version.number == 0
        summaries.append(
            VersionSummary(
                version=version.number,
                note=version.note,
                submitted_by=version.submitted_by,
                created_at=version.created_at,
                current=current,
                stable=version.number == job.stable_version,
                rollout=job.rollout if current else version.rollout,
                diff=diff(previous, version, sensitive=sensitive) if comparable else None,
            )
        )
    return summaries


def diff(
    old: JobVersion | None, new: JobVersion, *, sensitive: bool
) -> tuple[jobspec.FieldChange, ...]:
    changes = jobspec.diff(old.document if old else None, new.document)
    return changes if sensitive else jobspec.redacted_diff(changes)


def rollout(job: Job, snapshot: Snapshot) -> RolloutReply:
    spec, allocations = job.current.spec, list(snapshot.allocations_of(job.key))
    groups = []
    for group in spec.groups:
        # A census counts only the groups that roll out, and this one is to be counted anyway.
        census = take_census(replace(spec, groups=(replace(group, update=Update()),)), allocations)
        groups.append(
            RolloutGroup(
                name=group.name,
                desired=group.count,
                current=census.current,
                healthy=census.healthy,
                canaries=census.canaries,
                outdated=census.outdated,
            )
        )
    return RolloutReply(job.version, job.rollout, groups)


def evaluation_summary(evaluation: Evaluation, job: JobKey) -> EvaluationSummary:
    return EvaluationSummary(
        id=evaluation.id,
        namespace=job.namespace,
        job=job.id,
        trigger=evaluation.trigger,
        status=cast(EvaluationStatus, evaluation.status),
        created_at=evaluation.created_at,
        evaluated=evaluation.result is not None,
        **asdict(evaluation.result or Result()),
    )
