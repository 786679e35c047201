"""Time what Nomad has no equal of, a cold start, and every command. Prints JSON.

    uv run python -m benchmarks.features --nodes 500     # or 5000, or 50000

The fleet holds four instances a node. The requests stay the same at every size, so the figures
show what the size of the cluster alone costs. Each answer is checked, and a wrong one exits with 1.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.client import Json
from benchmarks.commands import time_commands
from benchmarks.systems import Bayplan, standalone, usage_of
from benchmarks.trial import percentiles

POOLS = """
scheduler { preemption = true }
resource "address" {
  type  = "ip-range"
  begin = "10.0.0.0"
  end   = "10.255.255.255"
}
resource "seat" {
  type  = "range"
  begin = 1
  end   = 20
}
"""
SHARE = 'device "nvidia/gpu" {\nshare = 0.25\n}'
FEWEST = 'placement {\nalgorithm = "least_instances"\n}'
DRAINED = 5


class Question(NamedTuple):
    path: str
    body: Json
    is_right: Callable[[Json], object]


def populate(server: Bayplan, nodes: int, seed: int) -> None:
    server.add_nodes(workloads.fleet(nodes, seed))
    server.api("/api/nodes", {"source": POOLS})
    instances = min(nodes, 1000)
    seats = workloads.job("seated", 20, top="priority = 10", asks="seat = 1")
    server.run([*workloads.bulk(seed, 4 * nodes // instances, instances), seats])


def questions(server: Bayplan) -> Iterator[tuple[str, Question]]:
    def plan(instances: int, victims: int = 0, **more: str) -> Question:
        def is_right(reply: Json) -> bool:
            shown = reply["plan"]
            return (len(shown["placed"]), len(shown["preempted"])) == (instances, victims)

        job = workloads.job("asked", instances, **more)
        return Question("plan", server.parse(job), is_right)

    yield "plan_1", plan(1)
    yield "plan_100_shared_gpus", plan(100, asks=SHARE)
    yield "plan_100_from_item_pool", plan(100, asks="address = 1")
    yield "plan_100_least_instances", plan(100, group=FEWEST)
    yield "plan_10_preempting", plan(10, victims=10, top="priority = 90", asks="seat = 1")

    busy = server.api("/api/allocations?job=bulk-00&limit=1000")["items"]
    nodes = sorted({allocation["node"] for allocation in busy})[:DRAINED]
    drain = {"nodes": nodes, "dry_run": True}
    yield "drain_preview", Question("fleet/drain", drain, lambda reply: reply["plans"])
    yield "rebalance_preview", Question("rebalance", {}, lambda reply: reply["figures"])
    change = {"remove": nodes[1:], "copies": {nodes[0]: 10}}
    yield "what_if", Question("what-if", change, lambda reply: reply["displaced"])


def series(
    server: Bayplan, samples: int, act: Callable[[], object], before: Callable[[], object] = str
) -> Json:
    """The first sample is given apart, since it may fill caches that the rest enjoy."""
    seconds, cpu_s = [], 0.0
    for _ in range(1 + samples):
        before()
        used, start = usage_of(server.pids).cpu_s, time.perf_counter()
        act()
        seconds.append(time.perf_counter() - start)
        cpu_s += usage_of(server.pids).cpu_s - used if len(seconds) > 1 else 0
    first = {"first_s": round(seconds[0], 4), "cpu_s": round(cpu_s / samples, 4)}
    return percentiles(seconds[1:]) | first


def time_requests(server: Bayplan, samples: int) -> Iterator[tuple[str, Json]]:
    for name, question in questions(server):

        def ask(name: str = name, question: Question = question) -> None:
            if not question.is_right(server.api(f"/api/{question.path}", question.body)):
                sys.exit(f"{name} got a wrong answer")

        yield name, series(server, samples, ask)

    names = (f"change-{number}" for number in count())

    def outdate_map() -> None:
        server.run([workloads.job(next(names), 1)])

    row = series(server, samples, server.read_map, before=outdate_map)
    yield "map", row | {"bytes": server.read_map()}


def cold_start(server: Bayplan) -> Json:
    """From starting the process on the full database, until it is up and until it has planned."""
    job = server.parse(workloads.job("cold", 1))
    server.close()
    server.server.stop()
    start = time.perf_counter()
    server.server.start()
    up = time.perf_counter()
    if not server.fits(job):
        sys.exit("Nothing fits after a restart")
    planned = time.perf_counter()
    server.pids = [server.server.process.pid]
    usage = usage_of(server.pids)
    return {
        "up_s": round(up - start, 2),
        "planned_s": round(planned - start, 2),
        "cpu_s": round(usage.cpu_s, 2),
        "memory_mb": round(usage.memory_mb),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = ("requests", "start", "commands")
    parser.add_argument("--nodes", type=int, default=5000, help="100 or more")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with standalone() as server:
        start = time.perf_counter()
        populate(server, options.nodes, options.seed)
        report: Json = {
            "nodes": options.nodes,
            "allocations": server.count("allocations?live=true"),
            "populate_s": round(time.perf_counter() - start, 2),
            "populate_cpu_s": round(usage_of(server.pids).cpu_s, 2),
        }
        if "requests" in options.only:
            report["requests"] = dict(time_requests(server, options.samples))
        report["memory_mb"] = round(usage_of(server.pids).memory_mb)
        if "start" in options.only:
            report["cold_start"] = cold_start(server)
        if "commands" in options.only:
            report["commands"] = dict(time_commands(server))
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
