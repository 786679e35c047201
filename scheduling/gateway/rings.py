"""Bounded lists of encoded samples, in Redis when there is one. Losing them loses nothing else."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from django.conf import settings
from redis import Redis

RING_LENGTH = 120
_KEPT_S = 3600  # How long Redis keeps what a node has stopped adding to.
_PREFIX = "bayplan:usage:"
_LATEST = f"{_PREFIX}latest"


class Rings(Protocol):
    def add(self, entries: Iterable[tuple[str, bytes]], latest: Mapping[str, bytes]) -> None:
        """Append each entry to the ring that it names, and replace nodes' latest figures."""

    def read(self, ring: str) -> list[bytes]:
        """Oldest first."""

    def latest(self) -> dict[str, bytes]: ...

    def forget(self, nodes: Sequence[str], rings: Sequence[str]) -> None: ...

    def check(self) -> None:
        """Raise if the store cannot be reached."""


class MemoryRings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rings: dict[str, deque[bytes]] = {}
        self._latest: dict[str, bytes] = {}

    def add(self, entries: Iterable[tuple[str, bytes]], latest: Mapping[str, bytes]) -> None:
        with self._lock:
            for ring, entry in entries:
                self._rings.setdefault(ring, deque(maxlen=RING_LENGTH)).append(entry)
            self._latest.update(latest)

    def read(self, ring: str) -> list[bytes]:
        with self._lock:
            return list(self._rings.get(ring, ()))

    def latest(self) -> dict[str, bytes]:
        with self._lock:
            return dict(self._latest)

    def forget(self, nodes: Sequence[str], rings: Sequence[str]) -> None:
        with self._lock:
            for node in nodes:
                self._latest.pop(node, None)
            for ring in rings:
                self._rings.pop(ring, None)

    def check(self) -> None:
        pass


class RedisRings:
    def __init__(self, url: str) -> None:
        self._redis: Any = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5)

    def add(self, entries: Iterable[tuple[str, bytes]], latest: Mapping[str, bytes]) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            for ring, entry in entries:
                key = _PREFIX + ring
                pipeline.rpush(key, entry).ltrim(key, -RING_LENGTH, -1).expire(key, _KEPT_S)
            if latest:
                pipeline.hset(_LATEST, mapping=latest).expire(_LATEST, _KEPT_S)
            pipeline.execute()

    def read(self, ring: str) -> list[bytes]:
        return list(self._redis.lrange(_PREFIX + ring, 0, -1))

    def latest(self) -> dict[str, bytes]:
        return {node.decode(): row for node, row in self._redis.hgetall(_LATEST).items()}

    def forget(self, nodes: Sequence[str], rings: Sequence[str]) -> None:
        self._redis.hdel(_LATEST, *nodes)
        self._redis.delete(*(_PREFIX + ring for ring in rings))

    def check(self) -> None:
        self._redis.ping()


def rings() -> Rings:
    return _rings_at(settings.REDIS_URL)


@cache
def _rings_at(url: str) -> Rings:
    return RedisRings(url) if url else MemoryRings()
