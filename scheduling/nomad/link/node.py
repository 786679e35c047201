"""One of Nomad's nodes, as an executor behind the agent's protocol."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cluster.agent.client import Outbox
from cluster.agent.protocol import (
    USAGE_S,
    AllocationStatus,
    Assignment,
    Desired,
    LogChunk,
    ReadLog,
    RunState,
    Sample,
)
from cluster.features import Feature
from cluster.nodespec.spec import ForeignAllocation, NodeSpec
from scheduling.jobspec.spec import JobKey
from scheduling.nomad.client import NomadError
from scheduling.nomad.link import groups
from scheduling.nomad.link.journal import Ending, Entry
from scheduling.nomad.link.work import Work

if TYPE_CHECKING:
    from scheduling.nomad.link.dispatch import Dispatch

LACKS = (Feature.GPU_SHARES, Feature.SECRET_ITEMS, Feature.CANARIES, Feature.SYSTEM_JOBS)
UNLISTED = "The server no longer lists it"
NO_SECRETS = "A secret item cannot be handed to Nomad, where anyone who reads the job would see it"
LOGS_KEPT_S = 7 * 86400  # How long an ended allocation is remembered. Nomad forgets it sooner.


class LinkedNode:
    name = "nomad"
    wants_documents = True

    def __init__(self, spec: NodeSpec, dispatch: "Dispatch") -> None:
        self.spec = spec  # As Nomad has it.
        self.foreign: tuple[ForeignAllocation, ...] = ()
        self.up_since: float | None = None
        self.heard_at: float | None = None  # When it was last known to be connected.
        self.work: dict[int, Work] = {}
        self.outbox = Outbox(spec)
        self._dispatch = dispatch
        self._in_the_way: set[int] = set()  # What they hold may have been given to others.
        self._tidied_at = 0.0
        self._caveats: tuple[str, ...] = ()
        self._is_open = False

    @property
    def may_start(self) -> bool:
        return not self._in_the_way

    def publish(self, caveats: tuple[str, ...], *, is_open: bool) -> None:
        """It joins closed, since the server counts its foreign work only once it is connected."""
        self._caveats, self._is_open = caveats, is_open
        eligible = self.spec.eligible and is_open and None not in (self.up_since, self.heard_at)
        spec = replace(self.spec, lacks=LACKS, caveats=caveats, eligible=eligible)
        self.outbox.describe(spec, self.foreign)

    def ended(self, work: Work) -> None:
        id = work.entry.id
        del self.work[id]
        if work.entry.last_word:
            work.tell(work.entry.last_word)
        if id in self._in_the_way:
            self._in_the_way.remove(id)
            self.wake()

    def wake(self) -> None:
        for work in self.work.values():
            self._dispatch.wake(work.entry.job)

    # What the connection calls.

    def allocations(self) -> Collection[int]:
        return self.work.keys()

    async def forget(self) -> bool:
        if not self.work:
            self._dispatch.journal.forget_node(self.spec.name)
            self.outbox.unacknowledged.clear()
        return not self.work

    def desire(self, desired: Desired, first: bool) -> None:
        self.heard_at = time.monotonic()
        if first:
            self.publish(self._caveats, is_open=self._is_open)
        stop = dict(desired.stop)
        if desired.complete:
            unlisted = self.work.keys() - {it.id for it in desired.run} - stop.keys()
            stop |= dict.fromkeys(unlisted, UNLISTED)
            self._in_the_way |= self.work.keys() & (stop if first else unlisted)
        for assignment in desired.run:
            self._run(assignment)
        for id, reason in stop.items():
            self._stop(id, reason)
        # Whatever the server still wants of an ended allocation has just been sent again.
        if not self.outbox.unacknowledged and time.time() > self._tidied_at + LOGS_KEPT_S / 7:
            self._tidied_at = time.time()
            self._dispatch.journal.forget_ended(self.spec.name, time.time() - LOGS_KEPT_S)

    async def sample(self) -> Sample:
        """Waits until Nomad has figures, since zeros would be shown as an idle node."""
        while True:
            began = time.monotonic()
            self.heard_at = self.heard_at and began
            copies = {
                id: work.entry.copy
                for id, work in self.work.items()
                if work.told and work.told.state is RunState.RUNNING
            }
            with suppress(NomadError, TimeoutError):
                async with asyncio.timeout(USAGE_S):
                    return await self._dispatch.telemetry.sample(self.spec.id, copies)
            await asyncio.sleep(max(0, began + USAGE_S - time.monotonic()))

    async def read_log(self, request: ReadLog) -> AsyncIterator[LogChunk]:
        id = request.allocation
        entry = self.work[id].entry if id in self.work else self._dispatch.journal.find(id)
        if entry is None or not entry.copy:
            yield LogChunk(request.request, end=True, error="Nomad has not started it")
            return
        chunks = self._dispatch.telemetry.read_log(request, entry.copy, lambda: id not in self.work)
        async for chunk in chunks:
            yield chunk

    def _run(self, assignment: Assignment) -> None:
        key = JobKey(assignment.namespace, assignment.job)
        if assignment.id not in self.work:
            if self._repeat_last_word(assignment.id):
                return
            entry = Entry(assignment.id, self.spec.name, key, groups.group_name(assignment))
            self._dispatch.take(Work(entry, self, offered=False))
        work = self.work[assignment.id]
        work.assignment = assignment
        # The plan refuses secrets, but a set can be made secret after its items were given out.
        if not work.offered and any(task.secrets for task in assignment.tasks):
            self._end_at_once(work, Ending(RunState.FAILED, NO_SECRETS, handed_back=True))
        self._dispatch.wake(key)

    def _stop(self, id: int, reason: str) -> None:
        if (work := self.work.get(id)) is None:
            if not self._repeat_last_word(id):
                self.outbox.report(AllocationStatus(id, 1, RunState.STOPPED, message=reason))
        elif work.offered:
            work.stop_reason = reason
            self._dispatch.wake(work.entry.job)
        else:
            self._end_at_once(work, Ending(RunState.STOPPED, reason))

    def _end_at_once(self, work: Work, ending: Ending) -> None:
        work.entry = replace(work.entry, ending=ending)
        self._dispatch.handovers[work.entry.job].finish({work.entry.id: None})

    def _repeat_last_word(self, id: int) -> bool:
        entry = self._dispatch.journal.find(id)
        if entry and entry.last_word:
            self.outbox.report(replace(entry.last_word, sequence=time.time_ns() // 1000))
        return entry is not None
