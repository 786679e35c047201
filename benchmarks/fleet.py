"""What one web process holds: simulated agents and open maps, while jobs are placed. Prints JSON.

    uv run python -m benchmarks.fleet                # PostgreSQL, Redis and two workers
    uv run python -m benchmarks.fleet --standalone   # bayplan up

The agents use the real agent's client, so they join, send heartbeats and usage, and report on
their work over the real protocol. They run nothing, and share this machine with the server.
"""

import argparse
import asyncio
import json
import logging
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

import msgspec
import psutil
import uvloop
from websockets.asyncio.client import connect

from benchmarks import workloads
from cluster.agent.client import Client, Outbox
from cluster.agent.protocol import AllocationStatus, CardUsage, RunState, Sample, Usage
from cluster.nodespec import read_cluster
from tests.gateway.system import no_engine
from tests.support.servers import running_up
from tests.support.stack import running_stack

JOINING_AT_ONCE = 100
INSTANCES = 25  # Of each job.


class SimulatedAgent:
    name = "agent"
    wants_documents = False

    def __init__(self, spec, arrivals):
        self.outbox = Outbox(spec)
        self.connections = 0
        self.connected = asyncio.Event()
        self._arrivals = arrivals
        self._running = set()

    def allocations(self):
        return self._running

    def desire(self, desired, first):
        self.connections += first
        self.connected.set()
        for work in desired.run:
            self._arrivals.setdefault(work.id, (work.job, time.monotonic()))
            self._running.add(work.id)
            self.outbox.report(AllocationStatus(work.id, 1, RunState.RUNNING, work.version, True))
        for key in desired.stop:
            self._running.discard(key)
            self.outbox.report(AllocationStatus(key, 2, RunState.STOPPED))

    async def sample(self):
        def used():
            return random.randrange(100, 4000)

        cards = {card.id: CardUsage(used(), 50, 60, 200) for card in self.outbox.spec.devices}
        work = {key: Usage(used(), used()) for key in self._running}
        return Sample(time.time(), Usage(used(), used(), used(), cards), work)


class Frame(msgspec.Struct):
    type: str


class Fleet:
    def __init__(self, server, web, folder):
        self.server, self.web, self.folder = server, psutil.Process(web.process.pid), folder
        self.agents, self.tasks = [], []
        self.arrivals = {}  # By allocation: its job, and when its agent was first told of it.
        self.frames = {}  # How many of each type the maps were sent.

    async def get(self, path, **query):
        reply = await asyncio.to_thread(self.server.http.get, f"/api/{path}", params=query)
        return reply.raise_for_status().json()

    async def measure(self, work):
        """What the web process spends while `work` runs, beside what that gives."""
        before, started = sum(self.web.cpu_times()[:2]), time.monotonic()
        result = await work
        used, seconds = sum(self.web.cpu_times()[:2]) - before, time.monotonic() - started
        return (result or {}) | {
            "seconds": round(seconds, 1),
            "web_cpu_s": round(used, 2),
            "web_percent_of_a_core": round(100 * used / seconds, 1),
            "web_rss_mb": round(self.web.memory_info().rss / 1e6),
        }

    async def join(self, specs):
        token, turns = self.server.join_token(), asyncio.Semaphore(JOINING_AT_ONCE)

        async def join_one(spec):
            async with turns:
                self.agents.append(agent := SimulatedAgent(spec, self.arrivals))
                client = Client(self.server.url, agent, self.folder / f"{spec.name}.json", token)
                self.tasks.append(asyncio.create_task(client.run()))
                await asyncio.wait_for(agent.connected.wait(), 300)

        await asyncio.gather(*map(join_one, specs))

    async def open_maps(self, count):
        address = f"ws{self.server.url.removeprefix('http')}/api/live"
        headers = {"Authorization": f"Bearer {self.server.token}"}

        async def follow(revision):
            options = {"additional_headers": headers, "proxy": None, "max_size": None}
            async with connect(address, **options) as socket:
                await socket.send(json.dumps({"type": "resume", "since": revision}))
                async for text in socket:
                    kind = msgspec.json.decode(text, type=Frame).type
                    self.frames[kind] = self.frames.get(kind, 0) + 1

        for _ in range(count):
            self.tasks.append(asyncio.create_task(follow((await self.get("map"))["revision"])))

    async def place(self, jobs, seconds):
        submitted, started = {}, time.monotonic()
        for number, job in enumerate(jobs):
            await asyncio.sleep(started + seconds * number / len(jobs) - time.monotonic())
            submitted[job.name] = time.monotonic()
            post = self.server.http.post
            (
                await asyncio.to_thread(post, "/api/jobs", json={"source": job.hcl})
            ).raise_for_status()
        wanted, deadline, running = sum(job.instances for job in jobs), time.monotonic() + 120, 0
        while running < wanted and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
            running = (await self.get("allocations", status="running", limit=1))["total"]
        delays = [at - submitted[job] for job, at in self.arrivals.values()]
        return {
            "allocations": wanted,
            "reported_running": running,
            "submit_to_agent_median_s": round(statistics.median(delays), 3),
            "submit_to_agent_p99_s": round(statistics.quantiles(delays, n=100)[-1], 3),
        }

    async def restart(self, web):
        """Every agent dials again at once."""
        for task in self.tasks[len(self.agents) :]:  # The maps.
            task.cancel()
        await asyncio.to_thread(web.kill)
        for agent in self.agents:
            agent.connected.clear()
        await asyncio.to_thread(web.start)
        self.web = psutil.Process(web.process.pid)

    async def all_connected(self):
        await asyncio.wait_for(asyncio.gather(*(a.connected.wait() for a in self.agents)), 300)


async def run(server, web, folder, options):
    fleet = Fleet(server, web, folder)
    specs = read_cluster(json.dumps(workloads.fleet(options.agents, options.seed))).nodes
    jobs = workloads.bulk(options.seed, max(1, options.agents * 5 // INSTANCES), INSTANCES)
    result = {"agents": options.agents, "maps": options.maps}
    result["empty"] = await fleet.measure(asyncio.sleep(2))
    result["joining"] = await fleet.measure(fleet.join(specs))
    result["heartbeats_and_usage"] = await fleet.measure(asyncio.sleep(options.seconds / 2))
    result["opening_maps"] = await fleet.measure(fleet.open_maps(options.maps))
    result["placing"] = await fleet.measure(fleet.place(jobs, options.seconds))
    result["steady"] = await fleet.measure(asyncio.sleep(options.seconds / 2))
    result["frames_to_maps"] = dict(fleet.frames)
    result["nodes_with_usage"] = len((await fleet.get("fleet/usage"))["nodes"])
    result["reconnections"] = sum(agent.connections - 1 for agent in fleet.agents)
    result["sockets_that_gave_up"] = sum(task.done() for task in fleet.tasks)
    await fleet.restart(web)
    result["returning_after_kill_9"] = await fleet.measure(fleet.all_connected())
    result["any_node_lost"] = bool((await fleet.get("audit", action="node.lost"))["items"])
    for task in fleet.tasks:
        task.cancel()
    await asyncio.gather(*fleet.tasks, return_exceptions=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument("--maps", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=120, help="To place 5 instances a node.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--standalone", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # Each agent would tell of the server's restart.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        standalone = options.standalone
        with (
            running_up(folder, env=no_engine(folder)) if standalone else running_stack(folder) as it
        ):
            result = uvloop.run(run(it, it if standalone else it.webs[0], folder, options))
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
