"""The quick fit: whether nodes have enough of each resource, for many nodes at once.

A node that fails here has no room. One that passes may still fail the exact fit, which also
knows about named items and about device requests that compete for one card.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cluster.resources.kinds import CPU, WHOLE_CARD
from scheduling.engine.asks import DEFAULT_NETWORK, Ask
from scheduling.engine.cards import has_room, is_whole, usable
from scheduling.engine.columns import Extra, Floats, Ints, Mask
from scheduling.engine.draft import Draft
from scheduling.engine.result import DEVICES
from scheduling.engine.snapshot import MIB, THOUSANDTHS
from scheduling.jobspec.spec import DeviceAsk


class Room:
    def __init__(self, draft: Draft, ask: Ask) -> None:
        wants = ask.on_node
        self.draft, self.fleet = draft, draft.snapshot.fleet
        self.wants, self.burst = wants, ask.burst_mib
        self._needs: dict[str, Any] = dict(wants.amounts)  # A number, or a column.
        if wants.cpu_phases:
            self._needs[CPU] = np.maximum(wants.cpu_mhz(self.fleet.core_mhz()), 1)
        for item in wants.items:
            if item.network == DEFAULT_NETWORK:
                self._needs[item.resource] = self._needs.get(item.resource, 0) + item.count
        self.names = tuple(self._needs)

    def need(self, name: str, rows: slice) -> Any:
        need = self._needs.get(name, 0)
        return need if isinstance(need, int) else need[rows]

    def free(self, name: str, rows: slice) -> Ints:
        return self.fleet.capacity(name)[rows] - self.draft.snapshot.used[name][rows]

    def roomy_cards(self, ask: DeviceAsk, rows: slice) -> Mask:
        """Of the cards on these nodes, those that could take their part of `ask`."""
        fleet, load = self.fleet, self.draft.snapshot.card_load
        cards = fleet.cards_of(rows)
        roomy: Mask = has_room(
            ask, fleet.card_memory()[cards], load[MIB][cards], load[THOUSANDTHS][cards]
        )
        return roomy & usable(fleet, ask)[cards]

    def free_of_cards(self, rows: slice) -> Floats:
        """The share that is left of each card on these nodes, by its scarcer measure."""
        fleet, load = self.fleet, self.draft.snapshot.card_load
        cards = fleet.cards_of(rows)
        held = np.maximum(
            load[THOUSANDTHS][cards] / WHOLE_CARD, load[MIB][cards] * fleet.per_card_mib()[cards]
        )
        free: Floats = np.maximum(1 - held, 0.0)
        return free

    @property
    def is_predictable(self) -> bool:
        """Whether a node's state after a few more instances is known without choosing cards."""
        cards = self.wants.cards
        return not cards or (len(cards) == 1 and is_whole(cards[0].device))

    @property
    def cards(self) -> int:
        return sum(ask.count for _, ask in self.wants.cards)

    def fits(self, rows: slice, extra: Extra, free: Mapping[str, Ints], among: Mask) -> Mask:
        """Whether one more instance fits after `extra` others, given what is `free` there."""
        fits = among
        for name, amounts in free.items():
            need = self.need(name, rows)
            fits = fits & (amounts >= need if isinstance(extra, int) else amounts // need > extra)
        if self.wants.cards:
            fits = fits & (self._cards_short(rows) <= -extra * self.cards)
        return fits

    def shortfalls(self, rows: slice) -> dict[str, Ints]:
        """How much more of each resource each node would need; positive where it is short."""
        short = {name: self.need(name, rows) - self.free(name, rows) for name in self.names}
        return short | {DEVICES: self._cards_short(rows)} if self.wants.cards else short

    def _cards_short(self, rows: slice) -> Ints:
        count = self.fleet.count_cards
        short = [
            ask.count - count(self.roomy_cards(ask, rows), rows) for _, ask in self.wants.cards
        ]
        worst: Ints = short[0] if len(short) == 1 else np.max(short, axis=0)
        return worst
