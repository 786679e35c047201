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
    task,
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


GANG = block("placement", gang=True)


def at(*names):
    return block(
        "constraint", attribute="${node.unique.name}", operator="regexp", value="|".join(names)
    )


def test_a_gang_is_evicted_whole_and_its_room_is_used_before_more_is_taken():
    bench = Bench(ON, node("n", gpus("a"), count=4))
    bench.run(ranked("gang", 10, count=3, group=GANG, asks=card()))
    bench.run(ranked("single", 20, asks=card()))
    for count in (1, 3):
        plan = bench.plan(ranked("high", 90, count=count, asks=card()))
        assert (victims(plan), len(plan.placed)) == (["gang"] * 3, count)


def test_a_gang_costs_all_of_its_instances_when_a_node_is_chosen():
    bench = Bench(ON, node("n", count=4, cores=1))
    bench.run(ranked("gang", 10, count=3, group=GANG, cpu=1500))
    bench.run(ranked("pair", 10, count=2, cpu=1200))
    assert victims(bench.plan(ranked("high", 90, cpu=2500))) == ["pair", "pair"]


def test_a_gang_costs_all_of_its_instances_among_the_victims_on_one_node():
    bench = Bench(ON, node("a", memory="4 GiB"), node("b", memory="4 GiB"))
    bench.run(ranked("pair", 10, count=2, group=at("a"), memory=1024))
    bench.run(ranked("gang", 10, count=3, group=GANG, memory=2048))
    for gib, expected in ((2, ["pair"] * 2), (4, ["gang"] * 3 + ["pair"] * 2)):
        assert victims(bench.plan(ranked("high", 90, group=at("a"), memory=gib * 1024))) == expected


def test_a_gang_goes_whole_for_a_cluster_wide_resource():
    licences = block("resource", "matlab", type="scalar", amount=2)
    bench = Bench(ON, licences, node("n", count=2, cores=1))
    bench.run(ranked("gang", 10, count=2, group=GANG, cpu=2500, asks="matlab = 1"))
    plan = bench.plan(ranked("high", 90, asks="matlab = 1"))
    assert (victims(plan), len(plan.placed)) == (["gang"] * 2, 1)


def test_a_gang_takes_in_other_groups_only_if_it_is_set_on_the_job():
    chief = block("group", "chief", body=task())
    for level, expected in (("job", ["chief", "main", "main"]), ("group", ["main", "main"])):
        bench = Bench(ON, node("n", gpus("a"), count=2))
        top, group = (chief + GANG, "") if level == "job" else (chief, GANG)
        bench.run(job("gang", count=2, top=top, group=group, asks=card()))
        plan = bench.plan(ranked("high", 90, asks=card()))
        assert sorted(stop.group for stop in plan.preempted) == expected


def test_a_gang_is_safe_if_one_instance_runs_where_preemption_is_off():
    only_spot = block("scheduler", body=block("node_class", "spot", preemption=True))
    bench = Bench(only_spot, node("a", 'node_class = "spot"', cores=1), node("b", cores=1))
    high = ranked("high", 90, cpu=2500)
    for group, expected in (("", ["low"]), (GANG, [])):
        bench.run(ranked("low", 10, count=2, group=group, cpu=2500))
        assert victims(bench.plan(high)) == expected


def test_a_full_fleet_of_hundreds_makes_room():
    bench = Bench(ON, node("n", cores=1, count=300))
    bench.run(ranked("low", 20, count=300, cpu=2500))
    assert victims(bench.plan(ranked("high", 90, count=2, cpu=2500))) == ["low", "low"]


def test_cards_that_are_freed_are_packed_though_other_nodes_have_none():
    bench = Bench(ON, node("g", gpus("a")), node("plain"))
    bench.run(ranked("low", 20, asks=card()))
    [placed] = bench.plan(ranked("high", 90, asks=card(share=0.5))).placed
    assert "gap" in placed.score
