"""What past requests say about the worth of free GPU room. One card is 1, in hundredths."""

from collections import defaultdict
from typing import Any

import numpy as np

from cluster.resources.kinds import WHOLE_CARD
from scheduling.engine.cards import matching
from scheduling.engine.columns import Floats, Ints
from scheduling.engine.demand import Demand, Shape
from scheduling.engine.fleet import Fleet
from scheduling.engine.gpus import Gpus

STEPS = 100
_CHANCES = 40  # How many more shares a gap is expected to be offered.
_EMPTY_CARD_WASTE = 0.2
_MAX_TEAMS = 16


class Outlook:
    def __init__(self, fleet: Fleet, demand: Demand) -> None:
        is_gpu = Gpus.of(fleet).among_cards
        suited = {
            kind: matching(fleet, *kind) & is_gpu
            for kind in dict.fromkeys((shape.name, shape.constraints) for shape, _ in demand.shapes)
        }
        memory = {k: fleet.card_memory()[m].mean() for k, m in suited.items() if m.any()}
        shapes = [(s, n) for s, n in demand.shapes if (s.name, s.constraints) in memory]
        sizes = [_size(shape, memory[shape.name, shape.constraints]) for shape, _ in shapes]
        asked = [s.cards * n * size for (s, n), size in zip(shapes, sizes, strict=True)]
        self.cards_asked = total = sum(asked) or 1.0

        self.cpu_per_gpu = max(1.0, sum(shape.cpu_mhz * n for shape, n in shapes) / total)
        self.memory_per_gpu = max(1.0, sum(shape.memory_mib * n for shape, n in shapes) / total)
        self.waste = _expected_waste(sizes, [shape.cards * n for shape, n in shapes])
        self.usable: Floats = np.arange(STEPS + 1) / STEPS - self.waste

        teams: defaultdict[tuple[int, int], float] = defaultdict(float)
        kinds: defaultdict[Any, float] = defaultdict(float)
        for (shape, _), size, amount in zip(shapes, sizes, asked, strict=True):
            kinds[shape.name, shape.constraints] += amount / total
            if shape.cards > 1 and size == 1:
                teams[shape.cards, max(1, shape.cpu_mhz)] += amount / total
        # Requests for several whole cards: columns of (teams, 1), and each one's part of demand.
        largest = sorted(teams, key=lambda team: -teams[team])[:_MAX_TEAMS]
        table = np.array([(*team, teams[team]) for team in largest])
        self.team_cards, self.team_cpu, self.team_part = table.reshape(-1, 3).T[:, :, np.newaxis]

        # Requests that only some cards suit. Cards that suit the same ones form a class.
        choosy = [kind for kind in kinds if (suited[kind] != is_gpu).any()]
        suits = np.array([suited[kind] for kind in choosy]).reshape(len(choosy), len(is_gpu))
        self.kind_part = np.array([kinds[kind] for kind in choosy])
        self.card_class: Ints = np.zeros(len(is_gpu), np.int64)
        for mask in suits:
            split = self.card_class * 2 + mask
            self.card_class = (np.cumsum(np.bincount(split) > 0) - 1)[split]
        self.suits = np.zeros((len(choosy), self.card_class.max(initial=-1) + 1))
        self.suits[:, self.card_class] = suits

    @staticmethod
    def of(fleet: Fleet, demand: Demand) -> "Outlook":
        kept: list[tuple[object, Outlook]] = fleet.cards.derived("outlook", list)
        for shapes, outlook in kept:
            if shapes is demand.shapes:
                return outlook
        fresh = Outlook(fleet, demand)
        kept[:] = [(demand.shapes, fresh), *kept[:3]]  # Dry runs must not push out the real one.
        return fresh


def _size(shape: Shape, card_mib: Any) -> float:
    """The part of a card that the shape takes."""
    part = max(shape.thousandths / WHOLE_CARD, shape.card_mib / max(card_mib, 1))
    return float(min(part, 1.0) or 1.0)


def _expected_waste(sizes: list[float], counts: list[int]) -> Floats:
    """(STEPS + 1,) how much of a gap of each size will never be used.

    A gap takes a share whenever that leaves less to waste, which for gap r and share sizes s
    with frequencies p gives w(r) = r - CHANCES * sum of p(s) * max(0, w(r) - w(r - s)).
    """
    steps = np.ceil(np.array(sizes) * STEPS - 1e-6).astype(np.int64)
    frequency = np.bincount(steps, counts, STEPS + 1)[:STEPS]
    rates = _CHANCES * frequency / max(frequency.sum(), 1)
    waste = np.arange(STEPS + 1) / STEPS  # All of it, if no shares are ever asked for.
    for gap in range(1, STEPS) if frequency.any() else ():
        after = waste[:gap][::-1]  # What is wasted after a share of 1, 2, … steps.
        order = np.argsort(after)
        rate = rates[1 : gap + 1][order]
        # The equation is linear once it is known which shares help, and those are a prefix.
        solutions = (gap / STEPS + np.cumsum(rate * after[order])) / (1 + np.cumsum(rate))
        waste[gap] = min(gap / STEPS, solutions.min())
    waste[STEPS] = _EMPTY_CARD_WASTE
    return waste
