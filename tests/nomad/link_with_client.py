"""The link against a real Nomad server and client. test_link.py runs these."""

import base64
import json

import pytest

from tests.nomad.agents import with_client
from tests.nomad.linked import linked
from tests.support.processes import wait_for

FOREVER = "exec sleep 1000"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, nomad_binary):
    folder = tmp_path_factory.mktemp("link")
    with with_client(nomad_binary, folder / "nomad") as nomad:
        wait_for(lambda: [n for n in nomad.get("nodes") if n["Status"] == "ready"])
        with linked(folder, nomad) as cluster:
            cluster.node_is("real", "ready")
            cluster.declare("real", slot={"type": "range", "begin": 7, "end": 7})
            yield cluster


@pytest.fixture
def cluster(shared):
    yield shared
    for job in shared.nomad.get("jobs"):
        if job["ID"].startswith("theirs"):
            shared.nomad.purge(job["ID"])
    shared.clear()
    assert "Traceback" not in shared.link.log


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


class Gate:
    """A script that notes each start, and then waits for the test to let its instance end."""

    def __init__(self, folder):
        self.folder = folder
        self.script = f"""
            echo $NOMAD_ALLOC_INDEX >> {folder}/starts
            until [ -e {folder}/end-$NOMAD_ALLOC_INDEX ]; do sleep 0.1; done"""

    @property
    def starts(self):
        file = self.folder / "starts"
        return sorted(map(int, file.read_text().split())) if file.exists() else []

    def open(self, index=0):
        (self.folder / f"end-{index}").touch()


def run_in_nomad(cluster, name, memory):
    cluster.nomad.run(f"""
    job "{name}" {{
      group "g" {{
        task "t" {{
          driver = "raw_exec"
          config {{
            command = "/bin/sh"
            args    = ["-c", "{FOREVER}"]
          }}
          resources {{ memory = {memory} }}
        }}
      }}
    }}""")
    cluster.until(lambda: [a for a in cluster.nomad.copies(name) if a["ClientStatus"] == "running"])


def nomad_has(cluster, job, *states):
    cluster.until(lambda: [a["ClientStatus"] for a in cluster.nomad.copies(job)] == list(states))


def test_a_task_prints_its_custom_resource_and_a_second_waits_for_it(cluster):
    script = f"echo got $NOMAD_RESOURCE_slot in $NOMAD_JOB_ID; {FOREVER}"
    cluster.run("first", script, on="real", resources="slot = 1")
    first = cluster.allocation("first", "running")
    assert cluster.printed(first, "got") == "got 7 in first\n"

    cluster.run("second", script, on="real", resources="slot = 1")
    (left,) = cluster.until(lambda: cluster.get("jobs/second")["unplaced"])
    assert left["verdict"] == "waiting"
    assert "first/main[0]" in json.dumps(left["reasons"])
    assert cluster.nomad.http.get("job/second").status_code == 404

    cluster.stop("first")
    second = cluster.allocation("second", "running")
    assert cluster.printed(second, "got") == "got 7 in second\n"
    ended, began = (cluster.nomad.copies(j)[0]["TaskStates"]["main"] for j in ("first", "second"))
    assert ended["FinishedAt"] < began["StartedAt"]
    assert cluster.printed(first, "got") == "got 7 in first\n"
    assert cluster.all_of("first")[0]["status"] == "stopped"
    assert cluster.foreign() == []


def test_templates_services_and_ports_work_as_written(cluster):
    group = """
        count = 2
        meta { shard = "s${NOMAD_ALLOC_INDEX}" }
        update { min_healthy_time = "100ms" }
        network {
          port "http" { range = "4100-4199" }
        }
        service {
          provider = "nomad"
          port     = "http"
        }"""
    task = """
        env { MINE = "${NOMAD_GROUP_NAME}/${NOMAD_ALLOC_INDEX}" }
        template {
          destination = "local/text"
          data        = "{{ env \\"NOMAD_ALLOC_NAME\\" | toUpper }}"
        }"""
    script = f"echo $(cat local/text) $MINE $NOMAD_META_shard $NOMAD_PORT_http.; {FOREVER}"
    cluster.run("web", script, on="real", group=group, task=task)
    cluster.until(lambda: [a["healthy"] for a in cluster.all_of("web")] == [True, True])
    for each in cluster.all_of("web"):
        n = each["index"]
        assert cluster.printed(each, ".\n") == f"WEB.MAIN[{n}] main/{n} s{n} {4100 + n}.\n"
    assert sorted(s["Port"] for s in cluster.nomad.get("service/web-main")) == [4100, 4101]
    assert cluster.nomad.get("job/web/deployments") == []

    def sample():
        (sample,) = cluster.watched("real", 1)
        return len(sample["allocations"]) == 2 and sample

    assert cluster.until(sample)["usage"]["memory_mib"] > 0

    before = [a["ID"] for a in cluster.nomad.copies("web")]
    cluster.send("jobs/web/-/scale", group="main", count=3)
    cluster.until(lambda: [a["healthy"] for a in cluster.all_of("web")] == [True] * 3)
    assert [a["ID"] for a in cluster.nomad.copies("web")][:2] == before
    nomad_has(cluster, "web", "running", "running", "running")


def test_a_rollout_replaces_one_instance_and_leaves_the_other_until_then(cluster):
    group = 'count = 2\nupdate { min_healthy_time = "100ms" }'
    for version in (1, 2):
        cluster.run("app", f"echo v{version}; {FOREVER}", on="real", group=group)
        cluster.until(lambda: sum(bool(a["healthy"]) for a in cluster.all_of("app")) == 2 * version)  # noqa: B023
    nomad_has(cluster, "app", "complete", "complete", "running", "running")
    assert [cluster.printed(a, "v") for a in cluster.all_of("app")] == ["v1\n"] * 2 + ["v2\n"] * 2


def test_batch_work_runs_once_though_its_nomad_job_keeps_changing(cluster, gate):
    cluster.run("array", gate.script, on="real", kind="batch", group="count = 3")
    cluster.until(lambda: gate.starts == [0, 1, 2])
    gate.open(0)
    cluster.until(lambda: len(cluster.nomad.get("job/array")["TaskGroups"]) == 2)

    cluster.link.kill()
    gate.open(1)
    cluster.until(
        lambda: sum(a["ClientStatus"] == "complete" for a in cluster.nomad.copies("array")) == 2
    )
    # As if the link had read the job just before that one ended, and wrote it just after.
    crossing = cluster.nomad.put("jobs", {"Job": cluster.nomad.get("job/array") | {"Priority": 49}})
    cluster.nomad.peer.wait_evaluation(crossing["EvalID"])
    assert len(cluster.nomad.copies("array")) == 3
    cluster.link.start()
    gate.open(2)
    cluster.until(lambda: [a["status"] for a in cluster.all_of("array")] == ["complete"] * 3)
    assert gate.starts == [0, 1, 2]
    assert len(cluster.nomad.copies("array")) == 3


def test_a_failure_is_rescheduled_by_bayplan_alone(cluster):
    policy = 'reschedule {\ndelay = "1h"\nmax_delay = "2h"\n}'
    cluster.run("broken", "echo why >&2; exit 3", on="real", group=policy)
    failed = cluster.allocation("broken", "failed")
    assert cluster.get(f"allocations/{failed['id']}")["tasks"]["main"]["exit_code"] == 3
    assert "Exit Code: 3" in failed["message"]
    assert cluster.get(f"allocations/{failed['id']}/logs", stream="stderr")["text"] == "why\n"
    assert cluster.nomad.get("job/broken")["Stop"]
    nomad_has(cluster, "broken", "failed")


def test_a_time_limit_is_enforced(cluster):
    cluster.run("slow", FOREVER, on="real", kind="batch", task='time_limit = "1s"')
    assert "time limit" in cluster.allocation("slow", "failed")["message"]
    nomad_has(cluster, "slow", "complete")


def test_the_end_of_a_rotated_log_is_read_and_followed(cluster, gate):
    script = f"seq 500000; {gate.script}; echo last"
    logs = "logs {\nmax_files = 2\nmax_file_size = 1\n}"
    cluster.run("chatty", script, on="real", kind="batch", task=logs)
    allocation = cluster.allocation("chatty", "running")
    lines = cluster.printed(allocation, "\n500000\n").split()[1:]
    assert lines == [str(n) for n in range(int(lines[0]), 500001)]

    path = f"allocations/{allocation['id']}/logs"
    end = cluster.get(path, offset=-7)
    assert end["text"] == "500000\n"
    gate.open()
    more = cluster.until(lambda: cluster.get(path, offset=end["next_offset"], follow=True)["text"])
    assert more == "last\n"


def test_a_dispatched_job_gets_its_payload(cluster):
    source = """
    job "render" {
      type = "batch"
      constraint {
        attribute = "${node.unique.name}"
        value     = "real"
      }
      parameterized { meta_required = ["frame"] }
      task "main" {
        driver = "raw_exec"
        dispatch_payload { file = "in" }
        config {
          command = "/bin/sh"
          args    = ["-c", "echo $NOMAD_JOB_PARENT_ID $NOMAD_META_frame $(od -An -tx1 local/in)"]
        }
      }
    }"""
    cluster.send("jobs", source=source)
    payload = base64.b64encode(b"\xff\0{{").decode()
    child = cluster.send("jobs/render/-/dispatch", meta={"frame": "12"}, payload=payload)
    done = cluster.allocation(child["job"], "complete")
    assert cluster.printed(done, "render") == "render 12 ff 00 7b 7b\n"


def test_foreign_work_is_counted_and_its_job_is_never_overwritten(cluster):
    run_in_nomad(cluster, "theirs", 1500)
    index = cluster.nomad.get("job/theirs")["JobModifyIndex"]
    (counted,) = cluster.until(cluster.foreign)
    assert (counted["job"], counted["node"], counted["amounts"]["memory"]) == (
        "theirs",
        "real",
        1500,
    )

    cluster.run("theirs", FOREVER, on="real", resources="memory = 10")
    assert "Bayplan did not create" in cluster.allocation("theirs", "failed")["message"]
    cluster.send("jobs/theirs/-/stop", purge=True)
    cluster.run("big", FOREVER, on="real", resources="memory = 1000")
    (left,) = cluster.until(lambda: cluster.get("jobs/big")["unplaced"])
    assert left["verdict"] == "waiting"
    assert cluster.nomad.get("job/theirs")["JobModifyIndex"] == index
    nomad_has(cluster, "theirs", "running")

    cluster.nomad.purge("theirs")
    cluster.allocation("big", "running")


def test_losing_a_race_for_room_costs_no_attempt(cluster, gate):
    cluster.link.kill()
    run_in_nomad(cluster, "theirs-first", 1500)
    cluster.run("late", gate.script, on="real", kind="batch", resources="memory = 1000")
    cluster.allocation("late", "pending")
    cluster.link.start()
    assert "no room (memory)" in cluster.allocation("late", "failed")["message"]
    cluster.until(lambda: cluster.get("jobs/late")["unplaced"])

    cluster.nomad.purge("theirs-first")
    gate.open()
    cluster.allocation("late", "complete")
    assert gate.starts == [0]


def test_a_restart_of_the_link_adopts_what_runs_and_learns_what_ended(cluster, gate):
    cluster.run("steady", FOREVER, on="real")
    cluster.run("unwanted", FOREVER, on="real")
    cluster.run("once", gate.script, on="real", kind="batch")
    for job in ("steady", "unwanted", "once"):
        cluster.allocation(job, "running")
    cluster.link.kill()
    gate.open()
    nomad_has(cluster, "once", "complete")
    cluster.stop("unwanted")
    cluster.link.start()

    cluster.allocation("once", "complete")
    cluster.allocation("unwanted", "stopped")
    assert gate.starts == [0]
    assert [a["status"] for a in cluster.all_of("steady")] == ["running"]
    nomad_has(cluster, "steady", "running")
    assert cluster.foreign() == []


def test_an_outage_of_nomad_delays_work_and_loses_none(cluster, gate):
    cluster.run("lasting", FOREVER, on="real")
    cluster.run("holder", FOREVER, on="real", resources="slot = 1")
    cluster.allocation("lasting", "running")
    cluster.allocation("holder", "running")
    cluster.nomad.kill()
    cluster.stop("holder")
    cluster.run("meanwhile", gate.script, on="real", kind="batch")
    cluster.until(
        lambda: any("cannot reach Nomad" in a["message"] for a in cluster.all_of("meanwhile"))
    )
    assert [(a["phase"], a["status"]) for a in cluster.all_of("holder")] == [
        ("stopping", "running")
    ]
    cluster.nomad.start()

    gate.open()
    cluster.allocation("meanwhile", "complete")
    cluster.allocation("holder", "stopped")
    assert gate.starts == [0]
    assert [a["status"] for a in cluster.all_of("lasting")] == ["running"]
    nomad_has(cluster, "lasting", "running")
