"""The message broker of a single process."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_sent = threading.Event()


class _Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _sent.set()


class PromptTransport(memory.Transport):
    """Kombu's in-memory transport, but its one consumer is woken by a message and never polls."""

    Channel = _Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        assert self.cycle is not None
        while True:
            _sent.clear()  # Before looking, so that a message sent just after is not slept through.
            try:
                self.cycle.get(self._deliver, timeout=timeout)
            except Empty:
                if not _sent.wait(timeout):
                    raise TimeoutError from None
            else:
                return
