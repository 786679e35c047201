"""Machines that run nothing, and know from what they were told who held what at each moment.

They use the real agent's client and protocol. They see the cluster from outside, so they would
notice a task that was started on a held card even if the database said otherwise.
"""

import asyncio
import threading
import time
from collections import Counter, deque
from contextlib import contextmanager, suppress

from cluster.agent.client import Client, Outbox
from cluster.agent.protocol import AllocationStatus, RunState, Sample, Usage
from cluster.resources.kinds import WHOLE_CARD
from tests.faults.fleet import NODES, Tally, thing

LONGEST_RUN_S = 0.5
LONGEST_STOP_S = 0.3


class Machines:
    def __init__(self, random):
        self.random = random
        self.violations = []
        self.tally = Tally()
        self.completions = Counter()  # By the ticket of each dispatch.
        self.each = [Machine(self, spec) for spec in NODES]
        self._loop = asyncio.new_event_loop()

    @contextmanager
    def joined(self, urls, join_token, folder):
        clients = [
            Client(urls[n % len(urls)], machine, folder / f"machine-{n}.json", join_token)
            for n, machine in enumerate(self.each)
        ]

        async def run():
            with suppress(asyncio.CancelledError):
                async with asyncio.TaskGroup() as group:
                    for client in clients:
                        group.create_task(client.run())

        task = self._loop.create_task(run())
        thread = threading.Thread(target=self._loop.run_until_complete, args=[task])
        thread.start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(task.cancel)
            thread.join()
            self._loop.close()
            task.result()  # A node that was rejected fails the test.

    def running(self):
        return {id for machine in self.each for id in machine.running.copy()}

    def repeat_reports(self):
        for machine in self.each:
            self._loop.call_soon_threadsafe(machine.repeat_reports)


class Machine:
    name = "agent"
    wants_documents = False

    def __init__(self, machines, spec):
        self.outbox = Outbox(spec)
        self.running = {}
        self._machines, self._node = machines, spec.name
        self._latest = {}
        self._reported = deque(maxlen=50)

    def allocations(self):
        return self.running

    async def sample(self):
        return Sample(time.time(), Usage())

    def desire(self, desired, first):
        if desired.complete:
            listed = {work.id for work in desired.run} | desired.stop.keys()
            forgotten = self.running.keys() - listed
            self._machines.violations += (f"the server forgot allocation {id}" for id in forgotten)
        for id in desired.stop:
            self._end_within(LONGEST_STOP_S, id, RunState.STOPPED)
        for work in desired.run:
            if work.id not in self._latest:
                self._start(work)
            if work.id in self.running:
                self._report(work.id, RunState.RUNNING, version=work.version, healthy=True)

    def repeat_reports(self):
        """Send again, late and out of order, what has been acknowledged already."""
        for status in self._machines.random.sample(self._reported, len(self._reported)):
            if status.id not in self.outbox.unacknowledged:
                self.outbox.report(status)

    def _start(self, work):
        self.running[work.id] = work
        tally = self._machines.tally
        tally.hold(work.id, _claim(self._node, work))
        self._machines.violations += (
            f"on a machine, {words}" for words in tally.excesses([work.id])
        )
        if work.finishes:
            self._end_within(LONGEST_RUN_S, work.id, RunState.COMPLETE)

    def _end_within(self, seconds, id, state):
        delay = self._machines.random.uniform(0, seconds)
        asyncio.get_running_loop().call_later(delay, self._end, id, state)

    def _end(self, id, state):
        if work := self.running.pop(id, None):
            self._machines.tally.release(id)
            if state is RunState.COMPLETE:
                self._machines.completions[work.tasks[0].meta["ticket"]] += 1
        if work or id not in self._latest:
            self._report(id, state)
        else:
            self.outbox.report(self._latest[id])

    def _report(self, id, state, **details):
        sequence = self._latest[id].sequence + 1 if id in self._latest else 1
        self._latest[id] = status = AllocationStatus(id, sequence, state, **details)
        self._reported.append(status)
        self.outbox.report(status)


def _claim(node, work):
    [task] = work.tasks
    claim = Counter({thing(node, "memory"): task.memory_mib})
    claim[thing(node, "licence")] = 1000 * int(task.env["LICENCES"])
    claim.update(thing(node, "ports", port.port) for port in work.ports)
    for resource in ("slot", "address"):
        if items := task.granted.get(f"NOMAD_RESOURCE_{resource}"):
            claim.update(thing(node, resource, item) for item in items.split(","))
    for card in task.cards:
        claim[thing(node, "gpu", card.id)] += WHOLE_CARD if card.whole else card.thousandths
    return claim
