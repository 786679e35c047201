"""Whether a long history and a long queue slow Bayplan down. Prints JSON.

    uv run python -m benchmarks.history

Two servers have the same fleet. One also has finished allocations, and jobs that wait for one of
several licences. New jobs go to each in turn, so that both feel the same noise. Then one licence is
freed, and every job that is planned again must be one that wants it: otherwise this exits with 1.
"""

import argparse
import json
import sqlite3
import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import closing

from benchmarks import workloads
from benchmarks.client import Json
from benchmarks.systems import PATIENCE_S, Bayplan, standalone, usage_of
from tests.support.processes import wait_for

LICENCES = 10
LARGEST_JOB = 5000
WARM_UP = 20


def finish_work(server: Bayplan, allocations: int) -> None:
    for start in range(0, allocations, LARGEST_JOB):
        job = workloads.job(f"old-{start}", min(LARGEST_JOB, allocations - start), 100, 64)
        server.submit(server.parse(job))
        server.wait({}, PATIENCE_S)
        server.api(f"/api/jobs/{job.name}/-/stop", {})
    wait_for(lambda: not server.count("allocations?live=true"), PATIENCE_S)


def fill_queue(server: Bayplan, jobs: int) -> None:
    """No two ask for the same, so none can be answered from another's refusal."""
    declared = 'resource "licence_{}" {{\ntype = "scalar"\namount = 1\n}}\n'
    server.api("/api/nodes", {"source": "".join(map(declared.format, range(LICENCES)))})

    def wanting(prefix: str, number: int) -> workloads.Job:
        licence = f"licence_{number % LICENCES}"
        return workloads.job(f"{prefix}-{licence}-{number}", 1, 100 + number, asks=f"{licence} = 1")

    server.run([wanting("holds", number) for number in range(LICENCES)])
    server.run([wanting("wants", number) for number in range(jobs)])


def place_in_turn(servers: Sequence[Bayplan], samples: int) -> list[Json]:
    jobs = [servers[0].parse(job) for job in workloads.latency(1, WARM_UP + samples)]

    def timed(server: Bayplan, job: Json) -> float:
        start = time.perf_counter()
        if not server.commit(job):
            sys.exit("A new job was not placed")
        return time.perf_counter() - start

    def rounds(part: Sequence[Json]) -> list[list[float]]:
        return [[timed(server, job) for server in servers] for job in part]

    rounds(jobs[:WARM_UP])
    before = [usage_of(server.pids) for server in servers]
    seconds = zip(*rounds(jobs[WARM_UP:]), strict=True)
    after = [usage_of(server.pids) for server in servers]
    return [
        {
            "median_ms": round(1000 * statistics.median(times), 2),
            "cpu_ms": round(1000 * (end.cpu_s - start.cpu_s) / samples, 2),
            "memory_mb": round(end.memory_mb),
        }
        for times, start, end in zip(seconds, before, after, strict=True)
    ]


def free_one_licence(server: Bayplan) -> Json:
    """An evaluation's row is stamped with the revision at which it last ran."""
    server.settle()
    [path] = server.server.data_dir.glob("*.sqlite3")
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        [(revision,)] = database.execute("SELECT revision FROM scheduling_ledger")
        waiting, start = server.count("queue?offset=0"), time.perf_counter()
        server.api("/api/jobs/holds-licence_0-0/-/stop", {})
        server.wait({}, PATIENCE_S)
        seconds = time.perf_counter() - start
        examined = database.execute(
            "SELECT DISTINCT name FROM scheduling_job job"
            " JOIN scheduling_evaluation evaluation ON evaluation.job_id = job.id"
            " WHERE evaluation.revision > ? AND name LIKE 'wants-%'",
            [revision],
        ).fetchall()
    return {
        "seconds": round(seconds, 3),
        "started": waiting - server.count("queue?offset=0"),
        "examined": len(examined),
        "examined_in_vain": sum("licence_0" not in name for (name,) in examined),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--finished", type=int, default=100_000, help="allocations")
    parser.add_argument("--waiting", type=int, default=5000, help="jobs")
    parser.add_argument("--samples", type=int, default=300)
    options = parser.parse_args()
    with standalone() as fresh, standalone() as aged:
        for server in (fresh, aged):
            server.add_nodes(workloads.fleet(options.nodes, 1))
        finish_work(aged, options.finished)
        fill_queue(aged, options.waiting)
        report: Json = {
            "nodes": options.nodes,
            "finished_allocations": aged.count("allocations?live=false"),
            "waiting_jobs": aged.count("queue?offset=0"),
        }
        without, with_history = place_in_turn([fresh, aged], options.samples)
        slower = with_history["median_ms"] / without["median_ms"] - 1
        report["placement"] = {"fresh": without, "aged": with_history}
        report["slower_percent"] = round(100 * slower, 1)
        report["freeing_one_licence"] = freed = free_one_licence(aged)
    print(json.dumps(report, indent=2))
    if freed["examined_in_vain"] or freed["started"] != 1:
        sys.exit("Freeing a licence must start one job, and examine only those that want it")


if __name__ == "__main__":
    main()
