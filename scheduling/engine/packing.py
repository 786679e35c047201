"""How `binpack` treats cards."""

from typing import Any

import numpy as np

from cluster.resources.kinds import WHOLE_CARD
from scheduling.engine.columns import Floats, Ints
from scheduling.engine.demand import Demand
from scheduling.engine.room import Room
from scheduling.engine.snapshot import MIB, THOUSANDTHS
from scheduling.jobspec.spec import DeviceAsk


class Packing:
    def __init__(self, room: Room, demand: Demand) -> None:
        self._room = room

    def adjusted(self, terms: dict[str, Any], rows: slice, extra: Ints) -> dict[str, Any]:
        if not self._room.wants.cards:
            return terms
        fleet = self._room.snapshot.fleet
        owners = fleet.card_node[fleet.cards_of(rows)] - rows.start
        free = np.bincount(owners, self.free(rows), rows.stop - rows.start)
        return terms | {"free cards": free / 8}

    def card_costs(self, ask: DeviceAsk, rows: slice) -> Floats:
        return self.free(rows)

    def free(self, rows: slice) -> Floats:
        """The share of each card on these nodes that is left."""
        fleet, load = self._room.snapshot.fleet, self._room.snapshot.card_load
        cards = fleet.cards_of(rows)
        by_memory = load[MIB][cards] / np.maximum(fleet.card_memory()[cards], 1)
        free: Floats = np.maximum(
            0, 1 - np.maximum(load[THOUSANDTHS][cards] / WHOLE_CARD, by_memory)
        )
        return free
