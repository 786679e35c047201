"""raw_exec and exec, with real processes, cgroups and sandboxes."""

import os
import sys
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from cluster.agent.protocol import BoundPort, CancelLog, Desired, HealthRule
from cluster.nodespec.spec import HostVolume
from cluster.taskspec import Check, Lifecycle, Restart, Template, VolumeMount
from tests.agent.harness import JOIN_TOKEN, NODE_TOKEN, assignment, kinds, task, variables
from tests.support.processes import free_port, wait_for

HOG = "head -c 200m /dev/zero | tail > /dev/null"
IDLE = "echo ready; exec sleep 600"


def test_a_task_sees_what_it_was_granted_and_nothing_of_the_agent(agent, driver):
    main = task(
        driver=driver,
        config={"command": "env"},
        granted={"NOMAD_RESOURCE_ip": "10.0.0.5", "NOMAD_PORT_my-http": "80"},
        env={
            "NOMAD_RESOURCE_ip": "mine",
            "CUDA_VISIBLE_DEVICES": "0",
            "AT": "${meta.rack}/${NOMAD_RESOURCE_ip}/${NOMAD_META_owner}",
            "ODD": "a 'b' \\c $HOME ${unknown} $${meta.rack}",
        },
        meta={"owner": "ops"},
    )
    output = agent.output(main, variables={"meta.rack": "r1", "node.datacenter": "dc2"})
    expected = {
        "NOMAD_RESOURCE_ip": "10.0.0.5",
        "NOMAD_PORT_my-http": "80",
        "CUDA_VISIBLE_DEVICES": "",
        "AT": "r1/10.0.0.5/ops",
        "ODD": "a 'b' \\c $HOME ${unknown} ${meta.rack}",
        "NOMAD_DC": "dc2",
        "NOMAD_META_OWNER": "ops",
        "NOMAD_ALLOC_NAME": "job.group[0]",
    }
    assert {name: variables(output).get(name) for name in expected} == expected
    assert not any(secret in output for secret in (JOIN_TOKEN, NODE_TOKEN, "AGENTS_OWN"))


def test_the_exit_code_and_both_streams_are_kept(agent, driver):
    work = agent.run(task("echo out; echo err >&2; exit 3", driver))
    status = agent.ended(work)
    assert (status.state, status.failed_to_start) == ("failed", False)
    assert status.message == 'Task "main": Exited with code 3'
    assert (agent.read(work), agent.read(work, stream="stderr")) == ("out\n", "err\n")


def test_a_missing_command_is_a_failure_to_start_that_names_no_secret(agent, driver):
    main = task(
        driver=driver,
        config={"command": "/no/${NOMAD_RESOURCE_key}"},
        granted={"NOMAD_RESOURCE_key": "hunter2"},
        secrets=("hunter2",),
        restart=Restart(attempts=5),
    )
    status = agent.ended(agent.run(main))
    assert status.failed_to_start
    assert 'Cannot run "/no/********"' in status.message


def test_a_stop_sends_the_kill_signal_and_is_confirmed_only_after_the_exit(agent, driver):
    script = "trap 'sleep 0.5; echo done; exit 0' USR1; echo ready; while :; do sleep 0.1; done"
    work = agent.run(task(script, driver, kill_signal="SIGUSR1", kill_timeout_s=60))
    agent.printed(work, "ready")
    agent.cancel(work)
    status = agent.ended(work)
    assert (status.state, status.tasks["main"].exit_code) == ("stopped", 0)
    assert agent.read(work) == "ready\ndone\n"


def test_a_task_that_ignores_the_signal_is_killed(agent, driver):
    work = agent.run(task(f"trap '' INT; {IDLE}", driver, kill_timeout_s=0.2))
    agent.printed(work, "ready")
    agent.cancel(work)
    assert agent.ended(work).tasks["main"].exit_code == 137


def test_a_daemon_does_not_outlive_its_task(agent):
    pid = agent.output(task("setsid sleep 600 & echo $!"))
    assert not psutil.pid_exists(int(pid))


def test_a_task_is_killed_at_its_memory_limit(agent, driver, cgroups):
    status = agent.ended(agent.run(task(HOG, driver, memory_mib=30)))
    assert status.message == 'Task "main": Out of memory: killed at its limit of 30 MiB'
    assert "out_of_memory" in kinds(status)


@pytest.mark.parametrize("memory_max_mib", [1000, -1])
def test_memory_max_lets_a_task_burst(agent, cgroups, memory_max_mib):
    script = "head -c 40m /dev/zero | tail | wc -c"
    output = agent.output(task(script, memory_mib=20, memory_max_mib=memory_max_mib))
    assert int(output) == 40 * 1024**2


def test_a_pinned_core_is_kept_for_its_holder(agent, cgroups):
    allowed = "grep Cpus_allowed_list /proc/self/status | cut -f2"
    other = agent.run(task("echo $$; exec sleep 600"))
    pid = int(agent.printed(other, "\n"))
    every = os.sched_getaffinity(pid)
    pinned = agent.run(task(f"{allowed}; exec sleep 600", cores=(0,)))
    assert agent.printed(pinned, "\n") == "0\n"
    wait_for(lambda: os.sched_getaffinity(pid) == (every - {0} or every))
    agent.cancel(pinned)
    wait_for(lambda: os.sched_getaffinity(pid) == every)
    agent.cancel(other)


def test_usage_is_measured(agent):
    script = "held = b'x' * (60 << 20)\nwhile True: pass"
    work = agent.run(task(config={"command": sys.executable, "args": ["-S", "-c", script]}))
    used, node = agent.usage(work, lambda used: used.memory_mib >= 60 and used.cpu_mhz > 0)
    agent.cancel(work)
    assert used.memory_mib < min(100, node.memory_mib)
    assert used.cpu_mhz < 1.5 * int(agent.spec.attributes["cpu.frequency"])


def test_hooks_run_in_order_and_share_a_folder(agent, driver):
    def noting(name, hook="", sidecar=False, then="true"):
        lifecycle = Lifecycle(hook, sidecar) if hook else None
        return task(
            f"echo {name} >> $NOMAD_ALLOC_DIR/data/order; {then}", driver, name, lifecycle=lifecycle
        )

    work = agent.run(
        noting("last", "poststop", then="cat $NOMAD_ALLOC_DIR/data/order"),
        noting("main"),
        noting("first", "prestart"),
        task(IDLE, driver, "proxy", lifecycle=Lifecycle("prestart", sidecar=True)),
    )
    assert agent.ended(work).state == "complete"
    assert agent.read(work, "last").split() == ["first", "main", "last"]


def test_a_failing_task_is_restarted_as_its_policy_says(agent):
    env, restart = {"TRY": "try ${BAYPLAN_RESTARTS}"}, Restart(attempts=2, delay_s=0)
    work = agent.run(task("echo $TRY; exit 1", env=env, restart=restart))
    status = agent.ended(work)
    assert (status.state, status.tasks["main"].restarts) == ("failed", 2)
    assert agent.read(work) == "try 0\ntry 1\ntry 2\n"


def test_payloads_and_templates_are_written_before_the_start(agent, driver):
    templates = (
        Template("${NOMAD_TASK_DIR}/a/conf", 'dc = {{ env "node.datacenter" }}\n', perms="0600"),
        Template("secrets/env", '# set\nA="x y"\nNOMAD_RESOURCE_n=9\n', env=True),
    )
    script = 'cat local/in.txt local/a/conf; echo "$A $NOMAD_RESOURCE_n"'
    main = task(
        script,
        driver,
        templates=templates,
        payload_file="in.txt",
        granted={"NOMAD_RESOURCE_n": "1"},
    )
    work = agent.run(main, payload=b"payload\n", variables={"node.datacenter": "dc2"})
    agent.ended(work)
    assert agent.read(work) == "payload\ndc = dc2\nx y 1\n"
    assert not list(agent.data_dir.glob(f"work/{work.id}/main/secrets/*"))


def test_checks_decide_health_and_restart_a_task_that_fails_them(agent):
    port = free_port()
    arguments = ["-S", "-m", "http.server", "--bind", "127.0.0.1", port]
    main = task(
        config={"command": sys.executable, "args": arguments},
        checks=(Check("page", "http", "http", "/${NOMAD_META_path}", interval_s=0.1),),
        meta={"path": "local/"},
        restart=Restart(attempts=0),
    )
    work = agent.run(
        main,
        finishes=False,
        ports=(BoundPort("http", "127.0.0.1", port),),
        checks=(Check("open", "tcp", "http", interval_s=0.1),),
        health=HealthRule(checks=True),
    )
    status = agent.until(work, lambda status: status.healthy)
    assert [check.output for check in status.checks] == ["Connected", "HTTP 200"]

    absent = Check("page", "http", "http", "/absent", interval_s=0.1, restart_limit=2)
    agent.assign(replace(work, version=1, tasks=(replace(main, checks=(absent,)),)))
    status = agent.ended(work)
    assert (status.version, status.healthy) == (1, False)
    assert status.message == 'Task "main": Check "page" failed 2 in a row: HTTP 404'
    assert kinds(status).count("started") == 1


def test_logs_are_rotated_and_read_by_offset(agent):
    work = agent.run(task("head -c 3m /dev/zero; printf end", log_files=2, log_file_mib=1))
    agent.ended(work)
    assert len(agent.read(work)) == 1024**2 + 3
    assert agent.read(work, offset=-3) == "end"
    assert agent.read(work, offset=3 * 1024**2 + 1) == "nd"


def test_a_log_is_followed_until_the_task_ends_or_the_reader_leaves(agent, tmp_path):
    work = agent.run(task(f"echo one; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo two"))
    kept, dropped = agent.ask_log(work, follow=True), agent.ask_log(work, follow=True)
    wait_for(lambda: kept() and dropped())
    agent.wire.send(CancelLog(dropped()[0].request))
    agent.read(work)  # By its answer, the agent has seen the cancellation.
    (tmp_path / "go").touch()
    wait_for(lambda: kept()[-1].end)
    assert [(chunk.offset, chunk.data) for chunk in kept()] == [
        (0, b"one\n"),
        (4, b"two\n"),
        (8, b""),
    ]
    assert len(dropped()) == 1


def test_an_unknown_log_is_an_error(agent):
    chunks = agent.ask_log(assignment(task("true")), "../../identity.json")
    assert wait_for(chunks)[0].error == "The node has no logs of this allocation"


def test_repeats_change_nothing(agent):
    work = agent.run(task("echo once"))
    agent.wire.send(Desired(run=(work, work)))
    agent.ended(work)
    agent.wire.send(Desired(run=(work,)))
    agent.output(task("true"))
    assert agent.read(work) == "once\n"


def test_a_stop_that_overtakes_its_assignment_is_confirmed_and_final(agent, tmp_path):
    work = assignment(task(f"touch {tmp_path}/ran"))
    agent.cancel(work)
    assert agent.ended(work).state == "stopped"
    agent.wire.send(Desired(run=(work,)))
    agent.output(task("true"))
    assert not (tmp_path / "ran").exists()


def test_a_successor_starts_only_when_its_predecessor_has_gone(agent):
    old = agent.run(task(f"trap '' INT; {IDLE}", kill_timeout_s=0.5))
    agent.printed(old, "ready")
    new = agent.run(task("true"), after=(old.id,))
    agent.cancel(old)
    assert agent.ended(new).tasks["main"].started_at > agent.ended(old).tasks["main"].finished_at


def test_a_task_that_is_stopped_while_it_waits_never_starts(agent):
    old = agent.run(task(IDLE))
    new = agent.run(task("true"), after=(old.id,))
    agent.until(new, lambda status: status.state == "pending")
    agent.cancel(new)
    status = agent.ended(new)
    agent.cancel(old)
    assert (status.state, kinds(status)) == ("stopped", ["received", "stopping"])


@pytest.mark.parametrize("name", ["../../x", "alloc", "任务" * 60])
def test_any_task_name_gets_a_folder_of_its_own(agent, name):
    work = agent.run(task("pwd -P", name=name))
    agent.ended(work)
    folder = Path(agent.read(work, name).strip())
    assert folder.parent == agent.data_dir.resolve() / f"work/{work.id}"
    assert folder.name != "alloc"


def test_a_time_limit_ends_a_task(agent):
    began = time.time()
    status = agent.ended(agent.run(task(IDLE, time_limit_s=0.3, restart=Restart(attempts=3))))
    assert status.message == 'Task "main": Ran longer than 0.3 s'
    assert status.tasks["main"].finished_at >= began + 0.3


def test_a_task_runs_as_its_user(agent, driver, root):
    assert agent.output(task("touch local/x && id -un", driver, user="daemon")) == "daemon\n"
    status = agent.ended(agent.run(task("true", driver, user="no-such")))
    assert 'This node has no user "no-such"' in status.message


@pytest.mark.parametrize("driver", ["exec"], indirect=True)
class TestTheSandbox:
    def test_it_shows_only_its_own_processes_and_files(self, agent, driver, root):
        script = f"""
            id -un; grep -E 'CapEff|NoNewPrivs' /proc/self/status | cut -f2
            [ -e /proc/{agent.process.pid}/status ] || echo no agent
            [ -e {agent.data_dir} ] || echo no data
            touch /usr/x 2> /dev/null || echo read-only
            head -c1 /etc/shadow 2> /dev/null || echo no shadow
            touch x /tmp/x /local/x /alloc/x /dev/shm/x
        """
        seen = agent.output(task(script, driver), privileged=False).splitlines()
        assert seen == ["nobody", "0" * 16, "1", "no agent", "no data", "read-only", "no shadow"]

    def test_a_jobs_variables_reach_nothing_that_runs_as_root(self, agent, driver, root):
        work = agent.run(task(IDLE, driver, env={"LD_PRELOAD": "/local/x.so", "KEY": "s3cret-91"}))
        agent.printed(work, "ready")
        everyone = psutil.process_iter(["cmdline", "environ", "username"])
        seen = [(p.info["username"], p.info["cmdline"], p.info["environ"] or {}) for p in everyone]
        complaints = agent.read(work, stream="stderr").count("cannot be preloaded")
        agent.cancel(work)
        assert {user for user, _, env in seen if env.get("KEY") == "s3cret-91"} == {"nobody"}
        assert not any("s3cret-91" in " ".join(words or ()) for _, words, _ in seen)
        assert complaints == 3  # The last setpriv, the shell and sleep.

    def test_a_host_volume_is_mounted_as_asked(self, agent, driver, volume):
        mounts = (VolumeMount("data", "/srv/rw"), VolumeMount("data", "/srv/ro", read_only=True))
        script = "echo kept > /srv/rw/file; cat /srv/ro/file; ! touch /srv/ro/other"
        main = task(script, driver, volume_mounts=mounts)
        assert agent.output(main, volumes={"data": HostVolume(str(volume))}) == "kept\n"
        status = agent.ended(agent.run(main, volumes={"data": HostVolume("/")}))
        assert 'offers no host volume for "data"' in status.message

    def test_a_link_left_by_a_task_does_not_lead_the_agent_out(self, agent, driver, tmp_path):
        first = task(
            f"ln -s {tmp_path} /alloc/out", driver, "first", lifecycle=Lifecycle("prestart")
        )
        main = task("true", driver, templates=(Template("../alloc/out/file", "text"),))
        assert "leads out of the task's folder" in agent.ended(agent.run(first, main)).message
        assert not list(tmp_path.iterdir())

    def test_root_needs_an_admin(self, agent, driver, root):
        status = agent.ended(agent.run(task("true", driver, user="root"), privileged=False))
        assert 'Only an admin may submit the exec driver with user "root"' in status.message
