"""The work that is with Nomad, by the job that carries it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from scheduling.jobspec.spec import JobKey
from scheduling.nomad.client import Nomad
from scheduling.nomad.link.handover import Handover
from scheduling.nomad.link.journal import Journal
from scheduling.nomad.link.telemetry import Telemetry
from scheduling.nomad.link.work import Work
from scheduling.nomad.replies import Allocation


class Dispatch:
    def __init__(self, nomad: Nomad, journal: Journal, tasks: asyncio.TaskGroup) -> None:
        self.journal, self.telemetry = journal, Telemetry(nomad)
        self.handovers: dict[JobKey, Handover] = {}
        self._nomad, self._tasks = nomad, tasks
        self._live: dict[JobKey, set[tuple[str, int]]] = {}

    @property
    def groups(self) -> set[tuple[str, str, str]]:
        """The namespace, job and group under which Nomad has each of our allocations."""
        return {
            (*key, work.entry.group)
            for key, handover in self.handovers.items()
            for work in handover.work.values()
        }

    def take(self, work: Work) -> None:
        key, id = work.entry.job, work.entry.id
        if key not in self.handovers:
            self.handovers[key] = Handover(key, self._nomad, self.journal, _tell_its_node)
            self._tasks.create_task(self._run(self.handovers[key]))
        work.node.work[id] = self.handovers[key].work[id] = work

    def wake(self, key: JobKey) -> None:
        if handover := self.handovers.get(key):
            handover.wake.set()

    def notice(self, allocations: Iterable[Allocation]) -> None:
        """Wake the jobs whose live allocations differ from those of the last call."""
        live = defaultdict(set)
        for each in allocations:
            if (key := JobKey(each.namespace, each.job_id)) in self.handovers:
                live[key].add((each.id, each.modify_index))
        for key, handover in self.handovers.items():
            # One that came and went between two lists is in neither.
            listed = {id for id, _ in live[key]}
            missed = any(
                w.entry.copy not in listed for w in handover.work.values() if not w.lost_at
            )
            if missed or live[key] != self._live.get(key):
                handover.wake.set()
        self._live = live

    async def _run(self, handover: Handover) -> None:
        await handover.run()
        del self.handovers[handover.key]


def _tell_its_node(work: Work) -> None:
    work.node.ended(work)
