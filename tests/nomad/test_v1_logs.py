"""The real `nomad` command against `bayplan up`, whose own node runs real processes."""

import pytest

from tests.nomad.command import Command
from tests.support.processes import wait_for
from tests.support.servers import running_up

JOB = """
job "%s" {
  type = "batch"
  group "main" {
    restart { attempts = 0 }
    reschedule { attempts = 0 }
    task "main" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", "%s"]
      }
      resources { memory = 64 }
    }
  }
}
"""


@pytest.fixture(scope="module")
def nomad(nomad_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with running_up(folder) as server:
        command = Command(nomad_binary, server, folder)
        wait_for(lambda: command.get("nodes"))
        yield command
        command.stop_everything()  # Tasks outlive the server.
        assert "Traceback" not in server.log


def test_the_logs_and_exit_code_of_a_task_that_has_ended(nomad):
    nomad("job run -", input=JOB % ("counter", "seq 50000; echo é >&2; exit 3"))
    id = nomad.allocations("counter", status="failed")[0]["ID"]
    assert nomad.run("alloc logs", id[:8]).stdout.split() == [str(n + 1) for n in range(50_000)]
    assert nomad("alloc logs -stderr -job counter") == "é"
    assert nomad("alloc logs -tail -n 2", id).split() == ["49999", "50000"]
    assert "nope" in nomad("alloc logs", id, "nope", expect=1)
    assert "Terminated" in nomad("alloc status", id)
    events = nomad.json("alloc status", id)["TaskStates"]["main"]["Events"]
    assert [event["ExitCode"] for event in events if event["Type"] == "Terminated"] == [3]

    path, query = f"/v1/client/fs/logs/{id}", {"task": "main", "type": "stdout", "plain": True}
    for offset, text in ((6, "50000\n"), (0, "")):
        tail = nomad.server.http.get(path, params=query | {"origin": "end", "offset": offset})
        assert tail.text == text


def test_a_log_is_followed_until_its_task_ends_or_the_token_is_revoked(nomad):
    gates = [nomad.folder / name for name in ("second", "third")]
    step = "; until [ -e %s ]; do echo tick >&2; sleep 0.2; done; echo %s"
    steps = "".join(step % (gate, gate.name) for gate in gates)
    nomad("job run -detach -", input=JOB % ("talker", f"echo first{steps}"))
    id = nomad.allocations("talker")[0]["ID"]
    nomad.server.user_id("operator")
    issued = nomad.server.http.post(
        "/api/tokens", json={"name": "t", "username": "operator"}
    ).json()
    with (
        nomad.started("alloc logs -f -stdout", id) as followed,
        nomad.started("alloc logs -f", id) as both,
        nomad.with_token(issued["secret"]).started("alloc logs -f -stdout", id) as revoked,
    ):
        wait_for(lambda: "first" in followed.log and "first" in revoked.log)
        wait_for(lambda: "tick" in both.log)  # It starts at the end of each stream.
        gates[0].touch()
        wait_for(lambda: all("second" in each.log for each in (followed, both, revoked)))

        nomad.server.http.delete(f"/api/tokens/{issued['id']}").raise_for_status()
        revoked.process.wait(60)
        gates[1].touch()
        assert followed.process.wait(60) == 0
        assert followed.log.split() == ["first", "second", "third"]
        assert revoked.log.split() == ["first", "second"]
        wait_for(lambda: "third" in both.log)
        assert both.stop() == 0
