"""Reads a job into its document: Nomad's JSON form, without nulls, with Bayplan's additions."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from cluster.hcl import Block, Record, Schema, decode, place_of
from cluster.hcl.limits import MAX_DEPTH, MAX_PROBLEMS
from cluster.problems import Place, Problem, did_you_mean
from scheduling.jobspec.schema import JOB, Child, Field, Part
from scheduling.jobspec.schema.fields import many

Document = dict[str, Any]
Problems = Iterator[Problem]

_FILE = Schema(many("job", JOB))


def from_hcl(file: Block, problems: list[Problem]) -> Document:
    jobs: list[Document] = decode(file, _FILE, problems).get("Jobs", [])
    if not jobs:
        problems.append(Problem('the file has no job "NAME" { … } block', file.place))
    elif len(jobs) > 1:
        problems.append(Problem("a file holds one job, and this is another", place_of(jobs[1])))
    return jobs[0] if jobs else {}


def from_json(data: Document, problems: list[Problem]) -> Document:
    """Takes the job bare, or inside {"Job": …}. As in Nomad, the case of a key does not count."""
    inner = data.get("Job") or data.get("job")
    return _read(inner if isinstance(inner, dict) else data, JOB, "the job", problems)


def problem_at(record: object, key: str, message: str) -> Problem:
    return Problem(message, place_of(record, key))


def like(record: Document) -> Document:
    """An empty dict that knows the same places."""
    return Record(record.place, dict(record.places)) if type(record) is Record else {}


def _read(data: Document, part: Part, name: str, problems: list[Problem]) -> Document:
    record = like(data)
    record.update(part.absent)
    ready = part.ready
    for key, value in data.items():
        if type(value) is ready.get(key):
            record[key] = value
            continue
        if value is None:
            continue
        field = part.by_key.get(key) or _find(key, data, part, problems)
        if field is None:
            continue
        try:
            if isinstance(field, Child):
                record[field.key] = each_block(field, value, _read, f'"{key}"', problems)
            else:
                record[field.key] = field.kind.convert(value)
        except ValueError as error:
            problems.append(Problem(f'"{key}" {error}', place_of(data, key)))
    if part.rewrite and not problems:
        try:
            part.rewrite(record)
        except ValueError as error:
            problems.append(Problem(f"{name} {error}", place_of(data)))
    return record


def _find(key: str, data: Document, part: Part, problems: list[Problem]) -> Field | Child | None:
    """The field for a key in another case. A key that is unknown but empty loses nothing."""
    if key.lower() in part.state:
        return None
    found = next((field for k, field in part.by_key.items() if k.lower() == key.lower()), None)
    if found and data.get(found.key) is not None:
        problems.append(Problem(f'"{key}" repeats "{found.key}"', place_of(data, key)))
    elif not found and data[key] and len(problems) <= MAX_PROBLEMS:
        hint = did_you_mean(key, part.by_key)
        problems.append(Problem(f'"{key}" is not a known field{hint}', place_of(data, key)))
    return found


def each_block(child: Child, value: Any, change: Callable[..., Document], *arguments: Any) -> Any:
    """Apply `change` to the one, the list or the map of blocks that a key holds."""
    part = child.schema
    if child.many:
        if isinstance(value, list) and all(map(isinstance, value, repeat(dict))):
            return [change(block, part, *arguments) for block in value]
    elif isinstance(value, dict):
        if not child.keyed:
            return change(value, part, *arguments)
        if all(map(isinstance, value.values(), repeat(dict))):
            return {key: change(block, part, *arguments) for key, block in value.items()}
    shape = (
        "a list of objects" if child.many else "a map of objects" if child.keyed else "an object"
    )
    raise ValueError(f"must be {shape}")


def blocks_of(child: Child, value: Any) -> Iterator[Document]:
    yield from value if child.many else value.values() if child.keyed else [value]


def with_paths(value: Any, path: str = "", depth: int = 0) -> Any:
    """A copy in which the place of each entry is its path, for JSON that came with no text."""
    if depth > MAX_DEPTH or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [with_paths(item, f"{path}[{n}]", depth + 1) for n, item in enumerate(value)]
    record = Record(Place(path))
    for key, item in value.items():
        record.places[key] = Place(f"{path}.{key[:60]}".lstrip("."))
        record[key] = with_paths(item, record.places[key].file, depth + 1)
    return record
