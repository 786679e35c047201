"""Blocking queries, which wait on the event loop and hold no thread.

A read with `?index=` goes to its view like any other. While there is nothing newer, the view
answers UNCHANGED, and is asked again after the next commit. So the token is checked each time.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer
from django.http import HttpRequest, QueryDict

from accounts.sockets import Application
from scheduling import actions
from scheduling.actions import hints
from scheduling.gateway.loops import OUTAGES, in_thread, repeat
from scheduling.nomad.v1.requests import Query

UNCHANGED = 304
MAX_WAITING = 2000
RECHECKS_PER_SECOND = 100  # Of all waiting queries together, so a busy cluster is not slowed.
RECHECK_THREADS = 2
LOST_HINT_S = 2.0

_CAN_WAIT = "bayplan.can_wait"


class _Room:
    waiting = 0
    revision = 0
    committed = asyncio.Event()  # Set and replaced at each new revision.


def can_wait(request: HttpRequest) -> bool:
    return bool(request.META.get("asgi.scope", {}).get(_CAN_WAIT))


def with_blocking_queries(views: Application) -> Application:
    threads = asyncio.Semaphore(RECHECK_THREADS)

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        is_read = scope["method"] == "GET" and scope["path"].startswith("/v1/")
        if not is_read or b"index=" not in scope["query_string"]:
            await views(scope, receive, send)
        elif _Room.waiting >= MAX_WAITING:
            await _too_many(send)
        else:
            _Room.waiting += 1
            try:
                await _block(views, scope, receive, send, threads)
            finally:
                _Room.waiting -= 1

    return serve


async def _block(
    views: Application, scope: Any, receive: Any, send: Any, threads: asyncio.Semaphore
) -> None:
    clock = asyncio.get_running_loop().time
    committed = _Room.committed  # Taken before each look, so that no commit falls between.
    if await _answer(views, scope, receive, send):
        return
    deadline = clock() + Query.read(QueryDict(scope["query_string"])).wait_s
    gone = asyncio.ensure_future(receive())
    try:
        while True:
            news = asyncio.ensure_future(committed.wait())
            await asyncio.wait(
                (news, gone), timeout=deadline - clock(), return_when=asyncio.FIRST_COMPLETED
            )
            news.cancel()
            if gone.done():
                return
            async with threads:
                committed, in_time = _Room.committed, clock() < deadline
                if await _answer(views, scope, _no_body, send, can_wait=in_time):
                    return
            await asyncio.sleep(min(_Room.waiting / RECHECKS_PER_SECOND, deadline - clock()))
    finally:
        gone.cancel()


async def _answer(
    views: Application,
    scope: Any,
    receive: Callable[[], Awaitable[Any]],
    send: Any,
    *,
    can_wait: bool = True,
) -> bool:
    """Pass the view's answer on and return True, unless that answer is UNCHANGED."""
    unchanged = False

    async def forward(message: Any) -> None:
        nonlocal unchanged
        unchanged = unchanged or message.get("status") == UNCHANGED
        if not unchanged:
            await send(message)

    await views({**scope, _CAN_WAIT: can_wait}, receive, forward)
    return not unchanged


async def _no_body() -> dict[str, str]:
    return {"type": "http.request"}


async def _too_many(send: Any) -> None:
    message = f"This process holds {MAX_WAITING:,} blocking queries already"
    headers = [(b"content-type", b"text/plain"), (b"retry-after", b"1")]
    await send({"type": "http.response.start", "status": 429, "headers": headers})
    await send({"type": "http.response.body", "body": message.encode()})


async def watch_commits() -> None:
    """Wake the waiting queries at each hint of a new revision, or on finding that one was lost."""

    def advance(revision: int) -> None:
        if revision != _Room.revision:
            woken, _Room.revision, _Room.committed = _Room.committed, revision, asyncio.Event()
            woken.set()

    async def look() -> None:
        if _Room.waiting:
            advance((await in_thread(actions.position)).revision)

    async def listen() -> None:
        layer: Any = get_channel_layer()
        channel = await layer.new_channel()
        try:
            await layer.group_add(hints.BROWSERS, channel)
            while True:
                advance((await layer.receive(channel))["revision"])
        finally:
            with suppress(*OUTAGES):
                await layer.group_discard(hints.BROWSERS, channel)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(repeat(look, LOST_HINT_S))
        tasks.create_task(repeat(listen, LOST_HINT_S))
