"""Keeping instances at the versions that they run, while a rollout is held.

A rollout is held when it has failed, is paused, or has canaries that are not promoted. What each
instance runs is written down as that begins, since its allocation may be gone when it is replaced.
"""

from collections.abc import Collection, Iterable

from scheduling.actions.allocations import live_of
from scheduling.actions.change import Change
from scheduling.engine.state import Allocation, Hold, Owner, Phase, Slot, Version, slot_of
from scheduling.jobspec.spec import Group
from scheduling.lifecycle import outcomes
from scheduling.models import Job, JobVersion


def review(
    change: Change, job: Job, *, ended: Iterable[Allocation] = (), replaced: Collection[Slot] = ()
) -> None:
    """Call this when the job's rollout has turned, or a plan has changed what a held job runs.

    `ended` have left the snapshot in this very change, and `replaced` gave way to a canary.
    """
    ran: dict[Slot, Owner] = {}
    if groups := _held_groups(job):
        live = (*ended, *live_of(change.snapshot, job.key))
        wanted = [it for it in live if it.phase is Phase.WANTED]
        # A canary stands for its slot only if no other instance does, or did.
        ran = {slot_of(it): it.owner for it in wanted if it.canary}
        ran |= {slot: it for slot, it in job.outcomes.owners.items() if slot not in replaced}
        ran |= {slot_of(it): it.owner for it in wanted if not it.canary}
        behind = {
            owner.group
            for owner in set(ran.values())
            if (group := groups.get(owner.group)) and _is_behind(job, owner, group)
        }
        ran = {slot: owner for slot, owner in ran.items() if owner.group in behind}
    if ran or job.outcomes.ran:
        job.outcomes = outcomes.hold(job.outcomes, ran)


def _held_groups(job: Job) -> dict[str, Group]:
    rollout, spec = job.rollout, job.current.spec
    if rollout and rollout.halted:
        return {group.name: group for group in spec.groups}
    if rollout and rollout.active and not (rollout.promoted or spec.type.on_every_node):
        return {group.name: group for group in spec.groups if group.update and group.update.canary}
    return {}


def _is_behind(job: Job, owner: Owner, group: Group) -> bool:
    """Only new code has canaries, but a halt also stops a change of constraints."""
    if job.rollout and job.rollout.halted:
        return owner.digest != group.digest
    return owner.runtime != group.runtime


def holds_of(job: Job) -> dict[str, Hold]:
    """By group. Only a job that is held costs a query."""
    if job.stopped or not job.outcomes.ran:
        return {}
    stored = JobVersion.objects.filter(job=job.id, number__lt=job.version).order_by("number")
    owners = dict(stored.values_list("number", "owners"))
    numbers = {it.digest: number for number, each in owners.items() for it in each.values()}
    needed = {numbers[it.digest] for it, _ in job.outcomes.ran if it.digest in numbers}
    rows = stored.filter(number__in=needed).values_list("number", "id", "spec")
    versions = {row[0]: Version(*row) for row in rows}
    stable = owners.get(job.stable_version, {}) if job.stable_version is not None else {}

    holds = {}
    for group in job.current.spec.groups:
        slots = {it.digest: held for it, held in job.outcomes.ran if it.group == group.name}
        earlier = {
            digest: versions[numbers[digest]]
            for digest in slots
            if digest != group.digest and digest in numbers
        }
        if earlier:
            known = group.name in stable and stable[group.name].digest in slots
            oldest = min(earlier, key=numbers.__getitem__)
            holds[group.name] = Hold(
                versions=earlier,
                ran={slot: digest for digest, held in slots.items() for slot in held},
                default=stable[group.name].digest if known else oldest,
                settled=job.outcomes.settled_earlier,
            )
    return holds
