"""Columnar storage that is cheap to fork."""

from __future__ import annotations  # Or those of each inner function are built at every call.

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Extra = Ints | int  # How many more instances are imagined on a node: 0, or each of (depth, 1).

T = TypeVar("T")
V = TypeVar("V")

FRESH = -1  # In a `source` array: this row is new, or has changed.
_MAX_CACHED = 256  # Jobs choose what is cached, so it needs a bound.


class Interned(NamedTuple):
    codes: Ints  # (rows,)
    values: dict[Any, int]  # Each value's code, in code order.

    def where(self, test: Callable[[Any], bool]) -> Mask:
        """Run `test` once for each distinct value, and give its answer for each row."""
        return np.fromiter(map(test, self.values), np.bool_, len(self.values))[self.codes]


class Table(Generic[T]):
    """Immutable records. A column is read out of them when first used, then kept up to date."""

    def __init__(self) -> None:
        self.records: NDArray[Any] = np.empty(0, object)
        self._numbers: dict[Hashable, tuple[Callable[[T], int], Ints]] = {}
        self._interned: dict[Hashable, tuple[Callable[[T], Hashable], Interned]] = {}
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, row: int) -> T:
        record: T = self.records[row]
        return record

    def numbers(self, key: Hashable, read: Callable[[T], int]) -> Ints:
        def build() -> tuple[Callable[[T], int], Ints]:
            return read, np.fromiter(map(read, self.records), np.int64, len(self))

        return _cached(self._numbers, key, build)[1]

    def interned(self, key: Hashable, read: Callable[[T], Hashable]) -> Interned:
        def build() -> tuple[Callable[[T], Hashable], Interned]:
            values: dict[Any, int] = {}
            codes = [values.setdefault(read(record), len(values)) for record in self.records]
            return read, Interned(np.array(codes, np.int64), values)

        return _cached(self._interned, key, build)[1]

    def derived(self, key: Hashable, build: Callable[[], V]) -> V:
        """Remember something worked out from the columns, until a record changes."""
        found: V = _cached(self._derived, key, build)
        return found

    def rearranged(self, source: Ints, fresh: Sequence[T]) -> Table[T]:
        """Row i of the result is row `source[i]` of this table, or the next of `fresh`."""
        table: Table[T] = Table()
        table.records = gather(self.records, source, np.fromiter(fresh, object, len(fresh)))
        for key, (number, column) in list(self._numbers.items()):
            table._numbers[key] = number, gather(column, source, list(map(number, fresh)))
        for key, (read, (codes, values)) in list(self._interned.items()):
            if len(values) <= 2 * len(source):  # Otherwise most values are of rows long gone.
                values = dict(values)
                added = [values.setdefault(read(record), len(values)) for record in fresh]
                table._interned[key] = read, Interned(gather(codes, source, added), values)
        return table


class Tally:
    """Named integer columns. A fork shares each one until either side writes to it."""

    def __init__(self, size: int = 0) -> None:
        self._zeros = np.zeros(size, np.int64)
        self._columns: dict[str, Ints] = {}
        self._own: dict[str, memoryview] = {}

    def __getitem__(self, name: str) -> Ints:
        return self._columns.get(name, self._zeros)

    def add(self, row: int, amounts: Mapping[str, int], times: int) -> None:
        own = self._own
        for name, amount in amounts.items():
            if name not in own:
                column = self._columns[name] = self[name].copy()
                own[name] = column.data  # One number changes faster through this than NumPy.
            own[name][row] += times * amount

    def fork(self) -> Tally:
        fork = Tally.__new__(Tally)
        fork._zeros, fork._columns = self._zeros, self._columns.copy()
        fork._own, self._own = {}, {}
        return fork

    def rearranged(self, source: Ints) -> Tally:
        tally = Tally(len(source))
        tally._columns = {name: gather(column, source, 0) for name, column in self._columns.items()}
        return tally


def gather(column: NDArray[Any], source: Ints, fresh: Any) -> NDArray[Any]:
    result = column[source] if len(column) else np.empty(len(source), column.dtype)
    result[source == FRESH] = fresh
    return result


def _cached(cache: dict[Hashable, V], key: Hashable, build: Callable[[], V]) -> V:
    found = cache.get(key)
    if found is None:
        if len(cache) >= _MAX_CACHED:
            cache.clear()
        found = cache[key] = build()
    return found
