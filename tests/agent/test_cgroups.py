"""cgroup v2, against a fake tree: these show what is written and read, not what a kernel does."""

from pathlib import Path

import pytest

from cluster.agent.cgroups import Cgroups, cgroup_of
from cluster.agent.drivers.process import ProcessDriver
from tests.agent.harness import task

MIB = 1024**2


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "cgroup.controllers").write_text("cpuset cpu io memory pids\n")
    return tmp_path


CASES = {
    "memory is the hard limit": ({"memory_mib": 256}, {"memory.max": 256 * MIB, "cpu.weight": 4}),
    "memory_max leaves memory as a floor": (
        {"memory_mib": 256, "memory_max_mib": 512},
        {"memory.low": 256 * MIB, "memory.max": 512 * MIB, "cpu.weight": 4},
    ),
    "unlimited sets no ceiling": (
        {"memory_max_mib": -1, "cpu_mhz": 10**6},
        {"memory.low": 300 * MIB, "cpu.weight": 10000},
    ),
    "cores are pinned": (
        {"cores": (3, 2), "cpu_mhz": 5000},
        {"memory.max": 300 * MIB, "cpu.weight": 191, "cpuset.cpus": "2,3"},
    ),
}


@pytest.mark.parametrize(("asked", "files"), CASES.values(), ids=CASES.keys())
def test_limits(tree, asked, files):
    cgroup = Cgroups.detect(tree).child("task")
    cgroup.limit(task(**asked))
    written = {file.name: file.read_text() for file in (tree / "bayplan.slice/task").iterdir()}
    assert written == {"memory.swap.max": "0"} | {name: str(value) for name, value in files.items()}
    assert cgroup.member_files == [f"{tree}/bayplan.slice/task/cgroup.procs"]


def test_controllers_are_handed_down_to_the_tasks(tree):
    Cgroups.detect(tree)
    for folder in (tree, tree / "bayplan.slice"):
        enabled = (folder / "cgroup.subtree_control").read_text().split()
        assert sorted(enabled) == ["+cpu", "+cpuset", "+memory"]


def test_a_missing_controller_becomes_a_caveat(tree):
    (tree / "cgroup.controllers").write_text("cpu\n")
    (caveat,) = ProcessDriver(Cgroups.detect(tree), gpus=None).caveats()
    assert caveat.startswith("raw_exec tasks run without memory limits or pinned cores: ")


def test_a_containers_cgroup_is_found_and_read(tree):
    files = {
        "proc/7/cgroup": "0::/system.slice/docker-abc.scope\n",
        "cpu.stat": "usage_usec 2500000\nuser_usec 2000000\n",
        "memory.current": "1000\n",
        "memory.stat": "anon 600\ninactive_file 300\n",
        "memory.events": "low 0\nhigh 0\nmax 9\noom 2\noom_kill 1\n",
        "cgroup.procs": "7\n",
        "inner/cgroup.procs": "8\n0\n",
    }
    for name, content in files.items():
        file = Path(tree, "" if name.startswith("proc") else "system.slice/docker-abc.scope", name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    cgroup = cgroup_of(7, tree, tree / "proc")
    assert (cgroup.measure(), cgroup.oom_kills(), cgroup.pids()) == ((2.5, 700), 1, {7, 8})
    assert cgroup_of(9, tree, tree / "proc").measure() is None
