"""Functions of lists, maps and sets."""

import itertools
import math
from typing import Any

from cluster.hcl.functions.registry import Context, anything, function
from cluster.hcl.values import (
    ARITHMETIC,
    Number,
    Set,
    mismatch,
    sort_key,
    to_integer,
    to_list,
    to_map,
    to_number,
    to_set,
    to_text,
    unified,
)

MAX_RANGE = 1024


def _collection(value: object) -> list[Any] | dict[str, Any]:
    if not isinstance(value, list | dict):
        raise mismatch("a list or a map", value)
    return value


def _texts(value: object) -> list[str]:
    return [to_text(item) for item in to_list(value)]


function("length", _collection)(len)
function("keys", to_map)(sorted)
function("values", to_map)(lambda entries: [entries[key] for key in sorted(entries)])
function("lookup", to_map, to_text, anything)(dict.get)
function("sort", _texts)(sorted)
function("reverse", to_list)(lambda items: items[::-1])
function("compact", to_list)(lambda items: [to_text(i) for i in items if i not in ("", None)])
function("concat", to_list, rest=to_list)(lambda *lists: list(itertools.chain(*lists)))
function("contains", to_list, anything)(lambda items, item: sort_key(item) in map(sort_key, items))
function("distinct", to_list)(lambda items: list({sort_key(i): i for i in unified(items)}.values()))
function("setunion", to_list, rest=to_list)(lambda *sets: to_set(list(itertools.chain(*sets))))


@function("element", to_list, to_integer)
def _element(items: list[Any], index: int) -> Any:
    if not items:
        raise ValueError("the list is empty")
    return items[index % len(items)]


@function("index", _collection, anything)
def _index(collection: list[Any] | dict[str, Any], key: Any) -> Any:
    """In Nomad this is `collection[key]`, and not a search for a value as in Terraform."""
    if isinstance(collection, dict) and isinstance(key, str) and key in collection:
        return collection[key]
    if isinstance(collection, list) and type(key) is int and 0 <= key < len(collection):
        return collection[key]
    raise ValueError("the second argument is not a key or a position of the first")


@function("slice", to_list, to_integer, to_integer)
def _slice(items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(items):
        raise ValueError(f"{start} to {end} is not a part of a list of {len(items)}")
    return items[start:end]


@function("chunklist", to_list, to_integer)
def _chunklist(items: list[Any], size: int) -> list[Any]:
    if size < 0:
        raise ValueError("the size cannot be negative")
    items, size = unified(items), size or len(items) or 1
    return [items[start : start + size] for start in range(0, len(items), size)]


@function("flatten", to_list)
def _flatten(items: list[Any]) -> list[Any]:
    return [leaf for i in items for leaf in (_flatten(i) if isinstance(i, list) else [i])]


@function("coalesce", anything, rest=anything)
def _coalesce(*candidates: Any) -> Any:
    for candidate in unified(list(candidates)):
        if candidate is not None:
            return candidate
    raise ValueError("every argument is null")


@function("coalescelist", to_list, rest=to_list)
def _coalescelist(*lists: list[Any]) -> list[Any]:
    if not any(lists):
        raise ValueError("every list is empty")
    return next(filter(None, lists))


@function("merge", rest=lambda value: {} if value is None else to_map(value))
def _merge(*maps: dict[str, Any]) -> dict[str, Any]:
    return {key: value for entries in maps for key, value in entries.items()}


@function("zipmap", _texts, to_list)
def _zipmap(keys: list[str], items: list[Any]) -> dict[str, Any]:
    if len(keys) != len(items):
        raise ValueError(f"there are {len(keys)} keys and {len(items)} values")
    return dict(zip(keys, items, strict=True))


@function("range", to_number, rest=to_number)
def _range(*numbers: Number) -> list[Number]:
    if len(numbers) > 3:
        raise ValueError("it takes at most a start, an end and a step")
    number, end = (0, *numbers) if len(numbers) == 1 else numbers[:2]
    step = numbers[2] if len(numbers) == 3 else -1 if end < number else 1
    if not step or (number != end and (step > 0) != (end > number)):
        raise ValueError("the step never reaches the end")
    found: list[Number] = []
    while number < end if step > 0 else number > end:
        if len(found) == MAX_RANGE:
            raise ValueError(f"it makes at most {MAX_RANGE:,} numbers")
        found.append(number)
        number = to_number(ARITHMETIC.add(number, step))
    return found


@function("setintersection", to_set, rest=to_set)
def _setintersection(first: Set, *others: Set) -> Set:
    shared = set(map(sort_key, first)).intersection(*(map(sort_key, other) for other in others))
    return Set(item for item in first if sort_key(item) in shared)


@function("setproduct", to_list, to_list, rest=to_list, context=True)
def _setproduct(context: Context, *lists: list[Any]) -> list[Any]:
    context.budget.spend(math.prod(map(len, lists)) * len(lists))
    product = list(map(list, itertools.product(*map(unified, lists))))
    context.budget.spend_on(product)
    return to_set(product) if any(isinstance(each, Set) for each in lists) else product
