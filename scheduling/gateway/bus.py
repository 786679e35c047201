"""Messages between web processes, over the channel layer.

Nobody keeps track of which process holds a node's socket. A request goes to all of them, and the
one that holds it answers. Requests are leases, repeated for as long as they are wanted, so they
outlive a lost message, an agent that moves to another process, and a reader that vanishes.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import Any

from channels import DEFAULT_CHANNEL_LAYER
from channels.exceptions import ChannelFull
from channels.layers import BaseChannelLayer, channel_layers
from msgspec import msgpack
from redis import RedisError

from cluster.agent.protocol import LogChunk, ReadLog, Sample
from cluster.value import Value

GATEWAYS = "gateways"
RENEW_S = 1.0
LEASE_S = 5.0


class Note(Value, frozen=True, tag=True):
    """A message that only web processes exchange."""


class Watching(Note, frozen=True):
    """Answered with each of the node's samples."""

    node: str
    reply_to: str


class Reading(Note, frozen=True):
    """Answered with the log's chunks, and with `Sent` each time that it is repeated."""

    node: str
    reply_to: str
    read: ReadLog


class Leaving(Note, frozen=True):
    """Ends a `Reading` without waiting for it to run out."""

    node: str
    request: str


class Connected(Note, frozen=True):
    """These nodes have a new socket in one process, so the others close theirs."""

    nodes: tuple[str, ...]
    process: str


class Relayed(Note, frozen=True):
    """A request's chunks are numbered from 0, so that the reader notices a lost one."""

    number: int
    chunk: LogChunk


class Sent(Note, frozen=True):
    """How far a request has come. Once it is done, a reader that wants more makes a new one."""

    request: str
    chunks: int
    done: bool


Envelope = Watching | Reading | Leaving | Connected | Relayed | Sent | Sample
_decode = msgpack.Decoder(Envelope).decode


async def broadcast(note: Watching | Reading | Leaving | Connected) -> None:
    await _at_best(_layer().group_send(GATEWAYS, _wrapped(note)))


async def reply(channel: str, answer: Relayed | Sent | Sample) -> None:
    await _at_best(_layer().send(channel, _wrapped(answer)))


async def _at_best(sending: Awaitable[None]) -> None:
    """What cannot be sent is as good as lost on the way, which every message may be."""
    with suppress(RedisError, ChannelFull, TimeoutError):
        async with asyncio.timeout(LEASE_S):
            await sending


def _wrapped(envelope: Envelope) -> dict[str, Any]:
    return {"type": "gateway", "body": msgpack.encode(envelope)}


def _layer() -> BaseChannelLayer:
    return channel_layers[DEFAULT_CHANNEL_LAYER]


class Mailbox:
    """A channel that can be waited on with a deadline.

    The Redis layer takes a cancelled `receive` for the end of the channel, so a task of its own
    does the receiving.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    async def pump(self) -> None:
        layer = _layer()
        while True:
            self._queue.put_nowait(await layer.receive(self.name))

    async def message(self) -> dict[str, Any]:
        return await self._queue.get()

    async def envelope(self, until: float | None = None) -> Envelope | None:
        """The next one, or None once the event loop's clock has reached `until`."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(until):
                envelope: Envelope = _decode((await self.message())["body"])
                return envelope
        return None


@asynccontextmanager
async def mailbox(group: str = "") -> AsyncIterator[Mailbox]:
    """Raises `RedisError` if Redis is away now. One that is open outlasts Redis's restart."""
    layer = _layer()
    box = Mailbox(await layer.new_channel())
    pump = asyncio.create_task(box.pump())
    try:
        if group:
            await layer.group_add(group, box.name)
        yield box
    finally:
        pump.cancel()
        if group:
            await _at_best(layer.group_discard(group, box.name))
