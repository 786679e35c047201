"""A plan: what would be placed, updated, stopped and left over, and why."""

from enum import StrEnum

from cluster.resources.booking import Booking
from cluster.value import Value


class TaskGrant(Value, frozen=True):
    env: dict[str, str]  # For its resources and ports, with secrets masked.


class Placement(Value, frozen=True):
    group: str
    index: int
    node: str
    booking: Booking
    tasks: dict[str, TaskGrant]
    algorithm: str
    score: dict[str, float]  # The terms that ranked the node. Lower is better.
    after: tuple[int, ...] = ()  # Allocations that must end before it starts.
    replaces: int | None = None
    canary: bool = False
    fallback: int | None = None  # Which of the group's `fallback` blocks was used, from 1.
    version: int | None = None  # An earlier version of the job, which it runs instead.


class Existing(Value, frozen=True):
    """An allocation that the plan touches."""

    id: int
    job: str
    namespace: str
    group: str
    index: int
    node: str


class StopCause(StrEnum):
    REMOVED = "removed"  # Its group is gone, or has fewer instances now.
    REPLACED = "replaced"
    MOVED = "moved"
    PREEMPTED = "preempted"


class Stop(Existing, frozen=True):
    cause: StopCause


class Verdict(StrEnum):
    WAITING = "waiting"  # It fits once something ends.
    NEVER = "never"  # It would not fit even in an empty cluster.


class Reason(Value, frozen=True):
    """One cause, shared by `nodes` nodes. The message has the figures of the nearest miss."""

    nodes: int
    message: str
    examples: tuple[str, ...] = ()  # Node names, nearest miss first.


class Unplaced(Value, frozen=True):
    group: str
    count: int
    verdict: Verdict
    reasons: tuple[Reason, ...]
    kept: int = 0  # How many of them go on running as they are.
    # Freeing any other resource cannot help. Besides resource names it may hold DEVICES,
    # INSTANCES (one of the job's family must end) and RESERVATION.
    short_of: tuple[str, ...] = ()


DEVICES = "#devices"
INSTANCES = "#instances"
RESERVATION = "#reservation"


class Plan(Value, frozen=True):
    job: str
    namespace: str
    placed: tuple[Placement, ...] = ()
    updated: tuple[Existing, ...] = ()  # In place, keeping what they hold.
    stopped: tuple[Stop, ...] = ()
    preempted: tuple[Stop, ...] = ()
    unplaced: tuple[Unplaced, ...] = ()
    unchanged: int = 0
    deferred: int = 0  # Left to later steps of a rollout or a drain.
    notices: tuple[str, ...] = ()


class Pin(Value, frozen=True, array_like=True):
    group: str
    index: int
    node: str
    cards: tuple[str, ...]
    replaces: int | None
    version: int | None = None


class Commitment(Value, frozen=True):
    """The part of a shown plan that applying it must honour."""

    placed: tuple[Pin, ...]
    updated: tuple[int, ...]
    stopped: tuple[int, ...]
    preempted: tuple[int, ...]


class NodeVerdict(Value, frozen=True):
    """Why one node was or was not chosen for one group."""

    group: str
    node: str
    reasons: tuple[str, ...]  # Empty when an instance fits.
    score: dict[str, float] = {}
    rank: int | None = None  # Among the nodes that fit, from 1.
