from collections import Counter

import pytest
from msgspec.structs import replace

from scheduling import engine
from tests.engine.bench import Bench, block, card, gpus, job, node, nodes_of, verdicts, why


def by(attribute, body=""):
    return block("spread", attribute=f"${{{attribute}}}", body=body)


def test_batch_work_fills_one_node_and_a_service_avoids_itself():
    bench = Bench(node("n", count=3, cores=1))
    assert Counter(nodes_of(bench.plan(job(count=30, type="batch")))) == {"n-0": 25, "n-1": 5}
    assert set(Counter(nodes_of(bench.plan(job(count=30)))).values()) == {10}


def test_other_work_keeps_off_gpu_nodes_until_the_rest_are_full():
    bench = Bench(node("a-gpu", gpus("g"), cores=1), node("plain", cores=2))
    assert nodes_of(bench.plan(job(count=3, cpu=2500))) == ["plain", "plain", "a-gpu"]


def test_an_affinity_outweighs_packing():
    bench = Bench(node("tight", cores=1), node("liked", 'node_class = "big"\n' + gpus("g")))
    liked = block("affinity", attribute="${node.class}", value="big", weight=1)
    assert nodes_of(bench.plan(job(count=2, group=liked))) == ["liked", "liked"]


def test_a_target_for_only_one_value():
    bench = Bench(*(node(f"n{i}", f'datacenter = "dc{i}"') for i in (1, 2, 3)))
    plan = bench.plan(
        job(count=12, group=by("node.datacenter", block("target", "dc1", percent=50)))
    )
    assert Counter(nodes_of(plan)) == {"n1": 6, "n2": 3, "n3": 3}


def test_children_spread_as_their_parent():
    bench, template = Bench(node("n", count=4)), job(type="batch", group=by("node.unique.name"))
    children = [replace(template, id=f"app/{i}", parent="app") for i in range(40)]
    assert set(Counter(nodes_of(bench.run(child))[0] for child in children).values()) == {10}


def test_least_instances_is_capped_and_scales_down_from_the_fullest():
    def spec(count):
        rules = block("placement", algorithm="least_instances", max_per_node=3)
        return job(count=count, group=rules)

    bench = Bench(node("n", count=2))
    assert "max_per_node allows 3 instances per node" in why(bench.run(spec(7)))
    bench.snapshot.put_nodes(Bench(node("new")).snapshot.nodes.values())
    bench.run(spec(7))
    bench.run(spec(3))
    assert bench.counts(spec(3)) == {"n-0": 1, "n-1": 1, "new": 1}


def test_one_class_spreads_while_another_packs():
    bench = Bench(
        block("scheduler", body=block("node_class", "app", algorithm="spread")),
        node("app", 'node_class = "app"', count=3),
        node("ml", 'node_class = "ml"', count=3),
    )
    used = Counter()
    for i in range(12):
        wish = block("constraint", attribute="${node.class}", value=("app", "ml")[i % 2])
        used.update(nodes_of(bench.run(job(f"j{i}", group=wish))))
    assert used == {"app-0": 2, "app-1": 2, "app-2": 2, "ml-0": 6}
    assert nodes_of(bench.plan(job())) == ["app-0"]  # Each picks its best; the less booked wins.


def test_spread_weighs_memory_max():
    bench = Bench(block("scheduler", algorithm="spread"), node("n", count=2))
    bench.run(job("soft", asks="memory_max = 30000"))
    assert set(nodes_of(bench.plan(job(count=10)))) == {"n-1"}


def test_fallbacks_are_tried_in_order():
    bench = Bench(*(node(p, f'node_pool = "{p}"', cores=1) for p in ("default", "cloud", "b-last")))
    fallbacks = block("fallback", node_pool="cloud") + block("fallback", node_pool="b-last")
    plan = bench.plan(job(count=4, cpu=2000, group=fallbacks))
    used = [(it.node, it.fallback) for it in plan.placed]
    assert used == [("default", None), ("cloud", 1), ("b-last", 2)]
    assert verdicts(plan) == [(1, "waiting")]


def test_distinct_hosts_on_the_job_counts_every_group():
    spec = job(count=2, top=block("constraint", operator="distinct_hosts", value="true"))
    spec = replace(spec, groups=(*spec.groups, replace(spec.groups[0], name="other")))
    plan = Bench(node("n", count=3)).plan(spec)
    assert (sorted(nodes_of(plan)), verdicts(plan)) == (["n-0", "n-1", "n-2"], [(1, "waiting")])


def test_a_retry_avoids_the_node_that_failed_unless_it_is_the_only_one():
    failed = {("main", 0): "n-0"}
    assert nodes_of(Bench(node("n", count=2)).plan(job(), failed_on=failed)) == ["n-1"]
    assert nodes_of(Bench(node("n-0")).plan(job(), failed_on=failed)) == ["n-0"]


def test_judging_a_node_gives_the_numbers_that_were_used():
    bench, spec = Bench(node("large", cores=16), node("small", cores=1)), job(cpu=1000)
    chosen = bench.plan(spec).placed[0]
    small, large = (engine.judge(bench.snapshot, spec, name)[0] for name in ("small", "large"))
    assert (chosen.node, small.rank, small.score, large.rank) == ("small", 1, chosen.score, 2)


@pytest.mark.parametrize("kind", ["service", "batch"])
@pytest.mark.parametrize("algorithm", ["binpack", "spread", "least_instances"])
def test_placing_in_bulk_equals_scoring_every_node_afresh_each_time(kind, algorithm):
    cluster = [node(f"s{cores}", count=100, cores=cores) for cores in (1, 3, 4)]
    rules = block("placement", algorithm=algorithm)
    whole = job(count=700, type=kind, cpu=400, memory=700, group=rules)
    bench, one_by_one = Bench(*cluster), []
    for count in range(1, 701):
        one_by_one += bench.step(
            replace(whole, groups=(replace(whole.groups[0], count=count),))
        ).placed
    in_bulk = Bench(*cluster).plan(whole).placed
    assert [it.node for it in in_bulk] == [it.node for it in one_by_one]
    assert in_bulk[-1].score == pytest.approx(one_by_one[-1].score)


@pytest.mark.parametrize("algorithm", ["binpack", "spread"])
def test_whole_cards_in_bulk_fill_every_node_exactly(algorithm):
    sizes = {"a": 21, "b": 2, "c": 4}
    cluster = (node(name, gpus(*(f"{name}{i}" for i in range(n)))) for name, n in sizes.items())
    rules = block("placement", algorithm=algorithm)
    plan = Bench(*cluster).plan(job(count=14, type="batch", group=rules, asks=card(count=2)))
    assert Counter(nodes_of(plan)) == {"a": 10, "b": 1, "c": 2}
    assert nodes_of(plan)[:3] == (["a", "b", "c"] if algorithm == "spread" else ["b", "c", "c"])


def test_a_spread_on_plain_text_leaves_other_jobs_alone():
    bench = Bench(node("n", block("host_volume", "data", path="/d")))
    bench.run(job("odd", group=block("spread", attribute="volumes")))
    volume = block("volume", "data", type="host", source="data")
    assert nodes_of(bench.plan(job(group=volume))) == ["n"]


def test_a_node_is_judged_without_the_groups_that_the_plan_removes():
    bench, old = Bench(node("n", cores=1)), job(cpu=2000)
    bench.run(old)
    renamed = replace(old, groups=(replace(old.groups[0], name="renamed"),))
    assert nodes_of(bench.plan(renamed)) == ["n"]
    assert engine.judge(bench.snapshot, renamed, "n")[0].reasons == ()
