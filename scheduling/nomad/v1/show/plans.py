"""Plans and diffs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cluster.words import counted
from scheduling import actions
from scheduling.engine import Snapshot
from scheduling.engine.result import Plan, StopCause, Unplaced
from scheduling.engine.state import Phase
from scheduling.jobspec import FieldChange
from scheduling.jobspec.spec import JobSpec
from scheduling.models import public_id
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show.times import moment

# Each count of a group's updates, and what a diff calls it.
_UPDATES = {
    "Ignore": "ignore",
    "Place": "create",
    "Migrate": "migrate",
    "Stop": "destroy",
    "InPlaceUpdate": "in-place update",
    "DestructiveUpdate": "create/destroy update",
    "Canary": "canary",
}
_CAUSES = {StopCause.REPLACED: "DestructiveUpdate", StopCause.MOVED: "Migrate"}
_KINDS = {"added": "Added", "removed": "Deleted", "edited": "Edited"}


def plan(shown: actions.JobPlan, spec: JobSpec, snapshot: Snapshot, *, with_diff: bool) -> Json:
    updates = _updates(shown.plan, spec, snapshot)
    victims = [
        {
            "ID": public_id(victim.id),
            "JobID": victim.job,
            "Namespace": victim.namespace,
            "TaskGroup": victim.group,
            "JobType": found.owner.type if (found := snapshot.allocation(victim.id)) else "",
        }
        for victim in shown.plan.preempted
    ]
    counts = {group: {name: n[name] for name in _UPDATES} for group, n in updates.items()}
    return {
        "JobModifyIndex": shown.modify_index,
        "Diff": diff(spec.id, shown.diff, updates) if with_diff else None,
        "Annotations": {"DesiredTGUpdates": counts, "PreemptedAllocs": victims or None},
        "FailedTGAllocs": failures(shown.plan.unplaced),
        "NextPeriodicLaunch": moment(shown.next_launch),
        "CreatedEvals": None,
        "Warnings": warnings(shown.plan.notices),
    }


def _updates(plan: Plan, spec: JobSpec, snapshot: Snapshot) -> Mapping[str, Counter[str]]:
    """As in Nomad, what has no room counts as something to place."""
    counts = defaultdict(Counter[str], {group.name: Counter[str]() for group in spec.groups})
    replaced = {placement.replaces for placement in plan.placed}
    causes = {stop.id: stop.cause for stop in plan.stopped}
    for placement in plan.placed:
        cause = causes.get(placement.replaces or 0, StopCause.REMOVED)
        counts[placement.group]["Canary" if placement.canary else _CAUSES.get(cause, "Place")] += 1
    for stop in plan.stopped:
        counts[stop.group]["Stop"] += stop.id not in replaced or stop.cause not in _CAUSES
    for update in plan.updated:
        counts[update.group]["InPlaceUpdate"] += 1
    touched = {*causes, *(update.id for update in plan.updated)}
    for allocation in snapshot.allocations_of(spec.key):
        if allocation.phase is Phase.WANTED and allocation.id not in touched:
            counts[allocation.owner.group]["Ignore"] += 1
    for unplaced in plan.unplaced:
        counts[unplaced.group].update(
            Place=unplaced.count - unplaced.kept,
            DestructiveUpdate=unplaced.kept,
            Ignore=-unplaced.kept,
        )
    return counts


def failures(unplaced: Iterable[Unplaced]) -> Json | None:
    """Each of Bayplan's reasons stands as a filter, with the number of nodes that share it."""
    return {
        each.group: metric({r.message: r.nodes for r in each.reasons}, each.count)
        for each in unplaced
    } or None


def metric(reasons: Mapping[str, int], count: int = 1) -> Json:
    nodes = sum(reasons.values())
    return {
        "NodesEvaluated": nodes,
        "NodesFiltered": nodes,
        "NodesExhausted": 0,
        "ConstraintFiltered": reasons,
        "CoalescedFailures": count - 1,
    }


def warnings(notices: Sequence[str]) -> str:
    heading = f"{counted(len(notices), 'warning')}:\n"
    return "\n* ".join((heading, *notices)) if notices else ""


def diff(
    job: str, changes: Sequence[FieldChange], updates: Mapping[str, Counter[str]] = {}
) -> Json:
    """Fields keep the names that they have in a job file."""
    groups: dict[str, dict[str, list[FieldChange]]] = {name: {} for name in updates}
    for change in changes:
        groups.setdefault(change.group, {}).setdefault(change.task, []).append(change)
    own = groups.pop("", {}).get("", [])
    return {
        **_level(changes, own),
        "ID": job,
        "TaskGroups": [
            _group(name, tasks, updates.get(name, {})) for name, tasks in sorted(groups.items())
        ],
    }


def _group(name: str, tasks: Mapping[str, list[FieldChange]], updates: Mapping[str, int]) -> Json:
    changes = [change for each in tasks.values() for change in each]
    return {
        **_level(changes, tasks.get("", [])),
        "Name": name,
        "Tasks": [_task(task, each) for task, each in sorted(tasks.items()) if task],
        "Updates": {_UPDATES[kind]: count for kind, count in updates.items() if count > 0},
    }


def _task(name: str, changes: Sequence[FieldChange]) -> Json:
    level = _level(changes, changes)
    effect = {"Added": "create", "Deleted": "destroy"}.get(level["Type"], "in-place update")
    if any(change.restarts for change in changes):
        effect = "create/destroy update"
    return {**level, "Name": name, "Annotations": [f"forces {effect}"]}


def _level(beneath: Sequence[FieldChange], own: Sequence[FieldChange]) -> Json:
    """A block is added or deleted with a field that it always has, and otherwise edited."""
    essential = (c.kind for c in own if c.field in ("id", "count", "driver"))
    fields = [
        {
            "Type": _KINDS[change.kind],
            "Name": change.field,
            "Old": change.old or "",
            "New": change.new or "",
            "Annotations": ["forces create/destroy update"] if change.restarts else None,
        }
        for change in own
    ]
    kind = _KINDS[next(essential, "edited")] if beneath else "None"
    return {"Type": kind, "Fields": fields or None, "Objects": None}
