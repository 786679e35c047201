"""Keeps every node's rank under one algorithm current while instances are placed."""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from cluster.nodespec.spec import Algorithm
from scheduling.engine import keys, scores
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.packing import Packing
from scheduling.engine.room import Room
from scheduling.engine.spreading import Spreading

_BLOCK_ROWS = 256
_BLOCK_DEPTH = 8


class _Block(NamedTuple):
    """A run of nodes, scored as they are and as they would be with a few more instances."""

    start: int
    keys: Ints  # (depth, nodes)
    terms: dict[str, Any]  # Each broadcasts to (depth, nodes).
    placed: dict[int, int]  # By row: the instances put there since, which is the depth to read.


class Ranking:
    """All nodes are scored once. After that a choice rescores only its own node.

    A NumPy call costs more than its arithmetic, so that node is scored together with its
    neighbours and several instances ahead, and later choices mostly read the answer.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        open_rows: Mask,
        room: Room,
        spreading: Spreading,
        packing: Packing,
        *,
        apart: bool,
    ) -> None:
        self.algorithm, self.open = algorithm, open_rows
        self._room, self._spreading, self._packing, self._apart = room, spreading, packing, apart
        self._width, self._depth = (_BLOCK_ROWS, _BLOCK_DEPTH) if room.is_predictable else (1, 1)
        self._packs_cards: bool | None = None
        self._first = self._score(slice(0, len(open_rows)), 1)
        self._keys: Ints = self._first.keys[0]
        self._blocks: dict[int, _Block] = {}
        self._stale: list[int] = []

    def keys(self) -> Ints:
        """(nodes,) without the bias of the job's own rules."""
        while self._stale:
            row = self._stale.pop()
            block = self._blocks.get(row // self._width)
            if block is None or block.placed.get(row, 0) >= self._depth:
                start = row - row % self._width
                rows = slice(start, min(start + self._width, len(self.open)))
                block = self._blocks[row // self._width] = self._score(rows, self._depth)
            self._keys[row] = block.keys.item(block.placed.get(row, 0), row - block.start)
        return self._keys

    def terms(self, row: int) -> dict[str, float]:
        block = self._blocks.get(row // self._width, self._first)
        depth, column = block.placed.get(row, 0), row - block.start
        return {name: _value(term, depth, column) for name, term in block.terms.items()}

    def placed(self, row: int) -> None:
        if block := self._blocks.get(row // self._width):
            block.placed[row] = block.placed.get(row, 0) + 1
        self._stale.append(row)

    def released(self, row: int) -> None:
        if block := self._blocks.get(row // self._width):
            block.placed[row] = self._depth
        self._stale.append(row)

    def refuse(self, row: int) -> None:
        """The exact fit failed there, and will until something is released."""
        self._keys[row] = keys.NO_ROOM

    def _score(self, rows: slice, depth: int) -> _Block:
        room, extra = self._room, np.arange(depth)[:, np.newaxis] if depth > 1 else 0
        free = {name: room.free(name, rows) for name in room.names}
        fits = room.fits(rows, extra, free, self.open[rows])
        if not np.count_nonzero(fits):
            full = np.full((depth, rows.stop - rows.start), keys.NO_ROOM)
            return _Block(rows.start, full, {}, {})
        if self.algorithm is Algorithm.BINPACK:
            siblings = self._spreading.instances(rows) if self._apart else None
            terms = scores.binpack(room, rows, extra, free, siblings)
            if self._packs_cards is None:
                self._packs_cards = self._packing.matters(fits, rows)
            if self._packs_cards:
                terms = self._packing.adjusted(terms, rows, extra)
            ranks = keys.of_score(reduce(add, terms.values()))
        else:  # With `memory_max`, a node can be booked many times over.
            terms = {"booked": scores.booked(room, rows, extra)}
            ranks = keys.of_score(keys.SCORE_LIMIT * (1 - 2 / (1 + terms["booked"])))
        if self.algorithm is Algorithm.LEAST_INSTANCES:
            terms = {"instances": self._spreading.instances(rows) + extra} | terms
            ranks += np.minimum(terms["instances"], keys.MAX_INSTANCES) * keys.INSTANCE
        ranks = np.where(fits, ranks, keys.NO_ROOM)
        return _Block(rows.start, ranks.reshape(depth, -1), terms, {})


def _value(term: Any, depth: int, column: int) -> float:
    """What a term would hold at this place, were it broadcast."""
    if not isinstance(term, np.ndarray):
        return float(term)
    if term.ndim == 1:
        return float(term.item(column))
    return float(term.item(depth, column % term.shape[1]))
