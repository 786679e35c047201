"""Nomad's `filter` expressions, such as `Status == "running" and "gpu" in Name`."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedInput

from cluster.hcl.patterns import compile_pattern
from cluster.problems import InvalidInput, Problem, did_you_mean

MAX_LENGTH = 2000
MAX_DEPTH = 32

Record = Mapping[str, Any]

_GRAMMAR = r"""
?any: all ("or" all)*
?all: term ("and" term)*
?term: "not" term -> negation
     | "(" any ")"
     | selector "==" value -> equals
     | selector "!=" value -> not_equals
     | selector "contains" value -> contains
     | selector "not" "contains" value -> not_contains
     | literal "in" selector -> within
     | literal "not" "in" selector -> not_within
     | selector "matches" value -> matches
     | selector "not" "matches" value -> not_matches
     | selector "is" ("empty" | "nil") -> empty
     | selector "is" "not" ("empty" | "nil") -> not_empty
selector: NAME ("." (NAME | DIGITS) | "[" TEXT "]")*
?value: literal | NAME
?literal: TEXT | NUMBER
NAME: /[A-Za-z][A-Za-z0-9_\/]*/
DIGITS: /[0-9]+/
NUMBER: /-?[0-9]+(\.[0-9]+)?/
TEXT: /"(\\.|[^"\\])*"|`[^`]*`/
%ignore /\s+/
"""


def matcher(expression: str) -> Callable[[Record], bool]:
    if len(expression) > MAX_LENGTH:
        raise _refusal(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        return _compile(_parser().parse(expression), 0)
    except UnexpectedInput as error:
        raise _refusal(f"it cannot be read at column {error.column}") from None
    except ValueError as error:
        raise _refusal(str(error)) from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr")


def _compile(tree: Tree[Any], depth: int) -> Callable[[Record], bool]:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if tree.data in ("any", "all", "negation"):
        parts = [_compile(part, depth + 1) for part in tree.children]
        combine = any if tree.data == "any" else all
        return lambda record: combine(p(record) for p in parts) != (tree.data == "negation")

    operator, negated = tree.data.removeprefix("not_"), tree.data.startswith("not_")
    selector, *values = tree.children[::-1] if operator == "within" else tree.children
    path = [_text(step) for step in selector.children]
    test = _test(operator, *map(_text, values))
    return lambda record: test(_select(record, path)) != negated


def _test(operator: str, value: str = "") -> Callable[[Any], bool]:
    if operator == "empty":
        return lambda found: not found
    if operator == "equals":
        return lambda found: found is not None and _written(found) == value
    if operator == "matches":
        pattern = compile_pattern(value)
        return lambda found: isinstance(found, str) and bool(pattern.search(found))
    return lambda found: isinstance(found, str | list | tuple | dict) and value in found


def _select(record: Record, path: list[str]) -> Any:
    if path[0] not in record:
        raise _refusal(f'there is no field "{path[0]}"{did_you_mean(path[0], record)}')
    found: Any = record
    for step in path:
        if isinstance(found, list | tuple):
            found = {str(position): item for position, item in enumerate(found)}
        found = found.get(step) if isinstance(found, Mapping) else None
    return found


def _written(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _text(token: Any) -> str:
    return str(json.loads(token)) if token.startswith('"') else token.strip("`")


def _refusal(cause: str) -> InvalidInput:
    return InvalidInput(Problem(f"failed to read filter expression: {cause}"))
