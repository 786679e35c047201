"""Reading a task's log from its node, in whichever web process the reader happens to be."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Generator
from typing import Literal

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
    clock = asyncio.get_running_loop().time
    offset, request, started = query.offset, _new_request(), False
    async with bus.mailbox() as box:
        unanswered, renew_at = 0, 0.0
        while True:
            if clock() >= renew_at:
                if unanswered * bus.RENEW_S >= PATIENCE_S:
                    raise LogUnavailable(f'the agent of node "{query.node}" is not connected')
                read = ReadLog(
                    request, query.allocation, query.task, query.stream, offset, query.follow
                )
                await bus.broadcast(bus.Reading(query.node, box.name, read))
                unanswered, renew_at = unanswered + 1, clock() + bus.RENEW_S
            answer = await box.envelope(renew_at)
            if answer is None:
                if query.follow and not unanswered:
                    yield LogPiece(max(offset, 0), b"")
                continue
            unanswered = 0
            if not isinstance(answer, LogChunk | bus.Paused) or answer.request != request:
                continue
            if isinstance(answer, bus.Paused) or _leaves_gap(answer, offset, started):
                request, started, renew_at = _new_request(), False, 0.0
                continue
            if answer.error:
                raise LogUnavailable(answer.error)
            repeated = max(0, offset - answer.offset) if started else 0
            if data := answer.data[repeated:]:
                offset, started = answer.offset + len(answer.data), True
                yield LogPiece(offset - len(data), data)
            if answer.end:
                return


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


def _leaves_gap(chunk: LogChunk, offset: int, started: bool) -> bool:
    """Whether a chunk before this one was lost. A request's first may start anywhere."""
    return started and chunk.offset > offset


def _new_request() -> str:
    return secrets.token_hex(8)
