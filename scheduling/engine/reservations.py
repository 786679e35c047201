"""Room that is kept for a job that has waited long."""

from collections.abc import Collection

import numpy as np

from scheduling.engine.eligibility import Check
from scheduling.engine.findings import Finding
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Reservation
from scheduling.jobspec.spec import JobSpec


def reserved_nodes(snapshot: Snapshot, job: JobSpec) -> Check | None:
    kept = {node: kept.job for kept in _ahead_of(snapshot, job) for node in kept.nodes}
    if not kept:
        return None
    rows = snapshot.fleet.row
    passed = np.ones(len(rows), np.bool_)
    passed[[rows[name] for name in kept if name in rows]] = False
    return Check(
        passed,
        "room is kept for a job that has waited longer",
        lambda node: Finding(after=f"for {kept[node.spec.name]}"),
    )


def reserved_resources(snapshot: Snapshot, job: JobSpec, names: Collection[str]) -> list[str]:
    """Why the job may not take these cluster-wide resources now."""
    return [
        f"{name} is kept for {kept.job}, which has waited longer"
        for kept in _ahead_of(snapshot, job)
        for name in kept.resources
        if name in names
    ]


def _ahead_of(snapshot: Snapshot, job: JobSpec) -> list[Reservation]:
    """A job yields only to reservations before its own, so two can never block each other."""
    ahead: list[Reservation] = []
    for kept in () if job.type.on_every_node else snapshot.reservations:
        if kept.job == job.key:
            break
        if kept.priority >= job.priority:
            ahead.append(kept)
    return ahead
