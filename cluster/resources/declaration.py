"""A resource as users write and see it, in files, forms and the API."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum

from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import (
    CPU,
    DISK,
    MBITS,
    MEMORY,
    PORTS,
    Choice,
    Items,
    Notation,
    Quantity,
    Resource,
    is_built_in,
)
from cluster.resources.sets import masked_id, set_of
from cluster.resources.spans import notation_of, only_ports, parse_span, parse_spans, show_spans
from cluster.resources.units import UNITS, parse_amount, parse_in
from cluster.value import Value

MAX_LISTED_ITEMS = 10_000
MAX_BUILT_IN = 2**40  # In MHz, MiB or Mbit/s. Sums over a whole cluster stay within 64 bits.
BUILT_IN_UNITS = {CPU: "MHz", MEMORY: "MiB", DISK: "MiB", MBITS: "Mbps"}

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_JOB_WORDS = ("memory_max", "iops", "secrets", "device", "numa")  # Taken, in a `resources` block.


class ResourceType(StrEnum):
    SCALAR = "scalar"
    RANGE = "range"
    IP_RANGE = "ip-range"
    SET = "set"
    ENUM = "enum"


class Declaration(Value, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A range has `begin` and `end`, or `items` such as ["1-4", "9"] when it has gaps."""

    type: ResourceType
    amount: str | int | float | None = None
    begin: str | int | None = None
    end: str | int | None = None
    items: tuple[str | int, ...] | dict[str, str] | None = None
    secret: bool | None = None  # A set is secret unless this is false.
    reserved: str | int | float | None = None  # Never given out: an amount, or "22,80-90".
    automatic: str | None = None  # The part of a range that unnamed items are taken from.


_RANGE_FIELDS = ("begin", "end", "items", "reserved", "automatic")
_FIELDS = {
    ResourceType.SCALAR: ("amount", "reserved"),
    ResourceType.RANGE: _RANGE_FIELDS,
    ResourceType.IP_RANGE: _RANGE_FIELDS,
    ResourceType.SET: ("items", "secret"),
    ResourceType.ENUM: ("items",),
}


def check_custom_name(name: str, place: Place = Place()) -> None:
    if is_built_in(name) or name in _JOB_WORDS:
        message = f'"{name}" is built in, so it cannot be declared as a custom resource'
        raise InvalidInput(Problem(message, place))
    if not _NAME.fullmatch(name):
        message = (
            f'"{name}" cannot name a resource: start with a letter, '
            'and use up to 64 letters, digits, "_" and "-"'
        )
        raise InvalidInput(Problem(message, place))


def declared(
    name: str,
    declaration: Declaration,
    previous: Resource | None = None,
    *,
    exported: bool = False,
    place_of: Callable[[str], Place] = lambda field: Place(),
) -> Resource:
    """The resource that `declaration` describes. A mask keeps the value it has in `previous`.

    An `exported` declaration may have masks that stand for nothing known here.
    """
    if not is_built_in(name):
        check_custom_name(name, place_of("name"))
    try:
        _check_fields(name, declaration)
        match declaration.type:
            case ResourceType.SCALAR:
                return _quantity(name, declaration)
            case ResourceType.RANGE | ResourceType.IP_RANGE:
                return _range(name, declaration)
            case ResourceType.SET:
                return _set(declaration, previous, exported)
            case ResourceType.ENUM:
                return _choice(declaration)
    except _BadField as bad:
        problem = Problem(f'resource "{name}": {bad.cause}', place_of(bad.field))
        raise InvalidInput(problem) from None


def declared_all(
    declarations: Mapping[str, Declaration],
    previous: Mapping[str, Resource],
    *,
    built_ins: bool = False,
) -> dict[str, Resource]:
    """Every resource of a form, or every problem with them."""
    resources, problems = {}, list[Problem]()
    for name, declaration in declarations.items():
        try:
            if not built_ins:
                check_custom_name(name)
            resources[name] = declared(name, declaration, previous.get(name))
        except InvalidInput as refusal:
            problems += refusal.problems
    if problems:
        raise InvalidInput(*problems)
    return resources


def declaration_of(name: str, resource: Resource) -> Declaration:
    """The inverse of `declared`, with secrets masked."""
    if isinstance(resource, Quantity):
        reserved = resource.show(name, resource.reserved) if resource.reserved else None
        amount = resource.show(name, resource.amount)
        return Declaration(ResourceType.SCALAR, amount=amount, reserved=reserved)
    if isinstance(resource, Choice):
        return Declaration(ResourceType.ENUM, items=resource.options)
    if resource.notation is Notation.SET:
        members = tuple(map(resource.show, resource.values))
        return Declaration(ResourceType.SET, items=members, secret=resource.secret)
    notation, spans, automatic = resource.notation, resource.values.spans, resource.automatic
    begin, end = map(resource.show, spans[0]) if len(spans) == 1 else (None, None)
    parts = tuple(show_spans(Intervals((span,)), notation) for span in spans)
    return Declaration(
        type_of(resource),
        begin=begin,
        end=end,
        items=None if begin else parts,
        reserved=show_spans(resource.reserved, notation) or None,
        automatic=None if automatic is None else show_spans(automatic, notation),
    )


def type_of(resource: Resource) -> ResourceType:
    match resource:
        case Quantity():
            return ResourceType.SCALAR
        case Choice():
            return ResourceType.ENUM
        case Items(notation=Notation.SET):
            return ResourceType.SET
        case Items(notation=Notation.RANGE):
            return ResourceType.RANGE
    return ResourceType.IP_RANGE


def disagreement(name: str, here: Resource, there: Resource, where: str) -> str | None:
    """Why one name cannot mean both of these, if so. `where` is such as 'on node "a"'."""
    if type_of(here) is not type_of(there):
        return (
            f'resource "{name}" has type "{type_of(here)}" here and "{type_of(there)}" {where}; '
            "one name has one kind"
        )
    if (
        isinstance(here, Quantity)
        and isinstance(there, Quantity)
        and UNITS[here.unit].dimension != UNITS[there.unit].dimension
    ):
        return (
            f'resource "{name}" has mixed units: {here.show(name, here.amount)} here '
            f"and {there.show(name, there.amount)} {where}"
        )
    return None


def built_in_amount(name: str, text: str) -> int:
    """An amount of cpu, memory, disk or mbits. Raises ValueError with a message for the user."""
    amount = parse_in(text, BUILT_IN_UNITS[name])
    if amount < 0:
        raise ValueError(f'"{text}" is negative')
    if amount == 0 and parse_amount(text).value:
        raise ValueError(f'"{text}" is less than 1 {BUILT_IN_UNITS[name]}')
    if amount > MAX_BUILT_IN:
        raise ValueError(f'"{text}" is too large; a bare number is in {BUILT_IN_UNITS[name]}')
    return amount


class _BadField(Exception):
    def __init__(self, field: str, cause: str) -> None:
        self.field, self.cause = field, cause


@contextmanager
def _reading(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _BadField(field, str(error)) from None


def _check_fields(name: str, declaration: Declaration) -> None:
    kind = declaration.type
    built_in_kind = ResourceType.SCALAR if name in BUILT_IN_UNITS else ResourceType.RANGE
    if is_built_in(name) and kind is not built_in_kind:
        raise _BadField("type", f'it is built in, and its type is "{built_in_kind}"')
    for field in declaration.__struct_fields__:
        if getattr(declaration, field) is not None and field not in ("type", *_FIELDS[kind]):
            raise _BadField(field, f'type "{kind}" takes no "{field}"')
    if len(declaration.items or ()) > MAX_LISTED_ITEMS:
        raise _BadField("items", f"it lists more than {MAX_LISTED_ITEMS:,} items")


def _quantity(name: str, declaration: Declaration) -> Quantity:
    if declaration.amount is None:
        raise _BadField("amount", 'a scalar needs an "amount"')
    with _reading("amount"):
        amount, unit = _amount(name, str(declaration.amount))
    with _reading("reserved"):
        reserved, reserved_unit = _amount(name, str(declaration.reserved or 0))
        if reserved and UNITS[reserved_unit].dimension != UNITS[unit].dimension:
            raise ValueError(f"mixed units: {declaration.reserved} of {declaration.amount}")
        if reserved > amount:
            raise ValueError(f"it reserves {declaration.reserved} of only {declaration.amount}")
    return Quantity(amount, reserved, unit)


def _amount(name: str, text: str) -> tuple[int, str]:
    if name in BUILT_IN_UNITS:
        return built_in_amount(name, text), ""
    amount = parse_amount(text)
    if amount.value < 0:
        raise ValueError(f'"{text}" is negative')
    return amount.thousandths(), amount.unit


def _range(name: str, declaration: Declaration) -> Items:
    begin, end = declaration.begin, declaration.end
    listed = ",".join(_texts(declaration)) if declaration.items is not None else None
    if (begin is None, end is None) != (listed is not None,) * 2:
        raise _BadField("begin", 'a range needs both "begin" and "end", or else "items"')
    numbered = declaration.type is ResourceType.RANGE
    notation = Notation.RANGE if numbered else notation_of(listed or str(begin))
    with _reading("begin" if listed is None else "items"):
        if listed is None:
            values = Intervals((parse_span(str(begin), str(end), notation),))
        else:
            values = parse_spans(listed, notation, may_overlap=False)
        if name.partition(":")[0] == PORTS:
            only_ports(values)
    with _reading("reserved"):
        kept_back = "" if declaration.reserved is None else str(declaration.reserved)
        reserved = parse_spans(kept_back, notation)
    with _reading("automatic"):
        automatic = declaration.automatic
        pool = None if automatic is None else parse_spans(automatic, notation) & values
    return Items(values, notation, reserved, pool)


def _set(declaration: Declaration, previous: Resource | None, exported: bool) -> Items:
    """Messages count the items and never quote them, since they may be secret."""
    texts, secret = _texts(declaration), declaration.secret is not False
    known = previous.members if isinstance(previous, Items) else {}
    positions: dict[str, int] = {}
    for position, text in enumerate(texts, start=1):
        item = masked_id(text)
        if item is not None and not secret:
            raise _BadField("secret", "to make a secret set public, type its items again")
        if item is not None and item not in known and not exported:
            raise _BadField("items", f"item {position} masks nothing that it has; type the value")
        if not text or "\0" in text:
            raise _BadField("items", f"item {position} is empty or has a NUL character")
        first = positions.setdefault(known.get(item or 0, text), position)
        if first != position:
            raise _BadField("items", f"items {first} and {position} overlap: they are the same")
    return set_of(texts, secret=secret, previous=previous)


def _choice(declaration: Declaration) -> Choice:
    if isinstance(declaration.items, dict):
        return Choice(declaration.items)
    names = _texts(declaration)
    if len(set(names)) < len(names):
        raise _BadField("items", "an option is listed twice")
    return Choice({name: name for name in names})


def _texts(declaration: Declaration) -> list[str]:
    if not isinstance(declaration.items, tuple):
        raise _BadField("items", f'type "{declaration.type}" needs a list of "items"')
    return [str(item) for item in declaration.items]
