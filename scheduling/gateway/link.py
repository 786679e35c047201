"""One executor's open socket."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from cluster.agent.protocol import FromServer, Hello, Refused, encode

MAX_UNSENT = 1000  # Messages. An executor this far behind starts afresh on a new socket.


class Link:
    """Posting never waits, so that an executor which has stopped reading holds up no other."""

    def __init__(self, hello: Hello, send: Callable[[dict[str, Any]], Awaitable[None]]) -> None:
        self.node = hello.spec.name
        self.wants_documents = hello.wants_documents
        self.closed = False
        # What it was last told of each live allocation: the job version to run, or None to stop.
        # The whole is None until its first, complete `Desired`.
        self.told: dict[int, int | None] | None = None
        self._send = send
        self._unsent: deque[dict[str, Any]] = deque()
        self._writer: asyncio.Task[None] | None = None

    def post(self, message: FromServer) -> None:
        if len(self._unsent) >= MAX_UNSENT:
            self._unsent.clear()
            self.close()
        self._enqueue({"type": "websocket.send", "bytes": encode(message)})

    def refuse(self, refusal: Refused) -> None:
        self.post(refusal)
        self.close()

    def close(self) -> None:
        self._enqueue({"type": "websocket.close"})
        self.closed = True

    async def flushed(self) -> None:
        if self._writer:
            await self._writer

    def _enqueue(self, event: dict[str, Any]) -> None:
        if not self.closed:
            self._unsent.append(event)
            self._writer = self._writer or asyncio.create_task(self._write())

    async def _write(self) -> None:
        with suppress(OSError, RuntimeError):  # It has gone, which its reader is about to learn.
            while self._unsent:
                await self._send(self._unsent.popleft())
        self._writer = None
