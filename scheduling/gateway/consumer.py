"""The executors' WebSocket.

It is a plain ASGI application. A Channels consumer would subscribe to the layer for each socket,
and cross to the database's thread for each frame, which thousands of heartbeats cannot afford.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from msgspec import DecodeError
from msgspec.structs import replace

from accounts.actors import Actor, Role
from cluster.agent import protocol
from cluster.agent.protocol import Hello, LogChunk, Refused, Report, Sample, SpecChanged, Welcome
from cluster.nodespec.spec import NodeSpec
from scheduling.gateway import membership
from scheduling.gateway.hub import Hub
from scheduling.gateway.link import Link

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

MAX_SOCKETS = 10_000  # In one web process.
MAX_SAMPLE_BYTES = 256 * 1024  # Samples are kept, so they have a lower limit than other frames.
HELLO_WITHIN_S = 30.0


class _Refusal(Exception):
    def __init__(self, reason: str, *, retry: bool = False) -> None:
        self.message = Refused(reason, retry)


class _Sockets:
    count = 0


async def agent_socket(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    """`scope["actor"]` bears a node's token, or a join token to exchange for one."""
    await receive()
    _Sockets.count += 1
    try:
        with suppress(OSError):  # The executor has gone.
            await send({"type": "websocket.accept"})
            try:
                await _converse(scope["actor"], receive, send)
            except _Refusal as refusal:
                await _last_word(send, refusal.message)
    finally:
        _Sockets.count -= 1


async def _converse(actor: Actor, receive: Receive, send: Send) -> None:
    if settings.SANDBOX:
        raise _Refusal("this server is a sandbox, which has simulated nodes only")
    if _Sockets.count > MAX_SOCKETS:
        raise _Refusal(f"this web process holds its limit of {MAX_SOCKETS} agents", retry=True)
    hello = await _greeting(receive)
    if reason := membership.objection(actor, hello):
        raise _Refusal(reason)
    hub = Hub.current
    if hub is None:
        raise _Refusal("the server is starting or stopping", retry=True)
    if actor.role is Role.JOINER:
        # The socket closes, so that only a node's own token, which can be revoked, keeps one open.
        await _last_word(send, await hub.joins.join(actor, hello))
        return
    link = Link(hello, send)
    hub.arrive(link, hello)
    hello = replace(hello, spec=NodeSpec(link.node), allocations=(), foreign=None)  # To save room.
    try:
        while (frame := await _frame(receive)) is not None and not link.closed:
            hub.heard.add(link.node)
            await _handle(hub, link, hello, frame)
    except _Refusal as refusal:
        link.refuse(refusal.message)
    finally:
        hub.leave(link)
    await link.flushed()


async def _handle(hub: Hub, link: Link, hello: Hello, frame: bytes | str) -> None:
    match _decoded(frame):
        case Report(statuses):
            hub.report(link, statuses)
        case Sample() as sample if len(frame) <= MAX_SAMPLE_BYTES:
            await hub.relay.measured(link.node, sample)
        case Sample() as sample:
            await hub.relay.measured(link.node, _node_only(sample))
        case LogChunk() as chunk:
            await hub.relay.chunk(link.node, chunk)
        case SpecChanged(spec, foreign) if spec.name == link.node:
            hub.describe(link, replace(hello, spec=spec, foreign=foreign))
        case SpecChanged() | Hello():
            raise _Refusal("a node cannot change who it is")


def _node_only(sample: Sample) -> Sample:
    return Sample(sample.at, replace(sample.node, cards={}))


async def _greeting(receive: Receive) -> Hello:
    try:
        async with asyncio.timeout(HELLO_WITHIN_S):
            frame = await _frame(receive)
    except TimeoutError:
        raise _Refusal(f"no greeting came within {HELLO_WITHIN_S:.0f} s", retry=True) from None
    if frame is None:
        raise ConnectionResetError
    if not isinstance(hello := _decoded(frame), Hello):
        raise _Refusal('the first message must be a "hello"')
    return hello


async def _frame(receive: Receive) -> bytes | str | None:
    """None once the socket has closed."""
    event = await receive()
    if event["type"] != "websocket.receive":
        return None
    return event.get("bytes") or event.get("text") or b""


def _decoded(frame: bytes | str) -> protocol.FromExecutor:
    try:
        return protocol.decode_from_executor(frame)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _Refusal(f"a message could not be read: {error}") from None


async def _last_word(send: Send, message: Welcome | Refused) -> None:
    await send({"type": "websocket.send", "bytes": protocol.encode(message)})
    await send({"type": "websocket.close"})
