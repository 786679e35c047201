"""The browser's socket.

A hint says only that a revision exists. Each socket then pushes the changes since the revision
that its own client has, so a hint that is lost, late or repeated changes nothing.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Any

import msgspec
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import InterfaceError, OperationalError
from redis import RedisError

from scheduling.actions import hints
from scheduling.api.live import feed
from scheduling.api.show.nodes import usage_sample
from scheduling.api.values.live import ClientFrame, ErrorFrame, ResumeFrame, SampleFrame, WatchFrame
from scheduling.gateway.usage import watch_node

logger = logging.getLogger(__name__)

PAUSE_S = 0.05  # Between two deltas, and so also between two requests for one.
RECHECK_S = 3.0  # With no hint for this long, ask the database in case one was lost.
USAGE_S = 3.0
MAX_SOCKETS = 2000  # On one web process.
TRY_AGAIN_LATER = 4503  # A close code.

_decode = msgspec.json.Decoder(ClientFrame).decode


class BrowserSocket(AsyncWebsocketConsumer):
    groups = [hints.BROWSERS]
    open_count = 0

    def __init__(self) -> None:
        super().__init__()
        self._resume_from: int | None = None
        self._hinted = 0
        self._wake = asyncio.Event()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        BrowserSocket.open_count += 1
        try:
            await super().__call__(scope, receive, send)
        except RedisError as error:  # It could not join its group, or leave it.
            logger.debug("A browser's socket is closing: %s", error)
            await self._give_up(send)
        finally:
            BrowserSocket.open_count -= 1
            for task in self._tasks.values():
                task.cancel()

    async def connect(self) -> None:
        await self.accept()
        if self.open_count > MAX_SOCKETS:
            await self.close(TRY_AGAIN_LATER, f"This server has {MAX_SOCKETS:,} sockets open")
            return
        self._start("changes", self._push_changes)
        self._start("usage", self._push_usage)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            frame: ClientFrame = _decode(text_data or bytes_data or "")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            await self.send(feed.encode(ErrorFrame(str(error))))
            return
        match frame:
            case ResumeFrame(since=since):
                self._resume_from = since
                self._wake.set()
            case WatchFrame(node=node):
                self._start("watch", lambda: self._push_samples(node))

    async def cluster_changed(self, hint: dict[str, Any]) -> None:
        self._hinted = max(self._hinted, hint["revision"])
        self._wake.set()

    async def _push_changes(self) -> None:
        revision = None  # The client's. None until it resumes, and again once told to reload.
        while True:
            if self._resume_from is not None:
                since, self._resume_from = self._resume_from, None
                step = await feed.step_from(since, fresh=True)
            elif revision is not None and revision < self._hinted:
                step = await feed.step_from(revision)
            else:
                await self._await_news()
                continue
            await self.send(step.frame)
            revision = step.revision
            await asyncio.sleep(PAUSE_S)

    async def _await_news(self) -> None:
        self._wake.clear()
        try:
            await asyncio.wait_for(self._wake.wait(), RECHECK_S)
        except TimeoutError:
            self._hinted = max(await feed.latest_revision(), self._hinted)

    async def _push_usage(self) -> None:
        sent = None
        while True:
            if (frame := await feed.usage_frame()) is not sent:
                await self.send(sent := frame)
            await asyncio.sleep(USAGE_S)

    async def _push_samples(self, node: str | None) -> None:
        if node is not None:
            async with aclosing(watch_node(node)) as samples:
                async for sample in samples:
                    await self.send(feed.encode(SampleFrame(node, usage_sample(sample))))

    def _start(self, name: str, push: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `push` in place of the last task of that name."""
        if previous := self._tasks.get(name):
            previous.cancel()
        self._tasks[name] = asyncio.create_task(self._or_close(push))

    async def _or_close(self, push: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """A socket that can no longer push must not look live. Its client then reconnects."""
        try:
            await push()
            return
        except (OperationalError, InterfaceError, OSError) as error:
            logger.debug("A browser's socket is closing: %s", error)
        except Exception:
            logger.exception("A browser's socket failed")
        await self._give_up(self.base_send)

    async def _give_up(self, send: Any) -> None:
        for task in self._tasks.values():
            if task is not asyncio.current_task():
                task.cancel()
        with suppress(OSError, RuntimeError):  # The client has closed it already.
            await send({"type": "websocket.close", "code": TRY_AGAIN_LATER})
