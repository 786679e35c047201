"""`bayplan nomad import`, against real Nomad servers whose nodes are simulated."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from benchmarks.nomad_peer import Node
from cluster.nodespec import read_cluster
from scheduling.nomad import client
from scheduling.nomad.fleet import name_nodes
from scheduling.nomad.replies import NodeStub
from tests.cli.command import bayplan
from tests.nomad.agents import NomadAgent
from tests.support.processes import clean_environment, wait_for

CARDS = {"name": "nvidia/gpu/L4", "ids": ["G-0", "G-1"], "attributes": {"memory": "24 GiB"}}
NODES = [
    Node("gpu", node_class="ml", meta={"rack": "r1"}, devices=[CARDS], reserved_ports="22"),
    *(Node(f"cpu-{n}", datacenter="dc2", pool="batch", memory_mb=1024) for n in range(5)),
]


def job(name, *, namespace="default", count=1, resources="", group="", where='["dc1"]'):
    return f"""
    job "{name}" {{
      namespace   = "{namespace}"
      datacenters = {where}
      node_pool   = "all"
      group "g" {{
        count = {count}
        {group}
        task "t" {{
          driver = "docker"
          config {{ image = "x" }}
          resources {{
            {resources}
          }}
        }}
      }}
    }}"""


def populate(nomad):
    nomad.put("namespace/team", {"Name": "team"})
    prepare = """
        network {
          port "http" { static = 8080 }
        }
        task "prepare" {
          driver = "docker"
          config { image = "x" }
          lifecycle { hook = "prestart" }
          resources { memory = 500 }
        }"""
    nomad.run(job("train", resources='cores = 2\ndevice "gpu" {}', group=prepare))
    nomad.run(job("etl", namespace="team", count=5, resources="memory = 900", where='["dc2"]'))
    wait_for(lambda: len(nomad.get("allocations", namespace="*")) == 6)


@pytest.fixture(scope="module")
def plain(tmp_path_factory, nomad_binary):
    with NomadAgent(nomad_binary, tmp_path_factory.mktemp("plain")) as nomad:
        nomad.add_nodes([*NODES, Node("gone"), Node("closed", datacenter="dc3")])
        nomad.set_status("gone", "down")
        nomad.put(f"node/{nomad.node_id('closed')}/eligibility", {"Eligibility": "ineligible"})
        nomad.peer.configure("spread")
        populate(nomad)
        yield nomad


@pytest.fixture(scope="module")
def secured(tmp_path_factory, nomad_binary):
    """It wants a client certificate and a token. `settings` are those of an admin."""
    folder = tmp_path_factory.mktemp("secured")
    for step in ("ca create", "cert create -server", "cert create -cli"):
        command = [nomad_binary, "tls", *step.split()]
        subprocess.run(
            command, cwd=folder, env=clean_environment(), check=True, capture_output=True
        )
    ca, cli = folder / "nomad-agent-ca.pem", folder / "global-cli-nomad"
    config = f"""
    acl {{ enabled = true }}
    tls {{
      http                = true
      verify_https_client = true
      ca_file             = "{ca}"
      cert_file           = "{folder}/global-server-nomad.pem"
      key_file            = "{folder}/global-server-nomad-key.pem"
    }}"""
    context = ssl.create_default_context(cafile=ca)
    context.load_cert_chain(f"{cli}.pem", f"{cli}-key.pem")
    with NomadAgent(nomad_binary, folder, config, context) as nomad:
        nomad.http.headers["X-Nomad-Token"] = token = nomad.put("acl/bootstrap")["SecretID"]
        nomad.add_nodes(NODES)
        populate(nomad)
        nomad.settings = {
            "NOMAD_TOKEN": token,
            "NOMAD_CACERT": ca,
            "NOMAD_CLIENT_CERT": f"{cli}.pem",
            "NOMAD_CLIENT_KEY": f"{cli}-key.pem",
        }
        yield nomad


def imported(url, *arguments, **settings):
    environment = clean_environment(NOMAD_ADDR=url, **{k: str(v) for k, v in settings.items()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.environ", environment)
        return bayplan("nomad", "import", *arguments)


def cluster_of(outcome):
    assert outcome.status == 0, outcome.err
    return read_cluster(outcome.out)


def token_with(nomad, name, rules):
    nomad.put(f"acl/policy/{name}", {"Name": name, "Rules": rules})
    return nomad.put("acl/token", {"Type": "client", "Policies": [name]})["SecretID"]


def test_nodes_devices_and_work_are_read_and_nomad_is_left_alone(plain):
    def indexes():
        return [
            plain.http.get(p).headers["X-Nomad-Index"] for p in ("jobs", "nodes", "evaluations")
        ]

    before, outcome = indexes(), imported(plain.url)
    assert indexes() == before
    assert "7 nodes, 2 devices, 6 allocations" in outcome.err
    assert outcome.err.splitlines()[1:] == [
        "Note: left out, since Nomad does not have them ready: gone"
    ]
    cluster = cluster_of(outcome)
    assert (cluster.scheduler.algorithm, cluster.notices) == ("spread", ())

    gpu = next(node for node in cluster.nodes if node.name == "gpu")
    assert (gpu.id, gpu.node_class, gpu.meta) == (plain.node_id("gpu"), "ml", {"rack": "r1"})
    assert gpu.attributes == plain.get(f"node/{gpu.id}")["Attributes"]
    assert [(card.id, card.memory_mib) for card in gpu.devices] == [("G-0", 24576), ("G-1", 24576)]
    assert (gpu.resources["cpu"].amount, list(gpu.resources["ports"].reserved)) == (20000, [22])

    (train,) = (each.booking for each in cluster.allocations if each.job == "train")
    assert train.amounts == {"cpu": 5000, "memory": 500, "disk": 300}
    assert {held.resource: held.items.size for held in train.items} == {"cores": 2, "ports": 1}
    assert [card.id for card in train.cards] == plain.peer.placements("train")[0].device_ids
    etl = [(each.namespace, each.index) for each in cluster.allocations if each.job == "etl"]
    assert sorted(etl) == [("team", index) for index in range(5)]


def test_both_forms_and_any_size_of_page_give_the_same_cluster(plain, tmp_path, monkeypatch):
    whole = cluster_of(imported(plain.url))
    monkeypatch.setattr(client, "PAGE", 2)
    assert imported(plain.url, tmp_path / "now.hcl").status == 0
    text = (tmp_path / "now.hcl").read_text()
    assert 'node "gpu" {' in text
    assert read_cluster(text) == whole


SIMULATED = {
    "the free card": (job("new", resources='device "gpu" {}'), 0, "gpu"),
    "a held card": (job("new", resources='device "gpu" { count = 2 }'), 2, "train/g[0]"),
    "work in another namespace": (job("new", where='["dc2"]'), 2, "memory"),
    "an ineligible node": (job("new", where='["dc3"]'), 2, "closed is ineligible"),
}


@pytest.mark.parametrize(("source", "status", "words"), SIMULATED.values(), ids=SIMULATED)
def test_simulate_plans_on_the_file(plain, tmp_path, source, status, words):
    imported(plain.url, tmp_path / "now.json")
    outcome = bayplan("simulate", "--cluster", tmp_path / "now.json", "-", stdin=source.encode())
    assert (outcome.status, words in outcome.out) == (status, True), outcome


def test_a_sandbox_shows_the_file(plain, sandbox, tmp_path):
    imported(plain.url, tmp_path / "now.json")
    assert sandbox.cli("node", "import", tmp_path / "now.json").returncode == 0
    assert sandbox.http.get("/api/nodes/closed").json()["status"] == "ineligible"
    assert sandbox.http.get("/api/allocations?live=true").json()["total"] == 6


def test_one_namespace_can_be_chosen(plain):
    outcome = imported(plain.url, NOMAD_NAMESPACE="team")
    assert {each.job for each in cluster_of(outcome).allocations} == {"etl"}
    assert "emptier" in outcome.err
    assert 'no namespace "tema"' in imported(plain.url, "--namespace", "tema").err


def test_tls_and_a_token_are_honoured(secured, tmp_path):
    whole = cluster_of(imported(secured.url, **secured.settings))
    assert (len(whole.nodes), len(whole.allocations)) == (6, 6)
    (tmp_path / "ca.pem").write_text(secured.settings["NOMAD_CACERT"].read_text())
    for other in (
        {"NOMAD_TLS_SERVER_NAME": "server.global.nomad"},
        {"NOMAD_CACERT": "", "NOMAD_CAPATH": tmp_path},
        {"NOMAD_CACERT": "", "NOMAD_SKIP_VERIFY": "true"},
    ):
        assert cluster_of(imported(secured.url, **secured.settings | other)) == whole


def test_a_token_that_sees_part_of_the_work_is_pointed_out(secured):
    rules = 'node { policy = "read" }\nnamespace "team" { policy = "read" }'
    token = token_with(secured, "team", rules)
    outcome = imported(secured.url, **secured.settings | {"NOMAD_TOKEN": token})
    assert {each.job for each in cluster_of(outcome).allocations} == {"etl"}
    assert "this token may read (team)" in outcome.err
    assert "operator:read" in outcome.err


REFUSALS = {
    "no token": ({"NOMAD_TOKEN": ""}, "403 Permission denied): set NOMAD_TOKEN"),
    "an unknown token": ({"NOMAD_TOKEN": "0" * 8 + "-0000" * 3 + "-" + "0" * 12}, "is unknown"),
    "an unknown authority": ({"NOMAD_CACERT": ""}, "check NOMAD_CACERT"),
    "another name": ({"NOMAD_TLS_SERVER_NAME": "other.nomad"}, "NOMAD_TLS_SERVER_NAME"),
    "no certificate": ({"NOMAD_CLIENT_CERT": ""}, "set NOMAD_CLIENT_CERT"),
    "a missing file": ({"NOMAD_CACERT": "/no/ca.pem"}, "NOMAD_CACERT cannot be used: No such file"),
    "another region": ({"NOMAD_REGION": "mars"}, "No path to region"),
}


@pytest.mark.parametrize(("change", "words"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_the_setting_and_keeps_the_old_file(secured, tmp_path, change, words):
    (file := tmp_path / "now.json").write_text("before")
    outcome = imported(secured.url, file, **secured.settings | change)
    assert (outcome.status, file.read_text()) == (1, "before")
    assert words in outcome.err
    assert secured.settings["NOMAD_TOKEN"] not in outcome.err


@contextmanager
def in_front_of(nomad, answers):
    """A proxy that gives these answers, and then Nomad's."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = None if answers else nomad.http.get(nomad.url + self.path)
            status, body = (reply.status_code, reply.content) if reply else answers.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


TROUBLES = {
    "a rate limit that passes": ([(429, b"slow down")] * 3, 0, "7 nodes"),
    "a rate limit that lasts": ([(429, b"slow down")] * 9, 1, "limiting the rate"),
    "no leader": ([(500, b"No cluster leader")], 1, "is unavailable (500 No cluster leader)"),
    "another server": ([(200, b"<html>")], 1, "did not answer /v1/nodes as Nomad does"),
    "no nodes": ([(200, b"null")], 0, "0 nodes"),
}


@pytest.mark.parametrize(("answers", "status", "words"), TROUBLES.values(), ids=TROUBLES)
def test_trouble_is_waited_out_or_named(plain, answers, status, words):
    with in_front_of(plain, list(answers)) as url:
        outcome = imported(url)
    assert (outcome.status, words in outcome.err) == (status, True), outcome.err
    assert status or isinstance(json.loads(outcome.out), dict)


def test_a_server_that_has_stopped_is_named(plain):
    with in_front_of(plain, []) as url:
        pass
    assert f"cannot reach Nomad at {url}" in imported(url).err
    assert "NOMAD_ADDR must be" in imported(url.removeprefix("http://")).err


def test_namesakes_get_names_of_their_own_and_keep_them():
    old, new = (NodeStub(id * 9, "web", "ready", n, n) for n, id in enumerate("ab"))
    names = name_nodes([new, old])
    assert names == {old.id: "web", new.id: "web-bbbbbbbb"}
    down = replace(old, status="down")
    assert name_nodes([new, down], names) == names
    assert name_nodes([new, down], {old.id: "web"}) == {new.id: "web"}
