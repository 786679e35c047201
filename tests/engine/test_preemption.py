from scheduling import engine
from tests.engine.bench import (
    Bench,
    block,
    card,
    cards_of,
    gpus,
    job,
    node,
    nodes_of,
    verdicts,
    why,
)

ON = block("scheduler", preemption=True)


def ranked(name, priority, **rest):
    return job(name, top=f"priority = {priority}", **rest)


def victims(plan):
    return sorted(stop.job for stop in plan.preempted)


def test_preemption_frees_cards_and_the_victim_returns():
    bench = Bench(ON, node("n", gpus("a", "b")))
    low, high = (
        ranked("low", 20, type="batch", asks=card(count=2)),
        ranked("high", 90, asks=card() * 2),
    )
    bench.run(low)
    plan = bench.run(high)
    assert (victims(plan), cards_of(plan.placed[0]), plan.placed[0].after) == (
        ["low"],
        ["a", "b"],
        (1,),
    )
    assert verdicts(bench.plan(low)) == [(1, "waiting")]
    bench.stop(high)
    assert bench.plan(low).placed


def test_nothing_is_evicted_unless_it_is_on_and_the_gap_is_ten():
    for settings, priority, evicts in ((ON, 60, True), (ON, 59, False), ("", 100, False)):
        bench = Bench(settings, node("n", cores=1))
        bench.run(job("low", cpu=2500))
        assert bool(bench.plan(ranked("high", priority)).preempted) is evicts


def test_it_evicts_the_least():
    bench = Bench(ON, node("n", memory="10 GiB"))
    for name, gib in {"a": 1, "b": 1, "c": 3, "d": 5}.items():
        bench.run(ranked(name, 10, memory=gib * 1024))
    for gib, expected in ((1, ["b"]), (2, ["c"]), (4, ["d"]), (6, ["b", "d"])):
        assert victims(bench.plan(ranked("high", 90, memory=gib * 1024))) == expected
    assert victims(bench.plan(ranked("high", 90, memory=11 * 1024))) == []


def test_it_prefers_the_lowest_priority_across_nodes():
    bench = Bench(ON, node("n", count=3, cores=1))
    for priority in (40, 10, 30):
        bench.run(ranked(f"p{priority}", priority, cpu=2500))
    assert victims(bench.plan(ranked("high", 90, count=2, cpu=2000))) == ["p10", "p30"]


def test_it_frees_a_port_and_a_licence_held_elsewhere():
    licence = block("resource", "matlab", type="scalar", amount=1)
    bench = Bench(ON, licence, node("a"), node("b"))
    port = block("network", body=block("port", "http", static=80))
    on_a, on_b = (block("constraint", attribute="${node.unique.name}", value=n) for n in "ab")
    bench.run(ranked("licensed", 10, group=on_a, asks="matlab = 1"))
    bench.run(ranked("web", 10, group=on_b + port))
    bench.run(ranked("bystander", 10, group=on_b))
    plan = bench.plan(ranked("high", 90, group=on_b + port, asks="matlab = 1"))
    assert (victims(plan), plan.placed[0].after) == (["licensed", "web"], (1, 2))


def test_room_is_kept_for_a_large_job_only_where_it_will_come():
    bench, large = Bench(node("n", count=2, cores=1)), job("large", cpu=2500)
    bench.run(job("for-ever", cpu=2000))
    small = job("small", type="batch", cpu=1000)
    bench.run(small)
    kept = engine.reserve(bench.snapshot, large)
    assert kept.nodes == ("n-1",)
    bench.snapshot.reservations = (kept,)
    assert "room is kept for a job that has waited longer: n-1 for large" in why(
        bench.plan(job("next", cpu=1000))
    )
    assert nodes_of(bench.plan(ranked("urgent", 51, cpu=1000))) == ["n-1"]
    bench.stop(small)
    assert nodes_of(bench.run(large)) == ["n-1"]
    assert engine.reserve(bench.snapshot, job("another", cpu=2500)) is None


def test_a_victim_that_frees_both_the_node_and_a_licence_is_the_only_one():
    licences = block("resource", "matlab", type="scalar", amount=2)
    bench = Bench(ON, licences, node("a", cores=1), node("b", cores=1))
    on_a, on_b = (block("constraint", attribute="${node.unique.name}", value=n) for n in "ab")
    bench.run(ranked("small", 10, group=on_a, asks="matlab = 1"))
    bench.run(ranked("large", 10, group=on_b, cpu=2500, asks="matlab = 1"))
    plan = bench.plan(ranked("high", 90, group=on_b, asks="matlab = 1"))
    assert (victims(plan), nodes_of(plan)) == (["large"], ["b"])
