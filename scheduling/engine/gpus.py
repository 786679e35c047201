"""Where a fleet's healthy GPUs are. Packing looks at no other device."""

import numpy as np

from scheduling.engine.columns import Floats, Ints, Mask
from scheduling.engine.fleet import Fleet


class Gpus:
    def __init__(self, fleet: Fleet) -> None:
        of_type = fleet.cards.numbers("gpu", lambda card: card.type == "gpu") > 0
        self.none_on: Mask = fleet.count_cards(of_type, fleet.everything) == 0  # Healthy or not.
        self.among_cards: Mask = of_type & fleet.healthy_cards()
        self.count = int(self.among_cards.sum())
        self.on_node: Ints = fleet.count_cards(self.among_cards, fleet.everything)
        self.nodes: Ints = np.flatnonzero(self.on_node)
        self.first_card: Ints = fleet.card_start[self.nodes]

        mib = fleet.card_memory() * self.among_cards
        spare_mib = np.maximum(mib - mib.min(initial=mib.max(initial=0), where=self.among_cards), 0)
        self.largeness: Floats = spare_mib / mib.max(initial=1)  # 0 for the smallest cards.

    @staticmethod
    def of(fleet: Fleet) -> "Gpus":
        return fleet.cards.derived("gpus", lambda: Gpus(fleet))
