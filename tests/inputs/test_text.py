"""Markup, quotes, shell syntax and escape codes in names and values stay text."""

import json
from urllib.parse import quote as in_url

import pytest

from cluster.hcl.write import quote
from cluster.nodespec import read_cluster
from scheduling.jobspec import read_job, write_job
from tests.cli.command import bayplan
from tests.jobspec.support import block, hcl

NAME = "<b>'\"\\$(id)`id`;${var.x}%{if}[red]%s{0}&?#é"
VALUE = f"{NAME}\x1b]0;title\x07\x9b31m\nX-Injected: 1\nEOT\n}}"
CONTROLS = {*"\x1b\x07\x9b"}
META = f"meta = {{ {quote(NAME)} = {quote(VALUE)} }}"
CLUSTER = block(
    f"node {quote(NAME)}",
    f"node_class = {quote(VALUE)}",
    META,
    block(f"device {quote(f'acme/gpu/{VALUE}')}", f"ids = [{quote(VALUE)}]"),
    block('resource "r"', 'type = "set"', "secret = false", f"items = [{quote(VALUE)}]"),
)
JOB = hcl(META, "count = 2", resources='r = 1\ndevice "gpu" {}')
for plain in ('"web"', '"main"'):
    JOB = JOB.replace(plain, quote(NAME))


@pytest.fixture(scope="module")
def server(sandbox):
    sandbox.http.post("/api/nodes", json={"source": CLUSTER}).raise_for_status()
    sandbox.http.post("/api/jobs?wait=30", json={"source": JOB}).raise_for_status()
    return sandbox


COMMANDS = [
    ["node", "status", NAME, "--verbose"],
    ["job", "status", NAME],
    ["alloc", "status", NAME],
    ["queue"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: "-".join(command[:2]))
def test_the_terminal_is_sent_no_control_codes(server, command, monkeypatch):
    monkeypatch.setenv("BAYPLAN_ADDR", server.url)
    monkeypatch.setenv("BAYPLAN_TOKEN", server.token)
    shown, as_json = bayplan(*command), bayplan(*command, "--json")
    assert shown.status == 0, shown.err
    assert NAME in shown.out
    assert as_json.json
    assert CONTROLS.isdisjoint(shown.out + as_json.out)


def test_nor_is_it_by_a_refusal():
    refusal = bayplan("job", "parse", "-", stdin=hcl(f"priority = {quote(VALUE)}").encode()).err
    assert NAME in refusal
    assert CONTROLS.isdisjoint(refusal)


def test_an_export_reads_back_the_same(server):
    export = server.http.get("/api/cluster/export").text
    cluster = read_cluster(export)
    [node], [allocation] = cluster.nodes, cluster.allocations
    assert (node.name, node.node_class, node.meta) == (NAME, VALUE, {NAME: VALUE})
    assert (allocation.job, allocation.booking.cards[0].id) == (NAME, VALUE)
    assert CONTROLS.isdisjoint(export)


def test_a_job_reads_back_the_same(server):
    reply = server.http.get(f"/api/jobs/{in_url(NAME, safe='')}")
    assert json.dumps(VALUE) in json.dumps(reply.json())
    assert "x-injected" not in reply.headers
    assert read_job(write_job(read_job(JOB).document)).document["Meta"] == {NAME: VALUE}
