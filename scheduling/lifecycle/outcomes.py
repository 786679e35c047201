"""What became of a job's instances: which are done, and when a failed one is tried again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from cluster.resources.intervals import Intervals
from cluster.value import Value
from scheduling.engine.state import Owner, Slot
from scheduling.jobspec.spec import Reschedule

_LONGEST_DELAY_S = 365 * 86400.0  # Where a policy sets no limit of its own.
_BOUNCES_FORGOTTEN = timedelta(minutes=10)


class Failure(Value, frozen=True, omit_defaults=True):
    """The failures of one instance."""

    slot: Slot
    node: str  # Where it failed last.
    at: datetime
    streak: int = 1  # Failures in a row, which set the delay.
    retries: tuple[datetime, ...] = ()  # Those that count against `attempts`.
    retry_at: datetime | None = None  # Set while it backs off.
    final: bool = False
    bounces: int = 0  # How often in a row its executor has handed it back.
    earlier: bool = False  # It ran an earlier version. A canary in its slot is counted apart.


class Outcomes(Value, frozen=True, omit_defaults=True):
    done: dict[str, Intervals] = {}  # By group, the indexes that completed.
    done_on: dict[str, frozenset[str]] = {}  # The same for a job that runs on every node.
    failures: tuple[Failure, ...] = ()
    ran: tuple[tuple[Owner, frozenset[Slot]], ...] = ()  # While a rollout is held: who runs what.

    @property
    def owners(self) -> dict[Slot, Owner]:
        return {slot: owner for owner, slots in self.ran for slot in slots}

    @property
    def settled(self) -> frozenset[Slot]:
        """The instances that must not be placed now."""
        slots: list[Slot] = [
            f.slot for f in self.failures if (f.final or f.retry_at) and not f.earlier
        ]
        slots += [(group, index) for group, indexes in self.done.items() for index in indexes]
        slots += [(group, node) for group, nodes in self.done_on.items() for node in nodes]
        return frozenset(slots)

    @property
    def settled_earlier(self) -> frozenset[Slot]:
        return frozenset(f.slot for f in self.failures if (f.final or f.retry_at) and f.earlier)

    @property
    def next_retry(self) -> datetime | None:
        return min((f.retry_at for f in self.failures if f.retry_at), default=None)

    @property
    def failed_for_good(self) -> int:
        return sum(failure.final for failure in self.failures)

    @property
    def completed(self) -> int:
        return sum(i.size for i in self.done.values()) + sum(map(len, self.done_on.values()))


def complete(outcomes: Outcomes, slots: Iterable[Slot]) -> Outcomes:
    finished = set(slots)
    done, done_on = dict(outcomes.done), dict(outcomes.done_on)
    for group in {group for group, _ in finished}:
        places = [place for name, place in finished if name == group]
        if indexes := [place for place in places if isinstance(place, int)]:
            done[group] = done.get(group, Intervals()) | Intervals.of_each(indexes)
        if nodes := {place for place in places if isinstance(place, str)}:
            done_on[group] = done_on.get(group, frozenset()) | nodes
    failures = tuple(f for f in outcomes.failures if f.slot not in finished)
    return Outcomes(done, done_on, failures, outcomes.ran)


def fail(
    outcomes: Outcomes,
    failed: Iterable[tuple[Slot, str, Reschedule | None]],
    now: datetime,
    *,
    earlier: bool = False,
) -> Outcomes:
    """Record failures, each given as its slot, its node and its group's policy."""
    failures = {(failure.slot, failure.earlier): failure for failure in outcomes.failures}
    for slot, node, policy in failed:
        new = Failure(slot, node, now, earlier=earlier)
        failures[slot, earlier] = _next_failure(failures.get((slot, earlier)), new, policy)
    return replace(outcomes, failures=tuple(failures.values()))


def _next_failure(last: Failure | None, new: Failure, policy: Reschedule | None) -> Failure:
    if policy is None:
        return replace(new, final=True)
    streak, retries = 1, list[datetime]()
    if last:
        # An instance that has run for longer than the longest delay starts with a clean slate.
        ran_s = (new.at - last.at).total_seconds() - delay_s(policy, last.streak)
        recovered = policy.unlimited and 0 < policy.max_delay_s < ran_s
        streak = 1 if recovered else last.streak + 1
        retries = [
            at
            for at in last.retries
            if not policy.interval_s or (new.at - at).total_seconds() < policy.interval_s
        ]
    if not policy.unlimited and len(retries) >= policy.attempts:
        return replace(new, streak=streak, final=True)
    return replace(
        new,
        streak=streak,
        retries=() if policy.unlimited else (*retries, new.at),
        retry_at=new.at + timedelta(seconds=delay_s(policy, streak)),
    )


def hand_back(
    outcomes: Outcomes,
    returned: Iterable[tuple[Slot, str]],
    now: datetime,
    *,
    earlier: bool = False,
) -> Outcomes:
    """Try these again soon and on other nodes. They did not fail, so they use up no attempt."""
    failures = {(failure.slot, failure.earlier): failure for failure in outcomes.failures}
    for slot, node in returned:
        last = failures.get((slot, earlier), Failure(slot, node, now, streak=0, earlier=earlier))
        bounces = last.bounces if now - last.at < _BOUNCES_FORGOTTEN else 0
        retry_at = now + timedelta(seconds=min(2 ** min(bounces, 6), 60))
        failures[slot, earlier] = replace(
            last, node=node, at=now, retry_at=retry_at, bounces=bounces + 1
        )
    return replace(outcomes, failures=tuple(failures.values()))


def delay_s(policy: Reschedule, streak: int) -> float:
    """How long to wait after that many failures in a row."""
    if policy.delay_function == "constant":
        return policy.delay_s
    factor, following = 1, 1
    for _ in range(min(streak - 1, 64)):
        if policy.delay_function == "fibonacci":
            factor, following = following, factor + following
        else:
            factor *= 2
    return min(policy.delay_s * factor, policy.max_delay_s or _LONGEST_DELAY_S)


def release(outcomes: Outcomes, now: datetime) -> Outcomes:
    """End the back-offs that are over."""
    if not outcomes.failures:
        return outcomes
    failures = tuple(
        replace(failure, retry_at=None) if failure.retry_at and failure.retry_at <= now else failure
        for failure in outcomes.failures
    )
    return replace(outcomes, failures=failures)


def forgive(outcomes: Outcomes, nodes: set[str]) -> Outcomes:
    """Let a system job try again on nodes that have changed or come back."""
    return replace(outcomes, failures=tuple(f for f in outcomes.failures if f.slot[1] not in nodes))


def hold(outcomes: Outcomes, ran: Mapping[Slot, Owner]) -> Outcomes:
    """Note what each instance runs. A group that is let go forgets its old versions' failures."""
    slots = defaultdict(set)
    for slot, owner in ran.items():
        slots[owner].add(slot)
    groups = {owner.group for owner in slots}
    return replace(
        outcomes,
        ran=tuple((owner, frozenset(held)) for owner, held in slots.items()),
        failures=tuple(f for f in outcomes.failures if not f.earlier or f.slot[0] in groups),
    )


def carry_over(outcomes: Outcomes, groups: set[str]) -> Outcomes:
    """What a new version keeps: the completed instances of `groups`, and no failures."""
    return Outcomes(
        {group: done for group, done in outcomes.done.items() if group in groups},
        {group: done for group, done in outcomes.done_on.items() if group in groups},
    )
