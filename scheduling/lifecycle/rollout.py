"""A rollout: the passage of a job from whatever runs to one version, watched for health."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec.structs import replace

from cluster.value import Value
from scheduling.engine.state import Allocation, Phase
from scheduling.jobspec.spec import JobSpec, Update

MAX_TURNS = 20


class RolloutStatus(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    SUCCESSFUL = "successful"
    FAILED = "failed"
    CANCELLED = "cancelled"  # A newer version, or a stop, came first.


class Turn(StrEnum):
    CANARIES_HEALTHY = "canaries_healthy"
    PROMOTED = "promoted"
    PAUSED = "paused"
    RESUMED = "resumed"
    SUCCESSFUL = "successful"
    FAILED = "failed"
    CANCELLED = "cancelled"


class RolloutTurn(Value, frozen=True):
    at: datetime
    turn: Turn


class Rollout(Value, frozen=True, omit_defaults=True):
    started_at: datetime
    status: RolloutStatus
    message: str = ""
    healthy: int = 0  # Instances of this version.
    promoted: bool = False
    awaits_promotion: bool = False  # Its canaries are all healthy.
    deadline: datetime | None = None  # It fails unless another instance is healthy by then.
    turns: tuple[RolloutTurn, ...] = ()  # The latest, in order.

    @property
    def active(self) -> bool:
        return self.status in (RolloutStatus.RUNNING, RolloutStatus.PAUSED)

    @property
    def halted(self) -> bool:
        return self.status in (RolloutStatus.PAUSED, RolloutStatus.FAILED)


class Census(Value, frozen=True):
    """The wanted instances of the groups that have an `update` block."""

    current: int = 0  # Of the version being rolled out.
    healthy: int = 0  # Among `current`.
    outdated: int = 0
    canaries: int = 0  # Among `current`.
    healthy_canaries: int = 0


def rules(spec: JobSpec) -> list[Update]:
    return [group.update for group in spec.groups if group.update]


def take_census(spec: JobSpec, allocations: Iterable[Allocation]) -> Census:
    runtimes = {group.name: group.runtime for group in spec.groups if group.update}
    wanted = [a for a in allocations if a.phase is Phase.WANTED and a.owner.group in runtimes]
    current = [a for a in wanted if a.owner.runtime == runtimes[a.owner.group]]
    canaries = [a for a in current if a.canary]
    return Census(
        current=len(current),
        healthy=sum(a.healthy for a in current),
        outdated=len(wanted) - len(current),
        canaries=len(canaries),
        healthy_canaries=sum(a.healthy for a in canaries),
    )


def begin(spec: JobSpec, now: datetime) -> Rollout | None:
    if spec.is_template or spec.type.finishes or not rules(spec):
        return None
    return Rollout(now, RolloutStatus.RUNNING)


def advance(
    rollout: Rollout,
    spec: JobSpec,
    census: Census,
    *,
    unplaced: bool,
    deferred: bool,
    held: bool = False,
    now: datetime,
) -> Rollout:
    """Take in what runs now, and whether any instances lack room or are left for later.

    `held` says that old instances are kept until a promotion, even if none runs just now.
    """
    if rollout.status is not RolloutStatus.RUNNING:
        return rollout
    progressed, awaited = census.healthy > rollout.healthy, rollout.awaits_promotion
    rollout = replace(rollout, healthy=census.healthy, awaits_promotion=False)
    starting = census.healthy < census.current

    is_on_trial = census.canaries and (census.outdated or held)
    if is_on_trial and not (rollout.promoted or starting or unplaced):
        if not all(rule.auto_promote for rule in rules(spec) if rule.canary):
            rollout = replace(rollout, awaits_promotion=True, deadline=None)
            return rollout if awaited else _turned(rollout, Turn.CANARIES_HEALTHY, now)
        return promote(rollout, now)
    if not starting:
        # A version that waits for room is in the queue, which has no deadline.
        if unplaced or deferred:
            return replace(rollout, deadline=None)
        return _end(rollout, RolloutStatus.SUCCESSFUL, "", now)

    limits = [rule.progress_deadline_s for rule in rules(spec) if rule.progress_deadline_s]
    if not limits:
        return rollout
    if progressed or rollout.deadline is None:
        return replace(rollout, deadline=now + timedelta(seconds=max(limits)))
    if now >= rollout.deadline:
        return fail(rollout, f"No instance became healthy within {max(limits):g} s", now)
    return rollout


def promote(rollout: Rollout, now: datetime) -> Rollout:
    promoted = replace(rollout, promoted=True, awaits_promotion=False, deadline=None)
    return _turned(promoted, Turn.PROMOTED, now)


def pause(rollout: Rollout, now: datetime, *, paused: bool) -> Rollout:
    """Time spent paused does not count towards the deadline, which starts afresh."""
    status = RolloutStatus.PAUSED if paused else RolloutStatus.RUNNING
    if status is rollout.status:
        return rollout
    rollout = replace(rollout, status=status, deadline=None)
    return _turned(rollout, Turn.PAUSED if paused else Turn.RESUMED, now)


def fail(rollout: Rollout, message: str, now: datetime) -> Rollout:
    return _end(rollout, RolloutStatus.FAILED, message, now)


def cancel(rollout: Rollout, message: str, now: datetime) -> Rollout:
    return _end(rollout, RolloutStatus.CANCELLED, message, now)


def _end(rollout: Rollout, status: RolloutStatus, message: str, now: datetime) -> Rollout:
    if not rollout.active:
        return rollout
    ended = replace(rollout, status=status, message=message, awaits_promotion=False, deadline=None)
    return _turned(ended, Turn(status), now)


def _turned(rollout: Rollout, turn: Turn, now: datetime) -> Rollout:
    return replace(rollout, turns=(*rollout.turns, RolloutTurn(now, turn))[-MAX_TURNS:])
