"""Blocking queries, against a running server."""

import select
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from tests.api.cluster import FLEET, hcl
from tests.support.processes import wait_for


@pytest.fixture(scope="module", params=["sandbox", "stack"])
def server(request):
    server = request.getfixturevalue(request.param)
    server.http.post("/api/nodes", json={"source": FLEET}).raise_for_status()
    return server


def run(server, name, **options):
    """Submit a job, and give its index once it has settled."""
    source = hcl(name, memory=16, **options)
    server.http.post("/api/jobs", json={"source": source}).raise_for_status()
    wait_for(lambda: server.http.get(f"/v1/job/{name}").json()["Stable"])
    return int(server.http.get(f"/v1/job/{name}").headers["X-Nomad-Index"])


def asking(server, path, token=None):
    connection = HTTPConnection(urlsplit(server.url).netloc, timeout=90)
    connection.request("GET", f"/v1/{path}", headers={"X-Nomad-Token": token or server.token})
    return closing(connection)


def test_more_queries_wait_than_there_are_threads_and_each_for_its_own_job(server):
    index = run(server, "watched")
    with ExitStack() as stack:
        waiting = [
            stack.enter_context(asking(server, f"job/watched?index={index}"))
            for _ in range(3 * settings.REQUEST_THREADS)
        ]
        run(server, "another")
        assert select.select([each.sock for each in waiting], [], [], 0)[0] == []

        run(server, "watched", count=2)
        for each in waiting:
            response = each.getresponse()
            assert int(response.headers["X-Nomad-Index"]) > index
            assert b'"Count":2' in response.read()


def test_at_its_time_limit_a_query_gets_what_there_is(server):
    index = run(server, "quiet")
    for asked, wait in ((index, "200ms"), (index + 10**6, "200ms"), (index - 1, "10m")):
        response = server.http.get("/v1/job/quiet", params={"index": asked, "wait": wait})
        assert (response.json()["ID"], response.headers["X-Nomad-Index"]) == ("quiet", str(index))


def test_a_token_that_is_revoked_meanwhile_gets_nothing(server):
    index = run(server, "private")
    server.user_id("viewer")
    token = server.http.post("/api/tokens", json={"name": "t", "username": "viewer"}).json()
    with asking(server, f"job/private?index={index}", token["secret"]) as waiting:
        run(server, "meanwhile")
        server.http.delete(f"/api/tokens/{token['id']}").raise_for_status()
        run(server, "private", count=2)
        assert waiting.getresponse().status == 403
