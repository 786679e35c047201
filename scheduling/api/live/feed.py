"""Frames that many sockets share, each built and encoded once.

They are all built in one thread. So fifty open maps take no more of the database than one does,
and the caches need no lock.
"""

import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, ParamSpec, TypeVar

import msgspec
from channels.db import DatabaseSyncToAsync
from msgspec.structs import replace

from scheduling import actions
from scheduling.api.live.map import changes_since
from scheduling.api.values.live import DeltaFrame, ServerFrame, UsageFrame
from scheduling.gateway.usage import FleetUsage, fleet_usage

P = ParamSpec("P")
T = TypeVar("T")

SHARED_S = 2.0  # How long a delta is kept for the sockets that are at the same revision.

_thread = ThreadPoolExecutor(1, "feed")


class Step(NamedTuple):
    frame: str
    revision: int | None  # Where it takes a client. None if it tells the client to reload.
    made_at: float


_steps: dict[int, Step] = {}  # By the revision that each starts from.


def encode(frame: ServerFrame) -> str:
    return msgspec.json.encode(frame).decode()


def _in_feed_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    return DatabaseSyncToAsync(function, thread_sensitive=False, executor=_thread)


@_in_feed_thread
def step_from(since: int, *, fresh: bool = False) -> Step:
    """A shared step may stop short of the present, but it keeps sockets at the same revisions."""
    now = time.monotonic()
    for old in [start for start, step in _steps.items() if now - step.made_at > SHARED_S]:
        del _steps[old]
    if not fresh and since in _steps:
        return _steps[since]
    frame = changes_since(since)
    revision = frame.changed.revision if isinstance(frame, DeltaFrame) else None
    step = Step(encode(frame), revision, now)
    if revision != since:
        _steps[since] = step
    return step


@_in_feed_thread
def latest_revision() -> int:
    return actions.position().revision


class _Usage:
    figures: FleetUsage | None = None
    frame = ""


@_in_feed_thread
def usage_frame() -> str:
    """The same object for as long as no node has sent new figures."""
    figures, last = fleet_usage(), _Usage.figures
    if last is None or (figures is not last and replace(figures, at=last.at) != last):
        _Usage.figures, _Usage.frame = figures, encode(UsageFrame(figures))
    return _Usage.frame
