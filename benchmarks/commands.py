"""Each `bayplan` command as a user waits for it, from starting Python to its exit."""

import compileall
import resource
import sys
import time
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.client import Json
from benchmarks.systems import Bayplan
from tests.support.needs import ROOT

EXAMPLE = ROOT / "examples/05-shared-gpus"
CANARY = "update {\ncanary = 1\n}"
TEMPLATE = 'type = "batch"\nparameterized {}'


def time_commands(server: Bayplan) -> Iterator[tuple[str, Json]]:
    def timed(name: str, *arguments: object, text: str = "") -> tuple[str, Json]:
        used, start = _children_cpu_s(), time.perf_counter()
        done = server.server.cli(*name.split(), *arguments, input=text)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"bayplan {name} exited with {done.returncode}: {done.stderr}")
        return name, {"seconds": round(seconds, 3), "cpu_s": round(_children_cpu_s() - used, 3)}

    def web(cpu_mhz: int) -> str:
        return workloads.job("web", 3, cpu_mhz, group=CANARY).hcl

    for package in ("bayplan", "cluster", "scheduling"):  # As installing them would.
        compileall.compile_dir(ROOT / package, quiet=2)
    yield timed("--help")
    yield timed("job parse", "-", text=web(500))
    yield timed("simulate", "--cluster", EXAMPLE / "cluster.hcl", EXAMPLE / "1-train.nomad.hcl")
    yield timed("job plan", "-", text=web(500))
    yield timed("job run", "-", text=web(500))
    server.settle()
    yield timed("alloc status", "web")
    yield timed("alloc logs", "web")
    server.commit({"source": web(600)})
    server.settle()
    yield timed("job promote", "web")
    yield timed("job scale", "web", 5)
    yield timed("job revert", "web", 0)
    yield timed("job history", "web")
    yield timed("job status")
    yield timed("job status web")
    yield timed("job stop", "web")
    server.commit(
        {"source": workloads.job("task", 1).hcl.replace('type        = "service"', TEMPLATE)}
    )
    yield timed("job dispatch", "task")
    yield timed("queue")
    yield timed("node status")
    yield timed("node status node-00000")
    yield timed("node eligibility", "--disable", "node-00000")
    yield timed("node drain", "node-00001")
    yield timed("node import", EXAMPLE / "cluster.hcl")
    yield timed("rebalance")
    yield timed("cluster export")


def _children_cpu_s() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
