"""Each benchmark still runs, at a tiny size. Nothing here depends on how long it takes."""

import json
import subprocess
import sys

from benchmarks.targets import TARGETS
from tests.support.needs import ROOT


def benchmark(name, arguments):
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_compare(nomad_binary):
    report = benchmark("compare", "--nodes 60 --scale 0.005 --systems up nomad")
    assert report["ratios"]["up"].keys() == TARGETS.keys()
    for result in report["results"].values():
        assert result["placements_checked"] > 100
        assert result["faults"] == []


def test_features():
    report = benchmark("features", "--nodes 100 --samples 1")
    assert report["allocations"] == 420
    assert {"drain_preview", "plan_10_preempting", "map"} <= report["requests"].keys()
    assert {"--help", "simulate", "job run"} <= report["commands"].keys()


def test_history():
    report = benchmark("history", "--nodes 20 --finished 50 --waiting 30 --samples 2")
    assert (report["finished_allocations"], report["waiting_jobs"]) == (50, 30)
    freed = report["freeing_one_licence"]
    assert (freed["started"], freed["examined"], freed["examined_in_vain"]) == (1, 3, 0)
