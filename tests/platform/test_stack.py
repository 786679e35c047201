"""The commands of docker-compose.yml, on real PostgreSQL and Redis."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.platform.fleet import CARDS, LICENCES, import_fleet, job, running
from tests.support.processes import wait_for
from tests.support.stack import running_stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with running_stack(folder, webs=2, env={"BAYPLAN_SANDBOX": "1"}) as stack:
        import_fleet(stack)
        yield stack


def test_racing_submits_never_share_a_card(stack):
    def submit(number):
        """Some are placed by the workers, and some by the web process that applies their plan."""
        web, body = stack.webs[number % 2].url, job(f"train-{number}")
        if number % 3 == 0:
            token = stack.http.post(f"{web}/api/plan", json=body).json()["token"]
            applied = stack.http.post(f"{web}/api/apply", json=body | {"token": token})
            if applied.status_code != 409:
                return applied.raise_for_status()
        return stack.http.post(f"{web}/api/jobs", json=body).raise_for_status()

    def holders():
        allocations = running(stack, CARDS)
        assert len({(each["node"], *each["cards"]) for each in allocations}) == CARDS
        return {each["job"] for each in allocations}

    def stop(name):
        stack.http.post(f"/api/jobs/{name}/-/stop", json={}).raise_for_status()

    with ThreadPoolExecutor(8) as clients:
        list(clients.map(submit, range(2 * CARDS)))
        wait_for(lambda: stack.http.get("/api/queue").json()["total"] == CARDS)
        first = holders()
        list(clients.map(stop, first))
        wait_for(lambda: not holders() & first)
        list(clients.map(stop, holders()))
    assert '"level": "ERROR"' not in stack.log


def test_work_that_is_submitted_while_redis_is_away_starts_when_it_returns(stack):
    stack.redis.kill()
    assert stack.http.get("/readyz").json() == {"database": "ok", "redis": "unavailable"}
    for number in range(LICENCES):
        stack.http.post("/api/jobs", json=job(f"solve-{number}", "licence = 1")).raise_for_status()
    stack.redis.start()
    assert all(each["job"].startswith("solve-") for each in running(stack, LICENCES))


def test_a_database_that_is_away_is_a_503_until_it_returns(stack):
    stack.postgres.stop()
    paths = ("/api/jobs", "/login/link/any", "/readyz", "/healthz")
    assert [stack.http.get(path).status_code for path in paths] == [503, 503, 503, 200]
    stack.postgres.start()
    wait_for(lambda: stack.http.get("/readyz").is_success)
    wait_for(lambda: stack.http.post("/api/jobs", json=job("after", "")).is_success)
    wait_for(
        lambda: stack.http.get("/api/allocations?job=after&status=running").json().get("total")
    )
