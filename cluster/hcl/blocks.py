"""A file once it is evaluated: blocks and attributes that know where they were written."""

from typing import Any

from cluster.hcl.values import Data
from cluster.problems import Place
from cluster.value import Value


class Attribute(Value, frozen=True):
    name: str
    value: Data
    place: Place = Place()


class Block(Value, frozen=True):
    """`type "label" { … }`. A whole file is a block with no type."""

    type: str
    labels: tuple[str, ...] = ()
    attributes: dict[str, Attribute] = {}
    blocks: tuple["Block", ...] = ()
    place: Place = Place()

    def __str__(self) -> str:
        return " ".join((self.type, *(f'"{label}"' for label in self.labels))) or "the file"


class Record(dict[str, Any]):
    """A plain dict that also knows where it, and each of its entries, was written."""

    __slots__ = ("place", "places")

    def __init__(self, place: Place, places: dict[str, Place] | None = None) -> None:
        self.place = place
        self.places = {} if places is None else places

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (self.place, self.places), None, None, iter(self.items())


NOWHERE = Place()


def place_of(record: object, key: str = "") -> Place:
    """Where an entry was written, or else its record. A dict from elsewhere has no place."""
    return record.places.get(key, record.place) if isinstance(record, Record) else NOWHERE
