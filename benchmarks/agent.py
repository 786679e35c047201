"""How soon a submitted command runs, and what an idle agent costs. Prints JSON.

uv run python -m benchmarks.agent
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.gateway.system import Agent, joined_by, no_engine
from tests.support.processes import wait_for
from tests.support.servers import running_up


def start_one(cluster, name, folder):
    """Seconds from the submit until the task reads the clock, and until it is reported."""
    stamp, submitted = folder / name, time.time()
    cluster.run(name, f"date +%s.%N > {stamp}; exec sleep 600")
    while not (running := cluster.get("allocations", job=name, status="running")["items"]):
        assert time.time() < submitted + 60, f"{name} did not start"
        time.sleep(0.01)
    reported = time.time()
    ran = float(wait_for(lambda: stamp.exists() and stamp.read_text()))
    assert len(running) == 1
    cluster.clear()
    return ran - submitted, reported - submitted


def idle_cost(agent, seconds):
    process = psutil.Process(agent.process.pid)
    before, started = sum(process.cpu_times()[:4]), time.monotonic()
    time.sleep(seconds)
    used = sum(process.cpu_times()[:4]) - before
    return {
        "seconds": seconds,
        "percent_of_a_core": round(100 * used / (time.monotonic() - started), 2),
        "rss_mb": round(process.memory_info().rss / 1e6, 1),
    }


def summary(seconds):
    return {"median_s": round(statistics.median(seconds), 3), "max_s": round(max(seconds), 3)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=30)
    parser.add_argument("--idle-seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            running_up(folder, env=no_engine(folder)) as server,
            joined_by(server, Agent(folder, "a", server)) as cluster,
        ):
            starts = [start_one(cluster, f"job-{n}", folder) for n in range(options.jobs)]
            ran, reported = zip(*starts, strict=True)
            result = {
                "jobs": options.jobs,
                "submit_to_command": summary(ran),
                "submit_to_reported_running": summary(reported),
                "idle_agent": idle_cost(cluster.agents["a"], options.idle_seconds),
            }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
