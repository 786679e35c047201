"""Keeps every node's rank under one algorithm current while instances are placed."""

from typing import NamedTuple

import numpy as np

from cluster.nodespec.spec import Algorithm
from scheduling.engine import keys, scores
from scheduling.engine.columns import Floats, Ints, Mask
from scheduling.engine.packing import Packing
from scheduling.engine.room import Room
from scheduling.engine.spreading import Spreading

_BLOCK_ROWS = 256
_BLOCK_DEPTH = 8


class _Block(NamedTuple):
    """A run of nodes, scored as they are and as they would be with a few more instances."""

    start: int
    keys: Ints  # (depth, nodes)
    terms: Floats  # (terms, depth, nodes)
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
        self._names: tuple[str, ...] = ()
        self._packs_cards: bool | None = None
        self._first = self._score(slice(0, len(open_rows)), 1)
        self._keys: Ints = self._first.keys[0].copy()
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
            self._keys[row] = block.keys[block.placed.get(row, 0), row - block.start]
        return self._keys

    def terms(self, row: int) -> dict[str, float]:
        block = self._blocks.get(row // self._width, self._first)
        values = block.terms[:, block.placed.get(row, 0), row - block.start].tolist()
        return dict(zip(self._names, values, strict=True))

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
        extra = np.arange(depth)[:, np.newaxis]
        fits = self._room.fits(rows, extra) & self.open[rows]
        if not fits.any():
            return _Block(rows.start, np.full(fits.shape, keys.NO_ROOM), np.empty(0), {})
        instances = self._spreading.instances
        if self.algorithm is Algorithm.BINPACK:
            terms = scores.binpack(self._room, instances if self._apart else None, rows, extra)
            if self._packs_cards is None:
                self._packs_cards = self._packing.matters(fits[0], rows)
            if self._packs_cards:
                terms = self._packing.adjusted(terms, rows, extra)
        else:
            terms = {"booked": scores.booked(self._room, rows, extra)}
        if self.algorithm is Algorithm.LEAST_INSTANCES:
            terms = {"instances": instances[rows] + extra} | terms
        self._names = tuple(terms)
        stacked = np.empty((len(terms), depth, rows.stop - rows.start))
        for layer, term in zip(stacked, terms.values(), strict=True):
            layer[:] = term

        if self.algorithm is Algorithm.BINPACK:
            ranks = keys.of_score(stacked.sum(axis=0))
        else:  # With `memory_max`, a node can be booked many times over.
            ranks = keys.of_score(keys.SCORE_LIMIT * (1 - 2 / (1 + stacked[-1])))
        if self.algorithm is Algorithm.LEAST_INSTANCES:
            ranks += np.minimum(terms["instances"], keys.MAX_INSTANCES) * keys.INSTANCE
        return _Block(rows.start, np.where(fits, ranks, keys.NO_ROOM), stacked, {})
