"""How much of a cluster's GPUs each policy allocates, on Alibaba's openb traces.

    python -m benchmarks.packing ../shared/traces [--seeds 100 101] [--only default] [--jobs 2]

Besides the four traces it runs the two cases that are hardest for `binpack`: `scarce-cpu`, and
`departures`, where pods also end. It prints JSON.
"""

import argparse
import heapq
import json
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.baselines import Baseline, BestFit, FragmentationGradientDescent
from cluster.nodespec.spec import Algorithm
from scheduling.replay.cluster import TraceCluster
from scheduling.replay.protocol import Experiment, measure, prepare
from scheduling.replay.trace import Pod, read_machines, read_pods

TRACES = ("default", "gpushare40", "multigpu40", "gpuspec25")
CASES = (*TRACES, "scarce-cpu", "departures", "departures-multigpu")
POLICIES = ("binpack", "fgd", "bestfit")
CPU_ONLY_SHARE = 0.3  # Of the pods in `scarce-cpu`.
OFFERED_LOAD = 1.1  # With departures: the GPUs that would be in use if every pod were placed.


def workload(folder: Path, case: str, seed: int) -> list[Pod]:
    trace = case if case in TRACES else "multigpu40" if case.endswith("multigpu") else "default"
    pods = read_pods((folder / f"openb_pod_list_{trace}.csv").read_text())
    if case != "scarce-cpu":
        return pods
    with_cards, without = [p for p in pods if p.cards], [p for p in pods if not p.cards]
    wanted = round(len(with_cards) * CPU_ONLY_SHARE / (1 - CPU_ONLY_SHARE))
    return with_cards + [
        without[i] for i in np.random.default_rng(seed).choice(len(without), wanted)
    ]


def with_departures(
    experiment: Experiment, cluster: TraceCluster | Baseline, seed: int
) -> tuple[float, float]:
    """Lifetimes are exponential. One mean lifetime warms up, and the next two are measured."""
    rng, pods = np.random.default_rng(seed), experiment.arrivals
    lifetime = OFFERED_LOAD * experiment.capacity / fmean(pod.demand for pod in pods)
    running: list[tuple[float, int, int]] = []
    allocated, samples, multi = 0, [], 0
    for now in range(int(3 * lifetime)):
        while running and running[0][0] <= now:
            _, number, demand = heapq.heappop(running)
            cluster.end(number)
            allocated -= demand
        pod, ends = pods[rng.integers(len(pods))], now + rng.exponential(lifetime)
        if started := cluster.start(pod):
            heapq.heappush(running, (ends, started, pod.demand))
            allocated += pod.demand
        if now >= lifetime:
            samples.append(allocated)
            multi += bool(started) and pod.cards > 1
    return 100 * fmean(samples) / experiment.capacity, multi


def run(folder: Path, case: str, policy: str, seed: int) -> tuple[float, float]:
    """The allocated percent, and the multi-GPU pods placed."""
    pods = workload(folder, case, seed)
    machines = read_machines((folder / "openb_node_list_gpu_node.csv").read_text())
    experiment = prepare(machines, pods, seed)
    cluster: TraceCluster | Baseline
    if policy == "fgd":
        cluster = FragmentationGradientDescent(experiment.machines, pods)
    elif policy == "bestfit":
        cluster = BestFit(experiment.machines)
    else:
        cluster = TraceCluster(experiment.machines, Algorithm(policy))
    if case.startswith("departures"):
        return with_departures(experiment, cluster, seed)
    outcome = measure(
        experiment.capacity, experiment.arrivals, lambda pod: bool(cluster.start(pod))
    )
    return outcome.gpu_allocated_percent, outcome.multi_gpu_pods_placed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    options = parser.parse_args()
    runs = list(product([options.folder], options.only, options.policies, options.seeds))
    results = defaultdict(list)
    with ProcessPoolExecutor(options.jobs) as pool:
        for (_, case, policy, _), result in zip(
            runs, pool.map(run, *zip(*runs, strict=True)), strict=True
        ):
            results[case, policy].append(result)
    for (case, policy), found in results.items():
        percents, multi = zip(*found, strict=True)
        figures = {
            "gpu_allocated_percent": round(fmean(percents), 2),
            "seed_deviation": round(float(np.std(percents)), 2),
            "multi_gpu_pods_placed": round(fmean(multi), 1),
        }
        print(json.dumps({"case": case, "policy": policy, "seeds": len(found), **figures}))


if __name__ == "__main__":
    main()
