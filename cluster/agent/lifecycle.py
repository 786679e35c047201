"""The life of an allocation as pure transitions.

`step` takes an event and the time, and gives the next state. What must be done follows from the
state alone (`orders`), so an agent that has just restarted needs no other way to carry on.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from cluster.agent.events import (
    Assigned,
    Checked,
    Downloading,
    Event,
    Exited,
    Faulted,
    Started,
    StartFailed,
    StopAsked,
    Tick,
)
from cluster.agent.life import CheckLife, Life, Phase, TaskLife
from cluster.agent.protocol import (
    MAX_EVENTS,
    Assignment,
    EventKind,
    TaskEvent,
    TaskRun,
    TaskState,
)
from cluster.taskspec import CONTAINER_DRIVERS, Check

KILL = "SIGKILL"
MIN_RESTART_DELAY_S = 0.1  # A policy with no delay must not spin.


class Order(NamedTuple):
    """Keep this attempt going and, if `signal` is set, make sure that it was sent."""

    attempt: int
    launched: bool
    signal: str


def begin(assignment: Assignment, now: float) -> Life:
    received = _note(TaskLife(), now, EventKind.RECEIVED, "Received by the node")
    return Life(assignment, {task.name: received for task in assignment.tasks}, judged_from=now)


def step(life: Life, event: Event, now: float) -> Life:
    if life.ended:
        return life
    after = _judge(_advance(_apply(life, event, now), now), now)
    if after.status() == life.status() and life.sequence:
        return after
    return replace(after, sequence=life.sequence + 1)


def orders(life: Life, now: float) -> dict[str, Order]:
    return {
        name: Order(task.attempt, task.launched, _signal(life.spec(name), task, now))
        for name, task in life.tasks.items()
        if task.phase.active
    }


def next_due(life: Life, now: float) -> float | None:
    """When time alone will next change the state or the orders."""
    times = []
    for name, task in life.tasks.items():
        if task.phase is Phase.RESTING:
            times.append(task.restart_at)
        elif task.phase is Phase.STOPPING:
            times += [task.signal_at, task.kill_at]
        elif (limit := _time_limit(life.spec(name), task)) is not None:
            times.append(limit)
    if life.healthy is None and not life.ended:
        rule = life.assignment.health
        times.append(life.judged_from + rule.deadline_s)
        if life.ready_since is not None:
            times.append(life.ready_since + rule.min_healthy_s)
    return min((time for time in times if time > now), default=None)


def checks_of(assignment: Assignment) -> list[tuple[str, Check]]:
    """Every check, with the name of its task; the group's have none."""
    own = [(task.name, check) for task in assignment.tasks for check in task.checks]
    return [("", check) for check in assignment.checks] + own


def checks_due(life: Life) -> dict[int, tuple[str, Check]]:
    """The checks whose tasks are running, by position."""
    return {
        position: (owner, check)
        for position, (owner, check) in enumerate(checks_of(life.assignment))
        if _all_in(life, _checked_tasks(life, owner), Phase.RUNNING, Phase.DONE)
        and not _all_in(life, _checked_tasks(life, owner), Phase.DONE)
    }


# What an event does.


def _apply(life: Life, event: Event, now: float) -> Life:
    match event:
        case Assigned(assignment=assignment):
            return _update(life, assignment, now)
        case StopAsked(reason=reason):
            return replace(life, stop_reason=life.stop_reason or reason or "Told to stop")
        case Checked():
            return _record_check(life, event, now)
        case Tick():
            return life
    name, task = event.task, life.tasks[event.task]
    match event:
        case Downloading(what=what) if task.phase is Phase.STARTING:
            return _put(life, name, _note(task, now, EventKind.DOWNLOADING, f"Downloading {what}"))
        case Started() if task.phase.active and not task.launched:
            task = _status(task, state=TaskState.RUNNING, started_at=now, exit_code=None)
            phase = Phase.RUNNING if task.phase is Phase.STARTING else task.phase
            task = replace(task, phase=phase, launched=True)
            return _put(life, name, _note(task, now, EventKind.STARTED, "Started"))
        case Faulted(kind=kind, message=message) if task.phase in (Phase.RUNNING, Phase.STOPPING):
            if task.fault is None:
                return _put(life, name, _cut_short(task, TaskEvent(now, kind, message), grace_s=0))
        case StartFailed(cause=cause, retry=retry) if task.phase.active:
            ending = TaskEvent(now, EventKind.START_FAILED, cause)
            return _end_attempt(life, name, ending, code=None, retry=retry)
        case Exited(code=code) if task.phase.active:
            return _end_attempt(life, name, _ending(event, now), code=code, retry=True)
    return life  # It came late, or twice.


def _update(life: Life, assignment: Assignment, now: float) -> Life:
    if {task.name for task in assignment.tasks} != life.tasks.keys():
        return life  # Other tasks make another allocation.
    if checks_of(assignment) != checks_of(life.assignment):
        life = replace(life, checks={})
    if assignment.version != life.assignment.version:
        life = replace(life, healthy=None, judged_from=now, ready_since=None)
    return replace(life, assignment=assignment)


def _ending(exited: Exited, now: float) -> TaskEvent:
    if exited.out_of_memory:
        return TaskEvent(now, EventKind.OUT_OF_MEMORY, exited.out_of_memory)
    if exited.code is None:
        return TaskEvent(now, EventKind.EXITED, "Gone with no exit code, as after a reboot")
    return TaskEvent(now, EventKind.EXITED, f"Exited with code {exited.code}")


def _end_attempt(life: Life, name: str, ending: TaskEvent, code: int | None, retry: bool) -> Life:
    spec, task, now = life.spec(name), life.tasks[name], ending.at
    asked = task.phase is Phase.STOPPING and task.fault is None
    if task.launched or not asked:
        task = _status(_note(task, now, ending.kind, ending.message), exit_code=code)
    succeeded = code == 0 and task.fault is None
    if asked or (succeeded and _runs_to_an_end(life, spec)):
        return _put(life, name, _finish(task, now))

    cause = task.fault or ending
    if retry and cause.kind is not EventKind.TIMED_OUT and not life.stop_reason:
        if rested := _rest(spec, task, now):
            return _put(life, name, rested)
        policy = spec.restart
        used = f"Not restarted: the policy allows {policy.attempts} in {policy.interval_s:g} s"
        task = _note(task, now, EventKind.NOT_RESTARTING, used)
    life = _put(life, name, _status(_finish(task, now), failed=True))
    if life.stop_reason or life.failure:
        return life
    return replace(life, failure=f'Task "{name}": {cause.message}')


def _rest(spec: TaskRun, task: TaskLife, now: float) -> TaskLife | None:
    """The task as it waits for its restart, or None if the policy has run out."""
    policy = spec.restart
    if now >= task.window_from + policy.interval_s:
        task = replace(task, window_from=now, window_restarts=0)
    restart_at = now + max(policy.delay_s, MIN_RESTART_DELAY_S)
    if task.window_restarts >= policy.attempts:
        if policy.mode != "delay":
            return None
        restart_at = max(restart_at, task.window_from + policy.interval_s)
    task = _status(task, state=TaskState.PENDING, restarts=task.status.restarts + 1)
    task = _note(task, now, EventKind.RESTARTING, f"Restarting in {restart_at - now:.0f} s")
    restarts = task.window_restarts + 1
    return replace(task, phase=Phase.RESTING, restart_at=restart_at, window_restarts=restarts)


def _record_check(life: Life, checked: Checked, now: float) -> Life:
    if checked.position not in (due := checks_due(life)):
        return life
    owner, check = due[checked.position]
    tasks = [t for t in _checked_tasks(life, owner) if life.tasks[t.name].phase is Phase.RUNNING]
    started_at = max(life.tasks[task.name].status.started_at or 0 for task in tasks)
    failures = 0
    if check.restart_limit and not checked.result.passing:
        before = life.checks.get(checked.position, CheckLife(checked.result)).failures
        failures = before + (now >= started_at + check.restart_grace_s)
    life = replace(
        life, checks=life.checks | {checked.position: CheckLife(checked.result, failures)}
    )
    if failures and failures >= check.restart_limit:
        message = f'Check "{check.name}" failed {failures} in a row: {checked.result.output}'
        fault = TaskEvent(now, EventKind.CHECK_FAILED, message)
        for spec in tasks:
            stopping = _cut_short(life.tasks[spec.name], fault, spec.kill_timeout_s)
            life = _put(life, spec.name, stopping)
    return life


# What follows from it, and from the time.


def _advance(life: Life, now: float) -> Life:
    """Start and stop tasks until nothing more can move; one task's move may free the next."""
    while True:
        before = life
        for spec in life.assignment.tasks:
            if (moved := _move(life, spec, now)) is not None:
                life = _put(life, spec.name, moved)
        if life is before:
            due = checks_due(life)
            return replace(life, checks={at: seen for at, seen in life.checks.items() if at in due})


def _move(life: Life, spec: TaskRun, now: float) -> TaskLife | None:
    task = life.tasks[spec.name]
    if task.phase in (Phase.DONE, Phase.STOPPING):
        return None
    if (limit := _time_limit(spec, task)) is not None and now >= limit:
        fault = TaskEvent(now, EventKind.TIMED_OUT, f"Ran longer than {spec.time_limit_s:g} s")
        return _cut_short(task, fault, spec.kill_timeout_s)
    if _hook(spec) == "poststop":
        others = [other for other in life.assignment.tasks if _hook(other) != "poststop"]
        if task.phase is Phase.WAITING and _all_in(life, others, Phase.DONE):
            nothing_ran = life.stop_reason and not any(_has_run(life, t) for t in others)
            return _finish(task, now) if nothing_ran else _start(task, now)
        if task.phase is Phase.RESTING and life.stop_reason:
            return _finish(task, now)
    elif reason := _reason_to_wind_down(life):
        if not task.phase.active:
            return _finish(task, now)
        earlier = [other for other in life.assignment.tasks if _stop_turn(other) < _stop_turn(spec)]
        return _stop(spec, task, reason, now) if _all_in(life, earlier, Phase.DONE) else None
    elif task.phase is Phase.WAITING and _may_start(life, spec):
        return _start(task, now)
    return _start(task, now) if task.phase is Phase.RESTING and now >= task.restart_at else None


def _may_start(life: Life, spec: TaskRun) -> bool:
    if _hook(spec) == "poststart":
        return all(_has_run(life, main) for main in _with_hook(life, ""))
    return _hook(spec) == "prestart" or all(
        _has_run(life, before) if _is_sidecar(before) else _all_in(life, [before], Phase.DONE)
        for before in _with_hook(life, "prestart")
    )


def _reason_to_wind_down(life: Life) -> str:
    if life.stop_reason or life.failure:
        return life.stop_reason or "Another task of the group failed"
    tasks = life.assignment.tasks
    if any(task.leader and _all_in(life, [task], Phase.DONE) for task in tasks):
        return "The leader has ended"
    work = [task for task in tasks if _hook(task) != "poststop" and not _is_sidecar(task)]
    return "The main tasks have ended" if _all_in(life, work, Phase.DONE) else ""


def _judge(life: Life, now: float) -> Life:
    """Health is decided once for each version."""
    rule = life.assignment.health
    if life.healthy is not None or life.stop_reason:
        return life
    if life.failure or life.ended:
        return replace(life, healthy=not life.failure)
    tasks = [task for task in life.assignment.tasks if _hook(task) != "poststop"]
    ready = _all_in(life, tasks, Phase.RUNNING, Phase.DONE) and not (
        rule.checks
        and any(
            not (at in life.checks and life.checks[at].result.passing) for at in checks_due(life)
        )
    )
    since = None if not ready else now if life.ready_since is None else life.ready_since
    if since is not None and now >= since + rule.min_healthy_s:
        return replace(life, healthy=True)
    if rule.deadline_s and now >= life.judged_from + rule.deadline_s:
        return replace(life, healthy=False)
    return replace(life, ready_since=since)


# One task's moves.


def _start(task: TaskLife, now: float) -> TaskLife:
    return replace(
        task,
        phase=Phase.STARTING,
        attempt=task.attempt + 1,
        launched=False,
        fault=None,
        window_from=task.window_from if task.attempt else now,
    )


def _stop(spec: TaskRun, task: TaskLife, reason: str, now: float) -> TaskLife:
    signal_at = now + (spec.shutdown_delay_s if task.launched else 0)
    kill_at = signal_at + spec.kill_timeout_s
    task = replace(task, phase=Phase.STOPPING, signal_at=signal_at, kill_at=kill_at)
    return _note(task, now, EventKind.STOPPING, reason)


def _cut_short(task: TaskLife, fault: TaskEvent, grace_s: float) -> TaskLife:
    now = fault.at
    task = replace(task, phase=Phase.STOPPING, fault=fault, signal_at=now, kill_at=now + grace_s)
    return _note(task, now, fault.kind, fault.message)


def _finish(task: TaskLife, now: float) -> TaskLife:
    return replace(_status(task, state=TaskState.DEAD, finished_at=now), phase=Phase.DONE)


def _signal(spec: TaskRun, task: TaskLife, now: float) -> str:
    if task.phase is not Phase.STOPPING or now < task.signal_at:
        return ""
    if now >= task.kill_at:
        return KILL
    return spec.kill_signal.upper() or ("SIGTERM" if spec.driver in CONTAINER_DRIVERS else "SIGINT")


def _time_limit(spec: TaskRun, task: TaskLife) -> float | None:
    if task.phase is Phase.RUNNING and spec.time_limit_s and task.status.started_at is not None:
        return task.status.started_at + spec.time_limit_s
    return None


def _note(task: TaskLife, now: float, kind: EventKind, message: str) -> TaskLife:
    return _status(task, events=(*task.status.events, TaskEvent(now, kind, message))[-MAX_EVENTS:])


def _status(task: TaskLife, **changes: Any) -> TaskLife:
    return replace(task, status=replace(task.status, **changes))


def _put(life: Life, name: str, task: TaskLife) -> Life:
    return replace(life, tasks=life.tasks | {name: task})


# The parts that tasks play in their group.


def _hook(spec: TaskRun) -> str:
    return spec.lifecycle.hook if spec.lifecycle else ""


def _is_sidecar(spec: TaskRun) -> bool:
    return bool(spec.lifecycle and spec.lifecycle.sidecar and _hook(spec) != "poststop")


def _runs_to_an_end(life: Life, spec: TaskRun) -> bool:
    return not _is_sidecar(spec) if spec.lifecycle else life.assignment.finishes


def _stop_turn(spec: TaskRun) -> int:
    """The leader stops first, and sidecars outlast the tasks that they serve."""
    if _hook(spec) == "poststop":
        return 3
    return 0 if spec.leader else 2 if _is_sidecar(spec) else 1


def _with_hook(life: Life, hook: str) -> list[TaskRun]:
    return [task for task in life.assignment.tasks if _hook(task) == hook]


def _checked_tasks(life: Life, owner: str) -> list[TaskRun]:
    return [life.spec(owner)] if owner else _with_hook(life, "")


def _has_run(life: Life, spec: TaskRun) -> bool:
    return life.tasks[spec.name].status.started_at is not None


def _all_in(life: Life, specs: Iterable[TaskRun], *phases: Phase) -> bool:
    return all(life.tasks[spec.name].phase in phases for spec in specs)
