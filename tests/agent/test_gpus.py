"""Cards, against a fake NVML. Their device files are real, and give zeros."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

from cluster.agent import gpus
from cluster.agent.drivers.base import Attempt, Launch
from cluster.agent.drivers.container_spec import container_spec
from cluster.agent.drivers.process import can_hide_cards
from cluster.agent.folders import TaskFolder
from cluster.agent.options import ContainerOptions
from cluster.agent.protocol import CardUsage
from cluster.agent.usage import Running, ShareWatch
from cluster.resources.booking import HeldCard
from tests.agent.fake_nvml import FakeNvml, set_cards
from tests.agent.harness import assignment, kinds, running_agent, task
from tests.support.needs import missing
from tests.support.processes import wait_for

A, B = {"id": "GPU-a"}, {"id": "GPU-b"}


def whole(id):
    return (HeldCard(id, "gpu", "main", True, 24576, 1000),)


def share(id, memory_mib):
    return (HeldCard(id, "gpu", "main", False, memory_mib, 0),)


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return tmp_path_factory.mktemp("cards") / "cards.json"


@pytest.fixture(scope="module")
def devices():
    if not can_hide_cards():
        missing("this needs root")
    with tempfile.TemporaryDirectory(dir="/dev") as name:
        Path(name).chmod(0o755)
        for minor in range(2):
            os.mknod(f"{name}/nvidia{minor}", stat.S_IFCHR, Path("/dev/zero").stat().st_rdev)
            Path(f"{name}/nvidia{minor}").chmod(0o666)
        yield name


@pytest.fixture(scope="module")
def agent(tmp_path_factory, cards, devices):
    set_cards(cards, A, B)
    env = {"FAKE_CARDS": str(cards), "FAKE_DEVICES": devices}
    folder = tmp_path_factory.mktemp("agent")
    with running_agent(
        folder, "--allow-privileged", entry="tests.agent.fake_nvml", env=env
    ) as agent:
        yield agent


def test_cards_are_offered_and_a_failure_is_reported_when_it_happens(agent, cards):
    def health():
        return {card.id: card.healthy for card in agent.spec.devices}

    card = agent.spec.devices[0]
    assert (card.name, card.attributes) == ("nvidia/gpu/NVIDIA L4", {"memory": "24576 MiB"})
    for failure in ({"lost": True}, {"ecc_errors": 1}):
        set_cards(cards, A, B | failure)
        wait_for(lambda: health() == {"GPU-a": True, "GPU-b": False})
        set_cards(cards, A, B)
        wait_for(lambda: health() == {"GPU-a": True, "GPU-b": True})


@pytest.mark.parametrize(
    ("held", "manages_gpus", "seen"),
    [(whole("GPU-b"), True, "GPU-b GPU-b 1"), ((), True, "void"), ((), False, "all 0,1 0 1")],
    ids=["its own card", "none", "a node that leaves cards to the job"],
)
def test_a_task_sees_only_the_cards_it_holds(agent, driver, devices, held, manages_gpus, seen):
    script = f"""
        echo $NVIDIA_VISIBLE_DEVICES $CUDA_VISIBLE_DEVICES
        for n in 0 1; do if head -c1 {devices}/nvidia$n > /dev/null; then echo $n; fi; done
    """
    greedy = {"NVIDIA_VISIBLE_DEVICES": "all", "CUDA_VISIBLE_DEVICES": "0,1"}
    output = agent.output(task(script, driver, cards=held, env=greedy), manages_gpus=manages_gpus)
    assert output.split() == seen.split()
    with Path(devices, "nvidia0").open("rb") as still_the_hosts:
        assert still_the_hosts.read(1) == b"\0"


def test_a_task_over_its_share_is_stopped_and_its_neighbour_lives(agent, cards):
    modest, greedy = (
        agent.run(task("echo $$; exec sleep 600", cards=share("GPU-a", 4096))) for _ in "12"
    )
    pids = [agent.printed(work, "\n").strip() for work in (modest, greedy)]
    set_cards(cards, A | {"processes": dict(zip(pids, (4096, 6144), strict=True)), "load": 70}, B)
    status = agent.ended(greedy)
    assert status.message.endswith("GPU memory: it used 6 GiB of GPU-a, and booked 4 GiB")
    assert "over_gpu_memory" in kinds(status)
    used, node = agent.usage(modest, lambda used: used.cards["GPU-a"].memory_mib)
    assert (used.cards, node.cards["GPU-a"]) == ({"GPU-a": CardUsage(4096)}, CardUsage(10240, 70))


def test_a_node_without_figures_for_each_process_says_so(agent, cards):
    set_cards(cards, A | {"processes": {"1": None}}, B)
    wait_for(lambda: any("shares are not enforced" in caveat for caveat in agent.spec.caveats))
    set_cards(cards, A, B)


class OneProcess:
    def pids(self):
        return {7}


@pytest.mark.parametrize(("on_host", "stopped_at"), [(True, [7]), (False, [])])
def test_a_spike_is_forgiven(tmp_path, monkeypatch, on_host, stopped_at):
    monkeypatch.setattr(gpus, "in_host_pid_namespace", lambda: on_host)
    set_cards(file := tmp_path / "cards.json", A)
    found = gpus.Gpus(FakeNvml(file))
    found.detect()
    watch, running = ShareWatch(found), [Running(1, task(cards=share("GPU-a", 100)), OneProcess())]
    stopped = []
    for second, memory_mib in enumerate([200, 200, 200, 100, 101, 101, 101, 101]):
        set_cards(file, A | {"processes": {"7": memory_mib, "8": 9000}})
        stopped += [second for _ in watch.offenders(running, second)]
    assert stopped == stopped_at


@pytest.mark.parametrize("podman", [False, True], ids=["docker", "podman"])
def test_a_container_is_given_its_cards_in_its_engines_way(tmp_path, podman):
    def host_config(held):
        main = task(driver="docker", cards=held)
        attempt = Attempt("name", assignment(main), main, tmp_path, tmp_path)
        launch = Launch(attempt, {}, {}, "", TaskFolder(tmp_path, "main"), [])
        host = container_spec(launch, ContainerOptions("cuda"), podman, ["GPU-a", "GPU-b"])[
            "HostConfig"
        ]
        return [device["PathOnHost"] for device in host.get("Devices", ())], host.get(
            "DeviceRequests"
        )

    request = {"Driver": "nvidia", "DeviceIDs": ["GPU-b"], "Capabilities": [["gpu"]]}
    assert host_config(whole("GPU-b")) == (
        (["nvidia.com/gpu=GPU-b"], None) if podman else ([], [request])
    )
    assert host_config(()) == ([], None)
