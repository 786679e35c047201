"""What is wrong with a user's input, and where."""

from collections.abc import Iterable
from difflib import get_close_matches

from cluster.value import Value


class Place(Value, frozen=True):
    """A position in a file. Lines and columns count from 1; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class Problem(Value, frozen=True):
    message: str
    place: Place = Place()

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if str(self.place) else self.message


class InvalidInput(Exception):
    """Input was refused. It carries every problem found, so that one edit can mend them all."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing when no known name is near."""
    nearest = get_close_matches(name, sorted(known), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""
