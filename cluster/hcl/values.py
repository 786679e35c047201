"""HCL's values, and the conversions that the language makes between them.

A conversion that cannot be made raises ValueError, with words that can follow a name.
"""

import re
from decimal import Context, Decimal
from typing import Any, TypeAlias

from cluster.durations import parse_duration

Number: TypeAlias = int | Decimal  # A whole number is always an int.
Data: TypeAlias = bool | Number | str | list[Any] | dict[str, Any] | None

MAX_DIGITS = 150
ARITHMETIC = Context(prec=MAX_DIGITS, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)
# A quotient keeps more digits, which the next operation rounds away, so that 1/3*3 is 1.
DIVISION = Context(prec=MAX_DIGITS + 5, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?", re.A)


class Set(list[Any]):
    """Distinct values in order. In a `for`, each one is its own key."""


def type_name(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "a bool"
        case str():
            return "a string"
        case list():
            return "a list"
        case dict():
            return "a map"
    return "a number"


def mismatch(wanted: str, value: object) -> ValueError:
    found = f'"{value[:60]}"' if isinstance(value, str) else type_name(value)
    return ValueError(f"must be {wanted}, not {found}")


def to_number(value: object) -> Number:
    if type(value) is int and abs(value) < 2**64:
        return value
    if isinstance(value, bool) or not (
        isinstance(value, int | float | Decimal)
        or (isinstance(value, str) and len(value) <= 3 * MAX_DIGITS and _NUMBER.fullmatch(value))
    ):
        raise mismatch("a number", value)
    number = Decimal(repr(value) if isinstance(value, float) else value)
    if not number.is_finite() or (number and abs(number.adjusted()) > MAX_DIGITS):
        raise ValueError(f"must be a number of at most {MAX_DIGITS} digits")
    return int(number) if number == int(number) else DIVISION.normalize(number)


def to_integer(value: object) -> int:
    number = to_number(value)
    if not isinstance(number, int):
        raise ValueError(f"must be a whole number, not {number:.6}")
    return number


def to_text(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int() | float() | Decimal():
            return f"{Decimal(to_number(value)):f}"
    raise mismatch("a string", value)


def to_bool(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value in ("true", "false", "1", "0"):
        return value in ("true", "1")
    raise mismatch("true or false", value)


def to_nanoseconds(value: object) -> int:
    nanoseconds = parse_duration(value) if isinstance(value, str) else None
    if nanoseconds is None:
        raise mismatch('a duration in h, m, s or ms, such as "30s" or "1h30m"', value)
    return nanoseconds


def to_list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise mismatch("a list", value)
    return value


def to_map(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise mismatch("a map", value)
    return value


def to_json(value: object) -> Any:
    """The same value in the types that JSON has."""
    match value:
        case Decimal():
            return float(value)
        case list():
            return [to_json(item) for item in value]
        case dict():
            return {key: to_json(item) for key, item in value.items()}
    return value


def equal(left: object, right: object) -> bool:
    """Unlike `==`, this tells 1 from true."""
    return sort_key(left) == sort_key(right)


def sort_key(value: Any) -> tuple[Any, ...]:
    """A hashable stand-in that orders values of any type."""
    match value:
        case list():
            return "a list", tuple(map(sort_key, value))
        case dict():
            return "a map", tuple(sorted((key, sort_key(item)) for key, item in value.items()))
    return type_name(value), value


def to_set(value: object) -> Set:
    distinct = {sort_key(item): item for item in unified(to_list(value))}
    return Set(distinct[key] for key in sorted(distinct))


def unified(values: list[Any]) -> list[Any]:
    """The values in one type: beside a string, numbers and bools become strings."""
    if not any(isinstance(value, str) for value in values):
        return values
    return [to_text(value) if isinstance(value, int | Decimal) else value for value in values]


def entries(collection: object) -> list[tuple[Any, Any]]:
    """The keys and values that a `for` or a `dynamic` block visits."""
    match collection:
        case Set():
            return [(item, item) for item in collection]
        case list():
            return list(enumerate(collection))
        case dict():
            return [(key, collection[key]) for key in sorted(collection)]
    raise mismatch("a list or a map", collection)
