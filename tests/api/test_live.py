"""The socket, logs, usage and pages, on a running sandbox."""

import json
from contextlib import ExitStack, contextmanager

import pytest
from websockets.sync.client import connect

from tests.api.cluster import FLEET, hcl
from tests.api.replica import Replica
from tests.support.servers import wait_for


@pytest.fixture(scope="module")
def server(sandbox):
    sandbox.http.post("/api/nodes", json={"source": FLEET}).raise_for_status()
    return sandbox


class Tab:
    def __init__(self, socket):
        self.socket = socket

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def next(self, *kinds):
        while (frame := json.loads(self.socket.recv(60)))["type"] not in kinds:
            pass
        return frame

    def follow(self, replica, job, count):
        while replica.states(job) != ["running"] * count:
            replica.take(self.next("delta", "reload"))


@contextmanager
def opened(server):
    url = server.url.replace("http", "ws") + "/api/live"
    headers = {"Authorization": f"Bearer {server.token}"}
    with connect(url, additional_headers=headers, proxy=None) as socket:
        yield Tab(socket)


def submit(server, name, count=1):
    body = {"source": hcl(name, count=count, memory=16)}
    server.http.post("/api/jobs?wait=30", json=body).raise_for_status()


def test_every_open_map_sees_a_commit(server):
    whole = server.http.get("/api/map").json()
    with ExitStack() as stack:
        tabs = [stack.enter_context(opened(server)) for _ in range(5)]
        for tab in tabs:
            tab.send("resume", since=whole["revision"])
        submit(server, "seen", 3)
        for tab in tabs:
            tab.follow(Replica(whole), "seen", 3)


def test_a_reconnect_misses_nothing(server):
    replica = Replica(server.http.get("/api/map").json())
    submit(server, "missed", 2)
    with opened(server) as tab:
        tab.send("resume", since=replica.revision + 10**6)
        assert tab.next("delta", "reload") == {"type": "reload"}
        tab.send("resume", since=replica.revision)
        tab.follow(replica, "missed", 2)


def test_a_bad_frame_is_answered_and_the_socket_lives(server):
    with opened(server) as tab:
        tab.send("resume", since="yesterday")
        assert "since" in tab.next("error")["message"]
        tab.send("resume", since=server.http.get("/api/map").json()["revision"])
        assert tab.next("delta", "reload")["type"] == "delta"


def test_a_watched_node_sends_its_usage(server):
    with opened(server) as tab:
        assert tab.next("usage")["usage"]["synthetic"]
        for node in ("gpu", "cpu-0"):
            tab.send("watch", node=node)
            while (frame := tab.next("sample"))["node"] != node:
                pass
            assert frame["sample"]["synthetic"]
    wait_for(lambda: server.http.get("/api/nodes/gpu/usage").json()["samples"])


def test_a_log_is_read_and_followed(server):
    submit(server, "talker")
    running = {"job": "talker", "status": "running"}
    [allocation] = wait_for(
        lambda: server.http.get("/api/allocations", params=running).json()["items"]
    )
    path = f"/api/allocations/{allocation['id']}/logs"

    start = server.http.get(path).json()
    assert (start["task"], start["next_offset"]) == ("main", len(start["text"].encode()))
    assert "simulated" in start["text"]
    more = server.http.get(path, params={"offset": start["next_offset"], "follow": True}).json()
    assert (more["text"], more["next_offset"]) == ("", start["next_offset"])
    assert 'did you mean "main"' in server.http.get(path, params={"task": "mian"}).json()["message"]


def test_the_docs_open_with_nothing_from_elsewhere(server, page):
    page.goto(server.new_login_link("viewer"))
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{server.url}/api/docs")
    page.get_by_text("/api/plan", exact=True).wait_for()
    assert [url for url in requested if not url.startswith((server.url, "data:"))] == []
