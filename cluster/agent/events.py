"""What can happen to an allocation on its node. `lifecycle` says what follows from each."""

from cluster.agent.protocol import Assignment, CheckResult, EventKind
from cluster.value import Value


class Assigned(Value, frozen=True):
    assignment: Assignment


class StopAsked(Value, frozen=True):
    reason: str


class Downloading(Value, frozen=True):
    task: str
    what: str


class Started(Value, frozen=True):
    task: str


class StartFailed(Value, frozen=True):
    task: str
    cause: str
    retry: bool


class Exited(Value, frozen=True):
    """Every process of the attempt is gone. `code` is None if nobody saw how it ended."""

    task: str
    code: int | None = None
    out_of_memory: str = ""


class Faulted(Value, frozen=True):
    """A running task broke a limit, and is killed at once."""

    task: str
    kind: EventKind
    message: str


class Checked(Value, frozen=True):
    position: int
    result: CheckResult


class Tick(Value, frozen=True):
    """Only time has passed."""


Event = (
    Assigned | StopAsked | Downloading | Started | StartFailed | Exited | Faulted | Checked | Tick
)
