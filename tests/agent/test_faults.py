"""An agent that is killed, cut off or refused."""

import os
import signal
import subprocess

import psutil
import pytest

from cluster.agent.protocol import Heartbeat, Hello, Refused, Report
from cluster.features import ESCAPES
from cluster.taskspec import Lifecycle, Restart
from tests.agent.harness import (
    JOIN_TOKEN,
    NODE_TOKEN,
    Agent,
    assignment,
    kinds,
    running_agent,
    task,
)
from tests.support.needs import missing
from tests.support.processes import wait_for


def gated(file, then):
    return f"echo $$; until [ -e {file} ]; do sleep 0.05; done; {then}"


def run_to_its_end(agent):
    return subprocess.run(
        agent.command, **agent.options, capture_output=True, text=True, timeout=90
    )


def test_a_join_token_is_exchanged_for_the_nodes_own(agent):
    assert agent.wire.tokens[:2] == [JOIN_TOKEN, NODE_TOKEN]
    assert (agent.data_dir / "identity.json").stat().st_mode & 0o777 == 0o600


def test_tasks_outlive_a_killed_agent_and_old_copies_stop_first(agent, driver, tmp_path):
    goes_on = agent.run(task(gated("local/go", "echo after; exit 7"), driver))
    ends_unseen = agent.run(task(gated("local/go", "exit 9"), driver))
    replaced = agent.run(task("trap '' INT; echo $$; exec sleep 600", driver, kill_timeout_s=0.5))
    first = {work.id: agent.printed(work, "\n") for work in (goes_on, ends_unseen, replaced)}
    agent.kill()
    (agent.data_dir / f"work/{ends_unseen.id}/main/local/go").touch()
    wait_for((agent.data_dir / f"state/{ends_unseen.id}/attempts/main/1/exit").exists)
    del agent.wire.wanted[replaced.id]
    new = assignment(task("true", driver))
    agent.wire.wanted[new.id] = new
    agent.start()

    assert agent.wire.tokens[-1] == NODE_TOKEN
    assert first.keys() <= set(agent.wire.of_type(Hello)[-1].allocations)
    assert agent.ended(ends_unseen).tasks["main"].exit_code == 9
    old_copy = agent.ended(replaced)
    assert old_copy.state == "stopped"
    assert agent.ended(new).tasks["main"].started_at > old_copy.tasks["main"].finished_at
    (agent.data_dir / f"work/{goes_on.id}/main/local/go").touch()
    assert agent.ended(goes_on).tasks["main"].exit_code == 7
    assert agent.read(goes_on) == first[goes_on.id] + "after\n"


def test_an_old_copy_runs_its_poststop_task_though_nothing_else_may_start(agent, tmp_path):
    tidy = task("echo tidied", name="tidy", lifecycle=Lifecycle("poststop"))
    work = agent.run(task(gated(tmp_path / "go", "exit 0")), tidy)
    agent.running(work)
    agent.kill()
    (tmp_path / "go").touch()
    wait_for((agent.data_dir / f"state/{work.id}/attempts/main/1/exit").exists)
    del agent.wire.wanted[work.id]
    agent.start()
    agent.ended(work)
    assert agent.read(work, "tidy") == "tidied\n"


def test_a_full_disk_loses_no_exit_code_and_starts_nothing_unrecorded(tmp_path, root):
    (data := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", data]).returncode:
        missing("a tmpfs cannot be mounted here")
    try:
        with running_agent(tmp_path, "--allow-privileged") as agent:
            work = agent.run(task(gated(tmp_path / "go", "seq 100000; exit 6")))
            agent.printed(work, "\n")
            agent.running(work)
            with pytest.raises(OSError, match="No space left"):
                (data / "filler").write_bytes(bytes(2 * 1024**2))
            refused = agent.ended(agent.run(task(f"touch {tmp_path}/ran")))
            (tmp_path / "go").touch()
            assert agent.ended(work).tasks["main"].exit_code == 6
        assert "cannot save its state: No space left on device" in refused.message
        assert not (tmp_path / "ran").exists()
    finally:
        subprocess.run(["umount", "--lazy", data], check=True)


def test_a_mistake_in_the_config_is_named_with_its_line(tmp_path):
    agent = Agent(tmp_path, config='client {\n  node_clas = "ml"\n}')
    done = run_to_its_end(agent)
    agent.wire.close()
    assert done.returncode == 1
    assert done.stderr.startswith(f"{tmp_path}/client.hcl:2:3: ")


def test_nothing_starts_twice_when_the_agent_dies_among_starts(agent, tmp_path):
    works = [agent.run(task(f"echo {n} >> {tmp_path}/ran")) for n in range(12)]
    wait_for((tmp_path / "ran").exists)
    agent.kill()
    agent.start()
    assert {agent.ended(work).state for work in works} == {"complete"}
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(12))


def test_a_task_whose_supervisor_is_killed_is_cleared_up_and_restarted(agent):
    script = "setsid sleep 600 & echo $PPID $!; wait"
    work = agent.run(task(script, restart=Restart(attempts=1, delay_s=0)), finishes=False)
    supervisor, daemon = map(int, agent.printed(work, "\n").split())
    stray = psutil.Process(daemon)
    os.kill(supervisor, signal.SIGKILL)
    status = agent.until(work, lambda status: kinds(status).count("started") == 2)
    assert "no exit code" in status.tasks["main"].events[2].message
    assert not stray.is_running() or stray.status() == psutil.STATUS_ZOMBIE


def test_work_goes_on_while_the_server_is_away(agent, tmp_path):
    work = agent.run(task(gated(tmp_path / "go", "exit 0")))
    agent.running(work)
    agent.wire.refusal = Refused("The database is away", retry=True)
    agent.wire.socket.close()
    wait_for(lambda: "The database is away" in agent.log)
    (tmp_path / "go").touch()
    agent.wire.refusal = None
    assert agent.ended(work).state == "complete"


def test_a_status_is_repeated_until_it_is_acknowledged(agent):
    def told():
        statuses = (status for report in agent.wire.of_type(Report) for status in report.statuses)
        return sum(status.id == work.id and status.state.ended for status in statuses)

    def after_heartbeats(count):
        beats = len(agent.wire.of_type(Heartbeat))
        wait_for(lambda: len(agent.wire.of_type(Heartbeat)) >= beats + count)
        return told()

    agent.wire.acknowledging = False
    work = agent.run(task("true"))
    wait_for(lambda: told() >= 2)
    agent.wire.acknowledging = True
    unacknowledged = told()
    wait_for(lambda: told() > unacknowledged)
    assert after_heartbeats(2) == after_heartbeats(2)


def test_a_second_agent_on_the_folder_is_refused(agent):
    done = run_to_its_end(agent)
    assert done.returncode == 1
    assert f"{agent.data_dir}: another agent is using this data folder" in done.stderr


def test_a_node_with_running_work_does_not_join_another_cluster(agent):
    work = agent.run(task("exec sleep 600"))
    agent.running(work)
    agent.wire.cluster = "two"
    agent.wire.socket.close()
    assert agent.process.wait(90) == 1
    assert "still runs work of another cluster" in agent.log
    agent.wire.cluster = "one"
    agent.start()
    agent.cancel(work)
    assert agent.ended(work).tasks["main"].exit_code == 130


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--join-token", "wrong"], "its token is unknown, expired or revoked"),
        (["--server", "example.com:4647"], '"example.com:4647" is not an http or https address'),
    ],
)
def test_a_bad_start_says_why(tmp_path, flags, message):
    agent = Agent(tmp_path, *flags)
    done = run_to_its_end(agent)
    agent.wire.close()
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]


def test_a_node_is_closed_to_privileged_work_unless_its_config_opens_it(tmp_path):
    config = 'name = "n1"\nclient {\n node_class = "ml"\n reserved { memory = 100 }\n}'
    flags = ["--resources", "disks:4", "--attributes", "rack:r2"]
    with running_agent(tmp_path, *flags, config=config) as agent:
        spec, status = agent.spec, agent.ended(agent.run(task("true")))
    assert (spec.name, spec.node_class, spec.meta) == ("n1", "ml", {"rack": "r2"})
    assert (spec.resources["memory"].reserved, spec.resources["disks"].amount) == (100, 4000)
    assert spec.attributes["cpu.numcores"] == str(psutil.cpu_count())
    assert {*ESCAPES} <= {*spec.lacks}
    assert set(spec.drivers) <= {"exec"}
    assert "This node's config does not allow the raw_exec driver" in status.message
