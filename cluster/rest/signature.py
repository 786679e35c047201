"""What a handler takes and returns, and how a request is read into it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from django.http import QueryDict
from msgspec.inspect import CollectionType, Field, StructType, type_info

from cluster.problems import InvalidInput, Problem, did_you_mean
from cluster.value import Value

_ESCAPED_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_NUL = Problem("text cannot hold a NUL character")  # PostgreSQL could not store or look for it.


class Input(Value, frozen=True, forbid_unknown_fields=True):
    """A request's body or query. A misspelt field is refused, never ignored."""


@dataclass(frozen=True)
class Signature:
    body: type[Input] | None
    query: type[Input] | None
    replies: Mapping[int, Any]  # By status. None is an empty reply.
    headers: Mapping[str, str]  # What each optional request header means.
    media_type: str

    @cached_property
    def query_fields(self) -> dict[str, Field]:
        described = type_info(self.query)
        fields = described.fields if isinstance(described, StructType) else ()
        return {field.encode_name: field for field in fields}

    def read_body(self, data: bytes) -> Any:
        if b"\\u0000" in data and _ESCAPED_NUL.search(data):
            raise InvalidInput(_NUL)
        try:
            return msgspec.json.decode(data, type=self.body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InvalidInput(Problem(f"request body: {error}")) from error

    def read_query(self, parameters: QueryDict) -> Any:
        given: dict[str, str | list[str]] = {}
        for name, values in parameters.lists():
            if name not in self.query_fields:
                hint = did_you_mean(name, self.query_fields)
                raise InvalidInput(Problem(f'query: "{name}" is not a parameter{hint}'))
            refuse_nul(*values)
            repeats = isinstance(self.query_fields[name].type, CollectionType)
            given[name] = values if repeats else values[-1]
        try:
            return msgspec.convert(given, self.query, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidInput(Problem(f"query: {error}")) from error


def refuse_nul(*values: object) -> None:
    if any(isinstance(value, str) and "\0" in value for value in values):
        raise InvalidInput(_NUL)
