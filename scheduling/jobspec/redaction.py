"""Hides what may be a secret from those who may only look."""

from typing import Any

from scheduling.jobspec.documents import Document, each_block
from scheduling.jobspec.schema import JOB, Child, Field, Part

MASK = "********"
_PUBLIC_OPTIONS = ("image", "ports", "network_mode", "privileged", "force_pull")


def is_sensitive(field: Field, key: str = "") -> bool:
    """`key` is an entry of the field, if the field is a map."""
    return field.sensitive and not (field.key == "Config" and key in _PUBLIC_OPTIONS)


def redacted(document: Document) -> Document:
    """The same shape and names, with masks for values."""
    return _redacted(document, JOB)


def _redacted(record: Document, part: Part) -> Document:
    shown = {}
    for key, value in record.items():
        field = part.by_key[key]
        if isinstance(field, Child):
            shown[key] = each_block(field, value, _redacted)
        elif isinstance(value, dict):
            shown[key] = {k: _masked(v) if is_sensitive(field, k) else v for k, v in value.items()}
        else:
            shown[key] = _masked(value) if field.sensitive else value
    return shown


def _masked(value: object) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return MASK if value != "" else ""
