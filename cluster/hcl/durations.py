"""Durations as the values of attributes."""

from cluster.durations import NANOSECONDS, parse_duration
from cluster.hcl.values import mismatch


def to_nanoseconds(value: object) -> int:
    nanoseconds = parse_duration(value) if isinstance(value, str) else None
    if nanoseconds is None:
        raise mismatch('a duration in h, m, s or ms, such as "30s" or "1h30m"', value)
    return nanoseconds


def show_duration(nanoseconds: int) -> str:
    left, parts = abs(nanoseconds), []
    for unit, size in NANOSECONDS.items():
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] if count else []
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
