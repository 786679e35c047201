"""When a periodic job, or one that follows other jobs, launches a child."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from cluster.value import Value
from scheduling import jobspec
from scheduling.jobspec.spec import JobSpec, Periodic


class Schedule(Value, frozen=True, omit_defaults=True):
    since: datetime  # A Chronos schedule with no start begins here.
    next_at: datetime | None = None
    credits: dict[str, int] = {}  # By parent, the successes that no launch has used yet.
    skipped: str = ""  # Why the last launch that was due did not happen.


def begin(spec: JobSpec, now: datetime) -> Schedule:
    periodic = spec.periodic
    if not periodic or spec.after or spec.parameterized:  # A dispatch inherits the schedule.
        return Schedule(now)
    if not periodic.repeat:
        return Schedule(now, jobspec.next_launch(periodic, now, now))
    # A Chronos schedule that is overdue runs once, and then keeps to its times.
    return Schedule(now, jobspec.next_launch(periodic, None, now))


def tick(
    schedule: Schedule, periodic: Periodic, *, overlapping: bool, now: datetime
) -> tuple[Schedule, datetime | None]:
    """The next state, and the time of the launch to make now, if any.

    Launches missed during an outage become one.
    """
    due = schedule.next_at
    if due is None or now < due:
        return schedule, None
    skipped = ""
    if overlapping and periodic.prohibit_overlap:
        skipped = "the previous launch had not finished"
    elif periodic.epsilon_s is not None and not _recent(schedule, periodic, now):
        skipped = f"it was more than {periodic.epsilon_s:g} s late"
    schedule = replace(
        schedule,
        next_at=jobspec.next_launch(periodic, now, schedule.since),
        skipped=skipped and f"The launch of {due.isoformat()} was skipped: {skipped}",
    )
    return schedule, None if skipped else due


def _recent(schedule: Schedule, periodic: Periodic, now: datetime) -> bool:
    """Whether some launch fell due within `epsilon_s` of now."""
    earliest = now - timedelta(seconds=periodic.epsilon_s or 0, microseconds=1)
    due = jobspec.next_launch(periodic, earliest, schedule.since)
    return due is not None and due <= now


def credit(schedule: Schedule, parent: str) -> Schedule:
    credits = schedule.credits
    return replace(schedule, credits={**credits, parent: credits.get(parent, 0) + 1})


def spend(schedule: Schedule, parents: tuple[str, ...]) -> Schedule | None:
    """Use one success of each parent for a launch, if each has one."""
    if not all(schedule.credits.get(parent) for parent in parents):
        return None
    return replace(schedule, credits={parent: schedule.credits[parent] - 1 for parent in parents})
