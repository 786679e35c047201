"""Sets of integers kept as intervals, so that an IPv6 /64 costs no more than one port."""

from collections.abc import Iterable, Iterator
from typing import Self

from cluster.value import Value


class Intervals(Value, frozen=True):
    """`spans` are inclusive, sorted, and neither overlap nor touch. Build one with `of`."""

    spans: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, spans: Iterable[tuple[int, int]]) -> Self:
        merged: list[tuple[int, int]] = []
        for low, high in sorted(spans):
            if merged and low <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return cls(tuple(merged))

    @classmethod
    def of_each(cls, items: Iterable[int]) -> Self:
        return cls.of((item, item) for item in items)

    @property
    def size(self) -> int:
        """The number of items, which can be more than `len` is allowed to return."""
        return sum(high - low + 1 for low, high in self.spans)

    def first(self, count: int) -> "Intervals":
        """The `count` lowest items, or all of them if there are fewer."""
        taken = []
        for low, high in self.spans:
            if count <= 0:
                break
            taken.append((low, min(high, low + count - 1)))
            count -= high - low + 1
        return Intervals(tuple(taken))

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __iter__(self) -> Iterator[int]:
        for low, high in self.spans:
            yield from range(low, high + 1)

    def __contains__(self, item: int) -> bool:
        return any(low <= item <= high for low, high in self.spans)

    def __or__(self, other: "Intervals") -> "Intervals":
        return Intervals.of(self.spans + other.spans)

    def __and__(self, other: "Intervals") -> "Intervals":
        return self - (self - other)

    def __sub__(self, other: "Intervals") -> "Intervals":
        kept, cuts, first = [], other.spans, 0
        for low, high in self.spans:
            while first < len(cuts) and cuts[first][0] <= high:
                cut_low, cut_high = cuts[first]
                if cut_low > low:
                    kept.append((low, cut_low - 1))
                low = max(low, cut_high + 1)
                if cut_high > high:
                    break  # This cut may reach into the next span too.
                first += 1
            if low <= high:
                kept.append((low, high))
        return Intervals(tuple(kept))
