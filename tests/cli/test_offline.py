"""The commands that need no server."""

import subprocess
import sys

import pytest

from tests.cli.command import bayplan, simulate
from tests.support.processes import free_port

JOB = """
variable "count" { default = 1 }
job "web" {
  group "main" {
    count = var.count
    task "main" {
      driver = "docker"
      config { image = "web:1" }
    }
  }
}
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "web.hcl").write_text(JOB)
    return tmp_path / "web.hcl"


def count_of(*arguments, **options):
    return bayplan("job", "parse", *arguments, **options).json["Job"]["TaskGroups"][0]["Count"]


def test_help_imports_nothing_heavy():
    code = "import sys, bayplan.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"django", "numpy", "httpx", "cluster.hcl"}.isdisjoint(loaded)


def test_an_option_beats_a_file_which_beats_the_environment(job, monkeypatch):
    values = job.with_name("prod.vars")
    values.write_text("\ufeffcount = 3\r\n")
    monkeypatch.setenv("NOMAD_VAR_count", "2")
    assert count_of(job) == 2
    assert count_of("-var-file", values, job) == 3
    assert count_of(f"-var-file={values}", "-var=count=4", job) == 4


def test_a_job_can_come_from_standard_input():
    assert count_of("-", stdin=JOB.encode()) == 1


BAD_FILES = {
    "a misspelt attribute": (JOB.replace("driver", "drivr").encode(), ":7:7: "),
    "another encoding": (
        JOB.replace("web:1", "café").encode("latin-1"),
        ":8:28: this is not UTF-8",
    ),
}


@pytest.mark.parametrize(("content", "start"), BAD_FILES.values(), ids=BAD_FILES.keys())
def test_bad_input_exits_with_1_and_names_its_place(job, content, start):
    job.write_bytes(content)
    outcome = simulate("11-dispatch", jobs=[job])
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.startswith(f"{job}{start}")


def test_a_usage_error_is_not_mistaken_for_unplaced_work():
    assert bayplan("simulate", "--no-such-option").status == 1


def test_a_chronos_job_needs_its_parents(tmp_path):
    child = tmp_path / "child.json"
    child.write_text('{"name": "child", "command": "true", "parents": ["gone"]}')
    outcome = simulate("11-dispatch", jobs=[child])
    assert outcome.status == 1
    assert outcome.err.startswith(f"{child}:1:1: ")
    assert "gone" in outcome.err


def test_a_plan_marks_what_restarts_and_what_keeps_running():
    text = simulate("08-memory-limits").out
    assert "resources.memory_max  163840 → 3221225472000  forces a restart" in text
    assert "never (would not fit even in an empty cluster)" in text
    assert "The old version keeps running" in text


def test_a_long_value_shows_the_lines_that_differ(job):
    lines = [f"setting {number} = on" for number in range(20)]
    update = job.with_name("update.hcl")
    for file, line in ((job, "port = 80"), (update, "port = 81")):
        script = r"\n".join([*lines, line])
        file.write_text(JOB.replace("config {", f'env {{ CONF = "{script}" }}\nconfig {{'))
    text = simulate("11-dispatch", jobs=[job, update]).out
    assert "  setting 19 = on\n       - port = 80\n       + port = 81\n" in text
    assert "setting 3" not in text


def test_files_are_read_from_beside_the_job(job):
    (job.parent / "conf").mkdir()
    for name in "ab":
        (job.parent / "conf" / f"{name}.txt").write_text("2")
    job.write_text(
        JOB.replace("= var.count", '= length(fileset("conf", "*.txt")) * file("conf/a.txt")')
    )
    assert count_of(job) == 4


def test_a_long_list_is_cut_short_unless_asked_for(job):
    brief = simulate("11-dispatch", "-var", "count=30", jobs=[job]).out
    whole = simulate("11-dispatch", "-var", "count=30", "--verbose", jobs=[job]).out
    assert "and 18 more, on 4 nodes in all" in brief
    assert (brief.count("  +  "), whole.count("  +  ")) == (12, 30)


def test_users_text_is_shown_and_never_obeyed(job):
    update = job.with_name("update.hcl")
    update.write_text(JOB.replace("web:1", r"[red]\u001b]0;title\u0007\u202e"))
    assert r"[red]\x1b]0;title\x07\u202e" in simulate("11-dispatch", jobs=[job, update]).out


def test_a_server_that_is_not_there_is_named(monkeypatch):
    address = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("BAYPLAN_ADDR", address)
    monkeypatch.setenv("BAYPLAN_TOKEN", "unused")
    outcome = bayplan("job", "status")
    assert outcome.status == 1
    assert f"no answer from {address}" in outcome.err


def test_a_reason_names_its_nodes_once(job):
    job.write_text(JOB.replace('job "web" {', 'job "web" {\ndatacenters = ["dc9"]'))
    text = " ".join(simulate("11-dispatch", jobs=[job]).out.split())
    assert "worker-0, worker-1, worker-2 are in dc1; this rules out 1 more node" in text
    assert text.count("worker-0") == 1
