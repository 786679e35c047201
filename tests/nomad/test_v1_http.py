"""What scripts rely on when they speak HTTP themselves: pages, filters, empty lists and errors."""

import json

import pytest

from cluster.agent.protocol import EventKind, TaskEvent, TaskStatus
from cluster.problems import InvalidInput
from scheduling.jobspec import read_document
from scheduling.nomad.v1.filters import matcher
from tests.api.cluster import FLEET, hcl, obey
from tests.api.routes import routes

NO_ID = "00000000-0000-0000-0000-000000000000"


@pytest.fixture
def client(transactional_db, client_as, settings):
    settings.SANDBOX = True
    client = client_as("admin")
    assert client.post("/api/nodes", {"source": FLEET}).status_code == 200
    return client


def run(client, name, **options):
    response = client.post("/v1/jobs", {"Job": read_document(hcl(name, **options))})
    assert response.status_code == 200, response.content
    return response.json()


def pages(client, path, **query):
    token = ""
    while token is not None:
        response = client.get(f"/v1/{path}", query | {"next_token": token})
        yield [item["ID"] for item in response.json()]
        token = response.get("X-Nomad-NextToken")


@pytest.mark.parametrize("path", ["jobs", "nodes", "allocations", "evaluations", "deployments"])
def test_pages_add_up_to_the_list_in_either_order(client, path):
    for namespace, name in (("b", "web"), ("a", "web"), ("a", "wéb/1")):
        run(client, name, count=2, job=f'namespace = "{namespace}"')
    run(client, "huge", memory=999_999)  # Its one evaluation is shown as two.
    [whole] = pages(client, path, namespace="*")
    assert len(whole) >= 3
    for size in (1, 2, len(whole)):
        paged = list(pages(client, path, namespace="*", per_page=size))
        assert paged == [whole[n : n + size] for n in range(0, len(whole), size)]
    backwards = pages(client, path, namespace="*", per_page=2, reverse="true")
    assert sorted(id for page in backwards for id in page) == sorted(whole)


def test_a_page_follows_on_though_jobs_come_and_go(client):
    for name in "bdf":
        run(client, name)
    reader = pages(client, "jobs", per_page=1)
    assert next(reader) == ["b"]
    client.delete("/v1/job/d?purge=true")
    run(client, "a")
    assert list(reader) == [["f"]]


def test_what_is_empty_is_a_list_with_an_index(client):
    under_a_job = [f"job/none/{part}" for part in ("allocations", "evaluations", "deployments")]
    for path in ("jobs", "allocations", "evaluations", "deployments", *under_a_job):
        response = client.get(f"/v1/{path}")
        assert (response.json(), int(response["X-Nomad-Index"]) > 0) == ([], True)
    assert client.get("/v1/job/none/deployment").json() is None


REFUSALS = {
    "job/none": (404, "job not found"),
    f"node/{NO_ID}": (404, "node not found"),
    f"allocation/{NO_ID}": (404, "alloc not found"),
    "evaluation/x": (404, "eval not found"),
    "jobs?per_page=-1": (400, "per_page"),
    "jobs?index=soon": (400, "index"),
    "jobs?wait=10": (400, 'wait is "10"'),
    "jobs?prefix=%00": (400, "NUL"),
    "jobs?next_token=web": (400, "next_token"),
    "nodes?filter=Name": (400, "failed to read filter expression"),
    "nodes?filter=Nmae==a": (400, 'did you mean "Name"'),
    "job/web/services": (501, "GET /v1/job/web/services is not supported"),
    "event/stream": (501, "not supported"),
}


def test_refusals_are_plain_text(client):
    for path, (status, words) in REFUSALS.items():
        response = client.get(f"/v1/{path}")
        assert (response.status_code, response["Content-Type"][:10]) == (status, "text/plain"), path
        assert words in response.content.decode()


def test_no_body_makes_a_write_fail_with_a_fault(client):
    run(client, "web")
    ids = [client.get(f"/v1/{path}").json()[0]["ID"] for path in ("jobs", "nodes", "deployments")]
    odd = {"Job": {"ID": "web", "TaskGroups": 1}, "JobHCL": "{", "Target": {}, "Count": 2**62}
    odd |= {"JobVersion": 2**62, "Eligibility": "", "DrainSpec": {"Deadline": 2**62}, "All": True}
    for route in routes():
        if route.name.startswith("/v1/") and "PUT" in route.methods:
            for path in {route.filled(id) for id in ids}:
                for body in ("", "[]", "{}", '{"Job": {}}', json.dumps(odd)):
                    status = client.generic("PUT", path, body, "").status_code
                    assert status in (200, 400, 404, 409, 501), (path, body)


def test_a_viewer_finds_no_value_by_reading_or_by_filtering(client, client_as):
    for version in (1, 2):
        run(client, "web", task=f'env {{ A = "s3cr3t-{version}" }}', job='meta { b = "s3cr3t" }')
    failure = TaskEvent(1, EventKind.START_FAILED, "cannot fetch https://s3cr3t-1@example.com")
    obey(message=failure.message, tasks={"main": TaskStatus(events=(failure,))})
    found = client.get("/v1/allocations").json()[0]
    ids = [found[key] for key in ("ID", "JobID", "NodeID", "EvalID", "DeploymentID")]
    paths = {r.filled(id) for r in routes() for id in ids if r.name.startswith("/v1/")}

    def revealing(reader):
        query = {"meta": "true", "diffs": "true"}
        return {path for path in paths if b"s3cr3t" in reader.get(path, query).content}

    viewer, guess = client_as("viewer"), {"filter": 'Meta.b == "s3cr3t"'}
    assert len(revealing(client)) >= 8
    assert revealing(viewer) == set()
    assert [len(reader.get("/v1/jobs", guess).json()) for reader in (client, viewer)] == [1, 0]


def test_parse(client):
    source = 'variable "n" {}\n' + hcl(count="var.n")
    body = {"JobHCL": source, "Variables": "n = 3", "Canonicalize": True}
    job = client.post("/v1/jobs/parse", body).json()
    assert (job["Type"], job["TaskGroups"][0]["Count"]) == ("service", 3)


RECORD = {"Name": "gpu-1", "Count": 2, "Up": True, "Tags": ["a"], "Meta": {"a.b": "c"}, "No": None}
FILTERS = {
    'Name == "gpu-1" and Count == 2 and Up == true': True,
    'Name != "gpu-1" or not (Count == 2)': False,
    "Count == 1 and Up == false or Count == 2": True,
    '"gpu" in Name and "a" in Tags and Meta contains "a.b"': True,
    '"gpu" not in Name or Tags not contains "a"': False,
    'Meta["a.b"] == c and Tags.0 == `a` and Meta.other != "c"': True,
    'Name matches "^gpu-\\\\d$" and Name not matches "cpu"': True,
    "No is nil and Tags is not empty": True,
}


@pytest.mark.parametrize(("expression", "expected"), FILTERS.items())
def test_filters(expression, expected):
    assert matcher(expression)(RECORD) is expected


@pytest.mark.parametrize(
    "expression", ['A matches "("', "not " * 99 + "A == 1", "A" * 9999, "A = 1"]
)
def test_a_filter_that_cannot_be_used_is_refused(expression):
    with pytest.raises(InvalidInput, match="filter expression"):
        matcher(expression)
