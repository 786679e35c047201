"""Plain SQL for the hot paths, where compiling a query would cost far more than running it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from operator import is_not, ne
from typing import Any, TypeVar

import msgspec
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState

from cluster.fields import ValueField

M = TypeVar("M", bound=models.Model)
Row = Sequence[Any]
Convert = Callable[[Any], Any]


def execute(sql: str, *params: object) -> int:
    """Run a statement, and return how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)  # type: ignore[arg-type]
        return int(cursor.rowcount)


def execute_many(sql: str, rows: Sequence[Row]) -> None:
    if len(rows) == 1:  # For more, psycopg opens a pipeline, which costs a round trip.
        execute(sql, *rows[0])
    elif rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def query(sql: str, *params: object) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)  # type: ignore[arg-type]
        rows: list[Row] = list(cursor.fetchall())
        return rows


def among(column: str, values: Iterable[int] | Iterable[str]) -> tuple[str, object]:
    """A condition and its one parameter, however many values there are."""
    if connection.vendor == "postgresql":
        # It refuses to compare text with a NUL, which none of its rows can hold.
        return f"{column} = ANY(%s)", [v for v in values if isinstance(v, int) or "\0" not in v]
    text = msgspec.json.encode(list(values)).decode()
    return f"{column} IN (SELECT value FROM json_each(%s))", text


def select(
    model: type[models.Model], columns: tuple[str, ...], where: str, *params: object
) -> Sequence[Row]:
    sql = f"SELECT {_quoted(columns)} FROM {model._meta.db_table} WHERE {where}"
    return _converted(query(sql, *params), _readers(model, columns), ne)


def load(model: type[M], columns: tuple[str, ...], where: str, *params: object) -> list[M]:
    """Instances whose other fields are deferred."""
    rows = select(model, columns, where, *params)
    return [_instance(model, dict(zip(columns, row, strict=True))) for row in rows]


def new(model: type[M], **values: Any) -> M:
    """An instance to give to `insert`. Keywords are column names."""
    defaults = _defaults(model)
    if not values.keys() <= defaults.keys():
        raise TypeError(f"{model.__name__} has no column {min(values.keys() - defaults.keys())}")
    return _instance(model, defaults | values)


def _instance(model: type[M], values: dict[str, Any]) -> M:
    """Made as unpickling makes one. The constructor costs more than the row's query does."""
    row, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    row.__dict__ = values
    row._state = state
    return row


def insert(model: type[models.Model], columns: tuple[str, ...], rows: Sequence[Row]) -> None:
    target = f"{model._meta.db_table} ({_quoted(columns)})"
    rows = _converted(rows, _writers(model, columns))
    if len(rows) > 20 and connection.vendor == "postgresql":
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY {target} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)
    else:
        execute_many(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)


def update(model: type[models.Model], changes: dict[int, dict[str, Any]]) -> None:
    """Set columns by primary key, with one statement for each set of columns."""
    batches: dict[tuple[str, ...], dict[int, Row]] = {}
    for key, values in changes.items():
        batches.setdefault(tuple(values), {})[key] = tuple(values.values())
    for columns, batch in batches.items():
        assignments = ", ".join(f'"{column}" = %s' for column in columns)
        sql = f"UPDATE {model._meta.db_table} SET {assignments} WHERE "
        rows = list(batch.values())
        if len(rows) > 1 and rows.count(rows[0]) == len(rows):
            condition, keys = among("id", batch)
            execute(sql + condition, *_converted(rows[:1], _writers(model, columns))[0], keys)
        else:
            written = zip(_converted(rows, _writers(model, columns)), batch, strict=True)
            execute_many(sql + "id = %s", [(*row, key) for row, key in written])


def delete(model: type[models.Model], column: str, values: Collection[int]) -> None:
    if values:
        condition, keys = among(column, values)
        execute(f"DELETE FROM {model._meta.db_table} WHERE {condition}", keys)


@cache
def columns_of(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


@cache
def _defaults(model: type[models.Model]) -> dict[str, Any]:
    """Rows can share these, since a value is always replaced and never changed."""
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


@cache
def _quoted(columns: tuple[str, ...]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


@cache
def _readers(model: type[models.Model], columns: tuple[str, ...]) -> dict[int, Convert]:
    readers: dict[int, Convert] = {}
    for position, field in enumerate(map(model._meta.get_field, columns)):
        if isinstance(field, ValueField):
            readers[position] = field.load
        elif isinstance(field, models.DateTimeField):
            readers[position] = _aware
    return readers


@cache
def _writers(model: type[models.Model], columns: tuple[str, ...]) -> dict[int, Convert]:
    writers: dict[int, Convert] = {}
    for position, field in enumerate(map(model._meta.get_field, columns)):
        if isinstance(field, ValueField):
            writers[position] = field.dump
        elif isinstance(field, models.DateTimeField):
            writers[position] = adapted
        elif getattr(field, "choices", None):
            writers[position] = str
    return writers


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=8)  # Most columns of a change hold its one time.
def adapted(moment: datetime) -> object:
    """A time as a parameter of plain SQL."""
    return connection.ops.adapt_datetimefield_value(moment)


def _converted(
    rows: Sequence[Row],
    converters: dict[int, Convert],
    differs: Callable[[Any, Any], bool] = is_not,
) -> Sequence[Row]:
    """Convert column by column. A run of one value is converted once, and shares the result."""
    if not rows or not converters:
        return rows
    columns: list[Row] = list(zip(*rows, strict=True))
    for position, convert in converters.items():
        last = result = None
        converted = []
        for value in columns[position]:
            if differs(value, last):
                last, result = value, None if value is None else convert(value)
            converted.append(result)
        columns[position] = converted
    return list(zip(*columns, strict=True))
