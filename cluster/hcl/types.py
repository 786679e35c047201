"""Type constraints such as `list(string)`, as conversions to that type."""

from collections.abc import Callable
from typing import Any

from cluster.hcl import values
from cluster.hcl.syntax import ParsedFile
from cluster.hcl.tree import Node, parts
from cluster.problems import did_you_mean

Conversion = Callable[[Any], Any]

PRIMITIVES: dict[str, Conversion] = {
    "string": values.to_text,
    "number": values.to_number,
    "bool": values.to_bool,
    "any": lambda value: value,
}
_COLLECTIONS = ("list", "set", "map", "object", "tuple")


def read_type(file: ParsedFile, node: Node) -> Conversion:
    convert = _conversion(file, node)
    return lambda value: None if value is None else convert(value)


def _conversion(file: ParsedFile, node: Node) -> Conversion:
    if node.data == "identifier" and file.name(node) in PRIMITIVES:
        return PRIMITIVES[file.name(node)]
    name, *arguments = parts(node) if node.data == "function_call" else [node]
    inner = [argument for each in arguments for argument in parts(each)]
    match file.name(name), inner:
        case "list", [element]:
            item = read_type(file, element)
            return lambda value: values.unified([item(each) for each in values.to_list(value)])
        case "set", [element]:
            item = read_type(file, element)
            return lambda value: values.to_set([item(each) for each in values.to_list(value)])
        case "map", [element]:
            item = read_type(file, element)
            return lambda value: {key: item(each) for key, each in values.to_map(value).items()}
        case "tuple", [elements] if elements.data == "tuple":
            return _tuple([read_type(file, element) for element in parts(elements)])
        case "object", [fields] if fields.data == "object":
            pairs = map(parts, parts(fields))
            return _object({file.name(key): read_type(file, field) for key, field in pairs})
    hint = did_you_mean(file.name(name), {*PRIMITIVES, *_COLLECTIONS} - {file.name(name)})
    raise file.refusal(f"this is not a type, such as string or list(number){hint}", node)


def _tuple(items: list[Conversion]) -> Conversion:
    def convert(value: object) -> list[Any]:
        given = values.to_list(value)
        if len(given) != len(items):
            raise ValueError(f"must have {len(items)} items, not {len(given)}")
        return [item(each) for item, each in zip(items, given, strict=True)]

    return convert


def _object(fields: dict[str, Conversion]) -> Conversion:
    def convert(value: object) -> dict[str, Any]:
        given = values.to_map(value)
        if missing := [name for name in fields if name not in given]:
            raise ValueError(f'must have "{missing[0]}"')
        return {name: field(given[name]) for name, field in fields.items()}

    return convert
