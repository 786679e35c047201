"""An executor's connection to the server. It knows nothing of how work is run."""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from cluster.agent import protocol
from cluster.agent.folders import save
from cluster.agent.protocol import (
    Acknowledged,
    AllocationStatus,
    CancelLog,
    Desired,
    Foreign,
    FromExecutor,
    Heartbeat,
    Hello,
    LogChunk,
    ReadLog,
    Refused,
    Report,
    Sample,
    SpecChanged,
    Watch,
    Welcome,
)
from cluster.nodespec.spec import NodeSpec
from cluster.value import Value

logger = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.2, 4.0
WELCOME_TIMEOUT_S = 60
MAX_FRAME_BYTES = 256 * 1024**2  # A node's whole desired state comes as one.
STATUSES_IN_A_REPORT = 50
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Rejected(Exception):
    """The server will not have this node, and trying again cannot help."""


class Outbox:
    """What the server has yet to be told. It outlasts any one connection."""

    def __init__(self, spec: NodeSpec, foreign: Foreign = None) -> None:
        self.spec, self.foreign = spec, foreign
        self.unacknowledged: dict[int, AllocationStatus] = {}
        self.changed = asyncio.Event()

    def describe(self, spec: NodeSpec, foreign: Foreign = None) -> None:
        self.spec, self.foreign = spec, foreign
        self.changed.set()

    def report(self, status: AllocationStatus) -> None:
        self.unacknowledged[status.id] = status
        self.changed.set()

    def acknowledge(self, sequences: Mapping[int, int]) -> None:
        for id, sequence in sequences.items():
            if id in self.unacknowledged and self.unacknowledged[id].sequence <= sequence:
                del self.unacknowledged[id]


class Executor(Protocol):
    """Runs one node's work, and puts what becomes of it in its outbox."""

    name: str
    wants_documents: bool
    outbox: Outbox

    def allocations(self) -> Collection[int]: ...

    async def forget(self) -> bool:
        """Drop what an earlier cluster left, or return False if some of it still runs."""

    def desire(self, desired: Desired, first: bool) -> None:
        """`first` marks the first on a connection, when the node may be running old copies."""

    async def sample(self) -> Sample: ...

    def read_log(self, request: ReadLog) -> AsyncIterator[LogChunk]:
        """The last chunk has `end` set."""


class Identity(Value, frozen=True):
    instance: str
    token: str = ""
    cluster: str = ""


def load_identity(file: Path) -> Identity:
    """It is saved before the first join, so that a join that is cut short can be repeated."""
    if not file.exists():
        save(file, msgspec.json.encode(Identity(secrets.token_hex(16))))
    return msgspec.json.decode(file.read_bytes(), type=Identity)


class Client:
    def __init__(
        self, server: str, executor: Executor, identity: Path, join_token: str = ""
    ) -> None:
        """`server` is an http or https address. `identity` is the file that keeps the token."""
        self._server, self._executor, self._join_token = server.rstrip("/"), executor, join_token
        self._file, self._identity = identity, load_identity(identity)
        self._token = self._identity.token or join_token

    async def run(self) -> None:
        """Keep a connection until cancelled, or until the node is `Rejected`."""
        if not self._token:
            raise Rejected("this node has not joined a cluster yet, and was given no join token")
        trouble, retry_s = "", FIRST_RETRY_S
        while True:
            began = time.monotonic()
            try:
                await self._connect()
            except Rejected:
                if not self._join_token or self._token == self._join_token:
                    raise
                self._token = self._join_token
            except (OSError, WebSocketException, msgspec.DecodeError) as error:
                if time.monotonic() - began > LAST_RETRY_S:
                    retry_s = FIRST_RETRY_S
                if retry_s == FIRST_RETRY_S or trouble != str(error):
                    trouble = str(error)
                    logger.warning("Cannot reach %s (%s); tasks go on", self._server, trouble)
                # Spread out, so that a fleet does not return in one wave.
                await asyncio.sleep(retry_s * random.uniform(0.5, 1))
                retry_s = min(2 * retry_s, LAST_RETRY_S)

    async def _connect(self) -> None:
        executor = self._executor
        try:
            async with connect(
                f"ws{self._server.removeprefix('http')}{protocol.PATH}",
                additional_headers={"Authorization": f"Bearer {self._token}"},
                proxy=None if urlsplit(self._server).hostname in LOOPBACK else True,
                compression=None,
                max_size=MAX_FRAME_BYTES,
                close_timeout=1,
            ) as socket:
                hello = Hello(
                    spec=executor.outbox.spec,
                    instance=self._identity.instance,
                    protocol=protocol.VERSION,
                    allocations=tuple(executor.allocations()),
                    executor=executor.name,
                    wants_documents=executor.wants_documents,
                    foreign=executor.outbox.foreign,
                )
                with suppress(ConnectionClosed):  # The reason may be waiting to be read.
                    await socket.send(protocol.encode(hello))
                async with asyncio.timeout(WELCOME_TIMEOUT_S):
                    welcome = await _receive(socket)
                if not isinstance(welcome, Welcome):
                    raise ConnectionError("the server did not begin with a welcome")
                await self._settle_in(welcome)
                if not welcome.token:  # A join token is only exchanged.
                    logger.info("Connected to %s as %s", self._server, hello.spec.name)
                    await _Session(socket, executor, hello, welcome.heartbeat_s).run()
        except InvalidStatus as error:
            if error.response.status_code not in (401, 403):
                raise
            cause = "its token is unknown, expired or revoked, or this is not the server's address"
            raise Rejected(f"{self._server} refused this node: {cause}") from None

    async def _settle_in(self, welcome: Welcome) -> None:
        before = self._identity
        if before.cluster not in ("", welcome.cluster) and not await self._executor.forget():
            raise Rejected(
                f"this node still runs work of another cluster than {self._server}; "
                "drain it there first, or use another data folder"
            )
        self._token = welcome.token or self._token
        self._identity = replace(
            before, token=welcome.token or before.token, cluster=welcome.cluster
        )
        if self._identity != before:
            save(self._file, msgspec.json.encode(self._identity))


async def _receive(socket: ClientConnection) -> protocol.FromServer:
    message = protocol.decode_from_server(await socket.recv())
    if isinstance(message, Refused):
        raise (ConnectionError if message.retry else Rejected)(message.reason)
    return message


class _Session:
    """One connection, from its welcome until it breaks."""

    def __init__(
        self, socket: ClientConnection, executor: Executor, hello: Hello, heartbeat_s: float
    ) -> None:
        self._socket, self._executor, self._heartbeat_s = socket, executor, heartbeat_s
        self._told = SpecChanged(hello.spec, hello.foreign)
        self._sent: dict[int, tuple[int, float]] = {}  # The sequence, and when.
        self._readers: dict[str, asyncio.Task[None]] = {}
        self._watched_until = 0.0
        self._watch_began = asyncio.Event()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._send_changes())
                group.create_task(self._beat())
                group.create_task(self._send_usage())
                await self._listen(group)
        except ExceptionGroup as failures:
            raise (failures.subgroup(Rejected) or failures).exceptions[0] from None

    async def _listen(self, group: asyncio.TaskGroup) -> None:
        first = True
        while True:
            match await _receive(self._socket):
                case Desired() as desired:
                    self._executor.desire(desired, first)
                    first = first and not desired.complete
                case Acknowledged(sequences=sequences):
                    self._executor.outbox.acknowledge(sequences)
                case Watch(for_s=for_s):
                    if time.monotonic() >= self._watched_until:
                        self._watch_began.set()
                    self._watched_until = max(self._watched_until, time.monotonic() + for_s)
                case ReadLog(request=id) as request if id not in self._readers:
                    self._readers[id] = group.create_task(self._send_log(request))
                case CancelLog(request=id) if id in self._readers:
                    self._readers.pop(id).cancel()

    async def _send_changes(self) -> None:
        outbox = self._executor.outbox
        while True:
            outbox.changed.clear()
            if (node := SpecChanged(outbox.spec, outbox.foreign)) != self._told:
                self._told = node
                await self._send(node)
            now, waiting = time.monotonic(), outbox.unacknowledged
            self._sent = {
                id: (sequence, at)
                for id, (sequence, at) in self._sent.items()
                if id in waiting and waiting[id].sequence == sequence
                if now < at + self._heartbeat_s
            }
            due = tuple(status for id, status in waiting.items() if id not in self._sent)
            self._sent |= {status.id: (status.sequence, now) for status in due}
            for start in range(0, len(due), STATUSES_IN_A_REPORT):
                await self._send(Report(due[start : start + STATUSES_IN_A_REPORT]))
            await outbox.changed.wait()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._heartbeat_s)
            await self._send(Heartbeat())
            self._executor.outbox.changed.set()  # Time to repeat what was not acknowledged.

    async def _send_usage(self) -> None:
        while True:
            self._watch_began.clear()
            await self._send(await self._executor.sample())
            watched = time.monotonic() < self._watched_until
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    protocol.WATCHED_USAGE_S if watched else protocol.USAGE_S
                ):
                    await self._watch_began.wait()

    async def _send_log(self, request: ReadLog) -> None:
        async for chunk in self._executor.read_log(request):
            await self._send(chunk)
            await asyncio.sleep(0)  # A long log must not hold up heartbeats.
        del self._readers[request.request]

    async def _send(self, message: FromExecutor) -> None:
        await self._socket.send(protocol.encode(message))
