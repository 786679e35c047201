"""The channel layer of a single process."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from channels.layers import InMemoryChannelLayer


class ThreadSafeChannelLayer(InMemoryChannelLayer):
    """An in-memory layer that request and worker threads may send to.

    The stock layer's queues belong to the consumers' event loop, and lose messages that are put
    from another thread. Such messages are handed to that loop instead, in order.
    """

    _loop: asyncio.AbstractEventLoop | None = None

    async def new_channel(self, prefix: str = "specific.") -> str:
        self._loop = asyncio.get_running_loop()
        return await super().new_channel(prefix)

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        await self._on_loop(super().send(channel, message))

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        await self._on_loop(super().group_send(group, message))

    async def _on_loop(self, delivery: Coroutine[Any, Any, None]) -> None:
        loop = self._loop
        if loop is None or not loop.is_running() or loop is asyncio.get_running_loop():
            await delivery
        else:
            asyncio.run_coroutine_threadsafe(delivery, loop)

    def _clean_expired(self) -> None:
        """Do nothing: the stock sweep visits every socket for each message received.

        Consumers leave their groups when they close, and each queue has a bounded capacity.
        """
