"""An allocation that the link looks after, and when it is over. No I/O."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from cluster.agent.protocol import AllocationStatus, Assignment, RunState
from scheduling.jobspec.documents import Document
from scheduling.nomad.link import groups, statuses
from scheduling.nomad.link.journal import Ending, Entry
from scheduling.nomad.replies import Allocation, Evaluation

if TYPE_CHECKING:
    from scheduling.nomad.link.node import LinkedNode

TIME_TO_NOTICE_S = 10.0  # For a client that has come back to learn what Nomad gave up on.


class Sighting(NamedTuple):
    """What Nomad has of one allocation."""

    group: Document | None  # As it stands in a job of ours that is not stopped.
    copies: list[Allocation]  # Oldest first. Nomad makes another after `nomad alloc stop`.
    evaluations: list[Evaluation]  # The job's.
    settled: bool  # Nomad has acted on the job as it stands, so no copy is on its way.

    @property
    def latest(self) -> Allocation | None:
        return self.copies[-1] if self.copies else None

    @property
    def live(self) -> bool:
        return any(copy.is_live for copy in self.copies)


@dataclass
class Work:
    entry: Entry
    node: "LinkedNode"
    offered: bool  # Its entry is in the journal, so Nomad may have it.
    assignment: Assignment | None = None  # None after a restart, until the server speaks.
    stop_reason: str | None = None
    refused: tuple[int, str] | None = None  # A version that Nomad would not update to, and why.
    lost_at: float | None = None
    told: AllocationStatus | None = None

    @property
    def due(self) -> Assignment | None:
        """What Nomad has yet to be given. Batch work is never updated, since it is sealed."""
        work, entry = self.assignment, self.entry
        if work is None or entry.ending or self.stop_reason is not None:
            return None
        if entry.version is None:
            return work if self.node.may_start else None
        current = work.version in (entry.version, self.refused and self.refused[0])
        return None if current or work.finishes else work

    @property
    def deadline(self) -> float | None:
        """When a task passes its time limit, which Nomad does not know of."""
        tasks = self.told.tasks if self.told else {}
        deadlines = (
            status.started_at + task.time_limit_s
            for task in (self.assignment.tasks if self.assignment else ())
            if task.time_limit_s and (status := tasks.get(task.name))
            if status.started_at and not status.finished_at
        )
        return min(deadlines, default=None)

    def observe(self, seen: Sighting) -> None:
        entry = self.entry
        if entry.version is None and (seen.group or seen.copies):
            entry = replace(entry, version=-1)  # Taken, though the answer was lost. Send it again.
        if seen.latest:
            entry = replace(entry, copy=seen.latest.id)
        if any(copy.client_status == "lost" for copy in seen.copies[-1:]):
            self.lost_at = self.lost_at or time.monotonic()
        self.entry = entry
        self.entry = replace(entry, ending=entry.ending or self._ending(seen))

    def is_over(self, seen: Sighting) -> bool:
        """Nothing of it runs, and Nomad can no longer start any."""
        if self.entry.ending is None or seen.group or seen.live or not seen.settled:
            return False
        if self.lost_at is None:
            return True
        # Nomad only presumes that lost work has ended. It has once its client is back to kill it.
        tasks = self.assignment.tasks if self.assignment else ()
        grace_s = TIME_TO_NOTICE_S + max((task.kill_timeout_s for task in tasks), default=0)
        back = self.node.up_since
        return back is not None and time.monotonic() > max(back, self.lost_at) + grace_s

    def tell(self, status: AllocationStatus) -> None:
        """Sequences are microseconds, so that they go on rising after a restart."""
        if not status.state.ended and (work := self.assignment):
            if work.finishes:
                healthy = status.state is RunState.RUNNING or None
                status = replace(status, version=work.version, healthy=healthy)
            elif self.refused and self.refused[0] == work.version:
                status = replace(status, version=work.version, healthy=False)
                status = replace(status, message=self.refused[1])
        last = self.told.sequence if self.told else 0
        if replace(status, sequence=last) != self.told:
            self.told = replace(status, sequence=max(last + 1, time.time_ns() // 1000))
            self.node.outbox.report(self.told)

    def _ending(self, seen: Sighting) -> Ending | None:
        if seen.latest and not seen.live:
            return statuses.outcome(seen.latest)
        if self.stop_reason is not None:
            return Ending(RunState.STOPPED, self.stop_reason)
        if self.entry.version is None:
            return None
        if (deadline := self.deadline) and deadline <= time.time():
            return Ending(RunState.FAILED, "It ran past its time limit")
        if seen.latest and not seen.group:
            return Ending(RunState.FAILED, "Its job was stopped or changed in Nomad", True)
        if seen.latest or not seen.settled:
            return None
        if self.entry.copy or not seen.group:
            return Ending(RunState.FAILED, "Nomad has forgotten it, so how it ended is unknown")
        if self.may_yet_start(seen):
            return None
        why = statuses.why_unplaced(self.entry.group, seen.evaluations)
        return Ending(RunState.FAILED, f"Nomad could not place it: {why}", handed_back=True)

    def may_yet_start(self, seen: Sighting) -> bool:
        """Batch work that found no room is sealed before it is withdrawn, to cut no run short."""
        batch = seen.group is not None and not seen.group.get("Migrate")
        return batch and not seen.copies and not groups.is_sealed(seen.group or {})
