"""Filtering and paging a list. A token holds a sort key, so pages survive inserts and deletes."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec
from django.db.models import Model, Q, QuerySet

from cluster.problems import InvalidInput, Problem
from cluster.rest.signature import refuse_nul
from scheduling.nomad.v1.filters import matcher
from scheduling.nomad.v1.requests import ALL_NAMESPACES, Query

M = TypeVar("M", bound=Model)
Json = dict[str, Any]

CHUNK = 1000


class Page(NamedTuple):
    items: list[Json]
    next_token: str = ""


class _Position(NamedTuple):
    key: tuple[int | str, ...]
    part: int  # Among the items that one row gives.


def in_namespace(rows: QuerySet[M], field: str, query: Query) -> QuerySet[M]:
    return rows if query.namespace == ALL_NAMESPACES else rows.filter(**{field: query.namespace})


def page(
    rows: QuerySet[M],
    query: Query,
    show: Callable[[Sequence[M]], Iterable[tuple[M, Json]]],
    *,
    order: tuple[str, ...] = ("id",),
    whole: Callable[[M], Json] = lambda _: {},
) -> Page:
    """`show` gives the items of some rows. A filter also sees the fields that `whole` gives."""
    start = _read(query.next_token, order) if query.next_token else None
    if start:
        rows = rows.filter(_from(order, start.key, reverse=query.reverse))
    rows = rows.order_by(*(f"-{name}" if query.reverse else name for name in order))
    matches = matcher(query.filter) if query.filter else None
    size = min(query.per_page + 1, CHUNK) if query.per_page and not matches else CHUNK

    items: list[Json] = []
    at = _Position((), 0)
    for chunk in _chunks(rows.iterator(size), size):
        for row, item in show(chunk):
            key = tuple(getattr(row, name) for name in order)
            at = _Position(key, at.part + 1 if key == at.key else 0)
            if start and at.key == start.key and at.part < start.part:
                continue
            if matches and not matches(item | whole(row)):
                continue
            if len(items) == query.per_page > 0:
                return Page(items, urlsafe_b64encode(msgspec.json.encode(at)).decode())
            items.append(item)
    return Page(items)


def _chunks(rows: Iterator[M], size: int) -> Iterator[list[M]]:
    while chunk := list(islice(rows, size)):
        yield chunk


def _from(order: Sequence[str], key: Sequence[object], *, reverse: bool) -> Q:
    name, beyond = order[0], "lt" if reverse else "gt"
    same = Q((name, key[0])) & (_from(order[1:], key[1:], reverse=reverse) if key[1:] else Q())
    return Q((f"{name}__{beyond}", key[0])) | same


def _read(token: str, order: Sequence[str]) -> _Position:
    refusal = InvalidInput(Problem("next_token is not one that this list gave"))
    try:
        position = msgspec.json.decode(urlsafe_b64decode(token), type=_Position)
    except (ValueError, msgspec.DecodeError):
        raise refusal from None
    if list(map(type, position.key)) != [int if name == "id" else str for name in order]:
        raise refusal
    refuse_nul(*position.key)
    return position
