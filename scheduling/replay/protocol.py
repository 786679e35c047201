"""The experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023)."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cluster.problems import InvalidInput, Problem
from cluster.resources.kinds import WHOLE_CARD
from cluster.value import Value
from scheduling.replay.trace import MAX_ROWS, Machine, Pod

FINAL_PERCENT = 130


class Experiment(NamedTuple):
    machines: list[Machine]  # A tie goes to the first.
    arrivals: list[Pod]

    @property
    def capacity(self) -> int:
        return WHOLE_CARD * sum(machine.cards for machine in self.machines)


class Outcome(Value, frozen=True):
    gpu_allocated_percent: float  # When demand has reached 130% of capacity.
    pods_placed: int
    multi_gpu_pods_placed: int
    curve: dict[int, float]  # The allocated percent of GPU capacity, by the percent asked for.


def prepare(machines: Sequence[Machine], pods: Sequence[Pod], seed: int) -> Experiment:
    """Shuffle both, and draw or drop pods until they ask for 130% of the GPUs."""
    rng = np.random.default_rng(seed)
    experiment = Experiment(
        [machines[i] for i in rng.permutation(len(machines))],
        [pods[i] for i in rng.permutation(len(pods))],
    )
    arrivals, limit = experiment.arrivals, experiment.capacity * FINAL_PERCENT / 100
    demand = sum(pod.demand for pod in arrivals)
    if len(arrivals) * limit / demand > MAX_ROWS:
        raise InvalidInput(Problem(f"filling these nodes would take over {MAX_ROWS:,} pods"))
    if demand > limit:
        while demand > limit:
            demand -= arrivals.pop(rng.integers(len(arrivals))).demand
        return experiment
    while demand + (drawn := pods[int(rng.integers(len(pods)))]).thousandths <= limit:
        arrivals.append(drawn)
        demand += drawn.demand
    return experiment


def measure(capacity: int, arrivals: Iterable[Pod], place: Callable[[Pod], bool]) -> Outcome:
    asked = allocated = placed = multi = 0
    samples: dict[int, list[int]] = {}
    for pod in arrivals:
        asked += pod.demand
        if place(pod):
            allocated, placed, multi = allocated + pod.demand, placed + 1, multi + (pod.cards > 1)
        samples.setdefault(round(100 * asked / capacity), []).append(allocated)
    curve = {at: round(100 * sum(held) / len(held) / capacity, 3) for at, held in samples.items()}
    # On a small cluster, demand can step over 130% without rounding to it.
    return Outcome(
        curve.get(FINAL_PERCENT, round(100 * allocated / capacity, 3)), placed, multi, curve
    )
