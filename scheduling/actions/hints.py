"""Telling browsers, executors and waiting requests that there is a new revision.

A hint carries no data, so one that is lost or merged with the next costs only time.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers

BROWSERS = "cluster"
EXECUTORS = "executors"
COALESCE_S = 0.02

logger = logging.getLogger(__name__)


class _Sender:
    """A thread that sends the first hint at once, and merges those that follow closely."""

    def __init__(self) -> None:
        self._committed = threading.Condition()
        self._commits = 0
        self._revision = 0
        self._nodes: set[str] = set()
        self._thread: threading.Thread | None = None

    def add(self, revision: int, nodes: Iterable[str]) -> None:
        with self._committed:
            self._commits += 1
            self._revision = max(self._revision, revision)
            self._nodes.update(nodes)
            self._committed.notify_all()
            if not (self._thread and self._thread.is_alive()):  # A forked worker has no threads.
                self._thread = threading.Thread(target=self._run, name="hints", daemon=True)
                self._thread.start()

    def next_commit(self) -> Callable[[float], object]:
        """A function that waits, for so many seconds, until this process commits after now."""
        seen = self._commits

        def wait(timeout_s: float) -> bool:
            with self._committed:
                return self._committed.wait_for(lambda: self._commits != seen, timeout_s)

        return wait

    def _run(self) -> None:
        loop = asyncio.new_event_loop()  # Kept, since Redis connections belong to a loop.
        while True:
            with self._committed:
                self._committed.wait_for(lambda: self._revision)
                revision, nodes = self._revision, self._nodes
                self._revision, self._nodes = 0, set()
            try:
                loop.run_until_complete(asyncio.wait_for(_send(revision, nodes), 5))
            except Exception as error:
                logger.warning("Could not announce revision %d: %r", revision, error)
            time.sleep(COALESCE_S)


async def _send(revision: int, nodes: set[str]) -> None:
    layer = channel_layers[DEFAULT_CHANNEL_LAYER]
    if nodes:
        hint = {"type": "nodes.changed", "revision": revision, "nodes": list(nodes)}
        await layer.group_send(EXECUTORS, hint)
    await layer.group_send(BROWSERS, {"type": "cluster.changed", "revision": revision})


_sender = _Sender()
announce, next_commit = _sender.add, _sender.next_commit
