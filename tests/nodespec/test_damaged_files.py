"""Whatever is typed, a reader gives a value or a refusal, and what it gives can be exported."""

import re
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from cluster.nodespec import (
    ClientConfig,
    configured,
    masked,
    read_client,
    read_cluster,
    with_mesos,
    write_cluster,
)
from cluster.problems import InvalidInput
from tests.nodespec.machines import INTERFACES, MACHINE
from tests.nodespec.test_client import NOMAD
from tests.nodespec.test_cluster_file import EVERYTHING

VALUES = [
    "0",
    "-1",
    "0.5",
    "1e30",
    '""',
    '"x"',
    '"1-"',
    '"::"',
    "true",
    "null",
    "[]",
    "[0]",
    "[[]]",
    "{}",
    "{ a = [] }",
]
seeded = settings(derandomize=True, deadline=None, max_examples=100)


@st.composite
def with_another_value(draw, text):
    value = draw(st.sampled_from(list(re.finditer(r"(?m)^ *\w+ *= (.*)$", text))))
    return text[: value.start(1)] + draw(st.sampled_from(VALUES)) + text[value.end(1) :]


@seeded
@given(with_another_value(EVERYTHING))
def test_cluster_files(text):
    try:
        cluster = read_cluster(text, "lab.hcl")
    except InvalidInput as refusal:
        places = [problem.place for problem in refusal.problems]
    else:
        again = read_cluster(write_cluster(cluster))
        assert list(map(masked, again.nodes)) == list(map(masked, cluster.nodes))
        return
    assert all(place.file == "lab.hcl" and place.line for place in places)


@seeded
@given(with_another_value(NOMAD))
def test_client_configs(text):
    with suppress(InvalidInput):
        assert configured(MACHINE, read_client(text), INTERFACES).resources["cpu"].amount > 0


MESOS_WORDS = ["cpus:", "mem:", "gpus:", "ports:", "x:", "x(r):", *"019.e-,;[]{} ", "GiB"]


@seeded
@given(st.lists(st.sampled_from(MESOS_WORDS), max_size=8).map("".join))
def test_mesos_strings(text):
    with suppress(InvalidInput):
        spec = configured(MACHINE, with_mesos(ClientConfig(), text), INTERFACES)
        assert spec.resources["cores"].values
