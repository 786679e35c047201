"""The link against a real Nomad server that has ACLs on."""

import re
import subprocess

import pytest

from benchmarks.nomad_peer import Node
from tests.nomad.agents import NomadAgent
from tests.nomad.linked import linked
from tests.nomad.test_import import job, token_with
from tests.support.needs import ROOT

POLICY = re.search(r"```hcl\n(namespace .*?)```", (ROOT / "docs/nomad-link.md").read_text(), re.S)[
    1
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, nomad_binary):
    folder = tmp_path_factory.mktemp("access")
    with NomadAgent(nomad_binary, folder / "nomad", "acl { enabled = true }") as nomad:
        nomad.http.headers["X-Nomad-Token"] = nomad.put("acl/bootstrap")["SecretID"]
        nomad.add_nodes([Node("n", datacenter="far")])
        for name in ("team", "locked"):
            nomad.put(f"namespace/{name}", {"Name": name})
        token = token_with(nomad, "link", POLICY + 'namespace "locked" { policy = "read" }')
        with linked(folder, nomad, NOMAD_TOKEN=token) as cluster:
            yield cluster


def submit(cluster, namespace):
    cluster.send("jobs", source=job(f"in-{namespace}", namespace=namespace, where='["far"]'))


def test_the_documented_policy_lets_it_run_work_in_a_namespace(cluster):
    submit(cluster, "team")
    (copy,) = cluster.until(lambda: cluster.nomad.get("allocations", namespace="team"))
    assert (copy["JobID"], copy["NodeName"]) == ("in-team", "n")
    assert cluster.nomad.get("job/in-team", namespace="team")["Priority"] == 50


@pytest.mark.parametrize(
    ("namespace", "words"), [("locked", "Permission denied"), ("absent", "nonexistent namespace")]
)
def test_a_refusal_is_shown_on_the_allocation(cluster, namespace, words):
    submit(cluster, namespace)
    failed = cluster.allocation(f"in-{namespace}", "failed", namespace=namespace)
    assert words in failed["message"]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"NOMAD_TOKEN": ""}, "set NOMAD_TOKEN"), ({"BAYPLAN_JOIN_TOKEN": ""}, "no join token")],
)
def test_it_does_not_start_without_its_tokens(cluster, tmp_path, change, words):
    ended = subprocess.run(
        ["bayplan", "nomad", "link", "--data-dir", tmp_path],
        env=cluster.link.options["env"] | change,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (ended.returncode, words in ended.stderr) == (1, True), ended.stderr
    assert "Traceback" not in ended.stderr
