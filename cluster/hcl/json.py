"""JSON whose objects know where they were written."""

import json
import re
from collections.abc import Callable
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

from cluster.hcl.blocks import Record
from cluster.hcl.limits import MAX_DEPTH, MAX_STEPS
from cluster.hcl.source import Source
from cluster.hcl.values import to_number
from cluster.problems import InvalidInput, Place, Problem

_TOKEN = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?|[\[\]{},]', re.DOTALL)
_START = re.compile(r"\ufeff?\s*[\[{]")


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def _check_limits(source: Source, max_tokens: int) -> None:
    depth = 0
    for count, token in enumerate(_TOKEN.finditer(source.text)):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_DEPTH:
            raise source.refusal(f"the file is nested more than {MAX_DEPTH} deep", token.start())
        if count > max_tokens:
            message = f"the file has more than {max_tokens:,} strings, commas and brackets"
            raise source.refusal(message, token.start())


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "it cannot have comments"
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("]", "}"))):
        return "the last item cannot have a comma after it"
    return error.msg


def read_json(
    text: str,
    file: str = "",
    scale: int = 1,
    parse_float: Callable[[str], Any] = lambda n: float(to_number(n)),
) -> Any:
    """Every object is a Record. A key that is written twice is refused, since one would be lost."""
    source = Source(text, file, scale)
    _check_limits(source, MAX_STEPS * scale)

    def parse_object(start: tuple[str, int], strict: bool, scan: Any, *_: object) -> Any:
        offsets: list[int] = []

        def scan_value(text: str, offset: int) -> Any:
            offsets.append(offset)
            return scan(text, offset)

        pairs, end = JSONObject(start, strict, scan_value, None, list)
        record = Record(source.place(start[1] - 1))
        for (key, value), offset in zip(pairs, offsets, strict=True):
            if key in record:
                raise source.refusal(f'"{key}" is set twice', offset)
            record[key], record.places[key] = value, source.place(offset)
        return record, end

    decoder: Any = json.JSONDecoder(
        parse_float=parse_float, parse_int=to_number, parse_constant=to_number
    )
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    try:
        return decoder.decode(source.text)
    except json.JSONDecodeError as error:
        cause = source.stray(error.pos) or _cause(error)
        raise source.refusal(f"this is not valid JSON: {cause}", error.pos) from None
    except ValueError as error:
        raise InvalidInput(Problem(f"a number in this file {error}", Place(file))) from None
