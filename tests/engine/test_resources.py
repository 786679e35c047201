import pytest
from msgspec.structs import replace

from cluster.features import Feature
from cluster.nodespec import read_cluster
from scheduling import engine
from scheduling.engine.state import Node
from tests.engine.bench import (
    Bench,
    block,
    card,
    env_of,
    gpus,
    job,
    node,
    nodes_of,
    task,
    verdicts,
    why,
)


def scalar(name, amount):
    return block("resource", name, type="scalar", amount=amount)


def addresses(begin, end):
    return block("resource", "ip", type="ip-range", begin=begin, end=end)


def ports(*bodies):
    return block("network", body="".join(block("port", f"p{i}", **b) for i, b in enumerate(bodies)))


def spec_of(text):
    return read_cluster(text).nodes[0]


TOKENS = block("resource", "token", type="set", body='items = ["hunter2", "swordfish"]')


def test_fractions_add_up_exactly():
    bench, spec = Bench(node("n", scalar("part", 0.3))), job(count=4, asks="part = 0.1")
    for _ in range(20):
        assert len(bench.run(spec).placed) == 3
        bench.stop(spec)
        assert bench.snapshot.booked("n")["part"] == 0


def test_widening_a_pool_keeps_its_bookings():
    bench = Bench(node("n", addresses("10.0.0.1", "10.0.0.2")))
    bench.run(job("old", count=2, asks="ip = 1"))
    bench.snapshot.put_nodes([Node(spec_of(node("n", addresses("10.0.0.1", "10.0.0.8"))))])
    plan = bench.plan(job(count=2, asks="ip = 1"))
    given = [it.tasks["main"].env["NOMAD_RESOURCE_ip"] for it in plan.placed]
    assert given == ["10.0.0.3", "10.0.0.4"]


def test_a_node_that_reports_less_than_is_held_takes_no_more_of_it():
    bench = Bench(node("n", addresses("10.0.0.1", "10.0.0.2")))
    bench.run(job("old", asks="ip = 1"))
    moved = spec_of(node("n", addresses("10.0.0.2", "10.0.0.9")))
    assert engine.conflicts(bench.snapshot, moved) == ["ip 10.0.0.1 is held by old/main[0] on n"]
    bench.snapshot.put_nodes([Node(moved)])
    assert "fewer items are declared" in why(bench.plan(job(asks="ip = 1")))


def test_an_edit_names_who_holds_what_it_would_remove():
    bench = Bench(node("n", gpus("g") + scalar("slots", 4)))
    bench.run(job(memory=2048, asks="slots = 3\n" + card()))
    assert (
        engine.conflicts(bench.snapshot, spec_of(node("n", gpus("g") + scalar("slots", 3)))) == []
    )
    assert engine.conflicts(bench.snapshot, spec_of(node("n", memory="1 GiB"))) == [
        "memory: 2 GiB is held by app/main[0], and there would be 1 GiB on n",
        "slots is held by app/main[0] on n",
        "g is held by app/main[0] on n",
    ]


def test_an_ipv6_network_is_counted_like_a_small_one():
    bench = Bench(node("n", addresses("fd00::", "fd00::ffff:ffff:ffff:ffff")))
    assert env_of(bench.plan(job(asks="ip = 2")))["NOMAD_RESOURCE_ip"] == "fd00::,fd00::1"


def test_secret_items_are_masked_except_for_the_task():
    bench, spec = Bench(node("n", TOKENS)), job(count=3, asks="token = 1")
    plan = bench.plan(spec)
    assert "hunter2" not in repr(plan)
    assert "token: needs 1, 0 free of 2 on n, held by app/main[0], app/main[1]" in why(plan)
    where = bench.snapshot.nodes["n"].spec
    env = engine.task_env(where, {}, spec.groups[0], plan.placed[0].booking, reveal=True)
    assert env["main"]["NOMAD_RESOURCE_token"] == "hunter2"


def test_cluster_wide_resources_are_counted_across_nodes():
    bench = Bench(scalar("matlab", 5), addresses("10.0.0.1", "10.0.0.9"), node("n", count=4))
    plan = bench.run(job(count=6, asks="matlab = 1\nip = 1"))
    assert len({it.tasks["main"].env["NOMAD_RESOURCE_ip"] for it in plan.placed}) == 5
    assert plan.unplaced[0].short_of == ("matlab",)
    assert "0 free of 5 in the cluster" in why(plan)
    smaller = read_cluster(scalar("matlab", 4) + addresses("10.0.0.1", "10.0.0.9")).resources
    assert "matlab: 5 is held by" in engine.cluster_conflicts(bench.snapshot, smaller)[0]


NEVER = {
    "an unknown name": ("bandwith = 1", 'did you mean "bandwidth"'),
    "no unit where one is needed": ("bandwidth = 10", "counted in Gbps"),
    "another dimension": ('bandwidth = "1 GiB"', "counted in Gbps"),
    "more than there is": ('bandwidth = "26 Gbps"', "only 25 Gbps in all"),
    "a secret by name": ('token = ["hunter2"]', "secret"),
    "a part of an item": ("token = 0.5", "whole number"),
    "an address outside the range": ('ip = ["10.0.0.9"]', "ip 10.0.0.9 is not offered"),
    "too many items": ("ip = 100000", "at most 4096"),
}


@pytest.mark.parametrize(("asks", "cause"), NEVER.values(), ids=NEVER)
def test_requests_that_can_never_be_met(asks, cause):
    offers = scalar("bandwidth", "25 Gbps") + TOKENS + addresses("10.0.0.1", "10.0.0.2")
    plan = Bench(node("n", offers)).plan(job(asks=asks))
    assert verdicts(plan) == [(1, "never")]
    assert cause in why(plan)


def test_reserved_memory_is_off_limits_and_memory_max_is_not_summed():
    bench = Bench(node("n", block("reserved", memory=2000), memory="8000 MiB"))
    plan = bench.plan(job(count=4, memory=2000, asks="memory_max = 4000"))
    assert len(plan.placed) == 3
    assert "memory: needs 2000 MiB, 0 MiB free of 6000 MiB" in why(plan)


def test_an_impossible_memory_max_leaves_the_old_version_running():
    bench = Bench(node("large", memory="256 GiB"), node("a-small", memory="128 GiB"))
    assert nodes_of(bench.run(job(asks="memory_max = 163840"))) == ["large"]
    plan = bench.plan(job(asks="memory_max = 3221225472000"))
    assert (plan.stopped, verdicts(plan), plan.unplaced[0].kept) == ((), [(1, "never")], 1)
    assert "largest first: large has 256 GiB" in why(plan)


def test_a_group_books_its_busiest_phase():
    tasks = (
        task("before", memory=1500, body=block("lifecycle", hook="prestart"))
        + task("main", memory=1000)
        + task("beside", memory=1000, body=block("lifecycle", hook="poststart", sidecar=True))
        + task("after", memory=500, body=block("lifecycle", hook="poststop"))
    )
    plan = Bench(node("n", memory="5000 MiB")).plan(job(count=3, tasks=tasks))
    assert [it.booking.amounts["memory"] for it in plan.placed] == [2000, 2000]


def test_pinned_cores_book_their_megahertz():
    plan = Bench(node("n", cores=4)).plan(job(count=3, cpu=0, asks="cores = 2"))
    assert [it.tasks["main"].env["NOMAD_CPU_CORES"] for it in plan.placed] == ["0-1", "2-3"]
    assert plan.placed[0].booking.amounts["cpu"] == 5000


def test_a_port_never_takes_what_a_narrower_one_needs():
    asks = ports({}, {"range": "20000-20001"}, {"static": 20000, "to": 80})
    env = env_of(Bench(node("n")).plan(job(group=asks)))
    assert [env[f"NOMAD_HOST_PORT_p{i}"] for i in range(3)] == ["20002", "20001", "20000"]
    assert env["NOMAD_PORT_p2"] == "80"


def test_each_node_has_its_own_reason():
    rack = block("meta", rack="r1")
    others = block("meta", rack="r2")
    bench = Bench(
        node("n1", others), node("n2", others), node("n3", rack, memory="1 GiB"), node("n4", rack)
    )
    wish = block("constraint", attribute="${meta.rack}", value="r1") + ports({"static": 8080})
    bench.run(job("web", memory=2048, group=wish))
    spec = job(memory=2048, group=wish)
    assert {r.examples: r.message for r in bench.plan(spec).unplaced[0].reasons} == {
        ("n1", "n2"): 'constraint ${meta.rack} = r1: n1, n2 have "r2"',
        ("n3",): "memory: needs 2 GiB, but there is only 1 GiB in all on n3",
        ("n4",): "port 8080 is held by web/main[0] on n4",
    }
    assert engine.judge(bench.snapshot, spec, "n4")[0].reasons == (
        "port 8080 is held by web/main[0] on n4",
    )


def test_a_volume_for_each_instance():
    bench = Bench(
        *(node(n, block("host_volume", f"data[{i}]", path="/d")) for i, n in enumerate("ba"))
    )
    volume = block("volume", "data", type="host", source="data", per_alloc=True)
    plan = bench.plan(job(count=3, group=volume))
    assert nodes_of(plan) == ["b", "a"]
    assert 'needs host volume "data[2]"' in why(plan)


def test_an_empty_cluster_says_so():
    plan = Bench("").plan(job())
    assert (verdicts(plan), why(plan)) == ([(1, "never")], "the cluster has no nodes")


@pytest.mark.parametrize(("shared", "own"), [(TOKENS, ""), ("", TOKENS)])
def test_secret_items_never_go_to_an_executor_that_cannot_keep_them(shared, own):
    bench = Bench(shared, node("n", own + addresses("10.0.0.1", "10.0.0.2")))
    spec = replace(bench.snapshot.nodes["n"].spec, lacks=(Feature.SECRET_ITEMS,))
    bench.snapshot.put_nodes([Node(spec)])
    assert (
        why(bench.plan(job(asks="token = 1"))) == 'the secret items of "token": not possible on n'
    )
    assert bench.plan(job(asks="ip = 1")).placed


def test_much_free_memory_is_told_in_gib():
    bench = Bench(node("n", memory="1 TiB"))
    bench.run(job("first", memory=512 * 1024 + 1))
    assert "needs 512 GiB, 511.9 GiB free of 1 TiB" in why(bench.plan(job(memory=512 * 1024)))
