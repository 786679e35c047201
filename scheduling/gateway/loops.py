"""The shape that the gateway's background work shares: gather on the loop, write in a thread."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NoReturn, ParamSpec, TypeVar

from channels.db import database_sync_to_async
from django.db import InterfaceError, OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

OUTAGES = (OperationalError, InterfaceError, RedisError)


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Not on Channels' one shared thread, where a wait for the cluster lock would stall all."""
    result: T = await database_sync_to_async(function, thread_sensitive=False)(*args, **kwargs)
    return result


async def repeat(
    step: Callable[[], Awaitable[None]], every_s: float, wake: asyncio.Event | None = None
) -> NoReturn:
    """Run `step` now, whenever `wake` is set, and at least every `every_s`.

    Whatever arrives during a step waits for the next, so batches grow with the load.
    """
    wake = wake or asyncio.Event()
    failing = False
    while True:
        wake.clear()
        try:
            await step()
            failing = False
        except Exception as error:
            if not isinstance(error, OUTAGES):
                logger.exception("%s failed", step.__qualname__)
            elif not failing:
                logger.warning("%s is held up: %s", step.__qualname__, error)
            failing = True
            await asyncio.sleep(min(every_s, 1))
        with suppress(TimeoutError):
            async with asyncio.timeout(every_s):
                await wake.wait()


def each_or_all(
    action: Callable[[Mapping[str, T]], None], batch: Mapping[str, T]
) -> dict[str, Exception]:
    """Apply an all-or-nothing action to a batch, and return the keys that it refuses.

    A refused batch is halved, so that one node's bad message holds up no other node's.
    """
    try:
        action(batch)
    except OUTAGES:
        raise
    except Exception as error:
        if len(batch) == 1:
            return dict.fromkeys(batch, error)
        items = list(batch.items())
        return each_or_all(action, dict(items[::2])) | each_or_all(action, dict(items[1::2]))
    return {}
