"""Nomad's `version` and `semver` clauses, such as ">= 1.2, < 2".

Python's version libraries read neither "5.15.0-91-generic" nor "~>" as Nomad does.
"""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

_VERSION = re.compile(
    r"v?(?P<numbers>\d{1,18}(?:\.\d{1,18})*)"
    r"(?:(?:-|(?=[A-Za-z~]))(?P<label>[\w~-]+(?:\.[\w~-]+)*))?"
    r"(?:\+[\w~.-]+)?",
    re.ASCII,
)
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {  # Longer signs first.
    "~>": operator.ge,
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
    "": operator.eq,
}


class Version(NamedTuple):
    numbers: tuple[int, ...]
    label: str  # Of a pre-release.

    @property
    def release(self) -> tuple[int, ...]:
        """The numbers, padded so that 1.2 equals 1.2.0."""
        return self.numbers + (0,) * (8 - len(self.numbers))

    @property
    def order(self) -> tuple[object, ...]:
        parts = [(0, len(p), p) if p.isdigit() else (1, 0, p) for p in self.label.split(".")]
        return self.release, not self.label, parts


def satisfies(text: str, clauses: str, *, strict: bool) -> bool:
    """`strict` follows semantic versioning. Raises ValueError if either side cannot be read."""
    version = _parse(text)
    return all(
        _meets(version, sign, bound, strict)
        for sign, bound in parse_clauses(clauses, strict=strict)
    )


@lru_cache(maxsize=256)
def parse_clauses(text: str, *, strict: bool) -> tuple[tuple[str, Version], ...]:
    clauses = []
    for clause in map(str.strip, text.split(",")):
        sign = next(sign for sign in _COMPARISONS if clause.startswith(sign))
        if strict and sign == "~>":
            raise ValueError('"~>" needs the "version" operator, not "semver"')
        bound = _parse(clause.removeprefix(sign).strip())
        if strict and bound.label and f"-{bound.label}" not in clause:
            raise ValueError(f'"semver" needs a hyphen before "{bound.label}"')
        clauses.append((sign, bound))
    return tuple(clauses)


def _parse(text: str) -> Version:
    match = _VERSION.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a version, such as "1.2.3"')
    return Version(tuple(map(int, match["numbers"].split("."))), match["label"] or "")


def _meets(version: Version, sign: str, bound: Version, strict: bool) -> bool:
    is_range = sign not in ("", "=", "!=")
    # A pre-release is in a range only if the range names a pre-release of the same version.
    if is_range and not strict and version.label:
        is_named = bound.label and version.release == bound.release
        if not is_named:
            return False
    if sign == "~>":
        fixed = len(bound.numbers) - 1
        if version.release[:fixed] != bound.release[:fixed] or (bound.label and not version.label):
            return False
    return _COMPARISONS[sign](version.order, bound.order)
