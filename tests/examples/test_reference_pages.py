"""The files that the pages on resources and Chronos show are read as they stand."""

import re

import pytest

from cluster.nodespec import read_client, read_cluster
from scheduling.jobspec import read_job
from tests.cli.command import EXAMPLES

SHOWN = {
    f"{page}-{number}": text
    for page in ("resources", "chronos")
    for number, text in enumerate(
        re.findall(
            r"(?s)```(?:hcl|json)\n(.*?)```", (EXAMPLES.parent / f"docs/{page}.md").read_text()
        )
    )
}


@pytest.mark.parametrize("text", SHOWN.values(), ids=SHOWN.keys())
def test_a_shown_file_is_valid(text):
    if text.startswith("client"):
        assert read_client(text).resources
    elif text.startswith(("job", "{")):
        assert read_job(text).spec.groups
    else:
        cluster = read_cluster(text)
        assert (bool(cluster.nodes), cluster.notices) == (True, ())
