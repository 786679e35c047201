"""Passing samples and logs from the executors of this process to readers in any process."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from cluster.agent.protocol import (
    USAGE_S,
    WATCHED_USAGE_S,
    CancelLog,
    LogChunk,
    ReadLog,
    Sample,
    Watch,
)
from scheduling.gateway import bus, samples

WATCH_S = 2 * bus.LEASE_S
# An executor sends a log as fast as it can. This much of it may wait for a slow reader.
WINDOW_BYTES = 2 * 2**20
MAX_READERS = 64  # Of one node's logs.

Request = Watch | ReadLog | CancelLog


@dataclass
class _Reader:
    reply_to: str
    until: float
    chunks: int = 0
    sent_bytes: int = 0
    done: bool = False


@dataclass
class _Audience:
    """Those who are waiting on one node."""

    watchers: dict[str, float] = field(default_factory=dict)  # Until when, by channel.
    watched_until: float = 0  # As far as the executor knows.
    readers: dict[str, _Reader] = field(default_factory=dict)  # By request.


class Relay:
    def __init__(self, holds: Callable[[str], bool], ask: Callable[[str, Request], None]) -> None:
        self._holds, self._ask = holds, ask
        self._audiences: dict[str, _Audience] = {}
        self._regular_at: dict[str, float] = {}
        self._regular: dict[str, Sample] = {}
        self._watched: dict[str, Sample] = {}

    async def serve(self, lease: bus.Watching | bus.Reading | bus.Leaving) -> None:
        if not self._holds(lease.node):
            return
        audience, now = self._audiences.setdefault(lease.node, _Audience()), time.monotonic()
        match lease:
            case bus.Reading():
                await self._read(lease, audience, now + bus.LEASE_S)
            case bus.Leaving(node, request):
                self._end(node, request)
            case bus.Watching(node, reply_to):
                audience.watchers[reply_to] = now + bus.LEASE_S
                if audience.watched_until < now + 2 * bus.RENEW_S:
                    audience.watched_until = now + WATCH_S
                    self._ask(node, Watch(WATCH_S))

    def _end(self, node: str, request: str) -> None:
        reader = self._audiences[node].readers.pop(request, None)
        if reader and not reader.done:
            self._ask(node, CancelLog(request))

    async def _read(self, lease: bus.Reading, audience: _Audience, until: float) -> None:
        request = lease.read.request
        if reader := audience.readers.get(request):
            reader.until = until
            await bus.reply(lease.reply_to, bus.Sent(request, reader.chunks, reader.done))
        elif sum(not reader.done for reader in audience.readers.values()) >= MAX_READERS:
            error = f'node "{lease.node}" has {MAX_READERS} log readers, which is the limit'
            await bus.reply(
                lease.reply_to, bus.Relayed(0, LogChunk(request, end=True, error=error))
            )
        else:
            audience.readers[request] = _Reader(lease.reply_to, until)
            self._ask(lease.node, lease.read)

    async def chunk(self, node: str, chunk: LogChunk) -> None:
        audience = self._audiences.get(node)
        reader = audience.readers.get(chunk.request) if audience else None
        if reader is None or reader.done:
            return
        reader.sent_bytes += len(chunk.data)
        reader.chunks += 1
        reader.done = chunk.end or reader.sent_bytes >= WINDOW_BYTES
        if paused := reader.done and not chunk.end:
            self._ask(node, CancelLog(chunk.request))
        await bus.reply(reader.reply_to, bus.Relayed(reader.chunks - 1, chunk))
        if paused:
            await bus.reply(reader.reply_to, bus.Sent(chunk.request, reader.chunks, done=True))

    async def measured(self, node: str, sample: Sample) -> None:
        """Take a real node's sample. It is given our own time, since a node's clock may be off."""
        sample = replace(sample, at=time.time(), synthetic=False)
        if abs(sample.at - self._regular_at.get(node, 0)) >= USAGE_S - WATCHED_USAGE_S:
            self._regular_at[node] = sample.at
            self._regular[node] = sample
        await self.show(node, sample)

    async def show(self, node: str, sample: Sample) -> None:
        if audience := self._audiences.get(node):
            self._watched[node] = sample
            for channel in list(audience.watchers):
                await bus.reply(channel, sample)

    def drop(self, node: str) -> None:
        """Its socket has closed. The leases are taken up again wherever it next connects."""
        self._audiences.pop(node, None)
        self._regular_at.pop(node, None)

    async def tidy(self) -> None:
        """End the leases that were not renewed, and store the samples that have come."""
        now = time.monotonic()
        for node, audience in list(self._audiences.items()):
            audience.watchers = {c: until for c, until in audience.watchers.items() if until > now}
            for request in [r for r, reader in audience.readers.items() if reader.until <= now]:
                self._end(node, request)
            if not audience.watchers and not audience.readers:
                del self._audiences[node]
        regular, watched = self._regular, self._watched
        self._regular, self._watched = {}, {}
        if regular or watched:
            latest = regular | watched
            await asyncio.to_thread(samples.record, regular.items(), watched.items(), latest)
