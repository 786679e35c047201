"""Writes a document as HCL that reads back as the same job."""

import re
from collections.abc import Iterator
from typing import Any

from cluster.durations import show_duration
from cluster.hcl.write import is_name, quote, write_value
from scheduling.jobspec.documents import Document, blocks_of
from scheduling.jobspec.schema import JOB, Child, Field, Part
from scheduling.jobspec.schema.fields import DURATION
from scheduling.jobspec.schema.shared import OPTIONS, TASK_SCALING

# A reference that the reader leaves as text, so that it needs no escape.
_FOR_LATER = re.compile(
    r"(?<!\$)\$(\$\{(?:(?:attr|meta|node|device)(?:\.[a-zA-Z][\w-]*)+|NOMAD_\w+)\})", re.A
)


def write_job(document: Document) -> str:
    """What a server adds to a job, such as the id of its parent, is left out."""
    named = {"ID": None, "Name": None} if document["Name"] == document["ID"] else {"ID": None}
    return "\n".join(_block("job", JOB, {**document, "Job": document["ID"], **named})) + "\n"


def _block(name: str, part: Part, record: Document) -> Iterator[str]:
    attributes: dict[str, str] = {}
    blocks: list[list[str]] = []
    for key, field in part.by_key.items():
        value = record.get(key)
        if value is None or key in part.labels:
            continue
        if isinstance(field, Child):
            blocks += (list(_block(field.name, field.schema, b)) for b in blocks_of(field, value))
        elif key == part.others:
            attributes |= {resource: _value(_typed(ask)) for resource, ask in value.items()}
        elif field.name not in part.attributes or value == field.absent:
            continue
        elif field.kind.as_block and all(map(is_name, value)):
            blocks.append(list(_map_block(field, value)))
        else:
            attributes[field.name] = _value(
                show_duration(value) if field.kind is DURATION else value
            )
    labels = [quote(record[label]) for label in part.labels if label in record]
    if part is TASK_SCALING and "type" in attributes:
        del attributes["type"]
        labels = [quote(record["Type"].removeprefix("vertical_"))]
    yield from _lines(" ".join((name, *labels)), attributes, blocks)


def _map_block(field: Field, entries: Document) -> Iterator[str]:
    attributes: dict[str, str] = {}
    for key, value in entries.items():
        is_one_map = isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)
        attributes[key] = _value(value[0] if is_one_map and field.kind is OPTIONS else value)
    yield from _lines(field.name, attributes, [])


def _lines(header: str, attributes: dict[str, str], blocks: list[list[str]]) -> Iterator[str]:
    width = max(map(len, attributes), default=0)
    sections = [[f"{name:{width}} = {text}" for name, text in attributes.items()], *blocks]
    body = [line for section in sections if section for line in ("", *section)][1:]
    if not body:
        yield f"{header} {{}}"
        return
    yield f"{header} {{"
    yield from (f"  {line}" if line else "" for line in body)
    yield "}"


def _typed(ask: Any) -> Any:
    return int(ask) if isinstance(ask, str) and re.fullmatch(r"[1-9][0-9]{0,17}", ask) else ask


def _value(value: object) -> str:
    if isinstance(value, str) and value.endswith("\n") and "EOT" not in value and "\r" not in value:
        # The marker and the text stay at the left margin, so no indentation is added to the text.
        text = value.replace("${", "$${").replace("%{", "%%{")
        return f"<<EOT\n{text}EOT"
    return _FOR_LATER.sub(r"\1", write_value(value))
