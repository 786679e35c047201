import msgspec
import pytest
from msgspec.structs import replace

from scheduling.engine import Demand
from tests.engine.bench import Bench, block, card, cards_of, gpus, job, node, nodes_of


def cards(name, count, **kind):
    return gpus(*(f"{name}{i}" for i in range(count)), **kind)


def teach(bench, *specs):
    for spec in specs:
        bench.snapshot.demand = bench.snapshot.demand.after(spec)


def test_with_no_history_cards_are_taken_from_one_node():
    bench = Bench(*(node(name, cards(name, 4), cores=32) for name in "ab"))
    used = [nodes_of(bench.run(job(f"j{i}", cpu=8000, asks=card())))[0] for i in range(4)]
    assert used == ["a"] * 4


def test_a_share_leaves_the_gap_that_past_shares_can_use():
    def chosen(usual):
        bench = Bench(node("n", cards("g", 2)))
        bench.run(job("x", asks=card(share=0.5, among="g0")))
        bench.run(job("y", asks=card(share=0.3, among="g1")))
        teach(bench, job(count=32, asks=card(share=usual)))
        return cards_of(bench.plan(job(asks=card(share=0.2))).placed[0])

    assert (chosen(0.5), chosen(0.7)) == (["g1"], ["g0"])


def test_work_that_takes_any_card_leaves_the_model_that_others_insist_on():
    bench = Bench(node("a", cards("a", 1, model="H100")), node("b", cards("b", 1)))
    assert nodes_of(bench.plan(job(asks=card()))) == ["a"]
    picky = card(body=block("constraint", attribute="${device.model}", value="H100"))
    teach(bench, job(count=8, asks=picky))
    assert nodes_of(bench.plan(job(asks=card()))) == ["b"]


def test_other_work_leaves_the_cpu_that_free_cards_need():
    bench = Bench(node("a", cards("a", 4), cores=8), node("b", cards("b", 1), cores=9))
    teach(bench, job(count=8, cpu=5000, asks=card()))
    assert nodes_of(bench.plan(job(cpu=10000))) == ["b"]


def test_what_is_learned_is_bounded_and_survives_being_stored():
    demand, spec = Demand(), job(asks=card(share=0.5))
    group, task = spec.groups[0], spec.groups[0].tasks[0]
    for mhz in range(1, 2000):
        varied = replace(task, resources=replace(task.resources, cpu_mhz=mhz))
        groups = (replace(group, tasks=(varied,)),)
        demand = demand.after(replace(spec, groups=groups))
    assert len(demand.shapes) + len(demand.recent) <= 512 + 128
    assert msgspec.json.decode(msgspec.json.encode(demand), type=Demand) == demand


def test_shares_fill_a_card_before_they_open_another():
    for size, count in ((8, 1), (200, 12)):
        bench = Bench(node("n", cards("g", size)))
        for number in range(12 // count):
            bench.run(job(f"j{number}", count=count, asks=card(share=0.3)))
        held = {cards_of(allocation)[0] for allocation in bench.snapshot.allocations()}
        assert len(held) == 4


def test_separate_shares_leave_cards_whole_in_a_small_cluster():
    bench = Bench(node("n", cards("g", 8)))
    used = [
        cards_of(bench.run(job(f"j{i}", asks=card(memory="7 GiB"))).placed[0]) for i in range(6)
    ]
    assert used == [["g0"]] * 3 + [["g1"]] * 3


@pytest.mark.parametrize("part", [{}, {"memory": "4 GiB"}, {"memory": "10 GiB"}, {"share": 0.5}])
def test_a_large_card_is_left_for_work_that_needs_it(part):
    large, small = gpus("a", model="A100", memory="80 GiB"), gpus("b", memory="16 GiB")
    for bench in (Bench(node("n", large + small)), Bench(node("m", large), node("n", small))):
        assert cards_of(bench.plan(job(asks=card(**part))).placed[0]) == ["b"]


def test_a_node_with_a_broken_card_can_still_be_untouched():
    bench = Bench(node("n", cards("g", 3)))
    known = bench.snapshot.nodes["n"]
    broken, *rest = known.spec.devices
    spec = replace(known.spec, devices=(replace(broken, healthy=False), *rest))
    whole = bench.plan(job(asks=card())).placed[0].score["emptiness"]
    bench.snapshot.put_nodes([replace(known, spec=spec)])
    assert bench.plan(job(asks=card())).placed[0].score["emptiness"] == whole > 0
