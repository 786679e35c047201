"""What a web process serves besides HTTP: its sockets, and the work that runs beside them."""

from collections.abc import Callable, Coroutine
from typing import Any

# Each entry is `path("…", admit(Consumer.as_asgi(), roles))`, with `accounts.sockets.admit`.
sockets: list[Any] = []

# Each runs from start-up until it is cancelled at shutdown, and is started again if it raises.
services: list[Callable[[], Coroutine[Any, Any, None]]] = []
