"""One change, made into the form for each node that it applies to."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from cluster.nodespec import NodeForm, node_form
from cluster.nodespec.spec import NodeSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.kinds import is_built_in
from scheduling.api.values.nodes import NodeChange

T = TypeVar("T")


def form_for(change: NodeChange, spec: NodeSpec) -> NodeForm:
    refuse_built_ins(name for name, entry in change.resources.items() if entry is None)
    form, current = change.form, node_form(spec)
    return replace(
        form,
        resources=_patched(form.resources, current.resources, change.resources),
        meta=_patched(form.meta, current.meta, change.meta),
        attributes=_patched(form.attributes, current.attributes, change.attributes),
    )


def refuse_built_ins(removed: Iterable[str]) -> None:
    """A form that leaves one out keeps it, so a request to remove one would pass unnoticed."""
    if names := list(filter(is_built_in, removed)):
        raise InvalidInput(*(Problem(f'"{n}" is built in, so it cannot be removed') for n in names))


def _patched(
    given: dict[str, T] | None, current: dict[str, T] | None, patch: Mapping[str, T | None]
) -> dict[str, T] | None:
    if not patch:
        return given
    entries = {**((current or {}) if given is None else given), **patch}
    return {name: entry for name, entry in entries.items() if entry is not None}
