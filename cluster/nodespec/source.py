"""A client config or a cluster file, in HCL or in HCL's JSON form, as blocks."""

from collections.abc import Iterator
from typing import Any

from cluster.hcl import is_json, read_hcl, read_json
from cluster.hcl.blocks import Attribute, Block, place_of
from cluster.hcl.schema import Schema
from cluster.problems import InvalidInput, Place, Problem


def is_json_list(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith("[")


def read_blocks(text: str, file: str, schema: Schema, scale: int = 1) -> Block:
    """JSON cannot tell a block from a map, so `schema` does."""
    if is_json_list(text):
        raise InvalidInput(Problem("this must be a JSON object, not a list", Place(file, 1, 1)))
    if is_json(text):
        return _block("", (), read_json(text, file, scale=scale), schema)
    return read_hcl(text, file, quoted_keys=True, scale=scale)


def _block(kind: str, labels: tuple[str, ...], body: dict[str, Any], schema: Schema) -> Block:
    attributes, blocks = {}, list[Block]()
    for name, value in body.items():
        place = place_of(body, name)
        if nested := schema.blocks.get(name):
            blocks += _blocks(name, (), value, nested.schema, place)
        elif name != "//":  # A comment.
            attributes[name] = Attribute(name, _unwrapped(value), place)
    return Block(kind, labels, attributes, tuple(blocks), place_of(body))


def _blocks(
    kind: str, labels: tuple[str, ...], value: Any, schema: Schema, place: Place
) -> Iterator[Block]:
    """Each label is one more level of objects, and any level may be a list of them."""
    for body in value if isinstance(value, list) else [value]:
        if not isinstance(body, dict):
            raise InvalidInput(Problem(f'"{".".join((kind, *labels))}" must be an object', place))
        if len(labels) == len(schema.labels):
            yield _block(kind, labels, body, schema)
            continue
        for label, inner in body.items():
            yield from _blocks(kind, (*labels, label), inner, schema, place_of(body, label))


def _unwrapped(value: Any) -> Any:
    """Converters write `meta { … }` as a list of one object."""
    match value:
        case [dict() as only]:
            return only
    return value
