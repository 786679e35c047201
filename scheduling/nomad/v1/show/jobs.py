"""Jobs, their versions and their summaries."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from django.db.models import Count

from scheduling import actions, jobspec
from scheduling.api.show.jobs import Tally
from scheduling.jobspec.spec import JobKey
from scheduling.lifecycle.rollout import RolloutStatus
from scheduling.models import Job, JobVersion
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show.times import nanoseconds

_DEAD = (Job.Status.STOPPING, Job.Status.STOPPED, Job.Status.COMPLETE, Job.Status.FAILED)
_COUNTED = {
    "Starting": ("blocked", "pending"),
    "Running": ("running",),
    "Complete": ("complete", "stopped"),
    "Failed": ("failed",),
    "Lost": ("lost",),
    "Unknown": (),
}


def status(job: Job, tally: Tally) -> str:
    """Nomad's three words for Bayplan's eight."""
    live = any(name in counts for counts in tally.values() for name in ("pending", "running"))
    return _status(job.status, live=live)


def _status(status: str, *, live: bool) -> str:
    if status in _DEAD:
        return "dead"
    waits = status in (Job.Status.PENDING, Job.Status.WAITING)
    return "pending" if waits and not live else "running"


def tally_of(job: Job) -> Tally:
    return actions.tallies([job.id])[job.id]


def whole(job: Job, version: JobVersion, tally: Tally, *, sensitive: bool) -> Json:
    document = jobspec.for_nomad(version.document, masked=not sensitive)
    if "Periodic" in document:
        document["Periodic"].setdefault("SpecType", "cron")  # The command cannot do without it.
    rollout = job.rollout if version.number == job.version else version.rollout
    succeeded = rollout is not None and rollout.status is RolloutStatus.SUCCESSFUL
    return {
        **dict.fromkeys(("Periodic", "ParameterizedJob", "Meta")),
        "AllAtOnce": False,
        "Dispatched": False,
        **document,
        **_state(job, version, tally),
        "Stable": succeeded or version.number == job.stable_version,
        "Payload": None,
    }


def _state(job: Job, version: JobVersion, tally: Tally) -> Json:
    return {
        "Name": version.spec.name or job.name,
        "ParentID": job.parent,
        "Stop": job.stopped and version.number == job.version,
        "Status": status(job, tally),
        "StatusDescription": job.error,
        "Version": version.number,
        "SubmitTime": nanoseconds(version.created_at),
        "CreateIndex": 1,
        "ModifyIndex": job.revision,
        "JobModifyIndex": job.modify_index,
    }


def stubs(jobs: Sequence[Job]) -> Iterator[tuple[Job, Json]]:
    tallies, children = actions.tallies(job.id for job in jobs), _children(jobs)
    for job in jobs:
        spec, tally = job.current.spec, tallies[job.id]
        stub = {
            "ID": job.name,
            "Namespace": job.namespace,
            "Type": job.type,
            "Priority": job.priority,
            "Datacenters": spec.datacenters,
            "NodePool": job.pool,
            "Periodic": bool(spec.periodic or spec.after),
            "ParameterizedJob": bool(spec.parameterized),
            "JobSummary": _summary(job, tally, children[job.key]),
            **_state(job, job.current, tally),
        }
        yield job, stub


def summary(job: Job) -> Json:
    return _summary(job, tally_of(job), _children([job])[job.key])


def _summary(job: Job, tally: Tally, children: Mapping[str, int]) -> Json:
    queued = {unplaced.group: unplaced.count - unplaced.kept for unplaced in job.unplaced}
    groups = {
        group.name: {
            "Queued": queued.get(group.name, 0),
            **{
                heading: sum(tally.get(group.name, {}).get(name, 0) for name in names)
                for heading, names in _COUNTED.items()
            },
        }
        for group in job.current.spec.groups
    }
    return {
        "JobID": job.name,
        "Namespace": job.namespace,
        "Summary": groups,
        "Children": {n.title(): children.get(n, 0) for n in ("pending", "running", "dead")},
        "CreateIndex": 1,
        "ModifyIndex": job.revision,
    }


def _children(jobs: Sequence[Job]) -> Mapping[JobKey, Counter[str]]:
    counts = defaultdict[JobKey, Counter[str]](Counter)
    if templates := [job.name for job in jobs if job.schedule]:
        rows = Job.objects.filter(parent__gt="", parent__in=templates, purged=False)
        grouped = rows.values_list("namespace", "parent", "status").annotate(count=Count("id"))
        for namespace, parent, state, count in grouped:
            counts[JobKey(namespace, parent)][_status(state, live=False)] += count
    return counts


def scale_status(job: Job) -> Json:
    health = job.allocations.filter(phase="wanted").values_list("group", "healthy")
    live, tally = Counter(health), tally_of(job)
    groups = {
        group.name: {
            "Desired": group.count,
            "Placed": sum(live[group.name, healthy] for healthy in (True, False, None)),
            "Running": tally.get(group.name, {}).get("running", 0),
            "Healthy": live[group.name, True],
            "Unhealthy": live[group.name, False],
            "Events": None,
        }
        for group in job.current.spec.groups
    }
    return {
        "JobID": job.name,
        "Namespace": job.namespace,
        "JobCreateIndex": 1,
        "JobModifyIndex": job.modify_index,
        "JobStopped": job.stopped,
        "TaskGroups": groups,
    }
