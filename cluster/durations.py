"""Durations as Go writes them: "1h30m", "250ms"."""

import re
from decimal import Decimal

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

NANOSECONDS = {"h": HOUR, "m": MINUTE, "s": SECOND, "ms": 10**6, "us": 1000, "µs": 1000, "ns": 1}
_SPAN = r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(ns|us|µs|ms|s|m|h)"
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_SPAN}){{1,10}})", re.A)


def parse_duration(text: str) -> int | None:
    """In nanoseconds, or None if the text is no duration."""
    if not _DURATION.fullmatch(text):
        return None
    total = int(sum(Decimal(n) * NANOSECONDS[unit] for n, unit in re.findall(_SPAN, text)))
    return -total if text.startswith("-") else total


def show_duration(nanoseconds: int) -> str:
    left, parts = abs(nanoseconds), []
    for unit, size in NANOSECONDS.items():
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] if count else []
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
