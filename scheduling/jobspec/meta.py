"""Bayplan's additions written as `meta`, for files that Nomad's own parser must accept too."""

import re
from collections.abc import Iterator
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from cluster.hcl import Record, place_of
from cluster.problems import Place, Problem
from scheduling.jobspec.documents import Document
from scheduling.jobspec.schema import Part
from scheduling.jobspec.schema.placement import DEVICE, PLACEMENT

PREFIX = "bayplan_"

_FALLBACK = re.compile(r"fallback_(\d{1,3})(_constraint\w*)?")
# Each name, and the blocks whose meta it may stand in. The last three are followed by a name.
_HOMES = {
    **dict.fromkeys(PLACEMENT.attributes, ("job", "group")),
    "device_memory": ("task",),
    "device_share": ("task",),
    "fallback_": ("group",),
    "port_range_": ("group", "task"),
    "resource_": ("task",),
}


def lift_additions(job: Document, problems: list[Problem]) -> Document:
    """The same job with each such key moved out of `meta`, to where its block would put it."""
    if not any(key.startswith(PREFIX) for _, each in holders(job) for key in each.get("Meta", ())):
        return job
    job = deepcopy(job)
    for level, holder in holders(job):
        meta = holder.get("Meta", {})
        fallbacks: dict[int, Document] = {}
        for key in sorted(key for key in meta if key.startswith(PREFIX)):
            try:
                if addition := _addition(key.removeprefix(PREFIX), level):
                    name = key.removeprefix(PREFIX)
                    _lift(addition, name, meta.pop(key), holder, fallbacks, place_of(meta, key))
            except ValueError as error:
                problems.append(Problem(f'"{key}" {error}', place_of(meta, key)))
        if fallbacks:
            holder.setdefault("Fallbacks", []).extend(fallbacks[n] for n in sorted(fallbacks))
    return job


def holders(job: Document) -> Iterator[tuple[str, Document]]:
    yield "job", job
    for group in job.get("TaskGroups", ()):
        yield "group", group
        for task in group.get("Tasks", ()):
            yield "task", task


def _addition(name: str, level: str) -> str | None:
    for addition, homes in _HOMES.items():
        if name == addition or (addition.endswith("_") and name.startswith(addition)):
            if level not in homes:
                raise ValueError(f"belongs in the meta of a {' or a '.join(homes)}")
            return addition
    if near := get_close_matches(name, _HOMES, n=1, cutoff=0.75):
        raise ValueError(f'is not known; did you mean "{PREFIX}{near[0]}"?')
    return None


def _lift(
    addition: str, name: str, text: str, holder: Document, fallbacks: dict[int, Document], at: Place
) -> None:
    rest = name.removeprefix(addition)
    resources = holder.get("Resources", {})
    if addition in PLACEMENT.attributes:
        _set(holder.setdefault("Placement", Record(at)), PLACEMENT, name, text, at)
    elif addition == "resource_":
        named = text.startswith("[") and text.endswith("]")
        ask = [item.strip(' "') for item in text[1:-1].split(",")] if named else text
        _put(holder.setdefault("Resources", Record(at)).setdefault("Custom", {}), rest, ask, at)
    elif addition == "port_range_":
        networks = holder.get("Networks") or resources.get("Networks", ())
        ports = [p for n in networks for p in n.get("DynamicPorts", ()) if p.get("Label") == rest]
        if not ports:
            raise ValueError(f'names the port "{rest}", but there is no such dynamic port here')
        _put(ports[0], "Range", text, at)
    elif addition == "fallback_":
        _lift_fallback(name, text, fallbacks, at)
    elif not resources.get("Devices"):
        raise ValueError("needs a device block in the task's resources")
    else:
        for device in resources["Devices"]:
            _set(device, DEVICE, name.removeprefix("device_"), text, at)


def _lift_fallback(name: str, text: str, fallbacks: dict[int, Document], at: Place) -> None:
    match = _FALLBACK.fullmatch(name)
    if not match:
        raise ValueError(f"must be {PREFIX}fallback_N or {PREFIX}fallback_N_constraint")
    fallback = fallbacks.setdefault(int(match[1]), Record(at))
    if not match[2]:
        fallback["NodePool"] = text
        return
    words = text.split(maxsplit=2)
    if len(words) < 2:
        raise ValueError('must be "ATTRIBUTE OPERATOR VALUE"')
    constraint = Record(at)
    constraint.update(zip(("LTarget", "Operand", "RTarget"), words, strict=False))
    fallback.setdefault("Constraints", []).append(constraint)


def _set(record: Document, part: Part, name: str, text: str, at: Place) -> None:
    field = part.attributes[name]
    _put(record, field.key, field.kind.convert(text), at)


def _put(record: Document, key: str, value: Any, at: Place) -> None:
    if record.setdefault(key, value) != value:
        raise ValueError("disagrees with the block that sets the same thing")
    if isinstance(record, Record):
        record.places[key] = at
