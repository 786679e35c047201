"""`bayplan replay`: how well each algorithm packs a trace of GPU requests."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from bayplan.cli.files import read_text
from bayplan.cli.options import AsJson
from bayplan.cli.output import print_json, table
from cluster.problems import InvalidInput, Place, Problem

if TYPE_CHECKING:
    from cluster.nodespec.spec import Algorithm
    from scheduling.replay.protocol import Experiment, Outcome


def replay(
    nodes: Annotated[Path, typer.Option(help="A CSV file: cpu_milli, memory_mib, gpu, model.")],
    pods: Annotated[
        Path, typer.Option(help="A CSV file: cpu_milli, memory_mib, num_gpu, gpu_milli, gpu_spec.")
    ],
    seed: Annotated[int, typer.Option(min=0, help="Orders the nodes and the pods.")] = 0,
    chart_file: Annotated[
        Path | None, typer.Option("--chart", help="Compare binpack with spread, in this SVG file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Place a trace's pods until they ask for 130% of its GPUs. It needs no server."""
    from cluster.nodespec.spec import Algorithm
    from scheduling.replay.chart import chart
    from scheduling.replay.protocol import prepare
    from scheduling.replay.trace import read_machines, read_pods

    machines = read_machines(read_text(nodes), str(nodes))
    experiment = prepare(machines, read_pods(read_text(pods), str(pods)), seed)
    # Every pod is a job of its own, so least_instances would do just what spread does.
    algorithms = (Algorithm.BINPACK, Algorithm.SPREAD) if chart_file else (Algorithm.BINPACK,)
    outcomes = {str(algorithm): _run(experiment, algorithm) for algorithm in algorithms}
    if as_json:
        binpack = msgspec.structs.asdict(outcomes[Algorithm.BINPACK])
        others = {name: it for name, it in outcomes.items() if name != Algorithm.BINPACK}
        print_json({"seed": seed, "pods": len(experiment.arrivals), **binpack, "others": others})
    else:
        rows = (
            (name, f"{it.gpu_allocated_percent:.2f}%", it.pods_placed, it.multi_gpu_pods_placed)
            for name, it in outcomes.items()
        )
        table(rows, ("Algorithm", "GPUs allocated", "Pods placed", "Of them multi-GPU"))
    if chart_file:
        try:
            chart_file.write_text(chart(outcomes), "utf-8")
        except OSError as error:
            raise InvalidInput(Problem(str(error.strerror), Place(str(chart_file)))) from None


def _run(experiment: "Experiment", algorithm: "Algorithm") -> "Outcome":
    from scheduling.replay.cluster import TraceCluster
    from scheduling.replay.protocol import measure

    cluster = TraceCluster(experiment.machines, algorithm)
    with typer.progressbar(
        experiment.arrivals,
        label=algorithm,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        update_min_steps=50,
    ) as arrivals:
        return measure(experiment.capacity, arrivals, lambda pod: bool(cluster.start(pod)))
