"""Reading a task's log from its node, in whichever web process the reader happens to be."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Generator
from contextlib import AsyncExitStack
from typing import Literal

from redis import RedisError

from cluster.agent.protocol import LogChunk, ReadLog
from cluster.value import Value
from scheduling.gateway import bus

PATIENCE_S = 5.0  # Long enough for an agent to connect again.


class LogQuery(Value, frozen=True):
    node: str
    allocation: int
    task: str
    stream: Literal["stdout", "stderr"] = "stdout"
    offset: int = 0  # A negative one counts back from the end.
    follow: bool = False  # Until the task has ended for good.


class LogPiece(Value, frozen=True):
    offset: int  # Of the first byte, among all that the task ever wrote to the stream.
    data: bytes  # May end in the middle of a character.


class LogUnavailable(Exception):
    """The message says why, in words for the user."""


class Serving:
    """The event loop of this web process, on which synchronous readers run."""

    loop: asyncio.AbstractEventLoop | None = None


async def stream_log(query: LogQuery) -> AsyncGenerator[LogPiece, None]:
    """The log in order, each byte once. Only what the node has rotated away is skipped.

    A followed log gives an empty piece about once a second while it is quiet, so that the caller
    can notice a client that has gone.
    """
    offset = query.offset
    async with AsyncExitStack() as held:
        try:
            box = await held.enter_async_context(bus.mailbox())
        except RedisError:
            raise LogUnavailable("logs pass through Redis, which is away") from None
        while True:
            request = secrets.token_hex(8)
            read = ReadLog(
                request, query.allocation, query.task, query.stream, offset, query.follow
            )
            try:
                async for chunk in _unbroken_chunks(box, bus.Reading(query.node, box.name, read)):
                    if chunk.error:
                        raise LogUnavailable(chunk.error)
                    if chunk.data:
                        offset = chunk.offset + len(chunk.data)
                        yield LogPiece(chunk.offset, chunk.data)
                    elif query.follow and not chunk.end:
                        yield LogPiece(max(offset, 0), b"")
                    if chunk.end:
                        return
            finally:
                await bus.broadcast(bus.Leaving(query.node, request))


async def _unbroken_chunks(box: bus.Mailbox, lease: bus.Reading) -> AsyncIterator[LogChunk]:
    """One request's chunks, until it is done or one goes missing. Empty ones mark time."""
    clock, request = asyncio.get_running_loop().time, lease.read.request
    received = unanswered = 0
    while unanswered * bus.RENEW_S < PATIENCE_S:
        await bus.broadcast(lease)
        unanswered, renew_at = unanswered + 1, clock() + bus.RENEW_S
        while clock() < renew_at and (answer := await box.envelope(renew_at)):
            match answer:
                case bus.Relayed(number, chunk) if chunk.request == request:
                    if number != received:
                        return
                    received, unanswered = received + 1, 0
                    yield chunk
                case bus.Sent(_, chunks, done) if answer.request == request:
                    if done or chunks != received:
                        return
                    unanswered = 0
                    yield LogChunk(request)
    raise LogUnavailable(f'the agent of node "{lease.node}" is not connected')


def read_log(query: LogQuery) -> Generator[LogPiece, None, None]:
    """`stream_log` for a request's thread. It holds the thread for as long as it is iterated."""
    loop = Serving.loop
    if loop is None:
        raise LogUnavailable("logs can be read only through a running server")
    pieces = stream_log(query)

    async def following() -> LogPiece | None:
        return await anext(pieces, None)

    try:
        while piece := asyncio.run_coroutine_threadsafe(following(), loop).result():
            yield piece
    finally:
        if not loop.is_closed():
            asyncio.run_coroutine_threadsafe(pieces.aclose(), loop)
