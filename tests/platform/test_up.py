import json
import stat

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.gateway.system import no_engine
from tests.support.needs import ROOT
from tests.support.servers import free_port, running_up, wait_for


@pytest.mark.parametrize("name", ["", "admin-token", "secret-key", "bayplan.sqlite3"])
def test_the_data_is_private_to_its_owner(sandbox, name):
    assert stat.S_IMODE((sandbox.data_dir / name).stat().st_mode) & 0o077 == 0


def test_the_printed_link_logs_in_once(sandbox):
    with sandbox.client(None) as first, sandbox.client(None) as second:
        first.get(sandbox.login_link)
        second.get(sandbox.login_link)
        assert first.get("/api/me").json() == {
            "username": "admin",
            "role": "admin",
            "sandbox": True,
        }
        assert second.get("/api/me").status_code == 401


def test_health_needs_no_login_but_metrics_do(sandbox):
    with sandbox.client(None) as nobody:
        statuses = [nobody.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")]
    assert statuses == [200, 200, 401]
    families = text_string_to_metric_families(sandbox.http.get("/metrics").text)
    requests = next(family for family in families if family.name == "bayplan_http_request_seconds")
    assert {"method": "GET", "route": "metrics", "status": "401"} in [
        sample.labels for sample in requests.samples
    ]


def test_a_foreign_host_name_is_refused_and_logged(sandbox):
    reply = sandbox.http.get("/api/me", headers={"Host": "rebound.example"})
    assert (reply.status_code, reply.json()["code"]) == (400, "unknown_host")
    entry = json.loads(next(line for line in sandbox.log.splitlines() if "rebound" in line))
    assert {"timestamp", "level", "logger", "message"} <= entry.keys()


def test_a_request_past_the_size_limit_is_refused(sandbox):
    reply = sandbox.http.post("/api/tokens", content=bytes(33 * 2**20))
    assert (reply.status_code, reply.json()["code"]) == (413, "too_large")


def test_static_files_stay_inside_their_folders(sandbox):
    assert sandbox.http.get("/static/admin/js/core.js").status_code == 200
    assert sandbox.http.get("/static/%2e%2e/views.py").status_code == 404


def test_revoking_a_token_closes_its_socket(sandbox):
    token = sandbox.http.post("/api/tokens", json={"name": "watcher"}).json()
    address = f"ws://127.0.0.1:{sandbox.port}/api/live"
    headers = {"Authorization": f"Bearer {token['secret']}"}
    with connect(address, additional_headers=headers, proxy=None) as socket:
        sandbox.http.delete(f"/api/tokens/{token['id']}").raise_for_status()
        with pytest.raises(ConnectionClosed, match="4401"):
            [socket.recv(60) for _ in range(100)]
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, additional_headers=headers, proxy=None)


def test_a_disk_that_takes_no_more_is_a_503_until_it_does(sandbox):
    process = psutil.Process(sandbox.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    try:
        assert sandbox.http.post("/api/users", json={"username": "late"}).status_code == 503
        assert sandbox.http.get("/api/users").status_code == 200
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert sandbox.http.post("/api/users", json={"username": "late"}).status_code == 201


def test_a_second_up_on_the_folder_is_refused(sandbox):
    second = sandbox.cli("up", "--sandbox", "--port", free_port(), "--data-dir", sandbox.data_dir)
    assert second.returncode == 1
    assert f"in use by another `bayplan up` at {sandbox.url}" in second.stderr


def test_the_greeting_is_the_last_word_of_a_good_start(tmp_path):
    with running_up(tmp_path, env=no_engine(tmp_path)) as server:
        wait_for(lambda: server.http.get("/api/fleet/usage").json()["nodes"])
        assert server.log.strip().endswith("Press Ctrl-C to stop.")


def test_a_taken_port_is_named(sandbox, tmp_path):
    second = sandbox.cli("up", "--sandbox", "--port", sandbox.port, "--data-dir", tmp_path)
    assert second.returncode == 1
    assert f"port {sandbox.port}" in second.stderr


def test_a_folder_outlives_a_kill_and_stays_a_sandbox(tmp_path):
    with running_up(tmp_path, "--sandbox") as server:
        viewer = server.token_for("viewer")
        server.kill()
        real = server.cli("up", "--port", free_port(), "--data-dir", server.data_dir)
        assert real.returncode == 1
        assert "add --sandbox" in real.stderr
        server.start()
        assert (server.data_dir / "admin-token").read_text().strip() == server.token
        with server.client(viewer) as client:
            assert client.get("/api/me").json()["role"] == "viewer"
        assert server.stop() == 0
        assert '"level"' not in server.log


def test_this_machine_is_the_same_node_after_a_restart(tmp_path):
    starter = (ROOT / "examples/starters/1-hello.nomad.hcl").read_text()

    def nodes():
        return [node["name"] for node in server.http.get("/api/nodes").json()["items"]]

    with running_up(tmp_path) as server:
        [name] = wait_for(nodes, explain=lambda: server.log)
        assert server.stop() == 0
        server.start()
        server.http.post("/api/jobs", json={"source": starter}).raise_for_status()
        wait_for(lambda: server.http.get("/api/allocations?status=complete").json()["total"])
        assert nodes() == [name]
