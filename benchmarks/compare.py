"""Run the same workloads on Bayplan and on real Nomad, check the results, and print the ratios.

    uv run python -m benchmarks.compare > result.json
    uv run python -m benchmarks.compare --nodes 500 --seed 2 --only many latency --systems up

JSON goes to standard output, and the table to standard error. A wrong result exits with 1.
`up` is `bayplan up`, and `postgres` is the processes of docker-compose.yml. Each system runs alone,
and commits to disk under $TMPDIR, so keep that on a real disk. Bayplan checks a token on every
request and starts its simulated work. Nomad has no ACLs, and its nodes never report.
"""

import argparse
import json
import os
import platform
import signal
import sys
import time

from rich.console import Console

from benchmarks import targets, workloads
from benchmarks.client import Json
from benchmarks.systems import SYSTEMS
from benchmarks.trial import EXTRAS, WORKLOADS, Trial

FULL_SIZE = 5000


def compare(options: argparse.Namespace) -> Json:
    deadline = time.perf_counter() + options.budget
    fleet = workloads.fleet(options.nodes, options.seed)
    scale = options.scale or min(1, options.nodes / FULL_SIZE)
    machine = {
        "cpus": len(os.sched_getaffinity(0)),
        "load_before": round(os.getloadavg()[0], 2),
        "python": platform.python_version(),
    }
    results = {}
    for name, running in SYSTEMS.items():
        if name in options.systems and time.perf_counter() < deadline:
            print(name, file=sys.stderr)
            with running() as system:
                trial = Trial(system, fleet, options.seed, scale, deadline, options.spread_budget)
                results[name] = trial.run(options.only)
    return {
        "options": vars(options) | {"scale": scale},
        "machine": machine,
        "results": results,
        "ratios": targets.ratios(results),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, rows = parser.add_argument, (*WORKLOADS, *EXTRAS)
    add("--nodes", type=int, default=FULL_SIZE, help="the fleet's size (5000)")
    add("--seed", type=int, default=1, help="fixes the fleet and the jobs (1)")
    add("--scale", type=float, help="of the work (1, or less in step with a smaller fleet)")
    add("--only", nargs="+", choices=rows, default=rows, metavar="ROW", help=", ".join(rows))
    add("--systems", nargs="+", choices=list(SYSTEMS), default=list(SYSTEMS))
    add("--budget", type=float, default=330, help="seconds, after which rows are left out (330)")
    add("--spread-budget", type=float, default=40, help="seconds for `spread` on a system (40)")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwind, so that servers are stopped.
    report = compare(parser.parse_args())

    print(json.dumps(report, indent=2))
    Console(stderr=True, width=120).print(targets.table(report["results"]))
    results = report["results"].items()
    if faults := [f"{name}: {fault}" for name, result in results for fault in result["faults"]]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
