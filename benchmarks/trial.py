"""The workloads, run in order on one server. Their allocations stay, so the load builds up.

Each row has `seconds`, which is what is compared: until everything is committed, or the median
of a series. Its CPU and memory are the whole server's, and include the work that trails the row.
"""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from benchmarks import validity, workloads
from benchmarks.client import Json
from benchmarks.systems import Bayplan, System, usage_of
from benchmarks.workloads import Job

# `spread` comes last because it can outlast its budget, and keep the server busy.
WORKLOADS = ("bulk", "many", "gpu", "plan", "latency", "read", "spread")
# Only Bayplan runs these, after its memory is read.
EXTRAS = ("many_batch", "bulk_hcl", "many_hcl", "plan_hcl")

CONNECTIONS = 8
BATCH = 500
SAMPLES = 200  # A series stops at this many samples,
SERIES_S = 5  # or after this many seconds.
READS = 3

Rows = dict[str, Json]


def as_text(job: Job) -> Json:
    return {"source": job.hcl}


def percentiles(seconds: Sequence[float]) -> Json:
    """Nearest rank, so p99 is the maximum when there are under 100 samples."""
    ordered = sorted(seconds)
    median, worst = (round(ordered[math.ceil(len(ordered) * p) - 1], 5) for p in (0.5, 0.99))
    return {"seconds": median, "p99_s": worst, "samples": len(ordered)}


@dataclass
class Trial:
    system: System
    fleet: Sequence[Json]
    seed: int
    scale: float
    deadline: float
    spread_budget_s: float
    jobs: list[Job] = field(default_factory=list)
    unfinished: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def run(self, only: Collection[str]) -> Json:
        with self.measured() as joining:
            start = time.perf_counter()
            self.system.add_nodes(self.fleet)
            joining["seconds"] = round(time.perf_counter() - start, 3)
        rows = {"add_nodes": joining} | self._rows(WORKLOADS, only)
        memory_mb = round(usage_of(self.system.pids).memory_mb)
        if isinstance(self.system, Bayplan):
            rows |= self._rows(EXTRAS, only)

        placements = self.system.placements()
        self.faults += validity.faults(self.fleet, self.jobs, placements, self.unfinished)
        if "spread" in rows:
            rows["spread"] |= self._evenness([p for p in placements if p.job == "spread"])
        checked = {"placements_checked": len(placements), "faults": self.faults[:20]}
        return {"rows": rows, "memory_mb": memory_mb, **checked}

    def _rows(self, names: Sequence[str], only: Collection[str]) -> Rows:
        rows: Rows = {}
        for name in names:
            if name in only and self.time_left() > 0:
                rows |= (new := getattr(self, name)())
                for row, figures in new.items():
                    print(f"  {row} {figures}", file=sys.stderr)
        return rows

    def time_left(self) -> float:
        return self.deadline - time.perf_counter()

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    @contextmanager
    def measured(self) -> Iterator[Json]:
        row: Json = {}
        before = usage_of(self.system.pids)
        yield row
        self.system.settle()
        after = usage_of(self.system.pids)
        row.update(cpu_s=round(after.cpu_s - before.cpu_s, 2), memory_mb=round(after.memory_mb))

    def place(
        self,
        jobs: Sequence[Job],
        requests: Sequence[Any] = (),
        *,
        send: Callable[[Any], object] | None = None,
        connections: int = 1,
        budget_s: float = math.inf,
    ) -> Json:
        """A row that runs out of time is `unfinished`, and its `seconds` are a lower bound."""
        requests = requests or [self.system.parse(job) for job in jobs]
        wanted = {job.name: job.instances for job in jobs}
        with self.measured() as row, ThreadPoolExecutor(connections) as pool:
            start = time.perf_counter()
            list(pool.map(send or self.system.submit, requests))
            done = self.system.wait(wanted, min(budget_s, self.time_left()))
            row["seconds"] = round((done or time.perf_counter()) - start, 4)
        self.jobs += jobs
        if done is None:
            self.unfinished |= wanted.keys()
        return row | {"jobs": len(jobs), "placements": sum(wanted.values()), "unfinished": not done}

    def series(
        self, name: str, ask: Callable[[Json], bool], requests: Sequence[Json], expected: bool
    ) -> Json:
        seconds = []
        with self.measured() as row:
            stop = min(self.deadline, time.perf_counter() + SERIES_S)
            for request in requests:
                start = time.perf_counter()
                answer = ask(request)
                seconds.append(time.perf_counter() - start)
                if answer != expected:
                    self.faults.append(f"{name}: the job {'fits' if answer else 'does not fit'}")
                if time.perf_counter() > stop:
                    break
        return percentiles(seconds) | row

    def bulk(self) -> Rows:
        return {"bulk": self.place(workloads.bulk(self.seed, count=self.scaled(1000)))}

    def many(self) -> Rows:
        jobs = workloads.many(self.seed, self.scaled(2000))
        return {"many": self.place(jobs, connections=CONNECTIONS)}

    def gpu(self) -> Rows:
        return {"gpu": self.place(workloads.gpu(self.seed, self.scaled(200)))}

    def plan(self) -> Rows:
        jobs = workloads.plans()
        return {f"plan_{job.name}": self._plans(job, self.system.parse(job)) for job in jobs}

    def _plans(self, job: Job, request: Json) -> Json:
        requests = [request] * self.scaled(SAMPLES)
        return self.series(job.name, self.system.fits, requests, job.name != "unplaceable")

    def latency(self) -> Rows:
        jobs = workloads.latency(self.seed, self.scaled(SAMPLES))
        row = self.series("latency", self.system.commit, list(map(self.system.parse, jobs)), True)
        self.jobs += jobs[: row["samples"]]
        return {"latency": row}

    def read(self) -> Rows:
        """A job is placed before each reading, so that none is answered from a cache."""
        seconds = []
        with self.measured() as row:
            for job in workloads.many(self.seed, READS, prefix="read"):
                self.system.commit(self.system.parse(job))
                self.system.settle()
                self.jobs.append(job)
                start = time.perf_counter()
                row["bytes"] = self.system.read_map()
                seconds.append(time.perf_counter() - start)
        return {"read": percentiles(seconds) | row}

    def spread(self) -> Rows:
        jobs = workloads.spread(self.scaled(1000))
        return {"spread": self.place(jobs, budget_s=self.spread_budget_s)}

    def _evenness(self, placements: Sequence[validity.Placed]) -> Json:
        nodes = {node["name"]: node for node in self.fleet}
        chosen = [nodes[placed.node] for placed in placements]
        racks = Counter(node["meta"]["rack"] for node in chosen)
        per_rack = [racks[rack] for rack in {node["meta"]["rack"] for node in self.fleet}]
        return {
            "per_rack_min_max": [min(per_rack), max(per_rack)],
            "per_class": dict(Counter(node["node_class"] for node in chosen)),
        }

    def many_batch(self) -> Rows:
        jobs = workloads.many(self.seed, self.scaled(2000), prefix="batch")
        parsed = list(map(self.system.parse, jobs))
        batches = [parsed[start : start + BATCH] for start in range(0, len(parsed), BATCH)]
        return {"many_batch": self.place(jobs, batches, send=self.system.submit_batch)}

    def bulk_hcl(self) -> Rows:
        jobs = workloads.bulk(self.seed, count=self.scaled(1000), prefix="bulk-hcl")
        return {"bulk_hcl": self.place(jobs, list(map(as_text, jobs)))}

    def many_hcl(self) -> Rows:
        jobs = workloads.many(self.seed, self.scaled(2000), prefix="hcl")
        return {"many_hcl": self.place(jobs, list(map(as_text, jobs)), connections=CONNECTIONS)}

    def plan_hcl(self) -> Rows:
        job = workloads.plans()[0]
        return {"plan_hcl": self._plans(job, as_text(job))}
