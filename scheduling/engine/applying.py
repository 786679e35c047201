"""Carries plans out on a snapshot, for a commit or for a rehearsal."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from cluster.nodespec.spec import ClusterSpec
from scheduling.engine.draft import allocation_for
from scheduling.engine.planner import NEW, plan, to_the_end
from scheduling.engine.result import DEVICES, INSTANCES, Plan
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Hold, Owner, Phase, Progress
from scheduling.jobspec.spec import JobSpec


class Applied(NamedTuple):
    created: list[Allocation]  # In the order of `Plan.placed`.
    changed: list[Allocation]


def apply(
    snapshot: Snapshot, job: JobSpec, decided: Plan, first_id: int, holds: Mapping[str, Hold] = {}
) -> Applied:
    """Change the snapshot that the plan was made on. New allocations count up from `first_id`."""
    owners: dict[tuple[str, int | None], Owner]
    owners = {(group.name, None): Owner.of(job, group) for group in job.groups}
    for name, hold in holds.items():
        for version in hold.versions.values():
            owners[name, version.number] = Owner.of(version.spec, version.group(name))
    updated = filter(None, (snapshot.allocation(it.id) for it in decided.updated))
    ended = filter(None, (snapshot.allocation(it.id) for it in decided.stopped + decided.preempted))
    changed = [replace(old, owner=owners[old.owner.group, None]) for old in updated]
    changed += [replace(old, phase=Phase.STOPPING) for old in ended]
    created = [
        allocation_for(owners[placement.group, placement.version], placement, allocation_id)
        for allocation_id, placement in enumerate(decided.placed, first_id)
    ]
    snapshot.put_allocations(changed + created)
    return Applied(created, changed)


def freed_by(allocation: Allocation) -> frozenset[str]:
    """What its end makes available, in the words of `Unplaced.short_of`."""
    booking = allocation.booking
    items = (held.resource for held in booking.items)
    return frozenset([*booking.amounts, *items, INSTANCES, *[DEVICES] * bool(booking.cards)])


def rehearse(scratch: Snapshot, jobs: Iterable[tuple[JobSpec, Progress]]) -> list[Plan]:
    """Take each job to the end of its rollout or drain, changing `scratch` as it goes."""
    return list(_rehearsal(scratch, jobs))


def simulate(cluster: ClusterSpec, jobs: Iterable[JobSpec]) -> Iterator[Plan]:
    return _rehearsal(Snapshot.of(cluster), ((job, NEW) for job in jobs))


def _rehearsal(scratch: Snapshot, jobs: Iterable[tuple[JobSpec, Progress]]) -> Iterator[Plan]:
    next_id = scratch.next_id()
    for job, progress in jobs:
        if not progress.counted:
            scratch.demand = scratch.demand.after(job)
        decided = plan(scratch, job, replace(to_the_end(progress), counted=True))
        created, changed = apply(scratch, job, decided, next_id, progress.holds)
        scratch.remove_allocations(it.id for it in changed if it.phase is Phase.STOPPING)
        next_id += len(created)
        yield decided
