"""The starter jobs really run on the machine of `bayplan up`."""

import httpx
import pytest

from tests.cli.command import EXAMPLES, bayplan
from tests.support.processes import wait_for
from tests.support.servers import running_up


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        running_up(tmp_path_factory.mktemp("starters")) as running,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("BAYPLAN_ADDR", running.url)
        patch.setenv("BAYPLAN_TOKEN", running.token)
        wait_for(lambda: bayplan("node", "status", "--json").json, 60)
        try:
            yield running
        finally:  # Tasks outlive their server.
            for job in running.http.get("/api/jobs").json()["items"]:
                bayplan("job", "stop", job["id"])
            wait_for(lambda: not running.http.get("/api/allocations?live=true").json()["total"], 60)


def run(starter):
    outcome = bayplan("job", "run", "--json", EXAMPLES / f"starters/{starter}.nomad.hcl")
    assert outcome.status == 0, outcome.err or outcome.out
    return outcome.json


def logs(job, *options):
    return bayplan("alloc", "logs", *options, job).out


def test_hello_is_followed_to_its_end(server):
    run("1-hello")
    assert wait_for(lambda: logs("hello", "-f"), 60) == "Hello from hello.main[0]\n"


def test_the_service_keeps_printing(server):
    assert len(run("2-service")["placed"]) == 2
    assert ":" in wait_for(lambda: logs("clock"), 60)


def test_the_web_server_answers_on_its_port(server):
    (placed,) = run("3-web")["placed"]
    holds = bayplan("alloc", "status", "--json", "web").json["holds"]
    (port,) = (held["what"] for held in holds if held["label"] == "http")
    address = bayplan("node", "status", "--json", placed["node"]).json["address"]

    def page():
        try:
            return httpx.get(f"http://{address}:{port}", trust_env=False).text
        except httpx.TransportError:
            return None

    assert wait_for(page, 60) == "Hello from Bayplan\n"


def test_the_periodic_job_launches(server):
    run("4-periodic")
    child = server.http.post("/api/jobs/every-minute/-/launch?wait=30").json()["job"]
    assert ":" in wait_for(lambda: logs(child), 60)


def test_the_parameterized_job_is_dispatched(server):
    run("5-parameterized")
    child = bayplan("job", "dispatch", "--json", "-meta", "name=world", "greet").json["job"]
    assert wait_for(lambda: logs(child), 60) == "Hello, world\n"
