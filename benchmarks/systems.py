"""The schedulers under test, behind one interface."""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from benchmarks import nomad_peer
from benchmarks.client import Client, Json
from benchmarks.validity import Placed
from benchmarks.workloads import Job
from scheduling.jobspec import read_document
from tests.support.needs import program
from tests.support.processes import wait_for
from tests.support.servers import Server, running_up
from tests.support.stack import Stack, running_stack

NO_ROLLOUT = {"Update": {"MaxParallel": 0}}  # Tracking rollouts slows Nomad, so neither does.
PAGE = 5000
PATIENCE_S = 900  # For what is done off the clock.


class Usage(NamedTuple):
    cpu_s: float
    memory_mb: float


def usage_of(pids: Sequence[int]) -> Usage:
    """Over these processes and those they forked, whose shared pages are split between them."""
    cpu_s = memory = 0.0
    for root in map(psutil.Process, pids):
        cpu_s += sum(root.cpu_times()[:4])
        memory += root.memory_info().rss
        for child in root.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                cpu_s += sum(child.cpu_times()[:4])
                memory += child.memory_full_info().pss
    return Usage(cpu_s, memory / 2**20)


class Bayplan(Client):
    def __init__(self, server: Server | Stack, pids: Sequence[int]) -> None:
        super().__init__(urlsplit(server.url).port, {"Authorization": f"Bearer {server.token}"})
        self.server, self.pids = server, pids

    def add_nodes(self, nodes: Sequence[Json]) -> None:
        for start in range(0, len(nodes), PAGE):
            self.api("/api/nodes", {"source": json.dumps(nodes[start : start + PAGE])})

    def parse(self, job: Job) -> Json:
        return {"job": read_document(job.hcl) | NO_ROLLOUT}

    def submit(self, job: Json) -> Json:
        return self.api("/api/jobs", job)

    def submit_batch(self, jobs: Sequence[Json]) -> list[Json]:
        return self.api("/api/batch", {"jobs": jobs})["jobs"]

    def wait(self, wanted: Mapping[str, int], timeout_s: float) -> float | None:
        """When no evaluation was left to run. Whether all is placed is checked afterwards."""
        deadline = time.perf_counter() + timeout_s
        while latest := self.api("/api/evaluations?status=pending&limit=1")["items"]:
            if time.perf_counter() > deadline:
                return None
            self.api(f"/api/evaluations/{latest[0]['id']}?wait=1")
        return time.perf_counter()

    def run(self, jobs: Sequence[Job]) -> None:
        """Submit these off the clock, and wait until whatever fits has started."""
        for start in range(0, len(jobs), PAGE):
            self.submit_batch([self.parse(job) for job in jobs[start : start + PAGE]])
        self.wait({}, PATIENCE_S)
        self.settle()

    def count(self, path: str) -> int:
        return self.api(f"/api/{path}&limit=1")["total"]

    def commit(self, job: Json) -> bool:
        return self.api("/api/jobs?wait=30", job)["evaluation"]["placed"] > 0

    def fits(self, job: Json) -> bool:
        """Plan it. A refusal counts only if it comes with reasons."""
        return not any(left["reasons"] for left in self.api("/api/plan", job)["plan"]["unplaced"])

    def read_map(self) -> int:
        return len(self.fetch("/api/map", gzip=True))

    def settle(self) -> None:
        """Wait until the simulated nodes have started their work, which Nomad's never do."""
        wait_for(lambda: not self.count("allocations?status=pending"), PATIENCE_S)

    def placements(self) -> list[Placed]:
        found: list[Placed] = []
        path = f"/api/allocations?live=true&limit={PAGE}&offset="
        while page := self.api(f"{path}{len(found)}")["items"]:
            found += (Placed(a["job"], a["index"], a["node"], a["cards"]) for a in page)
        return found


class Nomad:
    def __init__(self, server: nomad_peer.Nomad) -> None:
        self.server, self.pids = server, [server.pid]

    def add_nodes(self, nodes: Sequence[Json]) -> None:
        self.server.add_nodes([nomad_peer.Node(**node) for node in nodes])

    def parse(self, job: Job) -> Json:
        return self.server.parse(job.hcl) | NO_ROLLOUT

    def submit(self, job: Json) -> Json:
        return self.server.register(job)

    def wait(self, wanted: Mapping[str, int], timeout_s: float) -> float | None:
        progress = self.server.wait_placed(wanted, timeout_s)
        return None if progress.missing else progress.at

    def commit(self, job: Json) -> bool:
        self.submit(job)
        return self.wait({job["ID"]: 1}, 30) is not None

    def fits(self, job: Json) -> bool:
        return not self.server.plan(job)["FailedTGAllocs"]

    def read_map(self) -> int:
        """Racks would take one more request for each node, which Nomad is spared."""
        lists = ["/v1/nodes?resources=true", "/v1/allocations?resources=true&task_states=false"]
        return sum(len(self.server.fetch(path)) for path in lists)

    def settle(self) -> None:
        pass

    def placements(self) -> list[Placed]:
        return [
            Placed(each.job, int(each.name.rpartition("[")[2][:-1]), each.node, each.device_ids)
            for each in self.server.placements()
            if each.desired == "run"
        ]


System = Bayplan | Nomad


@contextmanager
def standalone() -> Iterator[Bayplan]:
    with (
        tempfile.TemporaryDirectory(prefix="bayplan-") as folder,
        running_up(Path(folder), "--sandbox") as server,
        closing(Bayplan(server, [server.process.pid])) as client,
    ):
        yield client


@contextmanager
def shared() -> Iterator[Bayplan]:
    with (
        tempfile.TemporaryDirectory(prefix="bayplan-") as folder,
        running_stack(Path(folder), env={"BAYPLAN_SANDBOX": "1"}) as stack,
    ):
        parts = [*stack.webs, *stack.workers, stack.beat, stack.postgres, stack.redis]
        pids = [part.process.pid for part in parts]
        with closing(Bayplan(stack, pids)) as client:
            yield client


@contextmanager
def nomad() -> Iterator[Nomad]:
    os.environ["NOMAD_BIN"] = program(os.environ.get("NOMAD_BIN") or "nomad")
    with nomad_peer.running_nomad() as server:
        server.configure()
        yield Nomad(server)


SYSTEMS = {"up": standalone, "postgres": shared, "nomad": nomad}
