import pytest
from msgspec.structs import replace

from scheduling import engine
from scheduling.engine.state import NodeStatus, Phase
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

BY_NODE = block("spread", attribute="${node.unique.id}")


def test_a_rollout_waits_for_health():
    bench, rules = Bench(node("n", count=3)), block("update", max_parallel=2)
    bench.run(job(count=5, group=rules))
    new = job(count=5, group=rules, image="app:2")
    shown = engine.preview(bench.snapshot, new)
    assert (len(shown.plan.placed), shown.plan.deferred, len(shown.forecast.placed)) == (2, 3, 5)
    first = bench.step(new)
    assert all(it.replaces in it.after for it in first.placed)
    assert bench.step(new).placed == ()
    bench.settle()
    assert bench.plan(new, halted=True).placed == ()
    assert len(bench.step(new).placed) == 2


def test_canaries_run_beside_the_old_until_promoted():
    bench, rules = Bench(node("n")), block("update", canary=1)
    old, new = job(count=3, group=rules), job(count=3, group=rules, image="app:2")
    bench.run(old)
    first = bench.run(new)
    assert ([it.canary for it in first.placed], first.stopped, first.deferred) == ([True], (), 3)
    assert [it.id for it in bench.plan(old).stopped] == [4]  # A revert stops only the canary.
    bench.run(new, promoted=True)
    assert [it.owner.runtime for it in bench.running(new)] == [new.groups[0].runtime] * 3


def test_a_rollout_onto_the_jobs_own_cards_does_not_deadlock():
    bench, rules = Bench(node("n", gpus("a", "b"))), block("update", canary=1)
    bench.run(job(count=2, group=rules, asks=card()))
    new = job(count=2, group=rules, asks=card(), image="app:2")
    assert "takes the place of an old one" in bench.run(new).notices[0]
    bench.run(new, promoted=True)
    assert {it.owner.runtime for it in bench.running(new)} == {new.groups[0].runtime}


def test_a_stuck_instance_does_not_hold_up_one_that_can_grow():
    bench = Bench(node("a", memory="1 GiB"), node("b", memory="2 GiB"))
    bench.run(job(count=2, memory=1024))
    plan = bench.step(job(count=2, memory=2048))
    assert (nodes_of(plan), [it.node for it in plan.stopped]) == (["b"], ["b"])
    bench.settle()
    plan = bench.plan(job(count=2, memory=2048))
    assert (plan.stopped, verdicts(plan), plan.unplaced[0].kept) == ((), [(1, "waiting")], 1)


def test_a_successor_waits_only_if_it_needs_what_is_stopping():
    bench, old = Bench(node("n", gpus("a", "b"))), job("old", asks=card())
    bench.run(old)
    bench.step(replace(old, groups=()))
    plan = bench.plan(job(count=2, asks=card()))
    assert [(cards_of(it), it.after) for it in plan.placed] == [(["b"], ()), (["a"], (1,))]


@pytest.mark.parametrize("status", [NodeStatus.DRAINING, NodeStatus.LOST])
def test_replacements_are_spread_too(status):
    bench, spec = Bench(node("n", count=4)), job(count=12, group=BY_NODE)
    bench.run(spec)
    before = bench.running(spec)
    bench.set_status("n-0", status)
    if status is NodeStatus.LOST:
        bench.snapshot.put_allocations(
            replace(a, phase=Phase.LOST) for a in before if a.node == "n-0"
        )
    bench.run(spec)
    assert bench.counts(spec) == {"n-1": 4, "n-2": 4, "n-3": 4}
    assert all(it in bench.running(spec) for it in before if it.node != "n-0")


def test_adding_a_cap_to_a_running_job():
    bench = Bench(node("n", count=2))
    bench.run(job(count=6))
    bench.snapshot.put_nodes(Bench(node("new")).snapshot.nodes.values())
    cap = block(
        "constraint", operator="distinct_property", attribute="${node.unique.id}", value="2"
    )
    capped = job(count=6, group=cap)
    assert not bench.plan(capped).unplaced
    bench.run(capped)
    assert bench.counts(capped) == {"n-0": 2, "n-1": 2, "new": 2}


def test_a_cap_added_to_the_whole_job_parts_its_groups():
    other = block("group", "other", body=task())
    bench = Bench(node("a"))
    bench.run(job(top=other))
    bench.snapshot.put_nodes(Bench(node("b")).snapshot.nodes.values())
    apart = job(top=other + block("constraint", operator="distinct_hosts", value="true"))
    bench.run(apart)
    assert bench.counts(apart) == {"a": 1, "b": 1}


def test_changing_where_a_job_may_run_moves_only_what_must():
    bench = Bench(node("a"), node("b", 'datacenter = "dc2"'))
    bench.run(job(count=2))
    plan = bench.plan(job(count=2, top='datacenters = ["dc2"]'))
    touched = nodes_of(plan), [it.node for it in plan.stopped], [it.node for it in plan.updated]
    assert touched == (["b"], ["a"], ["b"])


def test_a_drain_leaves_batch_work_and_stops_system_work_last():
    bench = Bench(node("n"))
    system, batch = job("logs", type="system"), job(type="batch")
    bench.run(system)
    bench.run(batch)
    bench.set_status("n", NodeStatus.DRAINING)
    assert bench.plan(batch).stopped == bench.plan(system).stopped == ()
    assert bench.plan(batch, at_once=True).unplaced[0].kept == 1
    bench.stop(batch)
    assert len(bench.plan(system).stopped) == 1


def test_a_system_job_waits_only_for_nodes_that_could_run_it():
    bench = Bench(node("free"), node("full", cores=1), node("other", 'datacenter = "dc2"'))
    bench.run(job("filler", cpu=2500, top='datacenters = ["dc1"]'))
    plan = bench.plan(job(type="system", top='datacenters = ["dc1"]'))
    assert (nodes_of(plan), verdicts(plan)) == (["free"], [(1, "waiting")])
    assert why(plan) == "cpu: needs 100 MHz, 0 MHz free of 2500 MHz on full, held by filler/main[0]"


def test_finished_batch_instances_are_not_run_again():
    plan = Bench(node("n")).plan(job(count=3, type="batch"), settled=frozenset({("main", 1)}))
    assert [it.index for it in plan.placed] == [0, 2]


def test_a_gang_is_placed_whole_or_not_at_all():
    bench, gang = Bench(node("n", gpus("a", "b", "c"))), block("placement", gang=True)
    bench.run(job("other", asks=card()))
    for count, verdict in ((3, "waiting"), (4, "never")):
        plan = bench.plan(job(count=count, group=gang, asks=card()))
        assert (plan.placed, verdicts(plan)) == ((), [(count, verdict)])
    spec = job(count=2, top=gang, asks=card())
    plan = bench.plan(
        replace(spec, groups=(*spec.groups, replace(spec.groups[0], name="b", count=1)))
    )
    assert (plan.placed, verdicts(plan)) == ((), [(2, "waiting"), (1, "waiting")])


def test_a_pinned_plan_holds_until_its_card_is_taken():
    bench, spec = Bench(node("n", gpus("a", "b", "c"))), job(asks=card())
    shown = engine.commitment(bench.plan(spec))
    bench.run(job("elsewhere", asks=card(among="c", share=0.5)))
    assert engine.commitment(engine.plan(bench.snapshot, spec, pins=shown.placed)) == shown
    bench.run(job("rival", asks=card(among="a")))
    assert engine.commitment(engine.plan(bench.snapshot, spec, pins=shown.placed)) != shown


@pytest.mark.parametrize(("drained", "halted"), [("n-0", False), ("n-1", False), ("n-1", True)])
def test_a_canary_never_holds_up_a_drain(drained, halted):
    bench, rules = Bench(node("n", count=3)), block("update", canary=1)
    bench.run(job(group=rules))
    new = job(group=rules, image="app:2")
    assert nodes_of(bench.run(new)) == ["n-1"]
    bench.set_status(drained, NodeStatus.DRAINING)
    bench.run(new, halted=halted)
    expected = {"n-1"} if drained == "n-0" else {"n-0"} if halted else {"n-0", "n-2"}
    assert set(bench.counts(new)) == expected


def test_work_that_cannot_leave_a_draining_node_is_warned_of_the_deadline():
    bench = Bench(node("n"))
    bench.run(job())
    bench.set_status("n", NodeStatus.DRAINING)
    (notice,) = bench.plan(job()).notices
    assert "at its deadline is stopped" in notice
