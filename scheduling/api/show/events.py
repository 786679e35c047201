"""What has happened to a job or an allocation, pieced together from its rows."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from cluster.words import instance_name
from scheduling.api.show.allocations import shown
from scheduling.api.values.jobs import Event
from scheduling.lifecycle.rollout import Rollout, RolloutTurn, Turn
from scheduling.models import Allocation, Evaluation, Job, JobVersion, TaskDetail

MAX_EVENTS = 200

_TURNS = {
    Turn.CANARIES_HEALTHY: "has healthy canaries, and waits to be promoted",
    Turn.PROMOTED: "was promoted",
    Turn.PAUSED: "was paused",
    Turn.RESUMED: "was resumed",
    Turn.SUCCESSFUL: "succeeded",
    Turn.FAILED: "failed",
    Turn.CANCELLED: "was cancelled",
}


def latest_first(events: Iterable[Event]) -> list[Event]:
    """Events of the same instant are taken to have happened in the order given."""
    return sorted(events, key=lambda event: event.at)[::-1][:MAX_EVENTS]


def job_events(job: Job, *, sensitive: bool) -> list[Event]:
    rows = job.versions.only("job", "number", "note", "submitted_by", "created_at", "rollout")
    versions = list(rows.order_by("-number")[:MAX_EVENTS])[::-1]
    events = [
        Event(v.created_at, "submitted", _with(f"Version {v.number} by {v.submitted_by}", v.note))
        for v in versions
    ]
    for evaluation in job.evaluations.order_by("-id")[:MAX_EVENTS]:
        events += _evaluation_events(evaluation)
    for allocation in job.allocations.order_by("-revision")[:MAX_EVENTS]:
        events += allocation_events(allocation, sensitive=sensitive)
    rollouts = {}  # A scaling carries a rollout on, so the last version that has it tells of it.
    for version in versions:
        if rollout := job.rollout if version.number == job.version else version.rollout:
            rollouts[rollout.started_at] = version, rollout
    for version, rollout in rollouts.values():
        events += (_turn(version, rollout, turn) for turn in rollout.turns)
    return latest_first(events)


def _turn(version: JobVersion, rollout: Rollout, turn: RolloutTurn) -> Event:
    words = f"The rollout of version {version.number} {_TURNS[turn.turn]}"
    why = rollout.message if turn == rollout.turns[-1] else ""
    return Event(turn.at, f"rollout_{turn.turn}", _with(words, why))


def allocation_events(allocation: Allocation, *, sensitive: bool) -> Iterator[Event]:
    allocation = shown(allocation, sensitive=sensitive)
    id, name = allocation.id, instance_name(allocation.group, allocation.index)
    yield Event(allocation.created_at, "placed", f"{name} was placed on {allocation.node}", id)
    if allocation.started_at:
        yield Event(allocation.started_at, "running", f"{name} is running", id)
    for task, status in (allocation.detail or TaskDetail()).tasks.items():
        for event in status.events:
            yield Event(datetime.fromtimestamp(event.at, UTC), event.kind, event.message, id, task)
    if allocation.ended_at:
        words = _with(f"{name} ended", allocation.stop_reason or allocation.message)
        yield Event(allocation.ended_at, allocation.status, words, id)


def _evaluation_events(evaluation: Evaluation) -> Iterator[Event]:
    if not (result := evaluation.result):
        return
    if result.error:
        yield Event(evaluation.created_at, "error", result.error)
    for unplaced in result.unplaced:
        reason = unplaced.reasons[0].message if unplaced.reasons else ""
        words = _with(f"No place for {unplaced.count} of {unplaced.group}", reason)
        yield Event(evaluation.created_at, unplaced.verdict, words)


def _with(words: str, detail: str) -> str:
    return f"{words}: {detail}" if detail else words
