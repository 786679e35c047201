"""One answer for all the waiting jobs that ask for the same thing.

One freed GPU wakes every job that wants one. Once it is taken, the next is refused, and the
thousands behind it need neither a plan nor, beyond the batch, to be loaded.
"""

from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from scheduling.actions.allocations import live_of
from scheduling.actions.change import Change
from scheduling.engine.result import Plan
from scheduling.jobspec.spec import Task
from scheduling.models import Job, bulk


class Refusal(NamedTuple):
    plan: Plan
    likeness: str  # Stands for what was asked, and what was short.


class Refusals:
    """The plans of one batch that placed nothing."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._reservations = change.snapshot.reservations
        self._current: dict[bytes, Refusal] = {}  # Made from the snapshot as it still is.
        self._likenesses: set[str] = set()

    def recall(self, job: Job) -> Refusal | None:
        if self._reservations != self._change.snapshot.reservations:
            self._reservations = self._change.snapshot.reservations
            self._current.clear()
        return self._current.get(self._ask_of(job)) if self._current else None

    def learn(self, job: Job, plan: Plan) -> str:
        """Take in a plan that is about to be committed. Returns its likeness, if it has one."""
        if plan.placed or plan.updated or plan.stopped:
            self._current.clear()
        elif plan.unplaced and (ask := self._ask_of(job)):
            short = [(left.group, left.verdict, left.short_of) for left in plan.unplaced]
            likeness = blake2b(ask + msgspec.msgpack.encode(short), digest_size=16).hexdigest()
            self._current[ask] = Refusal(plan, likeness)
            self._likenesses.add(likeness)
            return likeness
        return ""

    def block_the_like(self) -> None:
        """Put back to sleep the woken jobs that would be refused just as they were before.

        What the batch has placed since only leaves less room, and what it has freed wakes them
        again when it is committed.
        """
        if self._likenesses:
            alike, values = bulk.among("likeness", self._likenesses)
            sql = "UPDATE scheduling_evaluation SET status = 'blocked' WHERE status = 'pending'"
            bulk.execute(f"{sql} AND {alike}", values)

    def _ask_of(self, job: Job) -> bytes:
        """All that placement reads of a job with no past, or nothing if it has one."""
        snapshot, spec, past = self._change.snapshot, job.current.spec, job.outcomes
        has_past = past.failures or past.completed or past.ran
        if job.stopped or job.ended_at or job.schedule or has_past:
            return b""
        if live_of(snapshot, job.key) or any(r.job == job.key for r in snapshot.reservations):
            return b""
        groups = tuple(
            replace(group, runtime="", digest="", tasks=tuple(map(_placed_by, group.tasks)))
            for group in spec.groups
        )
        return msgspec.json.encode(replace(spec, id="", name="", groups=groups))


def _placed_by(task: Task) -> Task:
    return replace(task, config={}, env={}, meta={}, templates=(), artifacts=())
