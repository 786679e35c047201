"""What each constraint operator means."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cluster.hcl.patterns import compile_pattern
from cluster.resources.units import Amount, parse_amount
from scheduling.jobspec.versions import parse_clauses, satisfies

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
EQUAL = ("=", "==", "is")
UNEQUAL = ("!=", "not")
CONTAINS_ALL = ("set_contains", "set_contains_all")
PATTERNS = ("regexp", "not_regexp")  # The second is Chronos's UNLIKE.
VERSIONS = ("version", "semver")


def holds(left: str | None, operand: str, right: str | None) -> bool:
    """Compare two node attributes or literals. None is an attribute that is missing."""
    if operand in ("is_set", "is_not_set"):
        return (left is not None) == (operand == "is_set")
    if operand in UNEQUAL:
        return (left or "") != (right or "")
    if left is None or right is None:
        return False
    if operand in EQUAL:
        return left == right
    if operand in ORDERINGS:
        return ORDERINGS[operand](*_comparable(left, right))
    if operand in CONTAINS_ALL:
        return members(right) <= members(left)
    if operand == "set_contains_any":
        return not members(right).isdisjoint(members(left))
    try:
        if operand in PATTERNS:
            return bool(compile_pattern(right).search(left)) == (operand == "regexp")
        return satisfies(left, right, strict=operand == "semver")
    except ValueError:
        return False  # A literal was checked when it was read, so this came from a node.


def holds_for_device(left: str | None, operand: str, right: str | None) -> bool:
    """As `holds`, but amounts compare by value, and only within one dimension."""
    if left is None or right is None or operand not in (*ORDERINGS, *EQUAL, *UNEQUAL):
        return holds(left, operand, right)
    has, wants = _amount(left), _amount(right)
    if has is None or wants is None:
        return (has is wants or operand in UNEQUAL) and holds(left, operand, right)
    if has.dimension != wants.dimension:
        return False
    if operand in ORDERINGS:
        return ORDERINGS[operand](has.value, wants.value)
    return (has.value == wants.value) == (operand in EQUAL)


def check_value(operand: str, value: str) -> None:
    """Raise ValueError, with words for the user, if `value` can never suit `operand`."""
    if operand in PATTERNS:
        compile_pattern(value)
    elif operand in VERSIONS:
        parse_clauses(value, strict=operand == "semver")


def members(text: str) -> frozenset[str]:
    return frozenset(member.strip() for member in text.split(","))


def _amount(text: str) -> Amount | None:
    try:
        return parse_amount(text)
    except ValueError:
        return None


def _comparable(left: str, right: str) -> tuple[Any, Any]:
    if all(side.isascii() and side == side.strip() for side in (left, right)):
        for number in (int, float):
            with suppress(ValueError):
                return number(left), number(right)
    return left, right
