"""Keeping one Nomad job in step with the allocations that it carries.

Each round reads the job, decides, and writes it back only if nobody has changed it since. So a
round can be cut short at any point, by an outage or a crash, and the next one makes up for it.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from cluster.agent.protocol import AllocationStatus, Assignment, RunState
from scheduling.jobspec.documents import Document
from scheduling.jobspec.spec import JobKey
from scheduling.nomad.client import Denied, Nomad, NomadError, NotFound, Unavailable, job_path
from scheduling.nomad.link import groups, statuses
from scheduling.nomad.link.journal import Ending, Journal
from scheduling.nomad.link.work import Sighting, Work
from scheduling.nomad.replies import Allocation, Evaluation
from scheduling.nomad.survey import scheduler_config

logger = logging.getLogger(__name__)

GATHER_S = 0.05  # A job's allocations come on many sockets, and go to Nomad in one write.
SOON_S, LAST_RETRY_S = 0.1, 4.0
IDLE_S = 60.0
MAX_NEW_GROUPS = 500  # In one write.


class _Seen(NamedTuple):
    job: Document | None
    ours: bool
    groups: dict[str, Document]
    settled: bool
    work: dict[int, Sighting]


class Handover:
    def __init__(
        self, key: JobKey, nomad: Nomad, journal: Journal, ended: Callable[[Work], None]
    ) -> None:
        self.key, self._nomad, self._journal, self._ended = key, nomad, journal, ended
        self.work: dict[int, Work] = {}
        self.wake = asyncio.Event()

    async def run(self) -> None:
        """Returns once it has no work left."""
        trouble, retry_s = "", SOON_S
        while self.work:
            await asyncio.sleep(GATHER_S)
            self.wake.clear()
            try:
                busy, trouble = await self._round(), ""
            except NomadError as error:
                if trouble != str(error) and not isinstance(error, Unavailable):
                    logger.warning("Job %s waits: %s", self.key, error)
                busy, trouble = True, str(error)
                self._explain_the_wait(trouble)
            except Exception as error:  # One job must not keep the others from Nomad.
                if trouble != repr(error):
                    logger.exception("Job %s could not be handed over", self.key)
                busy, trouble = True, repr(error)
            wait_s = retry_s if busy else self._rest_s()
            retry_s = min(1.5 * retry_s, LAST_RETRY_S) if busy else SOON_S
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s if self.work else 0):
                    await self.wake.wait()
                retry_s = retry_s if trouble else SOON_S

    def finish(self, done: Mapping[int, Allocation | None]) -> None:
        """These are over. Each is given with Nomad's last copy of it."""
        finished = [self.work.pop(id) for id in done]
        for work in finished:
            status = statuses.status_of(work.entry, done[work.entry.id], ended=True)
            work.entry = replace(work.entry, last_word=status, ended_at=time.time())
        self._journal.write(work.entry for work in finished)
        for work in finished:
            self._ended(work)

    async def _round(self) -> bool:
        """Returns whether Nomad has something under way."""
        seen = await self._look()
        present = {id: self.work[id] for id in seen.work if id in self.work}
        before = {id: work.entry for id, work in present.items()}
        for id, work in present.items():
            work.observe(seen.work[id])
            if seen.job and not seen.ours and work.due and work.entry.version is None:
                work.entry = replace(work.entry, ending=self._name_is_taken())
        self._journal.write(w.entry for id, w in present.items() if w.entry != before[id])
        over = {id: seen.work[id].latest for id, w in present.items() if w.is_over(seen.work[id])}
        self.finish(over)
        staying = {id: work for id, work in present.items() if id not in over}
        for id, work in staying.items():
            if work.entry.version is not None:
                work.tell(statuses.status_of(work.entry, seen.work[id].latest))
        if not seen.settled:
            return True  # A new version must not overtake the placing of the last one.
        return (seen.ours or not seen.job) and await self._write(seen, staying.values())

    async def _look(self) -> _Seen:
        """In this order: what a finished evaluation placed is then sure to be in the list."""
        path, namespace = job_path(self.key.id), self.key.namespace
        job: Document | None = None
        with suppress(NotFound):
            job = await self._nomad.get(path, dict[str, Any], namespace=namespace)
        evaluations, copies = [
            await self._nomad.get(f"{path}/{part}", kind, namespace=namespace, all=True) or []
            for part, kind in _LISTS
        ]
        ours = job is not None and (job["Meta"] or {}).get(groups.MARK) == self._journal.mark
        listed = (
            {g["Name"]: g for g in job["TaskGroups"]} if job and ours and not job["Stop"] else {}
        )
        settled = not any(each.status == "pending" for each in evaluations)
        by_group = defaultdict(list)
        for copy in sorted(copies, key=lambda each: each.create_index):
            by_group[copy.task_group].append(copy)
        work = {
            id: Sighting(listed.get(w.entry.group), by_group[w.entry.group], evaluations, settled)
            for id, w in self.work.items()
        }
        return _Seen(job, ours, listed, settled, work)

    async def _write(self, seen: _Seen, present: Collection[Work]) -> bool:
        kept = {
            name: seen.groups[name]
            for work in present
            if (name := work.entry.group) in seen.groups and not work.entry.ending
        }
        due = [(work, it) for work in present if (it := work.due)][:MAX_NEW_GROUPS]
        unsealed = any(work.may_yet_start(seen.work[work.entry.id]) for work in present)
        if not (due or unsealed) and len(kept) == len(seen.groups):
            return False

        documents = {it.version: it for _, it in due}
        filled = {version: groups.filled(it) for version, it in documents.items()}
        like = filled[max(filled)] if filled else seen.job or {}
        if seen.job and seen.job["Type"] != like["Type"]:
            if not any(work.entry.version is not None for work in present):
                await self._purge()  # Nomad lets no job change its type.
                return True
            due, like = [], seen.job
            if not unsealed and len(kept) == len(seen.groups):
                return False
        if like["Type"] == "batch":
            kept = {name: groups.sealed(group) for name, group in kept.items()}
        for work, it in due:
            kept[work.entry.group] = groups.pinned(it, filled[it.version], work.node.spec)
        # A job needs a group. One that is stopped keeps its logs, and is collected by Nomad.
        listed = (kept or seen.groups).values()
        job = groups.carrier(self.key, like, listed, self._journal.mark) | {"Stop": not kept}
        await self._register(job, seen.job["JobModifyIndex"] if seen.job else 0, due)
        return True

    async def _register(
        self, job: Document, index: int, due: list[tuple[Work, Assignment]]
    ) -> None:
        config = await scheduler_config(self._nomad)
        if config is None or config.preempts:
            job["Priority"] = min(job["Priority"], groups.HARMLESS_PRIORITY)
        if any(work.entry.id not in self.work for work, _ in due):
            return  # Stopped meanwhile.
        for work, _ in due:
            work.offered = True
        self._journal.write(work.entry for work, _ in due)
        body = {"Job": job, "EnforceIndex": True, "JobModifyIndex": index}
        try:
            await self._nomad.send("PUT", "jobs", body, namespace=self.key.namespace)
        except Unavailable:
            raise
        except NomadError as error:
            if "job modify index" in str(error):
                return  # Someone else has written it. The next round sees who.
            if not due:
                raise
            _refuse(due, error)
        else:
            for work, it in due:
                work.entry = replace(work.entry, version=it.version)
        self._journal.write(work.entry for work, _ in due)

    async def _purge(self) -> None:
        """Only for a job that is settled: Nomad 1.11.3 can crash if it is still planning it."""
        path = job_path(self.key.id)
        await self._nomad.send("DELETE", path, namespace=self.key.namespace, purge=True)

    def _name_is_taken(self) -> Ending:
        message = (
            f'Nomad has a job "{self.key}" that Bayplan did not create. Give this one another'
            f" name, or remove that one with: nomad job stop -purge {self.key.id}"
        )
        return Ending(RunState.FAILED, message)

    def _explain_the_wait(self, trouble: str) -> None:
        for work in self.work.values():
            if work.entry.version is None:
                work.tell(AllocationStatus(work.entry.id, 0, RunState.PENDING, message=trouble))

    def _rest_s(self) -> float:
        if any(work.lost_at and work.node.up_since for work in self.work.values()):
            return LAST_RETRY_S
        deadlines = (work.deadline for work in self.work.values() if not work.entry.ending)
        return min([IDLE_S, *(max(0, at - time.time()) for at in deadlines if at)])


_LISTS: tuple[tuple[str, Any], ...] = (
    ("evaluations", list[Evaluation] | None),
    ("allocations", list[Allocation] | None),
)


def _refuse(due: list[tuple[Work, Assignment]], error: NomadError) -> None:
    """Nomad answers 500 both for an invalid job and for its own troubles, which are no failure."""
    invalid = error.status == 400 or "occurred:" in str(error) or "nonexistent" in str(error)
    for work, it in due:
        if work.entry.version is None:
            ending = Ending(RunState.FAILED, str(error), handed_back=not invalid)
            work.entry = replace(work.entry, ending=ending)
        elif invalid or isinstance(error, Denied):
            work.refused = it.version, str(error)
