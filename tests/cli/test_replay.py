from xml.etree import ElementTree

import pytest

from benchmarks.baselines import BestFit, FragmentationGradientDescent
from cluster.nodespec.spec import Algorithm
from scheduling.replay.cluster import TraceCluster
from scheduling.replay.protocol import measure, prepare
from scheduling.replay.trace import read_machines, read_pods
from tests.cli.command import bayplan
from tests.support.needs import shared

NODES = "sn,cpu_milli,memory_mib,gpu,model\n" + "n,64000,262144,2,T4\n" * 5
PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec
a,1000,1024,1,300,T4|A10
b,500,64,0,0,
"""


def replay(folder, *options, nodes=NODES, pods=PODS):
    for name, text in (("nodes.csv", nodes), ("pods.csv", pods)):
        (folder / name).write_bytes(text.encode())
    return bayplan(
        "replay", "--nodes", folder / "nodes.csv", "--pods", folder / "pods.csv", *options
    )


def test_three_shares_of_each_card_are_nine_tenths(tmp_path):
    found = replay(tmp_path, "--json", "--chart", tmp_path / "chart.svg").json
    assert found["gpu_allocated_percent"] == 90
    assert len(ElementTree.parse(tmp_path / "chart.svg").findall("{*}polyline")) == 2


SAVED = {
    "on Windows": PODS.replace("\n", "\r\n").replace(",1024,", ", 1024 ,") + ",,,,,\r\n",
    "with semicolons": "sep=;\n" + PODS.replace(",", ";"),
    "with tabs": PODS.replace(",", "\t"),
    "under a title": "Pods, March\n\n" + PODS.replace("cpu_milli", "CPU Milli"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_trace_as_a_spreadsheet_saves_it_gives_the_same_result(saved):
    assert read_pods(saved) == [(1000, 1024, 1, 300, ("A10", "T4")), (500, 64, 0, 0, ())]


MISTAKES = {
    "no header": ("a,1000,1024,1,300", "pods.csv: no row names the columns"),
    "a row of totals": (f"Pods\n\n{PODS}Total,1500,1088,1,300,", "pods.csv:6: this is a row of"),
    "a misspelt column": (PODS.replace("num_gpu", "num_gpus"), 'did you mean "num_gpus"'),
    "a unit": (PODS.replace("1024", "1Gi"), "pods.csv:2: memory_mib must be a whole number"),
    "a short row": (PODS + "c,1\n", "pods.csv:4: this row has 2 columns"),
    "no cards": (PODS.replace("1,300", "0,0"), "no pod asks for a GPU"),
}


@pytest.mark.parametrize(("pods", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line(tmp_path, pods, cause):
    outcome = replay(tmp_path, pods=pods)
    assert outcome.status == 1
    assert cause in outcome.err


def test_binpack_beats_the_published_policies_on_part_of_a_real_trace():
    machines = read_machines(shared("traces/openb_node_list_gpu_node.csv").read_text())[::6]
    pods = read_pods(shared("traces/openb_pod_list_gpuspec25.csv").read_text())
    experiment = prepare(machines, pods, seed=1)

    def allocated(cluster):
        outcome = measure(experiment.capacity, experiment.arrivals, lambda pod: cluster.start(pod))
        return outcome.gpu_allocated_percent

    assert (
        allocated(TraceCluster(experiment.machines, Algorithm.BINPACK))
        > allocated(FragmentationGradientDescent(experiment.machines, pods))
        > allocated(BestFit(experiment.machines))
    )
