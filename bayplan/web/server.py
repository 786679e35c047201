"""The uvicorn server, as both `bayplan up` and `bayplan serve` run it."""

import asyncio
import os
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext, suppress

import uvicorn
import uvloop

from bayplan import interpreter
from cluster.problems import InvalidInput, Problem

MAX_FRAME_BYTES = 4 * 2**20
SHUTDOWN_SECONDS = 10

Companion = Callable[[], AbstractAsyncContextManager[object]]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        message = f"cannot listen on {host} port {port} (choose with --bind and --port): {error}"
        raise InvalidInput(Problem(message)) from error


def serve(listener: socket.socket, companion: Companion = nullcontext) -> None:
    """Serve until SIGINT or SIGTERM, then let requests finish.

    `companion` is entered once requests are answered, and left before they no longer are.
    """
    config = uvicorn.Config(
        "bayplan.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(os.environ.get("BAYPLAN_URL")),
        timeout_keep_alive=75,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ws_max_size=MAX_FRAME_BYTES,
        ws_per_message_deflate=False,  # It would cost about 300 KB for each agent.
    )
    config.load()
    with suppress(ValueError, OSError):  # macOS reports a hard limit that it will not grant.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    interpreter.tune()
    # uvicorn raises the signal again when it has stopped, which would skip our callers' clean-up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(_Server(config, companion).serve([listener]))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, companion: Companion) -> None:
        super().__init__(config)
        self._companion = companion
        self._entered = AsyncExitStack()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await self._entered.enter_async_context(self._companion())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._entered.aclose()
        await super().shutdown(sockets)
