"""The web process: HTTP, static files, sockets, and the services that run beside them."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine
from typing import Any

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bayplan.settings")
django.setup()

from bayplan import routing  # noqa: E402
from bayplan.web.http import http_application  # noqa: E402

logger = logging.getLogger(__name__)


async def lifespan(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    running = [asyncio.create_task(_keep_running(service)) for service in routing.services]
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
    await send({"type": "lifespan.shutdown.complete"})


async def _keep_running(service: Callable[[], Coroutine[Any, Any, None]]) -> None:
    while True:
        try:
            return await service()
        except Exception:
            logger.exception("%s failed, and is started again", service.__qualname__)
            await asyncio.sleep(1)


async def no_such_socket(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "websocket.close"})


_sockets: list[Any] = [*routing.sockets, re_path("", no_such_socket)]  # type: ignore[arg-type]

application = ProtocolTypeRouter(
    {"http": http_application(), "websocket": URLRouter(_sockets), "lifespan": lifespan}
)
