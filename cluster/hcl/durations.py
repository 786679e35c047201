"""Durations as Go writes them: "1h30m", "250ms"."""

import re
from decimal import Decimal

from cluster.hcl.values import mismatch

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

_UNITS = {"h": HOUR, "m": MINUTE, "s": SECOND, "ms": 10**6, "us": 1000, "µs": 1000, "ns": 1}
_SPAN = r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(ns|us|µs|ms|s|m|h)"
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_SPAN}){{1,10}})", re.A)


def to_nanoseconds(value: object) -> int:
    if not (isinstance(value, str) and _DURATION.fullmatch(value)):
        raise mismatch('a duration in h, m, s or ms, such as "30s" or "1h30m"', value)
    total = int(sum(Decimal(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, value)))
    return -total if value.startswith("-") else total


def show_duration(nanoseconds: int) -> str:
    left, parts = abs(nanoseconds), []
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] if count else []
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
