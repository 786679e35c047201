"""The executors that are connected to this web process.

A frame only changes memory here. A few loops carry what has gathered to and from the database,
so the number of queries follows the rate of change and not the number of sockets.
"""

import asyncio
import logging
import secrets
from typing import ClassVar

from django.conf import settings

from cluster.agent.protocol import Acknowledged, AllocationStatus, Desired, Hello, Refused, Welcome
from scheduling import actions
from scheduling.gateway import bus, desired, membership
from scheduling.gateway.joins import Joins
from scheduling.gateway.link import Link
from scheduling.gateway.liveness import Liveness, heartbeat_s
from scheduling.gateway.loops import OUTAGES, each_or_all, in_thread, repeat
from scheduling.gateway.relay import Relay, Request

logger = logging.getLogger(__name__)

CATCH_UP_S = 2.0  # The longest that a lost hint delays an executor.
MAX_UNSTORED = 10_000  # Statuses of one node. It sends the rest again.
REPLACED = Refused("another agent has connected as this node", retry=True)
LOST = Refused("this node was marked lost", retry=True)


class Hub:
    current: ClassVar["Hub | None"] = None

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}  # Registered, and so told what to run.
        self.heard: set[str] = set()
        self.changed = asyncio.Event()
        self.joins = Joins()
        self.relay = Relay(self.links.__contains__, self._ask)
        self._process = secrets.token_hex(8)
        self._arrivals: dict[str, tuple[Link, Hello]] = {}
        self._arrived = asyncio.Event()
        self._statuses: dict[str, dict[int, AllocationStatus]] = {}
        self._reported = asyncio.Event()
        self._revision = 0
        self._liveness = Liveness()

    async def run(self) -> None:
        Hub.current = self
        try:
            async with asyncio.TaskGroup() as loops:
                loops.create_task(repeat(self.joins.answer, CATCH_UP_S, self.joins.asked))
                loops.create_task(repeat(self._register, CATCH_UP_S, self._arrived))
                loops.create_task(repeat(self._dispatch, CATCH_UP_S, self.changed))
                loops.create_task(repeat(self._store, CATCH_UP_S, self._reported))
                loops.create_task(repeat(self._check_liveness, self._liveness.check_every_s))
                if settings.REDIS_URL:  # Without it, there is no other process to go to.
                    loops.create_task(repeat(self._let_go, self._liveness.check_every_s))
        finally:
            Hub.current = None
            for link in [*self.links.values(), *(link for link, _ in self._arrivals.values())]:
                link.close()

    # What a socket's reader calls.

    def arrive(self, link: Link, hello: Hello) -> None:
        earlier = self._arrivals.get(link.node)
        if earlier and earlier[0] is not link:
            earlier[0].refuse(REPLACED)
        self._arrivals[link.node] = link, hello
        self._arrived.set()

    def describe(self, link: Link, hello: Hello) -> None:
        if self._arrivals.get(link.node, (link,))[0] is link:
            self.arrive(link, hello)

    def report(self, link: Link, statuses: tuple[AllocationStatus, ...]) -> None:
        unstored = self._statuses.setdefault(link.node, {})
        for status in statuses[: max(0, MAX_UNSTORED - len(unstored))]:
            known = unstored.get(status.id, status)
            unstored[status.id] = max(status, known, key=lambda s: (s.state.ended, s.sequence))
        self._reported.set()

    def leave(self, link: Link) -> None:
        link.closed = True
        if self.links.get(link.node) is link:
            del self.links[link.node]
            self.relay.drop(link.node)

    # What other processes say.

    def connected_elsewhere(self, note: bus.Connected) -> None:
        if note.process != self._process:
            for node in note.nodes:
                self._evict(node, REPLACED)

    # The loops.

    async def _register(self) -> None:
        arrivals = {node: entry for node, entry in self._arrivals.items() if not entry[0].closed}
        self._arrivals = {}
        if not arrivals:
            return
        hellos = {node: hello for node, (_, hello) in arrivals.items()}
        try:
            refused = await in_thread(each_or_all, membership.register, hellos)
            welcome = Welcome((await in_thread(actions.position)).epoch, "", heartbeat_s())
        except OUTAGES:
            for link, _ in arrivals.values():
                link.refuse(membership.UNAVAILABLE)
            raise
        admitted = []
        for node, (link, _) in arrivals.items():
            if node in refused:
                link.refuse(membership.refusal(node, refused[node]))
            elif not link.closed and self.links.get(node) is not link:
                self._evict(node, REPLACED)
                self.links[node] = link
                link.post(welcome)
                admitted.append(node)
        if admitted:
            self.changed.set()
            await bus.broadcast(bus.Connected(tuple(admitted), self._process))

    async def _dispatch(self) -> None:
        if self.links:
            links = dict(self.links)
            self._revision, updates = await in_thread(desired.updates, links, self._revision)
            for link, message, told in updates:
                link.told = told
                if message != Desired():
                    link.post(message)

    async def _store(self) -> None:
        statuses = {node: list(by_id.values()) for node, by_id in self._statuses.items()}
        self._statuses = {}
        if not statuses:
            return
        # If this fails, nothing is acknowledged, and so the executors send it all again.
        refused = await in_thread(each_or_all, actions.report, statuses)
        for node, stored in statuses.items():
            if node in refused:
                logger.error("A report of %s could not be stored", node, exc_info=refused[node])
            elif link := self.links.get(node):
                link.post(Acknowledged({status.id: status.sequence for status in stored}))

    async def _check_liveness(self) -> None:
        heard, self.heard, links = self.heard, set(), dict(self.links)
        for node in await in_thread(self._liveness.check, heard):
            # Connecting is the one way back, since it also stops the copies that were replaced.
            if node in links and self.links.get(node) is links[node]:
                self._evict(node, LOST)

    async def _let_go(self) -> None:
        """Send executors to a process that can vouch for them, before it takes them for lost.

        This is a loop of its own, because a check can hang for as long as the database does.
        """
        if self.links and self._liveness.is_cut_off:
            logger.warning("Heartbeats cannot be recorded, so %d nodes are let go", len(self.links))
            for node in list(self.links):
                self._evict(node, membership.UNAVAILABLE)

    def _evict(self, node: str, refusal: Refused) -> None:
        if link := self.links.get(node):
            link.refuse(refusal)
            self.leave(link)

    def _ask(self, node: str, request: Request) -> None:
        self.links[node].post(request)
