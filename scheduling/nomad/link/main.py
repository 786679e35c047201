"""Puts the link together: watches Nomad, and keeps a connection for each of its nodes."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from cluster.agent.client import Client, Rejected
from cluster.agent.main import claimed
from cluster.agent.protocol import USAGE_S
from cluster.nodespec.spec import NodeSpec
from scheduling.nomad import fleet, survey
from scheduling.nomad.client import Nomad, NomadError, Unavailable
from scheduling.nomad.link.dispatch import Dispatch
from scheduling.nomad.link.journal import Journal
from scheduling.nomad.link.node import LinkedNode
from scheduling.nomad.link.work import Work
from scheduling.nomad.replies import Allocation, NodeStub

logger = logging.getLogger(__name__)

RETRY_S = 2.0
TICK_S = 0.25
CUT_OFF_S = 2 * USAGE_S + 5  # No connection has shown life for this long.
STRAGGLERS_S = 60.0  # How long the nodes that are back wait for the rest.
LAST_WORD_S = 2.0  # For a node that has gone down to say that it takes no work.
REJOIN_S = 60.0
JOINS_A_SECOND = 200
RUN_BY_NOMAD = "Nomad runs the tasks, so it registers their services and applies all their settings"
NO_BURSTS = "Nomad ignores memory_max, since its memory oversubscription is off"


async def run_link(nomad: Nomad, server: str, join_token: str, data_dir: Path) -> None:
    """Runs until it is cancelled or every node is `Rejected`. Work in Nomad goes on either way."""
    logging.getLogger(Client.__module__).addFilter(_OnceInAWhile())
    with claimed(data_dir), closing(Journal(data_dir / "state/journal.sqlite3")) as journal:
        try:
            async with nomad, asyncio.TaskGroup() as tasks:
                await Link(nomad, journal, tasks, server, join_token, data_dir / "state").run()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


class _OnceInAWhile(logging.Filter):
    """Every node's connection meets the same trouble, and one of them is enough to say so."""

    _last = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        due = record.created > self._last + REJOIN_S
        self._last = record.created if due else self._last
        return due


class Link:
    def __init__(
        self,
        nomad: Nomad,
        journal: Journal,
        tasks: asyncio.TaskGroup,
        server: str,
        join_token: str,
        folder: Path,
    ) -> None:
        self._nomad, self._journal, self._tasks = nomad, journal, tasks
        self._server, self._join_token, self._folder = server, join_token, folder
        self._dispatch = Dispatch(nomad, journal, tasks)
        self._nodes: dict[str, LinkedNode] = {}
        self._connections: dict[str, asyncio.Task[None]] = {}
        self._rejected: set[str] = set()
        self._read_at: dict[str, int] = {}  # The index of each node, by its id, when last read.
        self._foreign = survey.by_node(())
        self._caveats: tuple[str, ...] = ()
        self._is_open = False

    async def run(self) -> None:
        await self._start()
        self._tasks.create_task(self._watch("nodes", self._read_nodes))
        self._tasks.create_task(self._watch("allocations", self._read_allocations, namespace="*"))
        await self._keep_connected()

    async def _start(self) -> None:
        """A refusal is the user's to mend, and ends the link. An outage is waited out."""
        for entry in self._journal.unfinished():
            self._dispatch.take(Work(entry, self._node(entry.node), offered=True))
        trouble = ""
        while True:
            try:
                for notice in await survey.blind_spots(self._nomad):
                    logger.warning("%s", notice)
                await self._read_nodes()
                await self._read_allocations()
                return
            except Unavailable as error:
                if trouble != (trouble := str(error)):
                    logger.warning("%s; waiting for it", error)
                await asyncio.sleep(RETRY_S)

    # Nomad's side.

    async def _watch(self, path: str, read: Callable[[], Awaitable[None]], **query: str) -> None:
        index, trouble = 0, ""
        while True:
            try:
                now = await self._nomad.changed(path, index, **query)
                began = time.monotonic()
                if now != index or not now:
                    await read()
                index, trouble = now, ""
                # However busy and large the cluster, reading it takes a third of the time at most.
                await asyncio.sleep(max(0.05, 2 * (time.monotonic() - began)))
            except NomadError as error:
                if trouble != (trouble := str(error)):
                    logger.warning("The list of %s is stale, and work goes on: %s", path, error)
                index = 0
                await asyncio.sleep(RETRY_S)

    async def _read_nodes(self) -> None:
        stubs = {stub.id: stub for stub in await self._nomad.listed("nodes", NodeStub)}
        before = self._journal.names
        names = fleet.name_nodes(stubs.values(), before)
        stale = [id for id in names if self._read_at.get(id) != stubs[id].modify_index]
        fresh = await survey.read_nodes(self._nomad, stale)
        config = await survey.scheduler_config(self._nomad)
        if names != before:
            self._journal.names = names
        bursts = config is None or config.memory_oversubscription_enabled
        self._caveats = (RUN_BY_NOMAD,) if bursts else (RUN_BY_NOMAD, NO_BURSTS)
        for found in fresh:
            self._read_at[found.id] = found.modify_index
            node = self._node(names[found.id])
            node.spec = fleet.node_spec(found, names[found.id])
            node.foreign = fleet.foreign_work(node.spec, self._foreign[found.id])
        self._read_at = {id: index for id, index in self._read_at.items() if id in names}
        for node in self._nodes.values():
            is_up = node.spec.id in self._read_at and stubs[node.spec.id].is_up
            if is_up != (node.up_since is not None):
                node.up_since = time.monotonic() if is_up else None
                node.wake()
            self._publish(node)

    async def _read_allocations(self) -> None:
        ours = self._dispatch.groups  # Some of these may end while the list is on its way.
        live = await survey.live_allocations(self._nomad)
        ours |= self._dispatch.groups
        self._dispatch.notice(live)
        before = self._foreign
        self._foreign = survey.by_node(
            each for each in live if (each.namespace, each.job_id, each.task_group) not in ours
        )
        for node in self._nodes.values():
            present = self._foreign[node.spec.id]
            if _holdings(present) != _holdings(before[node.spec.id]):
                node.foreign = fleet.foreign_work(node.spec, present)
                self._publish(node)

    def _node(self, name: str) -> LinkedNode:
        if name not in self._nodes:
            self._nodes[name] = LinkedNode(NodeSpec(name), self._dispatch)
        return self._nodes[name]

    def _publish(self, node: LinkedNode) -> None:
        node.publish(self._caveats, is_open=self._is_open)

    # The server's side.

    async def _keep_connected(self) -> None:
        """A node that is down in Nomad falls silent here, and so is lost as any other would be.

        When the link itself has been away, every node may be lost. They take no work until all
        are back, or the first to return would be given a second copy of what the others run.
        """
        first_back_at, down_at = None, dict[str, float]()
        while True:
            now = time.monotonic()
            up = {name: node for name, node in self._nodes.items() if node.up_since is not None}
            for turn, name in enumerate(up.keys() - self._connections.keys()):
                connection = self._connect(up[name], after_s=turn / JOINS_A_SECOND)
                self._connections[name] = self._tasks.create_task(connection)
            down_at = {
                name: down_at.get(name, now) for name in self._connections.keys() - up.keys()
            }
            for name in [name for name, at in down_at.items() if now > at + LAST_WORD_S]:
                self._connections.pop(name).cancel()

            back = {name for name, n in up.items() if n.heard_at and now < n.heard_at + CUT_OFF_S}
            first_back_at = (first_back_at or now) if back else None
            all_back = self._is_open or back | self._rejected >= up.keys()
            is_open = first_back_at is not None and (all_back or now > first_back_at + STRAGGLERS_S)
            if is_open != self._is_open:
                self._is_open = is_open
                for node in self._nodes.values():
                    self._publish(node)
                if is_open:
                    logger.info("Linked %d nodes of %s", len(back), self._nomad.address)
            await asyncio.sleep(TICK_S)

    async def _connect(self, node: LinkedNode, after_s: float) -> None:
        name = node.spec.name
        identity = self._folder / f"node-{hashlib.sha256(name.encode()).hexdigest()[:32]}.json"
        await asyncio.sleep(after_s)
        while True:
            try:
                await Client(self._server, node, identity, self._join_token).run()
            except Rejected as refusal:
                self._rejected.add(name)
                if self._rejected >= self._connections.keys():
                    raise
                logger.error("%s is not linked: %s", name, refusal)
            await asyncio.sleep(REJOIN_S)
            self._rejected.discard(name)


def _holdings(allocations: list[Allocation]) -> list[Allocation]:
    return [replace(each, modify_index=0) for each in allocations]
