"""The real `nomad` command against a sandbox."""

import json
import re

import pytest

from tests.api.cluster import FLEET, hcl, on_node
from tests.nomad.command import Command
from tests.support.processes import wait_for

BATCH = 'type = "batch"'


@pytest.fixture(scope="module")
def nomad(nomad_binary, sandbox, tmp_path_factory):
    sandbox.http.post("/api/nodes", json={"source": FLEET}).raise_for_status()
    yield Command(nomad_binary, sandbox, tmp_path_factory.mktemp("command"))
    assert "Traceback" not in sandbox.log


def job(name, version=1, memory=32, **options):
    options["task"] = f'env {{ TOKEN = "hidden-{version}" }}\n' + options.get("task", "")
    return hcl(name, memory=memory, **options)


def node_id(nomad, name):
    return next(node["ID"] for node in nomad.json("node status") if node["Name"] == name)


def test_validate(nomad):
    assert "Job validation successful" in nomad("job validate -", input=job("valid"))
    refused = nomad("job validate -", input=job("invalid", memory=1), expect=1)
    assert '"memory" must be at least 10' in refused
    registered = job("warned", group='service { name = "web" }')
    assert "Job Warnings" in nomad("job validate -", input=registered)


def test_plan_says_what_would_change_and_exits_as_nomad_does(nomad):
    new = nomad("job plan -", input=job("planned", count=2), expect=1)
    assert '+ Job: "planned"' in new
    assert '+ Task Group: "main" (2 create)' in new
    assert "All tasks successfully allocated" in new
    assert "-check-index 0" in new

    nomad("job run -detach -", input=job("planned", count=2))
    nomad.allocations("planned", 2)
    assert '"main" (2 ignore)' in nomad("job plan -", input=job("planned", count=2))
    in_place = nomad("job plan -", input=job("planned", count=2, task='kill_timeout = "9s"'))
    assert "(2 in-place update)" in in_place
    assert 'kill_timeout: "5s" => "9s"' in in_place
    replaced = nomad("job plan -", input=job("planned", 2, count=2), expect=1)
    assert "(1 create/destroy update, 1 ignore)" in replaced
    assert '+/- Task: "main" (forces create/destroy update)' in replaced
    assert "(1 destroy, 1 " in nomad("job plan -", input=job("planned"), expect=1)
    assert "at least 10" in nomad("job plan -", input=job("planned", memory=1), expect=255)


def test_run_watches_the_deployment_and_status_shows_it(nomad):
    assert "Deployment completed successfully" in nomad("job run -", input=job("shop", count=2))
    status = nomad("job status sho")
    assert "ID = shop\n" in status
    assert "Status = running\n" in status
    assert "\nmain 0 0 2 0 0 0 0\n" in status
    assert re.search(r"\nshop service 50 running", nomad("job status"))
    assert "job-register complete false" in nomad("job status -evals -verbose shop")
    assert "No job(s) with prefix" in nomad("job status SHO", expect=1)

    first = nomad.allocations("shop", 2)[0]
    shown = nomad("alloc status", first["ID"][:4])
    assert "Name = shop.main[0]\n" in shown
    assert "Client Status = running\n" in shown
    assert "32 MiB 300 MiB" in shown
    assert "Job ID = shop\n" in nomad("alloc status -verbose -stats", first["ID"])
    assert "Status = complete\n" in nomad("eval status", first["EvalID"][:8])
    deployment = nomad("deployment status", first["DeploymentID"][:8])
    assert "Status = successful\n" in deployment
    assert "\nmain 2 2 2 0 " in deployment
    for noun in ("alloc", "eval", "deployment"):
        assert re.search("with prefix|matched no", nomad(f"{noun} status 00000000", expect=1))


def test_a_job_without_room_exits_2_and_says_why(nomad):
    huge = job("huge", memory=999_999, count=3)
    assert "Failed to place all allocations" in nomad("job plan -", input=huge, expect=1)
    run = nomad("job run -", input=huge, expect=2)
    assert 'Task Group "main" (failed to place 3 allocations)' in run
    assert "memory" in run
    status = nomad("job status huge")
    assert "Status = pending\n" in status
    assert "Placement Failure" in status
    waiting = re.search(r'Evaluation "(\w+)" waiting for additional capacity', run)[1]
    assert "Status = blocked\n" in nomad("eval status", waiting)
    [listed] = nomad.json("eval list -job huge -status blocked")
    nomad("job stop -detach huge")
    assert nomad.get(f"evaluation/{listed['ID']}")["Status"] == "complete"


def test_check_index(nomad):
    nomad("job run -detach -check-index 0 -", input=job("guarded"))
    refused = nomad("job run -detach -check-index 0 -", input=job("guarded", 2), expect=1)
    assert "Enforcing job modify index 0" in refused
    assert "Job not updated" in refused
    plan = nomad.run("job plan -", input=job("guarded", 2)).stdout
    index = re.search(r"-check-index (\d+)", plan)[1]
    nomad(f"job run -detach -check-index {index} -", input=job("guarded", 2))
    nomad(f"job run -detach -check-index {index} -", input=job("guarded", 3), expect=1)
    nomad(f"job scale -detach -check-index {index} guarded 2", expect=1)
    assert nomad.get("job/guarded")["Version"] == 1


def test_history_revert_scale_and_stop(nomad):
    for version in (1, 2):
        nomad("job run -detach -", input=job("story", version))
    assert 'env.TOKEN: "hidden-1" => "hidden-2"' in nomad("job history -p story")
    assert nomad.run("job inspect -hcl -version 0 story").stdout.strip() == job("story").strip()

    assert '"hidden-2" => "hidden-1"' in nomad("job history -p -diff-version 1 story")

    nomad("job revert story 0")
    inspected = json.loads(nomad.run("job inspect story").stdout)["Job"]
    assert inspected["Version"] == 2
    assert inspected["TaskGroups"][0]["Tasks"][0]["Env"] == {"TOKEN": "hidden-1"}
    assert "no version 9" in nomad("job revert story 9", expect=1)

    nomad("job scale story 3")
    nomad.allocations("story", 3)
    nomad("job run -detach -preserve-counts -", input=job("story"))
    assert nomad.get("job/story/scale")["TaskGroups"]["main"]["Desired"] == 3

    nomad("job stop story")
    assert "Status = dead (stopped)" in nomad("job status story")
    stopped = nomad.run("job inspect story").stdout
    assert "not supported" in nomad("job run -json -", input=stopped, expect=1)
    nomad("job stop -purge story")
    nomad("job status story", expect=1)


def test_dispatch(nomad):
    template = f'{BATCH}\nparameterized {{ meta_required = ["file"] }}'
    assert "registration successful" in nomad("job run -", input=job("encode", job=template))
    assert '"file"' in nomad("job dispatch encode", expect=1)
    words = "job dispatch -meta file=a.mov -idempotency-token once enc -"
    child = re.search(r"Job ID = (\S+)", nomad(words, input="payload"))[1]
    assert child in nomad(words, input="payload")
    assert nomad.get(f"job/{child}")["Meta"] == {"file": "a.mov"}
    assert child in nomad("job status encode")
    assert f"ID = {child}\n" in nomad("job status", child)
    assert len(nomad.get("jobs", prefix="encode/")) == 1


def test_periodic(nomad):
    yearly = f'{BATCH}\nperiodic {{ crons = ["@yearly"] }}'
    assert "next launch time" in nomad("job run -", input=job("report", job=yearly))
    nomad("job periodic force -detach report")
    assert "report/periodic-" in nomad("job status report")


def test_system_and_chronos_jobs(nomad):
    nomad("job run -", input=job("everywhere", job='type = "system"'))
    assert "\nmain 0 0 3 0 0 0 0\n" in nomad("job status everywhere")
    nomad("job stop everywhere")
    first = {"name": "extract", "command": "true", "schedule": "R/2099-01-01T00:00:00Z/P1D"}
    for chronos in (first, {"name": "load", "command": "true", "parents": ["extract"]}):
        nomad.server.http.post("/api/jobs", json={"job": chronos}).raise_for_status()
        assert "Periodic = true" in nomad("job status", chronos["name"])


def test_canaries_are_promoted(nomad):
    canary = "update { canary = 1 }"
    nomad("job run -", input=job("careful", count=2, group=canary))
    nomad("job run -detach -", input=job("careful", 2, count=2, group=canary))
    wait_for(lambda: "promotion" in nomad.get("job/careful/deployment")["StatusDescription"])
    past, id = (deployment["ID"] for deployment in nomad.get("job/careful/deployments"))
    assert "\nmain false 2 1 1 1 0 " in nomad("deployment status", id)
    assert "has ended" in nomad("deployment promote", past, expect=1)
    nomad("deployment pause", id)
    assert "Status = paused\n" in nomad("deployment status", id)
    nomad("deployment resume -detach", id)
    wait_for(lambda: "promotion" in nomad.get(f"deployment/{id}")["StatusDescription"])
    nomad("deployment promote", id[:8])
    assert "completed successfully" in nomad("deployment status -monitor", id)
    assert {a["JobVersion"] for a in nomad.allocations("careful", 2)} == {1}

    with nomad.started("job run", write(nomad, job("careful", 3, count=2, group=canary))) as run:
        wait_for(lambda: "Monitoring deployment" in run.log, explain=lambda: run.log)
        nomad("deployment fail -detach", nomad.get("job/careful/deployment")["ID"])
        assert run.process.wait(90) == 1


def write(nomad, source):
    path = nomad.folder / "job.hcl"
    path.write_text(source)
    return path


def test_nodes(nomad):
    id = node_id(nomad, "gpu")
    pinned = on_node("gpu").replace("unique.name", "unique.id").replace('"gpu"', f'"{id}"')
    nomad("job run -detach -", input=job("pinned", group=pinned))
    assert nomad.allocations("pinned")[0]["NodeID"] == id
    assert f"{id[:8]} default dc1 gpu ml false eligible ready" in nomad("node status")
    shown = nomad("node status -verbose -stats", id[:6])
    assert "Name = gpu\n" in shown
    assert "/32 GiB" in shown
    assert "memory = 24576 MiB" in shown
    assert "rror" not in shown

    nomad("node eligibility -disable", id)
    assert "Eligibility = ineligible" in nomad("node status", id)
    nomad("node eligibility -enable", id)
    assert nomad.json("node status", id)["SchedulingEligibility"] == "eligible"
    nomad("job stop -detach pinned")


def test_drain_waits_until_the_node_is_empty(nomad):
    nomad.stop_everything()  # A drain would wait for batch work to finish.
    nomad("job run -detach -", input=job("mover"))
    [before] = nomad.allocations("mover")
    id = before["NodeID"]
    for haste in ("-deadline 5m", "-force", "-no-deadline"):  # The last two find it empty.
        drained = nomad(f"node drain -enable -yes {haste}", id)
        assert "Drain complete" in drained
        assert "have stopped" in drained
    assert nomad.allocations("mover")[0]["NodeID"] != id
    nomad("node drain -disable -keep-ineligible -yes", id)
    assert nomad.get(f"node/{id}")["SchedulingEligibility"] == "ineligible"
    nomad("node drain -disable -yes", id)
    assert nomad.get(f"node/{id}")["SchedulingEligibility"] == "eligible"


def test_a_plan_names_whom_it_would_preempt(nomad):
    settings = {"scheduler": {"preemption": True}}
    nomad.server.http.put("/api/cluster/scheduler", json=settings).raise_for_status()
    nomad("job run -detach -", input=job("humble", memory=20_000, job="priority = 10"))
    [victim] = nomad.allocations("humble")
    plan = nomad("job plan -", input=job("urgent", memory=20_000, job="priority = 90"), expect=1)
    assert f"{victim['ID']} humble main" in plan
    nomad("job stop -detach humble")


def test_paging_and_filters(nomad):
    first = nomad("node status -per-page 2")
    assert re.findall(r"dc1 (\S+)", first) == ["cpu-0", "cpu-1"]
    token = re.search(r"-page-token (\S+)", first)[1]
    assert re.findall(r"dc1 (\S+)", nomad("node status -per-page 2 -page-token", token)) == ["gpu"]
    racked = nomad.json("node status", "-filter", 'Meta.rack == "r1" and Name != "cpu-0"')
    assert [node["Name"] for node in racked] == ["cpu-1"]


def test_namespaces(nomad):
    nomad("job run -detach -namespace red -", input=job("twin"))
    nomad("job run -detach -", input=job("twin", job='namespace = "blue"'))
    nomad("job status twin", expect=1)
    assert "Namespace = red\n" in nomad("job status -namespace red twin")
    assert "matched multiple jobs" in nomad("job status -namespace * twin", expect=1)
    assert {"red", "blue"} <= {each["Name"] for each in nomad.json("namespace list")}
    nomad("job stop -detach -namespace red twin")
    assert not nomad.get("job/twin", namespace="blue")["Stop"]


def test_additions_go_through_meta(nomad):
    asks = """meta {
      bayplan_resource_matlab = 2
      bayplan_resource_slot   = "[2]"
      bayplan_device_share    = 0.25
    }"""
    nomad("job run -detach -", input=job("solver", task=asks, asks='device "nvidia/gpu" {}'))
    [allocation] = nomad.allocations("solver")
    [row] = nomad.server.http.get("/api/allocations?job=solver").json()["items"]
    held = nomad.server.http.get(f"/api/allocations/{row['id']}").json()["holds"]
    held = {each["resource"]: each["what"] for each in held}
    assert (held["matlab"], held["slot"]) == ("2", "2")
    assert held["gpu"].startswith("25% and 6 GiB of GPU-")
    assert allocation["NodeName"] == "gpu"

    second = job("rival", task="meta { bayplan_resource_matlab = 1 }")
    assert "matlab" in nomad("job run -", input=second, expect=2)
    nomad("job stop -detach solver")
    nomad.allocations("rival")


def test_an_inspected_job_keeps_its_additions_or_is_refused(nomad):
    added = job(
        "added",
        asks='bandwidth = "1 Gbps"\nslot = [1]\ndevice "nvidia/gpu" { memory = "2 GiB" }',
        job='placement { algorithm = "spread" }',
        group=f"""placement {{ gang = true }}
        fallback {{ {on_node("cpu-0")} }}
        network {{
          port "http" {{ range = "21000-21010" }}
        }}""".replace("fallback { ", "fallback {\n").replace("\n} }", "\n}\n}"),
    )
    for source in (added, job("limited", task='time_limit = "1h"')):
        nomad.server.http.post("/api/jobs", json={"source": source}).raise_for_status()
    nomad("job run -detach -json -", input=nomad.run("job inspect added").stdout)
    assert nomad.get("job/added")["Version"] == 0
    assert ":21000" in nomad("alloc status", nomad.allocations("added")[0]["ID"])

    copy = nomad.run("job inspect limited").stdout
    assert "lacks time_limit" in nomad("job run -detach -json -", input=copy, expect=1)


def test_roles(nomad):
    for version in (1, 2):
        nomad("job run -detach -", input=job("private", version))
    id, viewer = nomad.get("job/private/allocations")[0]["ID"], nomad.as_role("viewer")
    for words in (
        "job inspect private",
        "job history -p -full private",
        f"alloc status -json {id}",
    ):
        assert "hidden-" in nomad(words)
        assert "hidden-" not in viewer(words)
    for words in ("job stop private", f"alloc logs {id}"):
        assert "needs the operator role" in viewer(words, expect=1)
    assert "hidden-" not in viewer("job inspect -hcl private", expect=1)
    assert "403 (Permission denied" in nomad.with_token("")("job status", expect=1)

    escaping = job("root").replace('image = "example/app:1"', 'command = "id"')
    escaping = escaping.replace("docker", "raw_exec")
    assert "Only an admin" in nomad.as_role("operator")("job run -", input=escaping, expect=1)


@pytest.mark.parametrize("words", ["var list", "server members", "node pool list", "system gc"])
def test_other_commands_are_told_that_they_are_not_supported(nomad, words):
    assert "is not supported by Bayplan" in nomad(words, expect=1)
