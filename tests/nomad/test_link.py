"""Runs link_with_client.py, with everything that it starts, in a network of its own."""

import os
import sys
from pathlib import Path

import pytest

from tests.nomad.agents import cgroups_removed, in_own_network
from tests.support.needs import missing, program


@pytest.mark.timeout(1800)
@pytest.mark.usefixtures("nomad_binary")
def test_the_link_with_a_real_client(tmp_path):
    """BAYPLAN_TESTS_LINK picks among them, as pytest's -k does."""
    program("unshare"), program("ip")
    if in_own_network(["true"]).returncode:
        missing("a Nomad client needs namespaces of its own, which takes root")
    command = [sys.executable, "-m", "pytest", Path(__file__).with_name("link_with_client.py")]
    options = ["-k", os.environ.get("BAYPLAN_TESTS_LINK", ""), "--basetemp", tmp_path / "inner"]
    with cgroups_removed():
        ended = in_own_network([*command, *options, "-q", "--tb=short", "-p", "no:cacheprovider"])
    print(ended.stdout, ended.stderr)
    assert ended.returncode == 0
