"""Every tier of a node's rank, packed into one integer so that one `argmin` finds the best.

From the highest bits down: the fallback block, the number of instances (for `least_instances`),
the job's spreads and affinities, and the algorithm's score. Lower is better in each.
"""

import numpy as np

from scheduling.engine.columns import Floats, Ints

NO_ROOM = 1 << 61  # Two of these can be added without overflow.
FALLBACK = 1 << 56
INSTANCE = 1 << 46
MAX_INSTANCES = 1023
PREFERENCE = 1 << 24
PREFERENCE_STEPS = 1 << 20  # For a penalty of 1. Penalties add up to at most 2.
SCORE_LIMIT = 32.0  # Scores are told apart within plus or minus this.
_SCORE_STEPS = (PREFERENCE - 1) / (2 * SCORE_LIMIT)


def of_score(score: Floats) -> Ints:
    steps = score + SCORE_LIMIT
    steps *= _SCORE_STEPS
    return steps.clip(0.0, PREFERENCE - 1.0, out=steps).astype(np.int64)


def requested(key: int) -> tuple[int, int]:
    """The tiers that mean the same under every algorithm: fallback, then preference."""
    return key // FALLBACK, key % INSTANCE // PREFERENCE
