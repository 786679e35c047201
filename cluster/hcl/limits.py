"""How much a file may ask of the reader. Each limit is far above what real files need."""

from collections.abc import Collection
from typing import Any

from cluster.problems import did_you_mean

MAX_CHARACTERS = 4 * 1024**2
MAX_TOKENS = 100_000
MAX_WORD = 1000
MAX_DEPTH = 64
MAX_STEPS = 300_000
CHARACTERS_PER_STEP = 32
MAX_PROBLEMS = 100


class TooLarge(Exception):
    """A limit was passed. Reading stops at once, and `try` and `can` do not catch it."""


def check_length(characters: int) -> None:
    """Call this before building a string that is much longer than its parts."""
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"this makes a string of more than {MAX_CHARACTERS:,} characters")


class Budget:
    """Counts the work of evaluation: a step for each expression and for each item handled."""

    def __init__(self, steps: int) -> None:
        self._limit = self.left = steps
        self._hints_left = MAX_PROBLEMS
        # Values share their parts, so ten locals can stand for a billion items. Remembering each
        # weight finds that out in ten steps. Keeping the value keeps its id from being reused.
        self._weights: dict[int, tuple[int, int, object]] = {}

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooLarge(f"the file expands to more than {self._limit:,} values and steps")

    def spend_on(self, value: object) -> None:
        self.spend(self._weigh(value)[0])

    def hint(self, name: str, known: Collection[str]) -> str:
        """Finding the nearest name is slow, and a `try` in a loop could ask for it without end."""
        self._hints_left -= 1
        affordable = self._hints_left >= 0 and len(name) <= 100 and len(known) <= 500
        return did_you_mean(name, known) if affordable else ""

    def _weigh(self, value: Any) -> tuple[int, int]:
        """The steps that it takes to visit a value, and its depth."""
        if isinstance(value, str):
            return 1 + len(value) // CHARACTERS_PER_STEP, 0
        if not isinstance(value, list | dict) or not value:
            return 1, 0
        if id(value) not in self._weights:
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            steps, depths = zip(*map(self._weigh, parts), strict=True)
            if max(depths) >= MAX_DEPTH:
                raise TooLarge(f"this value is nested more than {MAX_DEPTH} deep")
            self._weights[id(value)] = 1 + sum(steps), 1 + max(depths), value
        return self._weights[id(value)][:2]
