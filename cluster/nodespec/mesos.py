"""The `--resources` and `--attributes` strings of a Mesos agent."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from cluster.nodespec.config import ClientConfig
from cluster.nodespec.devices import MAX_DEVICES
from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.declaration import (
    Declaration,
    ResourceType,
    built_in_amount,
    check_custom_name,
    declared,
)
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import CORES, CPU, DISK, MEMORY, Items, Resource
from cluster.resources.spans import only_ports, parse_span, parse_spans
from cluster.value import Value

MAX_CORES = 65_536
MAX_ENTRIES = 1000

_Offer = Decimal | Intervals | tuple[str, ...]  # A scalar, ranges or a set.
_SHAPES = {Decimal: "a number", Intervals: "ranges, as in [1-5]", tuple: "a set, as in {a,b}"}
_PREDEFINED = {
    "cpus": Decimal,
    "mem": Decimal,
    "disk": Decimal,
    "gpus": Decimal,
    "ports": Intervals,
}
_BUILT_INS = {"cpus": CPU, "mem": MEMORY, "disk": DISK}
_MESOS_NAMES = {CPU: "cpus", CORES: "cpus", MEMORY: "mem"} | {name: name for name in _PREDEFINED}
_ENTRY = re.compile(r"([^():]+)(?:\(([^():]+)\))?:([^:]+)")
_PASTED = re.compile(r"""(?:--(?:resources|attributes)[= ])?(?:['"‘“](.*)['"’”]|(.*))""", re.S)  # noqa: RUF001
_NEXT_ATTRIBUTE = re.compile(r"[\s,][A-Za-z][\w.-]*+:")
_NUMBER = re.compile(r"\+?([0-9]{1,18}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9])?")


def with_mesos(
    config: ClientConfig, resources: str = "", attributes: str = "", place: Place = Place()
) -> ClientConfig:
    """`config`, with what the two strings say. Attributes become both meta and attributes."""
    try:
        offers, roles = _merged(resources)
    except ValueError as error:
        raise InvalidInput(Problem(f"Mesos resources: {error}", place)) from None
    for name, offer in offers.items():
        try:
            config = _with_offer(config, name, offer, place)
        except ValueError as error:
            raise InvalidInput(Problem(f'Mesos resource "{name}": {error}', place)) from None
    if roles:
        notice = f"Mesos roles are merged ({', '.join(roles)}): any job may use what they reserved"
        config = replace(config, notices=(*config.notices, notice))
    labels = _attributes(attributes, place)
    return replace(config, meta=config.meta | labels, attributes=config.attributes | labels)


def _with_offer(config: ClientConfig, name: str, offer: _Offer, place: Place) -> ClientConfig:
    if not isinstance(offer, _PREDEFINED.get(name, object)):
        raise ValueError(f"it must be {_SHAPES[_PREDEFINED[name]]}")
    if name in config.resources or _BUILT_INS.get(name) in config.totals:
        raise ValueError("it is declared twice, here and in the block")
    match name, offer:
        case "cpus", Decimal() as cpus:
            if not 0 < cpus <= MAX_CORES:
                raise ValueError(f"it counts cores, above 0 and up to {MAX_CORES:,}")
            return replace(config, milli_cores=int(cpus * 1000))
        case "mem" | "disk", Decimal() as mib:
            total = built_in_amount(_BUILT_INS[name], str(int(mib)))
            return replace(config, totals=config.totals | {_BUILT_INS[name]: total})
        case "gpus", Decimal() as gpus:
            if gpus > MAX_DEVICES or gpus % 1:
                raise ValueError(f"it must be a whole number up to {MAX_DEVICES:,}")
            return replace(config, gpus=int(gpus))
        case "ports", Intervals() as ports:
            return replace(config, ports=only_ports(ports))
    if meant := _MESOS_NAMES.get(name.lower()):
        raise ValueError(f'Mesos calls it "{meant}"')
    check_custom_name(name, place)
    return replace(config, resources=config.resources | {name: _custom(name, offer, place)})


def _custom(name: str, offer: _Offer, place: Place) -> Resource:
    if isinstance(offer, Intervals):
        return Items(offer)
    if isinstance(offer, Decimal):
        declaration = Declaration(ResourceType.SCALAR, amount=f"{offer:f}")
    else:
        declaration = Declaration(ResourceType.SET, items=offer, secret=False)
    return declared(name, declaration, place_of=lambda field: place)


def _merged(text: str) -> tuple[dict[str, _Offer], list[str]]:
    """Entries with one name add up, whatever their roles."""
    pieces: dict[str, list[_Offer]] = {}
    roles = set()
    text = _unwrapped(text)
    if text.startswith("file://"):
        raise ValueError("give the contents of the file, not its address")
    for name, role, offer in _json_entries(text) if text.startswith("[") else _text_entries(text):
        roles.add(role)
        pieces.setdefault(name, []).append(offer)
        if len(pieces[name]) > MAX_ENTRIES or len(pieces) > MAX_ENTRIES:
            raise ValueError(f"there are more than {MAX_ENTRIES:,} entries")
    return {name: _total(name, each) for name, each in pieces.items()}, sorted(roles - {"*"})


def _total(name: str, pieces: list[Any]) -> _Offer:
    kinds = list(dict.fromkeys(_SHAPES[type(piece)] for piece in pieces))
    if len(kinds) > 1:
        raise ValueError(f'"{name}" has two kinds: {kinds[0]}, and {kinds[1]}')
    if isinstance(pieces[0], Intervals):
        return Intervals.of(span for piece in pieces for span in piece.spans)
    return sum(pieces, Decimal()) if isinstance(pieces[0], Decimal) else tuple(chain(*pieces))


def _unwrapped(text: str) -> str:
    """Without the flag and the quotes that come along when it is copied from a command line."""
    pasted = _PASTED.fullmatch(text.removeprefix("\ufeff").strip())
    assert pasted
    return (pasted[1] or pasted[2] or "").strip()


def _text_entries(text: str) -> Iterator[tuple[str, str, _Offer]]:
    for entry in filter(str.strip, re.split(r"[;\n]", text)):
        match = _ENTRY.fullmatch(entry.strip())
        if not match:
            raise ValueError(f'"{entry.strip()}" is not name:value; entries are separated by ";"')
        name, role, value = match.groups("*")
        yield name.strip(), role.strip(), _text_offer(name.strip(), value.strip())


def _text_offer(name: str, value: str) -> _Offer:
    if value.startswith("[") and value.endswith("]"):
        return parse_spans(value[1:-1])
    value = "".join(value.split())  # As Mesos does. Not in ranges, where [80 81] would be 8081.
    if value.startswith("{") and value.endswith("}"):
        return tuple(filter(None, value[1:-1].split(",")))
    if name in ("mem", "disk") and value[-1:].isalpha():
        return Decimal(built_in_amount(_BUILT_INS[name], value))
    return _scalar(name, value)


def _scalar(name: str, value: str) -> Decimal:
    if not _NUMBER.fullmatch(value) or Decimal(value) >= 10**18:
        raise ValueError(f'"{name}:{value}" needs a number of 0 or more, [ranges] or a {{set}}')
    return round(Decimal(value), 3)


class _Scalar(Value, frozen=True):
    value: float


class _Range(Value, frozen=True):
    begin: int
    end: int


class _Ranges(Value, frozen=True):
    range: tuple[_Range, ...] = ()


class _Set(Value, frozen=True):
    item: tuple[str, ...] = ()


class _Reservation(Value, frozen=True):
    role: str = "*"


class _JsonEntry(Value, frozen=True):
    name: str
    type: Literal["SCALAR", "RANGES", "SET"]
    role: str = "*"
    reservations: tuple[_Reservation, ...] = ()
    scalar: _Scalar | None = None
    ranges: _Ranges | None = None
    set: _Set | None = None


def _json_entries(text: str) -> Iterator[tuple[str, str, _Offer]]:
    try:
        entries = msgspec.json.decode(text, type=list[_JsonEntry], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    for entry in entries:
        role = entry.reservations[-1].role if entry.reservations else entry.role
        if entry.type == "SCALAR" and entry.scalar:
            yield entry.name, role, _scalar(entry.name, f"{entry.scalar.value:f}")
        elif entry.type == "RANGES" and entry.ranges:
            spans = (parse_span(str(span.begin), str(span.end)) for span in entry.ranges.range)
            yield entry.name, role, Intervals.of(spans)
        elif entry.type == "SET" and entry.set:
            yield entry.name, role, entry.set.item
        else:
            raise ValueError(f'"{entry.name}" is {entry.type}, but has no "{entry.type.lower()}"')


def _attributes(text: str, place: Place) -> dict[str, str]:
    labels: dict[str, str] = {}
    for entry in filter(str.strip, re.split(r"[;\n]", _unwrapped(text))):
        name, _, value = (part.strip() for part in entry.partition(":"))
        if not name or not value or _NEXT_ATTRIBUTE.search(value):
            message = (
                f'Mesos attribute "{entry.strip()}" is not name:value; entries are separated by ";"'
            )
            raise InvalidInput(Problem(message, place))
        if labels.setdefault(name, value) != value:
            message = f'Mesos attribute "{name}" has two values: "{labels[name]}" and "{value}"'
            raise InvalidInput(Problem(message, place))
    return labels
