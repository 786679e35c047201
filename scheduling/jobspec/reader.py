"""The way from a job's text to its document and its JobSpec."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

import msgspec

from cluster.hcl import Block, Files, Record, is_json, place_of, read_hcl, read_json, refusal
from cluster.hcl.limits import MAX_CHARACTERS, MAX_PROBLEMS
from cluster.problems import InvalidInput, Place, Problem
from cluster.value import Value
from scheduling.jobspec.build import build_job
from scheduling.jobspec.chronos import from_chronos, is_chronos
from scheduling.jobspec.defaults import with_defaults
from scheduling.jobspec.documents import Document, from_hcl, from_json, with_paths
from scheduling.jobspec.rules import check_job
from scheduling.jobspec.spec import JobSpec

_NUL = re.compile(rb"(?<!\\)(?>(?:\\\\)*)\\u0000")


class Job(Value, frozen=True):
    document: dict[str, Any]  # As written, in Nomad's JSON form.
    spec: JobSpec


def read_job(
    text: str,
    *,
    file: str = "",
    variables: Mapping[str, str] = {},
    var_files: Mapping[str, str] = {},
    files: Files | None = None,
    seed: str = "",
) -> Job:
    """Read HCL, Nomad JSON or Chronos JSON. Raises InvalidInput with every problem found."""
    return _job(
        read_document(
            text, file=file, variables=variables, var_files=var_files, files=files, seed=seed
        )
    )


def read_document(
    text: str,
    *,
    file: str = "",
    variables: Mapping[str, str] = {},
    var_files: Mapping[str, str] = {},
    files: Files | None = None,
    seed: str = "",
) -> Document:
    """Parse a job without asking whether it could run."""
    if is_json(text):
        if variables or var_files:
            raise InvalidInput(Problem("a JSON job takes no variables", Place(file)))
        return _parsed(read_json(text, file), Place(file, 1, 1))
    problems: list[Problem] = []
    root = read_hcl(
        text,
        file,
        variables=variables,
        var_files=var_files,
        files=files,
        seed=seed,
        problems=problems,
    )
    document = from_hcl(root, problems)
    if problems:
        # A value that is wrong as written is reported too. What seems to be missing is not,
        # since it may be the very name that is misspelt.
        written = _attribute_places(root) - {problem.place for problem in problems}
        problems += (problem for problem in _checked(document)[1] if problem.place in written)
    return _accepted(document, problems)


def job_from_document(document: Document) -> Job:
    """Read Nomad JSON or Chronos JSON that is already parsed. The argument is left as it is."""
    try:
        return _job(_parsed(document))
    except InvalidInput:
        if isinstance(document, Record):
            raise
    # Places cost time, so they are worked out only once it is known that one is needed.
    return _job(_parsed(with_paths(document)))


def _parsed(data: object, start: Place = Place()) -> Document:
    if not isinstance(data, dict):
        message = "a JSON job is one object; put each job in a file of its own"
        raise InvalidInput(Problem(message, start))
    problems: list[Problem] = []
    if is_chronos(data):
        data = from_chronos(data, problems)
    return _accepted(from_json(data, problems), problems)


def _accepted(document: Document, problems: list[Problem]) -> Document:
    """Refuse what has problems, or what a database or a process's environment could not hold."""
    if problems:
        raise refusal(problems)
    try:
        encoded = msgspec.json.encode(document)
    except UnicodeEncodeError:
        encoded = rb"\u0000"
    if len(encoded) > MAX_CHARACTERS:
        raise InvalidInput(Problem(f"the job is over {MAX_CHARACTERS:,} bytes", place_of(document)))
    if rb"\u0000" in encoded and _NUL.search(encoded):
        raise InvalidInput(Problem("a string holds NUL or half a character", place_of(document)))
    return document


def _job(document: Document) -> Job:
    filled, problems = _checked(document)
    if problems:
        raise refusal(problems)
    return Job(document, build_job(filled))


def _checked(document: Document) -> tuple[Document, list[Problem]]:
    problems: list[Problem] = []
    filled = with_defaults(document, problems)
    reported = {problem.place for problem in problems}
    further = (problem for problem in check_job(filled) if problem.place not in reported)
    return filled, [*problems, *islice(further, MAX_PROBLEMS)]


def _attribute_places(block: Block) -> set[Place]:
    own = {attribute.place for attribute in block.attributes.values()}
    return own.union(*map(_attribute_places, block.blocks))
