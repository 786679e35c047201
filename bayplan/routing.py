"""What a web process serves besides HTTP: its sockets, and the work that runs beside them."""

from collections.abc import Callable, Coroutine
from typing import Any

from django.urls import path

from accounts.actors import PEOPLE, Role
from accounts.sockets import admit
from cluster.agent import protocol
from scheduling.api.live.socket import BrowserSocket
from scheduling.gateway.consumer import agent_socket
from scheduling.gateway.service import run_gateway
from scheduling.nomad.v1.blocking import watch_commits

# Each entry is `path("…", admit(Consumer.as_asgi(), roles))`, with `accounts.sockets.admit`.
sockets: list[Any] = [
    path("api/live", admit(BrowserSocket.as_asgi(), PEOPLE)),
    path(protocol.PATH.lstrip("/"), admit(agent_socket, (Role.JOINER, Role.AGENT))),
]

# Each runs from start-up until it is cancelled at shutdown, and is started again if it raises.
services: list[Callable[[], Coroutine[Any, Any, None]]] = [run_gateway, watch_commits]
