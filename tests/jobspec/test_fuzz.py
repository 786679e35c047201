"""Whatever is given, the readers answer with a job or with InvalidInput.

BAYPLAN_FUZZ_SEED chooses other inputs.
"""

import copy
import os
import random
import re
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
import pytest

from cluster.hcl import read_hcl
from cluster.hcl.functions import FUNCTIONS
from cluster.problems import InvalidInput
from scheduling.jobspec import (
    describe,
    diff,
    job_from_document,
    next_launch,
    read_document,
    read_job,
    redacted,
    write_job,
)
from tests.hcl.test_expressions import ANSWERS, TEMPLATES
from tests.hcl.test_reader import VARIABLES
from tests.jobspec.support import hcl
from tests.jobspec.test_against_nomad import JOBS, everything
from tests.jobspec.test_changes import SECRETS
from tests.jobspec.test_chronos import FULL
from tests.jobspec.test_jobs import IN_BLOCKS, IN_META

ROUNDS = 1000
TEXTS = [SECRETS, hcl(**IN_BLOCKS), hcl(**IN_META), *(hcl(**parts) for parts in JOBS)]
SCRAPS = [
    *'{}[]()"\n\\,.:=?~-*#é\u202e',
    *(
        "${",
        "%{",
        "$${",
        "<<E\n",
        "\nE\n",
        "/*",
        "...",
        "=>",
        "[*]",
        ".*",
        "for",
        "in",
        "if",
        "null",
    ),
    *(
        "%{if",
        "%{else}",
        "%{endif}",
        "dynamic",
        "var.n",
        "a::b::c()",
        "<<E.1\nE.1\n",
        "1e400",
        '""',
    ),
]
VALUES = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1,
        0.5,
        2**70,
        1e300,
        "",
        "1",
        "x",
        "é\ud800",
        "${",
        "../..",
        "R//P1D",
    ),
    *(
        [],
        [None],
        [{}],
        ["a"],
        [[1]],
        {},
        {"a": None},
        {"a": {}},
        {"Name": "a"},
        {"bayplan_gang": "1"},
    ),
]
ARGUMENTS = [
    *(
        "null",
        "true",
        "0",
        "-1",
        "2",
        "0.5",
        "-0.5",
        "64",
        "1e100",
        '""',
        '"a"',
        '"é%"',
        '"%s%d"',
        '"("',
        '"%.3e%#v%5g"',
    ),
    *(
        "[]",
        "[1, null]",
        '["a", "b"]',
        "[[], {}]",
        "{}",
        "{a = [1]}",
        '"10.0.0.0/8"',
        '"::/0"',
        '"1h"',
    ),
    *(
        '"9999-12-31T23:59:59Z"',
        '"? [a]: !!set {b}"',
        '"a: !!float x"',
        '"[.inf, 2020-13-45]"',
        '"\\"a"',
    ),
]


def mutated(text, rng):
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.randint(0, 2)] = rng.choice(
            [[], [rng.choice(SCRAPS)], rng.sample(tokens or ["a"], 1)]
        )
    return "".join(tokens)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def use(job, other):
    msgspec.json.encode(job)
    assert job_from_document(job.document).document == job.document
    diff(other, job.document), redacted(job.document), write_job(job.document)
    if job.spec.periodic:
        next_launch(job.spec.periodic, datetime(2027, 1, 1, tzinfo=UTC))


@pytest.fixture
def rng():
    return random.Random(os.environ.get("BAYPLAN_FUZZ_SEED", "0"))


def test_expressions(rng):
    texts = [
        VARIABLES,
        *(f"a = {e}" for e in (*ANSWERS, *(text for text, _ in TEMPLATES.values()))),
    ]
    for _ in range(3 * ROUNDS):
        with suppress(InvalidInput):
            read_hcl(mutated(rng.choice(texts), rng), quoted_keys=rng.random() < 0.2)


def test_functions(rng):
    for _ in range(3 * ROUNDS):
        name = rng.choice(sorted(FUNCTIONS.keys() - {"bcrypt"}))
        count = len(FUNCTIONS[name].parameters) + rng.randint(0, 2 * bool(FUNCTIONS[name].rest))
        call = f"{name}({', '.join(rng.choices(ARGUMENTS, k=count))})"
        with suppress(InvalidInput):
            read_hcl(f"a = jsonencode({call})", files={"a/": "a\nb/a"}.get)


def test_job_files(rng):
    other = read_job(SECRETS).document
    for _ in range(ROUNDS):
        try:
            job = read_job(mutated(rng.choice(TEXTS), rng))
        except InvalidInput:
            continue
        use(job, other)


def test_documents(rng):
    whole = read_document(everything(describe(), filled=True))
    originals = [*map(read_document, TEXTS), *[{"name": "a", "command": "b", **FULL}] * 15, whole]
    other = read_job(SECRETS).document
    for _ in range(ROUNDS):
        document = msgspec.to_builtins(rng.choice(originals))
        holder, key = rng.choice(list(slots(document)))
        is_text = isinstance(holder[key], str) and rng.random() < 0.5
        holder[key] = mutated(holder[key], rng) if is_text else copy.deepcopy(rng.choice(VALUES))
        try:
            job = job_from_document(document)
        except InvalidInput:
            continue
        use(job, other)
