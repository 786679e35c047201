"""docker and podman, against a real Podman."""

import json
import os
from pathlib import Path

import httpx
import pytest

from cluster.agent.protocol import BoundPort, HealthRule
from cluster.nodespec.spec import HostVolume
from cluster.resources.booking import HeldCard
from cluster.taskspec import Check, Restart, Template, VolumeMount
from tests.agent.conftest import CONFIG
from tests.agent.fake_nvml import set_cards
from tests.agent.harness import kinds, running_agent, task, variables
from tests.agent.podman import IMAGE
from tests.agent.registry import running_registry
from tests.support.processes import free_port, wait_for

ZEROS = {"type": "c", "major": 1, "minor": 5}


@pytest.fixture(scope="module")
def agent(tmp_path_factory, podman, volume):
    folder = tmp_path_factory.mktemp("agent")
    config = CONFIG % volume + 'plugin "docker" {\n config {\n volumes { enabled = true }\n}\n}'
    with running_agent(folder, config=config, podman=podman.socket) as agent:
        yield agent


def container(script, driver="docker", config=None, **fields):
    config = {"image": IMAGE, "network_mode": "none"} | (config or {})
    return task(script, driver, config=config, **fields)


def test_the_engine_is_detected_for_both_drivers(agent, podman):
    assert {"docker", "podman"} <= set(agent.spec.drivers)
    assert agent.spec.attributes["driver.podman.version"] in podman.cli("--version")


def test_a_container_gets_its_grants_files_and_limits_and_is_removed(agent, podman, volume):
    script = """
        env; echo CONF=$(cat /etc/app.conf); echo ID=$(id -u)
        grep Cpus_allowed_list /proc/self/status | sed 's/.*:./CORES=/'
        echo kept > /data/file; echo err >&2; printf TAIL=open
    """
    main = container(
        script,
        "podman",
        {"volumes": ["local/app.conf:/etc/app.conf:ro"]},
        granted={"NOMAD_RESOURCE_licence": "1"},
        templates=(Template("local/app.conf", '{{ env "NOMAD_TASK_DIR" }}'),),
        volume_mounts=(VolumeMount("data", "/data"),),
        user="1234",
        cores=(0,),
    )
    work = agent.run(main, privileged=False, volumes={"data": HostVolume(str(volume))})
    assert agent.ended(work).state == "complete"
    seen = variables(agent.read(work))
    expected = {"NOMAD_RESOURCE_licence": "1", "NVIDIA_VISIBLE_DEVICES": "void", "CONF": "/local"}
    assert seen.items() >= (expected | {"ID": "1234", "CORES": "0", "TAIL": "open"}).items()
    assert "AGENTS_OWN" not in seen
    assert agent.read(work, stream="stderr") == "err\n"
    assert (volume / "file").read_text() == "kept\n"
    assert work.uuid not in podman.cli("ps", "--all", "--format={{.Labels}}")


def test_a_published_port_answers_and_usage_is_measured(agent, podman, changing_network):
    port = free_port()
    script = "trap 'exit 4' TERM; echo hello > /local/index.html; httpd -f -p 80 -h /local & wait"
    main = container(
        script,
        config={"ports": ["http"], "network_mode": "bridge", "shm_size": "32m"},
        checks=(Check("page", "http", "http", interval_s=0.2),),
        cpu_mhz=500,
        kill_timeout_s=60,
    )
    ports = (BoundPort("http", "127.0.0.1", port, to=80),)
    work = agent.run(main, ports=ports, health=HealthRule(checks=True), finishes=False)
    agent.until(work, lambda status: status.healthy)
    assert httpx.get(f"http://127.0.0.1:{port}", trust_env=False).text == "hello\n"
    host = json.loads(podman.cli("inspect", "--latest"))[0]["HostConfig"]
    assert (host["CpuShares"], host["Memory"], host["ShmSize"]) == (500, 300 << 20, 32 << 20)
    assert agent.usage(work, lambda used: True)[0].memory_mib < 50
    agent.cancel(work)
    assert agent.ended(work).tasks["main"].exit_code == 4


def test_a_container_is_killed_at_its_memory_limit(agent):
    status = agent.ended(agent.run(container("sleep 1; exec tail /dev/zero", memory_mib=30)))
    assert "Out of memory: killed at its limit of 30 MiB" in status.message


def test_an_image_is_pulled_with_the_tasks_credentials(agent, podman):
    def pull(password):
        auth = [{"username": "puller", "password": password}]
        return agent.run(container("echo pulled", config={"image": image, "auth": auth}))

    with running_registry((podman.folder / "image.tar").read_bytes(), "puller:s3cret") as address:
        image = f"{address}/team/busybox:1"
        refused = agent.ended(pull("wrong"))
        assert refused.failed_to_start
        assert f"Cannot pull {image}" in refused.message
        work = pull("s3cret")
        assert kinds(agent.ended(work)) == ["received", "downloading", "started", "exited"]
    assert agent.read(work) == "pulled\n"


def test_a_container_outlives_the_agent_and_the_engine_with_its_log_whole(agent, podman):
    script = "seq 3; echo e >&2; until [ -e /local/go ]; do sleep 0.1; done; seq 4 6; exit 5"
    work = agent.run(container(script))
    agent.printed(work, "3\n")
    agent.kill()
    podman.stop()
    (agent.data_dir / f"work/{work.id}/main/local/go").touch()
    agent.start()
    wait_for(lambda: "Waiting for the container engine" in agent.log)
    assert agent.wire.statuses[work.id].state == "running"
    podman.start()
    assert agent.ended(work).tasks["main"].exit_code == 5
    assert (agent.read(work), agent.read(work, stream="stderr")) == ("1\n2\n3\n4\n5\n6\n", "e\n")


@pytest.mark.parametrize(
    ("config", "admin", "message"),
    [
        ({"privileged": True}, True, 'does not allow the docker option "privileged"'),
        (
            {"volumes": ["/etc:/host"]},
            False,
            'Only an admin may submit the docker option "volumes"',
        ),
        ({"volumes": ["local:/a,b"]}, False, "it holds a colon or a comma"),
        ({"ports": ["db"]}, False, '"ports" names "db", which no network block declares'),
    ],
)
def test_what_a_container_may_not_have_is_refused(agent, config, admin, message):
    work = agent.run(container("true", config=config), privileged=admin)
    assert message in agent.ended(work).message


def test_a_link_left_by_a_container_is_not_mounted_on_its_restart(agent):
    script = "rm -r /local/dir; ln -s / /local/dir; exit 1"
    config, restart = {"volumes": ["local/dir:/mnt"]}, Restart(attempts=1, delay_s=0)
    work = agent.run(container(script, config=config, restart=restart), privileged=False)
    assert '"local/dir" leads out of the task\'s folder' in agent.ended(work).message


@pytest.fixture
def cdi(root):
    """Two made-up cards in the place where NVIDIA's toolkit describes real ones."""
    devices = [
        {"name": id, "containerEdits": {"deviceNodes": [{"path": f"/dev/{id}"} | ZEROS]}}
        for id in ("GPU-a", "GPU-b")
    ]
    file = Path(f"/var/run/cdi/bayplan-test-{os.getpid()}.json")
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        json.dumps({"cdiVersion": "0.3.0", "kind": "nvidia.com/gpu", "devices": devices})
    )
    yield
    file.unlink()


def test_podman_gives_a_container_its_card_and_all_else_as_usual(
    tmp_path, podman, cdi, changing_network
):
    script = """
        echo $NVIDIA_VISIBLE_DEVICES /dev/GPU-*; id -u; pwd; hostname; ulimit -n; cat /etc/app
        grep -E 'CapBnd|Cpus_allowed_list' /proc/self/status; grep -w db /etc/hosts
        cat /etc/resolv.conf
        for at in / /local /alloc /scratch; do touch $at/x 2>/dev/null && echo writes $at; done
        echo ready; exec sleep 600
    """
    config = {
        "network_mode": "bridge",
        "ports": ["http"],
        "hostname": "box",
        "work_dir": "/local",
        "extra_hosts": ["db:127.0.0.9"],
        "dns_servers": ["127.0.0.8"],
        "dns_search_domains": ["test"],
        "volumes": ["local/app:/etc/app:ro"],
        "mount": [{"type": "tmpfs", "target": "/scratch"}],
        "cap_drop": ["chown"],
        "ulimit": {"nofile": "512:1024", "nproc": 4096},
        "shm_size": "32m",
        "pids_limit": 99,
    }
    fields = {"user": "1234", "cores": (0,), "memory_max_mib": 400, "kill_timeout_s": 0}
    fields["templates"] = (Template("local/app", "conf\n"),)
    ports = (BoundPort("http", "127.0.0.1", free_port(), to=80),)
    same = ["Memory", "MemorySwap", "MemoryReservation", "CpuShares", "ShmSize", "PidsLimit"]
    same += ["PortBindings", "NetworkMode", "Privileged"]

    def seen(*held):
        work = agent.run(container(script, config=config, cards=held, **fields), ports=ports)
        agent.running(work)
        first, *rest = agent.printed(work, "ready").splitlines()
        host = json.loads(podman.cli("inspect", "--latest"))[0]["HostConfig"]
        agent.cancel(work)
        agent.ended(work)
        return first, (rest, {key: host[key] for key in same}, host["LogConfig"]["Size"])

    set_cards(cards := tmp_path / "cards.json", {"id": "GPU-a"}, {"id": "GPU-b"})
    env = {"FAKE_CARDS": str(cards), "FAKE_DEVICES": str(tmp_path)}
    entry = "tests.agent.fake_nvml"
    with running_agent(tmp_path, entry=entry, podman=podman.socket, env=env) as agent:
        none, usual = seen()
        own, with_card = seen(HeldCard("GPU-b", "gpu", "main", True, 24576, 1000))
    assert (none, own) == ("void /dev/GPU-*", "GPU-b /dev/GPU-b")
    assert with_card == usual
