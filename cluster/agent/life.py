"""Where an allocation and its tasks stand on a node. It is kept on disk after every change."""

from enum import StrEnum

from cluster.agent.protocol import (
    AllocationStatus,
    Assignment,
    CheckResult,
    RunState,
    TaskEvent,
    TaskRun,
    TaskStatus,
)
from cluster.value import Value


class Phase(StrEnum):
    WAITING = "waiting"  # For its turn among the lifecycle hooks.
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    RESTING = "resting"  # Before a restart.
    DONE = "done"

    @property
    def active(self) -> bool:
        """A process may exist."""
        return self in (Phase.STARTING, Phase.RUNNING, Phase.STOPPING)


class TaskLife(Value, frozen=True):
    phase: Phase = Phase.WAITING
    status: TaskStatus = TaskStatus()
    attempt: int = 0  # Each start has its own number, so that none is made twice.
    launched: bool = False  # This attempt's command is known to have run.
    restart_at: float = 0
    signal_at: float = 0
    kill_at: float = 0
    fault: TaskEvent | None = None  # Why this attempt is being cut short, if it is to blame.
    window_from: float = 0  # The restart policy counts attempts from here.
    window_restarts: int = 0


class CheckLife(Value, frozen=True):
    result: CheckResult
    failures: int = 0  # In a row, counted only where they lead to a restart.


class Life(Value, frozen=True):
    assignment: Assignment
    tasks: dict[str, TaskLife]
    sequence: int = 0
    stop_reason: str = ""
    failure: str = ""  # What the first task to fail for good died of.
    checks: dict[int, CheckLife] = {}  # By position in `checks_of`.
    healthy: bool | None = None
    judged_from: float = 0
    ready_since: float | None = None

    @property
    def ended(self) -> bool:
        return all(task.phase is Phase.DONE for task in self.tasks.values())

    @property
    def state(self) -> RunState:
        if not self.ended:
            started = any(task.status.started_at is not None for task in self.tasks.values())
            return RunState.RUNNING if started else RunState.PENDING
        if self.failure:
            return RunState.FAILED
        return RunState.STOPPED if self.stop_reason else RunState.COMPLETE

    def spec(self, name: str) -> TaskRun:
        return next(task for task in self.assignment.tasks if task.name == name)

    def status(self) -> AllocationStatus:
        statuses = {name: task.status for name, task in self.tasks.items()}
        deadline_s = self.assignment.health.deadline_s
        late = f"Not healthy within {deadline_s:g} s" if self.healthy is False else ""
        return AllocationStatus(
            id=self.assignment.id,
            sequence=self.sequence,
            state=self.state,
            version=self.assignment.version,
            healthy=self.healthy,
            failed_to_start=any(s.failed and s.started_at is None for s in statuses.values()),
            message=self.failure or self.stop_reason or late,
            tasks=statuses,
            checks=tuple(check.result for _, check in sorted(self.checks.items())),
        )
