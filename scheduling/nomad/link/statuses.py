"""What Nomad says of an allocation, as the server wants to hear it. Pure."""

from collections.abc import Iterable
from datetime import datetime

from cluster.agent.protocol import (
    MAX_EVENTS,
    AllocationStatus,
    EventKind,
    RunState,
    TaskEvent,
    TaskState,
    TaskStatus,
)
from cluster.durations import SECOND
from scheduling.nomad import replies
from scheduling.nomad.link.journal import Ending, Entry
from scheduling.nomad.replies import Allocation, Evaluation

_EVENTS = {
    "Received": EventKind.RECEIVED,
    "Downloading Artifacts": EventKind.DOWNLOADING,
    "Driver": EventKind.DOWNLOADING,
    "Template": EventKind.DOWNLOADING,
    "Started": EventKind.STARTED,
    "Driver Failure": EventKind.START_FAILED,
    "Setup Failure": EventKind.START_FAILED,
    "Failed Validation": EventKind.START_FAILED,
    "Failed Artifact Download": EventKind.START_FAILED,
    "Task hook failed": EventKind.START_FAILED,
    "Terminated": EventKind.EXITED,
    "Alloc Unhealthy": EventKind.CHECK_FAILED,
    "Restart Signaled": EventKind.RESTARTING,
    "Restarting": EventKind.RESTARTING,
    "Not Restarting": EventKind.NOT_RESTARTING,
    "Killing": EventKind.STOPPING,
}
_CAUSES = (EventKind.START_FAILED, EventKind.EXITED, EventKind.OUT_OF_MEMORY, EventKind.STOPPING)


def status_of(entry: Entry, copy: Allocation | None, *, ended: bool = False) -> AllocationStatus:
    """Its sequence is left for the caller to set."""
    tasks = _tasks(copy)
    started = any(task.started_at for task in tasks.values())
    running = copy is not None and (started or copy.client_status == "running")
    healthy = copy.deployment_status.healthy if copy and copy.deployment_status else None
    state, message = RunState.RUNNING if running else RunState.PENDING, ""
    if healthy is False:
        message = _last_cause(tasks.values(), (EventKind.CHECK_FAILED,))
    ending = entry.ending if ended else None
    handed_back = ending is not None and ending.handed_back
    if ending:
        state, message = ending.state, ending.message
    return AllocationStatus(
        id=entry.id,
        sequence=0,
        state=state,
        version=entry.version or 0,
        healthy=None if handed_back else healthy,
        failed_to_start=state is RunState.FAILED and bool(tasks) and not (started or handed_back),
        handed_back=handed_back,
        message=message,
        tasks=tasks,
    )


def outcome(copy: Allocation) -> Ending:
    """Nomad also calls "complete" an allocation that it has killed."""
    tasks = _tasks(copy).values()
    if copy.client_status == "failed":
        cause = _last_cause((task for task in tasks if task.failed), _CAUSES)
        return Ending(RunState.FAILED, cause or copy.client_description)
    killed = any(event.kind is EventKind.STOPPING for task in tasks for event in task.events)
    ran = any(task.started_at for task in tasks)
    if copy.client_status == "complete" and (copy.desired_status == "run" or (ran and not killed)):
        return Ending(RunState.COMPLETE)
    cause = copy.desired_description or copy.client_description
    return Ending(RunState.FAILED, f"Nomad stopped it: {cause}", handed_back=True)


def why_unplaced(group: str, evaluations: Iterable[Evaluation]) -> str:
    """The first answer counts, since the later ones only meet the seal."""
    for evaluation in sorted(evaluations, key=lambda each: each.modify_index):
        if short := (evaluation.failed_tg_allocs or {}).get(group):
            full = [*(short.dimension_exhausted or ()), *(short.quota_exhausted or ())]
            unmet = [rule for rule in short.constraint_filtered or () if "unique.id" not in rule]
            if full or unmet:
                return f"no room ({', '.join(full)})" if full else f"unmet: {', '.join(unmet)}"
    return "the node takes no new work"


def _tasks(copy: Allocation | None) -> dict[str, TaskStatus]:
    return {name: _task(task) for name, task in (copy.task_states or {}).items()} if copy else {}


def _task(task: replies.TaskState) -> TaskStatus:
    events = [event for event in task.events or () if event.type in _EVENTS]
    exits = [event.details or {} for event in events if event.type == "Terminated"]
    return TaskStatus(
        state=TaskState(task.state),
        failed=task.failed,
        restarts=task.restarts,
        exit_code=int(exits[-1].get("exit_code", 0)) if exits and task.state != "running" else None,
        started_at=_seconds(task.started_at),
        finished_at=_seconds(task.finished_at),
        events=tuple(map(_event, events[-MAX_EVENTS:])),
    )


def _event(event: replies.TaskEvent) -> TaskEvent:
    starved = (event.details or {}).get("oom_killed") == "true"
    kind = EventKind.OUT_OF_MEMORY if starved else _EVENTS[event.type]
    return TaskEvent(event.time / SECOND, kind, event.display_message or event.type)


def _last_cause(tasks: Iterable[TaskStatus], kinds: tuple[EventKind, ...]) -> str:
    causes = (event for task in tasks for event in task.events if event.kind in kinds)
    last = max(causes, key=lambda event: event.at, default=None)
    return last.message if last else ""


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment and moment.year > 1 else None  # Go's zero is in year 1.
