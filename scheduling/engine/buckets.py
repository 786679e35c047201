"""An index of allocations that is cheap to fork."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain

from scheduling.engine.state import Allocation

_MAX_RECENT = 128
_EMPTY: dict[int, Allocation] = {}


class Buckets:
    """Allocations by id, under a key.

    `_base` is shared with forks and never written. Changed buckets lie over it in `_recent`,
    so a fork costs what changed lately and not what exists.
    """

    def __init__(self) -> None:
        self._base: dict[Hashable, dict[int, Allocation]] = {}
        self._recent: dict[Hashable, dict[int, Allocation]] = {}
        self._own: dict[Hashable, dict[int, Allocation]] = {}

    def __getitem__(self, key: Hashable) -> Mapping[int, Allocation]:
        bucket = self._recent.get(key)
        return self._base.get(key, _EMPTY) if bucket is None else bucket

    def __iter__(self) -> Iterator[Allocation]:
        return chain.from_iterable(map(dict.values, (self._base | self._recent).values()))

    def writable(self, key: Hashable) -> dict[int, Allocation]:
        bucket = self._own.get(key)
        if bucket is None:
            shared = self._recent.get(key)
            bucket = (self._base.get(key, _EMPTY) if shared is None else shared).copy()
            self._own[key] = self._recent[key] = bucket
        return bucket

    def fork(self) -> "Buckets":
        if len(self._recent) > _MAX_RECENT:
            merged = self._base | self._recent
            for key, bucket in self._recent.items():
                if not bucket:
                    del merged[key]
            self._base, self._recent = merged, {}
        fork = Buckets.__new__(Buckets)
        fork._base, fork._recent = self._base, self._recent.copy()
        fork._own, self._own = {}, {}
        return fork
