"""Past a limit, the answer comes within a cap on the process's memory and CPU time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hcl.test_limits import CASES as HCL_CASES
from tests.jobspec.support import block, hcl, rule
from tests.support.processes import clean_environment

MEMORY_BYTES = 1024**3
CPU_SECONDS = 30
NODE = block('node "n"', "cores = 10000", 'memory = "100 TiB"', 'disk = "100 TiB"')
TASK = 'driver = "docker"\nconfig { image = "a" }'


def repeated(kind, times, body="", label="x${each.key}"):
    settings = [f"for_each = range({times})", "iterator = each", block("content", body)]
    return block(f'dynamic "{kind}"', *settings, f'labels = ["{label}"]' if label else "")


def nodes(count, *settings):
    return NODE.replace("{", "\n".join(("{", f"count = {count}", *settings)), 1)


def groups(count, kind="service"):
    return block('job "j"', f'type = "{kind}"', repeated("group", count, block('task "t"', TASK)))


MANY = "count = 100000\n"
PORTS = block("network", repeated("port", 1000))
TASKS = repeated("task", 1000, TASK)
RANGE = block('resource "r"', 'type = "range"', "begin = 1", "end = 1e9")
CARDS = block('device "nvidia/gpu/A100"', "count = 8", 'memory = "80 GiB"')
SHARES = repeated("device", 200, "memory = 3000 + 3 * each.key", label="gpu")
PATTERNS = repeated("constraint", 101, 'attribute = "a"\nregexp = "x${each.key}"', label="")
FULL = "one plan holds at most 250,000"

JOBS = {
    **{name: HCL_CASES[name] for name in ("size", "brackets", "doubled lists", "dynamic")},
    "JSON nesting": ('{"Job":' * 100_000, "nested more than 64 deep"),
    "instances": (hcl(group="count = 100001"), "at most 100,000"),
    "logs": (hcl(task="logs { max_files = 1001 }"), "at most 1,000"),
    "system groups": (groups(51, "system"), "at most 50 groups"),
    "spreads": (hcl(repeated("spread", 11, 'attribute = "a"', label="")), "at most 10 spreads"),
    "fallbacks": (hcl(group=repeated("fallback", 16, label="")), "at most 15 fallback blocks"),
    "patterns": (hcl(PATTERNS), "more than 100 regular expressions"),
    "one pattern": (hcl(rule("a", "regexp", "((a{99}){99}){99}")), "regular expression"),
    "instances times tasks": (hcl(group=MANY + TASKS), FULL),
    "tasks times ports": (hcl(group=f"{PORTS}\n{TASKS}"), FULL),
}
CASES = {
    **{name: (nodes(10), job, cause) for name, (job, cause) in JOBS.items()},
    "instances times items": (nodes(10, RANGE), hcl(group=MANY, resources="r = 4096"), FULL),
    "shares on many nodes": (nodes(1000, CARDS), hcl(resources=SHARES), "in 5,000 steps"),
    "nodes": (nodes(10**9), hcl(), "at most 100,000 nodes"),
    "nodes times cards": (nodes(100_000, CARDS, CARDS), hcl(), "at most 1,000,000 devices"),
    "Mesos entries": (
        nodes(1, f'mesos_resources = "{"".join(f"r{n}:1;" for n in range(50_000))}"'),
        hcl(),
        "more than 1,000 entries",
    ),
}


@pytest.mark.parametrize(("cluster", "job", "cause"), CASES.values(), ids=CASES)
def test_the_answer_names_the_limit(cluster, job, cause, tmp_path):
    (tmp_path / "cluster.hcl").write_text(cluster)
    (tmp_path / "job.hcl").write_text(job)
    capped = ["prlimit", f"--as={MEMORY_BYTES}", f"--cpu={CPU_SECONDS}"]
    command = [Path(sys.executable).with_name("bayplan"), "simulate", "--json"]
    done = subprocess.run(
        [*capped, *command, "--cluster", "cluster.hcl", "job.hcl"],
        cwd=tmp_path,
        env=clean_environment(OPENBLAS_NUM_THREADS="1"),  # Each thread reserves address space.
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode in (1, 2)
    said = done.stderr or str(json.loads(done.stdout)[0]["unplaced"])
    assert cause in said
