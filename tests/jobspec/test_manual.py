"""The job reference stays true."""

import re

import pytest

from cluster.hcl.functions import FUNCTIONS
from scheduling.jobspec import read_job
from tests.jobspec.test_against_nomad import nomad_reading
from tests.support.needs import ROOT

PAGE = (ROOT / "docs/jobs.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```hcl\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=["additions", "meta"])
def test_an_example_asks_for_part_of_a_card(example):
    [device] = read_job(example).spec.groups[0].tasks[0].resources.devices
    assert device.memory_mib or device.thousandths


def test_nomad_parses_the_example_with_meta(nomad_binary):
    assert nomad_reading(nomad_binary, EXAMPLES[1])["Job"]["ID"] == "train"


def test_every_function_is_listed():
    table = PAGE.partition("| Functions |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", table)) == {*FUNCTIONS, "can", "convert", "try"}
