"""The terms in which the job specification is described."""

from collections.abc import Callable
from typing import Any

from cluster.hcl import BOOL, TEXT, TEXT_MAP, Attr, Kind, Nested, Record, Schema, map_of, values
from cluster.hcl.limits import MAX_DEPTH
from cluster.hcl.values import to_nanoseconds
from cluster.resources.units import parse_in

MAX_INTEGER = 2**63 - 1
MAX_AMOUNT = 2**48  # Leaves room to add amounts up in the engine's 64-bit columns.


def _integer(value: object) -> int:
    number = value if type(value) is int else values.to_integer(value)
    if abs(number) > MAX_INTEGER:
        raise ValueError("is too large")
    return number


def _nanoseconds(value: object) -> int:
    return _integer(to_nanoseconds(value) if isinstance(value, str) else value)


def _amount_in(unit: str) -> Kind:
    def convert(value: object) -> int:
        if not isinstance(value, str):
            return _integer(value)
        try:
            return _integer(parse_in(value, unit))
        except ValueError as error:
            raise ValueError(f"must be an amount in {unit}: {error}") from None

    return Kind(f"number ({unit})", convert)


def _plain(value: object, depth: int = 0) -> Any:
    """Free-form data, checked and copied."""
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    match value:
        case None | bool() | str():
            return value
        case list():
            return [_plain(item, depth + 1) for item in value]
        case dict():
            return {key: _plain(item, depth + 1) for key, item in value.items()}
    return values.to_json(values.to_number(value))


WHOLE = Kind("number", _integer)
FRACTION = Kind("number", lambda value: values.to_json(values.to_number(value)))
DURATION = Kind("duration", _nanoseconds)
MIB = _amount_in("MiB")
MHZ = _amount_in("MHz")
MBPS = _amount_in("Mbps")
FREE_FORM = map_of(Kind("any", _plain))

ZEROS: dict[Callable[[Any], Any], Any] = {
    TEXT.convert: "",
    BOOL.convert: False,
    **dict.fromkeys((kind.convert for kind in (WHOLE, DURATION, MIB, MHZ, MBPS)), 0),
}
_READY = {TEXT.convert: str, BOOL.convert: bool}  # A value of this type needs no converting.


class Field(Attr, frozen=True):
    """An attribute of a job. `name` is its name in HCL, and `key` its name in JSON.

    `absent` is what Nomad's parser writes when it is left out, and `default` what then applies.
    """

    default: Any = None
    least: float | None = None
    most: float | None = None
    choices: tuple[str, ...] = ()
    needed: bool = False  # A file without it can be parsed, but not run.
    keeps_zero: bool = False  # 0 or false differs from leaving it out.
    sensitive: bool = False


class Child(Nested, frozen=True):
    schema: "Part"
    implied: bool = False  # Its defaults apply even when the block is left out.
    named_by: str = ""  # The key that tells one of many from another.


def _json_key(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def optional(name: str, kind: Kind = TEXT, key: str = "", **rules: Any) -> Field:
    """An attribute that is null in Nomad's JSON when it is left out."""
    zero = ZEROS.get(kind.convert)
    if zero == 0 and kind is not BOOL:
        rules.setdefault("least", 0)
    rules.setdefault("keeps_zero", zero == 0 and bool(rules.get("default")))
    return Field(name, kind, key or _json_key(name), **rules)


def zeroed(name: str, kind: Kind = TEXT, key: str = "", **rules: Any) -> Field:
    """An attribute that is "", 0 or false in Nomad's JSON when it is left out."""
    return optional(name, kind, key, absent=ZEROS[kind.convert], keeps_zero=False, **rules)


def inherited(name: str, kind: Kind = TEXT, key: str = "", **rules: Any) -> Field:
    """An attribute whose default depends on the blocks around it."""
    return optional(name, kind, key, keeps_zero=kind is not TEXT, **rules)


def one(name: str, part: "Part", key: str = "", implied: bool = False) -> Child:
    return Child(name, part, key or _json_key(name), implied=implied)


def many(name: str, part: "Part", key: str = "", named_by: str = "") -> Child:
    named_by = named_by or "".join(part.labels)
    return Child(name, part, key or f"{_json_key(name)}s", many=True, named_by=named_by)


def keyed(name: str, part: "Part", key: str) -> Child:
    return Child(name, part, key, keyed=True)


class Part(Schema):
    """A block of a job, in both HCL and JSON.

    `stored` are fields that HCL has no attribute for. `state` are keys that a Nomad server adds
    to the JSON, which say nothing about the job.
    """

    def __init__(
        self,
        *fields: Field | Child,
        label: str = "",
        optional_label: bool = False,
        others: str = "",
        stored: tuple[Field | Child, ...] = (),
        state: tuple[str, ...] = (),
        finish: Callable[[Any], None] | None = None,
    ) -> None:
        super().__init__(
            *fields,
            labels=(label,) if label else (),
            optional_labels=optional_label,
            others=others,
            finish=self._complete,
        )
        named = (optional(label.lower(), key=label, needed=not optional_label),) if label else ()
        self.by_key = {field.key: field for field in (*named, *stored, *fields)}
        self.state = frozenset(key.lower() for key in state)
        attributes = [field for field in self.by_key.values() if isinstance(field, Field)]
        self.absent = {f.key: f.absent for f in attributes if f.absent is not None}
        self.defaults = {f.key: f.default for f in attributes if f.default is not None}
        self.ready = {f.key: _READY[f.kind.convert] for f in attributes if f.kind.convert in _READY}
        self.needed = [field for field in attributes if field.needed]
        self.implied = [f for f in fields if isinstance(f, Child) and f.implied]
        self.rewrite = finish

    def _complete(self, record: Record) -> None:
        for key, absent in self.absent.items():
            record.setdefault(key, absent)
        if self.rewrite:
            self.rewrite(record)


META = optional("meta", TEXT_MAP, sensitive=True)
ENV = optional("env", TEXT_MAP, sensitive=True)
