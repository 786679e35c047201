import pytest

from scheduling import engine
from scheduling.engine.rebalancing import Goal
from tests.engine.bench import Bench, block, card, gpus, job, node

SPEED = block("resource", "bandwidth", type="scalar", amount="25 Gbps")
SUGGESTIONS = {
    "a job that fits needs none": ({}, []),
    "fewer, or smaller": (
        {"count": 8, "memory": 4096},
        ["fits with count 5", "fits with 2 GiB of memory"],
    ),
    "less memory": ({"memory": 30 * 1024}, ["fits with 22 GiB of memory"]),
    "a lower limit": ({"asks": "memory_max = 99999"}, ["fits with memory_max 22 GiB"]),
    "fewer cards": ({"asks": card(count=4)}, ["fits with 2 of nvidia/gpu"]),
    "less of a card": ({"asks": card(memory="40 GiB")}, ["fits with 24 GiB of a card"]),
    "a custom amount": ({"asks": 'bandwidth = "40 Gbps"'}, ["fits with bandwidth = 25 Gbps"]),
    "no size would help": ({"top": 'datacenters = ["dc9"]', "count": 3}, []),
}


@pytest.mark.parametrize(("asked", "texts"), SUGGESTIONS.values(), ids=SUGGESTIONS)
def test_suggestions(asked, texts):
    bench = Bench(node("n", gpus("a", "b") + SPEED, memory="23000 MiB"))
    assert [it.text for it in engine.suggest(bench.snapshot, job(**asked))] == texts


def running(bench, *specs):
    for spec in specs:
        bench.run(spec)
    return {spec.key: spec for spec in specs}


def carry_out(bench, jobs, proposal):
    moves = {move.id: move.to for move in proposal.moves}
    for spec in reversed(jobs.values()):
        bench.run(spec, moves=moves)


def test_evening_out_is_bounded_and_ends_where_it_said():
    bench = Bench(node("n", count=3))
    jobs = running(bench, *(job(f"j{i}", cpu=2000, memory=3277) for i in range(9)))
    assert len(engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN, max_moves=2).moves) == 2
    proposal = engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN)
    assert [(it.before, it.after) for it in proposal.figures[:2]] == [(90, 30), (0, 30)]
    carry_out(bench, jobs, proposal)
    assert [len(bench.snapshot.allocations_on(f"n-{i}")) for i in range(3)] == [3, 3, 3]
    assert engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN).moves == ()


def test_batch_work_and_work_that_likes_its_node_stay():
    bench = Bench(node("n", count=2))
    liked = block("affinity", attribute="${node.unique.name}", value="n-0")
    jobs = running(bench, job("fond", count=3, group=liked), job("batch", count=3, type="batch"))
    assert engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN).moves == ()


def test_freeing_whole_gpu_nodes():
    bench = Bench(*(node(n, gpus(*(f"{n}{i}" for i in range(4)))) for n in "abc"))
    jobs = running(bench, *(job(f"j{i}", asks=card()) for i in range(12)))
    for spec in list(jobs.values()):
        if bench.running(spec)[0].booking.cards[0].id not in ("a0", "b0", "c0", "c1"):
            bench.stop(jobs.pop(spec.key))
    proposal = engine.rebalance(bench.snapshot, jobs.get, Goal.FREE_GPU_NODES)
    assert [(it.node, it.to) for it in proposal.moves] == [("a", "c"), ("b", "c")]
    assert (proposal.figures[0].before, proposal.figures[0].after) == (0, 2)
    carry_out(bench, jobs, proposal)
    assert len(bench.plan(job("large", count=2, asks=card(count=4))).placed) == 2


def test_evening_out_does_not_empty_a_small_node_into_a_large_one():
    bench = Bench(
        node("small", cores=2, memory="4 GiB"), node("large", cores=200, memory="400 GiB")
    )
    jobs = running(bench, job("only", cpu=2500, memory=2048))
    bench.run(job("batch", type="batch", cpu=200_000, memory=160 * 1024))
    assert bench.counts(*jobs.values()) == {"small": 1}
    assert engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN).moves == ()


def test_evening_out_keeps_plain_work_off_gpu_nodes():
    bench = Bench(node("gpu", gpus("a")), node("n", count=2))
    jobs = running(bench, *(job(f"j{i}", cpu=2000, memory=3277) for i in range(6)))
    proposal = engine.rebalance(bench.snapshot, jobs.get, Goal.EVEN)
    assert [(it.node, it.to) for it in proposal.moves] == [("n-0", "n-1")] * 3
