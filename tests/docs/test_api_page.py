import json
import subprocess

from tests.docs.pages import FENCE, PAGES
from tests.jobspec.support import hcl
from tests.support.needs import program


def test_the_shell_example_runs_a_job(sandbox, tmp_path):
    program("curl"), program("jq")
    sandbox.http.post("/api/nodes", json={"source": 'node "n" {}'}).raise_for_status()
    (tmp_path / "web.nomad.hcl").write_text(hcl())
    printed = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", FENCE.search(PAGES["docs/api.md"])[2]],
        cwd=tmp_path,
        env=sandbox.env | {"BAYPLAN_ADDR": sandbox.url, "BAYPLAN_TOKEN": sandbox.token},
    )
    applied, submitted, allocations = json.loads(
        subprocess.check_output(["jq", "-s"], input=printed)
    )
    assert applied["plan"]["placed"][0]["node"] == "n"
    assert submitted["changed"] is False
    assert [each["node"] for each in allocations["items"]] == ["n"]
