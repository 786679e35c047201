"""What a block may hold, and the decoding of a block by that description."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from cluster.hcl import values
from cluster.hcl.blocks import Attribute, Block, Record, place_of
from cluster.hcl.limits import MAX_PROBLEMS
from cluster.problems import Place, Problem, did_you_mean
from cluster.value import Value


class Kind(Value, frozen=True):
    """A type of attribute. `convert` raises ValueError, with words that follow the name."""

    name: str
    convert: Callable[[Any], Any]
    choices: tuple[str, ...] = ()
    as_block: bool = False  # `meta { … }` may stand for `meta = { … }`.
    maps_as_blocks: bool = False  # See `as_map`.


def list_of(kind: Kind) -> Kind:
    def convert(value: object) -> list[Any]:
        return [kind.convert(item) for item in values.to_list(value)]

    return Kind(f"list({kind.name})", convert)


def map_of(kind: Kind) -> Kind:
    def convert(value: object) -> Record:
        converted = Record(place_of(value), value.places if isinstance(value, Record) else None)
        for key, item in values.to_map(value).items():
            try:
                if item is not None:
                    converted[key] = kind.convert(item)
            except ValueError as error:
                raise ValueError(f'has "{key}", which {error}') from None
        return converted

    return Kind(f"map({kind.name})", convert, as_block=True)


def one_of(*choices: str) -> Kind:
    def convert(value: object) -> str:
        text = values.to_text(value)
        if text not in choices:
            wrong = values.mismatch(f"one of {', '.join(filter(None, choices))}", text)
            raise ValueError(f"{wrong}{did_you_mean(text, choices)}")
        return text

    return Kind("string", convert, choices)


ANY = Kind("any", lambda value: value)
TEXT = Kind("string", values.to_text)
INTEGER = Kind("number", values.to_integer)
NUMBER = Kind("number", values.to_number)
BOOL = Kind("bool", values.to_bool)
TEXTS = list_of(TEXT)
TEXT_MAP = map_of(TEXT)


class Attr(Value, frozen=True):
    name: str
    kind: Kind = TEXT
    key: str = ""  # In the record, if not `name`.
    required: bool = False
    absent: Any = None  # What the record holds when the attribute is not written.


class Nested(Value, frozen=True):
    """A nested block: one record, a list if `many`, or a dict by first label if `keyed`."""

    name: str
    schema: "Schema"
    key: str = ""
    many: bool = False
    keyed: bool = False


class Schema:
    """The attributes and blocks of one type of block.

    Labels are stored under the names in `labels`; the last `optional_labels` may be left out.
    Attributes that are not listed are refused, unless `others` names a key to gather them under.
    `lenient` passes over whatever is not listed. `finish` may rewrite the decoded record.
    """

    def __init__(
        self,
        *fields: Attr | Nested,
        labels: tuple[str, ...] = (),
        optional_labels: int = 0,
        others: str = "",
        lenient: bool = False,
        finish: Callable[[Record], None] | None = None,
    ) -> None:
        self.fields = fields
        self.labels = labels
        self.optional_labels = optional_labels
        self.others = others
        self.lenient = lenient
        self.finish = finish

    @cached_property
    def attributes(self) -> dict[str, Attr]:
        return {field.name: field for field in self.fields if isinstance(field, Attr)}

    @cached_property
    def blocks(self) -> dict[str, Nested]:
        return {field.name: field for field in self.fields if isinstance(field, Nested)}


def decode(block: Block, schema: Schema, problems: list[Problem]) -> Record:
    """Read a block into a record. What is wrong is left out, and added to `problems`."""
    record = Record(block.place)
    if 0 <= len(schema.labels) - len(block.labels) <= schema.optional_labels:
        record.update(zip(schema.labels, block.labels, strict=False))
    else:
        form = " ".join((block.type, *(f'"{label.upper()}"' for label in schema.labels)))
        problems.append(Problem(f"this block is written {form} {{ … }}", block.place))
    for attribute in block.attributes.values():
        _decode_attribute(attribute, block, schema, record, problems)
    for child in block.blocks:
        _decode_child(child, block, schema, record, problems)
    for field in schema.attributes.values():
        key = field.key or field.name
        if field.required and key not in record.places:
            problems.append(Problem(f'{block} needs "{field.name}"', block.place))
        if field.absent is not None:
            record.setdefault(key, field.absent)
    if schema.finish:
        try:
            schema.finish(record)
        except ValueError as error:
            problems.append(Problem(f"{block} {error}", block.place))
    return record


def _decode_attribute(
    attribute: Attribute, block: Block, schema: Schema, record: Record, problems: list[Problem]
) -> None:
    name, place = attribute.name, attribute.place
    if field := schema.attributes.get(name):
        _store(field, attribute.value, place, record, problems)
    elif schema.others:
        others = record.setdefault(schema.others, Record(place))
        others[name], others.places[name] = attribute.value, place
    elif name in schema.blocks:
        problems.append(Problem(f'"{name}" is a block: write {name} {{ … }}, with no "="', place))
    elif not schema.lenient:
        hint = _hint(name, schema, problems)
        problems.append(Problem(f'{block} takes no attribute "{name}"{hint}', place))


def _decode_child(
    child: Block, block: Block, schema: Schema, record: Record, problems: list[Problem]
) -> None:
    name, place = child.type, child.place
    if nested := schema.blocks.get(name):
        key = nested.key or name
        decoded = decode(child, nested.schema, problems)
        record.places.setdefault(key, place)
        if nested.many:
            record.setdefault(key, []).append(decoded)
            return
        siblings = record.setdefault(key, {}) if nested.keyed else record
        slot = "".join(child.labels[:1]) if nested.keyed else key
        if slot in siblings:
            problems.append(Problem(f"{block} has more than one {child} block", place))
        siblings[slot] = decoded
    elif (field := schema.attributes.get(name)) and field.kind.as_block:
        if (field.key or name) in record.places:
            problems.append(Problem(f'{block} has "{name}" more than once', place))
        elif child.labels:
            problems.append(Problem(f'a "{name}" block takes no label', place))
        _store(field, as_map(child, field.kind.maps_as_blocks), place, record, problems)
    elif field:
        problems.append(Problem(f'"{name}" is an attribute: write {name} = …', place))
    elif not schema.lenient:
        hint = _hint(name, schema, problems)
        problems.append(Problem(f'{block} takes no block "{name}"{hint}', place))


def _hint(name: str, schema: Schema, problems: list[Problem]) -> str:
    if len(problems) >= MAX_PROBLEMS:  # It will not be shown.
        return ""
    homes = [
        f'"{inner.name}"'
        for inner in schema.blocks.values()
        if name in inner.schema.attributes or name in inner.schema.blocks
    ]
    if len(homes) == 1:
        return f"; it belongs in a {homes[0]} block"
    return did_you_mean(name, (*schema.attributes, *schema.blocks))


def _store(field: Attr, value: Any, place: Place, record: Record, problems: list[Problem]) -> None:
    if value is None:
        return
    key = field.key or field.name
    record.places[key] = place
    try:
        record[key] = field.kind.convert(value)
    except ValueError as error:
        problems.append(Problem(f'"{field.name}" {error}', place))


def as_map(block: Block, maps_as_blocks: bool = False) -> Record:
    """A block with no schema. Its blocks become lists of maps, a level deeper for each label.

    With `maps_as_blocks`, `labels = { … }` is read as `labels { … }` is.
    """
    record = Record(block.place)
    for name, attribute in block.attributes.items():
        is_block = maps_as_blocks and isinstance(attribute.value, dict)
        record[name] = [attribute.value] if is_block else attribute.value
        record.places[name] = attribute.place
    gathered: dict[str, list[Any]] = {}
    for child in block.blocks:
        inner: dict[str, Any] = as_map(child, maps_as_blocks)
        for label in reversed(child.labels):
            inner = {label: [inner]}
        gathered.setdefault(child.type, []).append(inner)
        record.places.setdefault(child.type, child.place)
    for name, maps in gathered.items():
        written = record.get(name, [])
        record[name] = [*(written if isinstance(written, list) else [written]), *maps]
    return record
