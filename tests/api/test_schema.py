"""The OpenAPI schema, and whether the API keeps to it."""

import json
import os

import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.api.cluster import ONE_CARD, hcl, obey
from tests.support.accounts import token_for

EXAMPLES = int(os.environ.get("BAYPLAN_FUZZ_EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_the_schema_is_valid_and_describes_the_socket(tmp_path):
    path = tmp_path / "schema.json"
    call_command("spectacular", "--validate", "--fail-on-warn", format="openapi-json", file=path)
    components = json.loads(path.read_text())["components"]["schemas"]
    assert {"ServerFrame", "ClientFrame"} <= components.keys()
    assert "placed" in components["Plan"]["required"]
    assert components["JobInput"]["required"] == []


def test_no_request_gets_a_fault_or_a_reply_outside_the_schema(api, subtests):
    """Each generated request is also sent with real names, so that it gets past the 404."""
    evaluation = api.run(asks=f"slot = 1\n{ONE_CARD}", count=3)
    obey()
    ids = {"jobs": "web", "allocations": api.live()[0]["id"], "evaluations": evaluation["id"]}
    names = {"nodes": "gpu", "resources": "slot"}
    real_body = {"source": hcl("other"), "nodes": ["cpu-0"], "node": "gpu", "group": "main"}
    headers = {"Authorization": f"Bearer {token_for('admin')}", "Host": "localhost"}
    headers["Accept-Encoding"] = "identity"  # Its WSGI client does not unpack the map.
    schema = schemathesis.openapi.from_wsgi("/api/schema", WSGIHandler(), headers=headers)
    answered = set()

    def send(case):
        response = case.call_and_validate(headers=headers, checks=CHECKS)
        if response.status_code < 300:
            answered.add(case.operation.label)

    def with_real_names(case):
        area = case.path.split("/")[2]
        for name in case.path_parameters or ():
            case.path_parameters[name] = (ids | names).get(area, 999999)
        if case.query:
            case.query.pop("namespace", None)
        if isinstance(case.body, dict) and area != "nodes":
            case.body |= {name: real_body[name] for name in real_body.keys() & case.body}
        return case

    operations = [found.ok() for found in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: operation.method != "get"):

        @seed(1)
        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            database=None,
            deadline=None,
        )
        @given(operation.as_strategy())
        def fuzz(case):
            send(case)
            send(with_real_names(case))

        with subtests.test(operation.label):
            fuzz()
    assert len(answered) > len(operations) / 2


def test_the_docs_page_refuses_options_as_every_endpoint_does(api):
    assert api.client.options("/api/docs").status_code == 405
