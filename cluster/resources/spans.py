"""Intervals as people write them: "22,8000-8100" and "10.0.0.1-10.0.0.9"."""

import re
from collections.abc import Iterable
from ipaddress import ip_address
from itertools import pairwise

from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Items, Notation

ALL_PORTS = Intervals(((1, 65535),))
_WHOLE = re.compile(r"[0-9]{1,18}")


def notation_of(address: str) -> Notation:
    return Notation.IPV6 if ":" in address else Notation.IPV4


def parse_item(text: str, notation: Notation = Notation.RANGE) -> int:
    """Like the rest of this module, it raises ValueError with a message for the user."""
    text = text.strip()
    if notation is Notation.RANGE:
        if not _WHOLE.fullmatch(text):
            raise ValueError(f'"{text}" is not a whole number, 0 or more, of at most 18 digits')
        return int(text)
    try:
        address = ip_address(text)
    except ValueError:
        hint = "; give the first and last address of the block" if "/" in text else ""
        raise ValueError(f'"{text}" is not an IP address{hint}') from None
    if notation_of(text) is not notation:
        raise ValueError(f'"{text}" mixes IPv4 and IPv6 in one range')
    return int(address)


def parse_span(begin: str, end: str, notation: Notation = Notation.RANGE) -> tuple[int, int]:
    low, high = parse_item(begin, notation), parse_item(end, notation)
    if low > high:
        raise ValueError(
            f"the range is reversed: it begins at {begin.strip()} and ends at {end.strip()}"
        )
    return low, high


def parse_spans(
    text: str, notation: Notation = Notation.RANGE, *, may_overlap: bool = True
) -> Intervals:
    spans = []
    for part in filter(str.strip, text.split(",")):
        begin, dash, end = part.partition("-")
        if dash and not (begin.strip() and end.strip()):
            raise ValueError(f'the range "{part.strip()}" needs both of its ends')
        spans.append(parse_span(begin, end or begin, notation))
    if not may_overlap:
        for one, other in pairwise(sorted(spans)):
            if other[0] <= one[1]:
                raise ValueError(" and ".join(_show_each((one, other), notation)) + " overlap")
    return Intervals.of(spans)


def parse_ports(text: str) -> Intervals:
    return only_ports(parse_spans(text))


def only_ports(ports: Intervals) -> Intervals:
    if outside := ports - ALL_PORTS:
        raise ValueError(f"ports run from 1 to 65535, which leaves out {show_spans(outside)}")
    return ports


def show_spans(items: Intervals, notation: Notation = Notation.RANGE) -> str:
    return ",".join(_show_each(items.spans, notation))


def _show_each(spans: Iterable[tuple[int, int]], notation: Notation) -> list[str]:
    show = Items(Intervals(), notation).reveal
    return [show(low) if low == high else f"{show(low)}-{show(high)}" for low, high in spans]
