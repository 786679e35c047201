"""Bayplan as a user gets it: installed into a clean environment, away from the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import ROOT
from tests.support.servers import running_up, wait_for

pytestmark = pytest.mark.timeout(900)
UV = ROOT / "scripts/uv"

JOB = """
job "hello" {
  type = "batch"
  task "touch" {
    driver = "raw_exec"
    config {
      command = "/bin/sh"
      args    = ["-c", "echo hello > %s"]
    }
  }
}
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source archive, which shows that one to be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([UV, "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url():
    return f"git+{ROOT.as_uri()}"


def without_node(path):
    return [folder for folder in path.split(os.pathsep) if not shutil.which("node", path=folder)]


def test_an_installation_serves_the_app_and_runs_jobs(python, source, request, tmp_path):
    programs = tmp_path / "venv/bin"
    subprocess.run([UV, "venv", "--quiet", "--python", python, programs.parent], check=True)
    install = [UV, "pip", "install", "--quiet", "--python", programs / "python"]
    subprocess.run([*install, request.getfixturevalue(source)], check=True, cwd=tmp_path)
    env = {"PATH": os.pathsep.join([str(programs), *without_node(os.environ["PATH"])])}

    with running_up(tmp_path / "real", env=env) as server:
        assert str(programs) in Path(f"/proc/{server.process.pid}/cmdline").read_text()
        for page in ("/", "/admin/login/", "/api/docs"):
            assets = re.findall(r'"(/static/[^"]+)"', server.http.get(page).text)
            assert {server.http.get(asset).status_code for asset in assets} == {200}, page
        (tmp_path / "hello.nomad.hcl").write_text(JOB % (tmp_path / "greeting"))
        run = server.cli("job", "run", "--detach", tmp_path / "hello.nomad.hcl")
        assert run.returncode == 0, run.stderr
        wait_for((tmp_path / "greeting").exists, explain=lambda: server.log)

    with running_up(tmp_path / "demo", "--demo", env=env) as server:
        wait_for(lambda: server.http.get("/api/allocations?status=running").json()["total"])
        assert server.http.get("/api/editor/starters").json()["items"]
