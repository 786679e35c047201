import os

import pytest

from cluster.agent.cgroups import Cgroups
from tests.agent.harness import running_agent
from tests.agent.podman import running_podman
from tests.support.needs import missing

CONFIG = """
client {
  host_volume "scratch" { path = "%s" }
}
"""


def pytest_collection_modifyitems(config, items):
    """A card is hardware that most machines lack, not a server that should have been installed."""
    if not os.access("/dev/nvidiactl", os.F_OK):
        without = [item for item in items if item.path.name == "test_real_card.py"]
        config.hook.pytest_deselected(items=without)
        items[:] = [item for item in items if item not in without]


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volume")
    folder.chmod(0o777)
    return folder


@pytest.fixture(scope="module")
def agent(tmp_path_factory, volume):
    folder = tmp_path_factory.mktemp("agent")
    with running_agent(folder, "--allow-privileged", config=CONFIG % volume) as agent:
        yield agent


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    with running_podman(tmp_path_factory.mktemp("podman")) as podman:
        yield podman


@pytest.fixture(params=["raw_exec", "exec"])
def driver(request, agent):
    if request.param not in agent.spec.drivers:
        missing("bubblewrap is not installed, or cannot make a sandbox")
    return request.param


@pytest.fixture
def root():
    if os.geteuid():
        missing("this needs root")


@pytest.fixture
def cgroups(root):
    if Cgroups.detect().unenforced:
        missing("cgroups cannot be made here")
