import random
from itertools import combinations, product

import pytest
from msgspec.structs import replace

from scheduling.engine import matching
from scheduling.engine.cards import has_room
from scheduling.engine.matching import Load, Request, match
from scheduling.jobspec.spec import DeviceAsk
from tests.engine.bench import (
    Bench,
    block,
    card,
    cards_of,
    env_of,
    gpus,
    job,
    node,
    task,
    verdicts,
    why,
)


def test_two_tasks_hold_four_different_cards():
    bench = Bench(node("n", gpus("a", "b", "c", "d")))
    plan = bench.plan(job(tasks=task("x", asks=card(count=2)) + task("y", asks=card(count=2))))
    assert (cards_of(plan.placed[0], "x"), cards_of(plan.placed[0], "y")) == (
        ["a", "b"],
        ["c", "d"],
    )
    plan = bench.plan(job(tasks=task("x", asks=card(count=2)) + task("y", asks=card(count=3))))
    assert (plan.placed, verdicts(plan)) == ((), [(1, "never")])
    assert "5 wanted in all" in why(plan)


def test_one_request_spans_models():
    bench = Bench(node("n", gpus("a", model="A") + gpus("b", model="B")))
    assert cards_of(bench.plan(job(asks=card(count=2))).placed[0]) == ["a", "b"]
    assert "2 wanted, 1 matching" in why(bench.plan(job(asks=card("nvidia/gpu/A", count=2))))


def test_an_in_place_update_keeps_its_card():
    bench = Bench(node("n", gpus("g0", "g1")))
    first = job("first", asks=card())
    bench.run(first)
    bench.run(job("a", asks=card()))
    bench.stop(first)
    changed = job("a", asks=card(), group=block("update", max_parallel=3))
    plan = bench.run(changed)
    assert (len(plan.updated), plan.placed, plan.stopped) == (1, (), ())
    assert cards_of(bench.running(changed)[0]) == ["g1"]
    assert cards_of(bench.run(job("b", asks=card())).placed[0]) == ["g0"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_whole_cards_and_shares_never_mix(order):
    setup = task("setup", body=block("lifecycle", hook="prestart"))
    jobs = job("whole", tasks=setup + task(asks=card())), job("part", asks=card(memory="4 GiB"))
    bench = Bench(node("n", gpus("g0", memory="40 GiB")))
    bench.run(jobs[order[0]])
    plan = bench.plan(jobs[order[1]])
    assert verdicts(plan) == [(1, "waiting")]
    assert f"g0 is held by {jobs[order[0]].id}/main[0]" in why(plan)


def test_free_memory_is_counted_per_card():
    bench = Bench(*(node(n, gpus(f"{n}0", f"{n}1", memory="10 GiB")) for n in "ab"))
    plan = bench.plan(job(count=5, asks=card(memory="6 GiB")))
    assert sorted(cards_of(it)[0] for it in plan.placed) == ["a0", "a1", "b0", "b1"]
    assert verdicts(plan) == [(1, "waiting")]
    assert "largest gap is 4 GiB" in why(plan)
    assert env_of(plan)["BAYPLAN_GPU_MEMORY_LIMIT"] == "6144"


def test_a_fraction_books_memory_too():
    bench = Bench(node("n", gpus("g", memory="10 GiB")))
    assert env_of(bench.run(job("a", asks=card(share=0.75))))["BAYPLAN_GPU_MEMORY_LIMIT"] == "7680"
    assert bench.plan(job(asks=card(memory=2560))).placed
    assert not bench.plan(job(asks=card(memory=2561))).placed
    assert "largest gap is 0.25" in why(bench.plan(job(asks=card(share=0.3))))


def test_any_card_leaves_the_one_that_a_sibling_names():
    bench = Bench(node("n", gpus("a", "b")))
    plan = bench.plan(job(tasks=task("any", asks=card()) + task("named", asks=card(among="a"))))
    assert (cards_of(plan.placed[0], "any"), cards_of(plan.placed[0], "named")) == (["b"], ["a"])


def test_a_named_card_is_waited_for_and_an_update_says_what_it_gives_up():
    bench = Bench(node("n", gpus("a", "b", "c")))
    bench.run(job("first", asks=card(count=2, among="a,b")))
    assert "b is held by first/main[0]" in why(bench.plan(job("second", asks=card(among="b"))))
    update = bench.plan(job("first", asks=card(among="b")))
    assert update.placed[0].after == (update.stopped[0].id,)
    assert "replaces the running job" in update.notices[0]
    assert update.notices[1] == "It gives up a on n."


def test_named_cards_must_be_on_one_node():
    bench = Bench(node("m", gpus("a")), node("n", gpus("b")))
    assert verdicts(bench.plan(job(asks=card(among="a,b")))) == [(1, "never")]


def test_an_unhealthy_card_gets_no_work():
    bench = Bench(node("n", gpus("a", "b")))
    known = bench.snapshot.nodes["n"]
    devices = replace(known.spec.devices[0], healthy=False), known.spec.devices[1]
    bench.snapshot.put_nodes([replace(known, spec=replace(known.spec, devices=devices))])
    plan = bench.plan(job(count=2, asks=card()))
    assert [cards_of(it) for it in plan.placed] == [["b"]]
    assert "unhealthy: a" in why(plan)


def test_a_device_affinity_picks_the_node_and_the_card():
    bench = Bench(node("m", gpus("a")), node("n", gpus("b") + gpus("c", model="H100")))
    liked = block("affinity", attribute="${device.model}", value="H100")
    assert cards_of(bench.plan(job(asks=card(body=liked))).placed[0]) == ["c"]


def test_the_step_limit_is_its_own_reason(monkeypatch):
    monkeypatch.setattr(matching, "MAX_STEPS", 2)
    plan = Bench(node("n", gpus("a"))).plan(job(asks=card(share=0.1) * 3))
    assert "steps" in why(plan)


def is_valid(requests, loads, chosen):
    for position, (memory, mib, thousandths) in enumerate(loads):
        asks = [r.ask for r, cards in zip(requests, chosen, strict=True) if position in cards]
        if any(not ask.memory_mib and not ask.thousandths for ask in asks):
            if len(asks) > 1 or mib or thousandths:
                return False
        elif (
            mib + sum(ask.memory_mib or memory * ask.thousandths // 1000 for ask in asks) > memory
            or thousandths + sum(ask.thousandths for ask in asks) > 1000
        ):
            return False
    return all(
        len(set(cards)) == r.ask.count and set(cards) <= set(r.candidates)
        for r, cards in zip(requests, chosen, strict=True)
    )


def test_matching_agrees_with_brute_force():
    rng, outcomes = random.Random(7), []
    parts = [
        {},
        {},
        {"memory_mib": 3},
        {"memory_mib": 6},
        {"thousandths": 300},
        {"thousandths": 700},
    ]
    for _ in range(1500):
        size = rng.randint(1, 5)
        held = [rng.choice([(0, 0), (0, 0), (4, 0), (3, 300)]) for _ in range(size)]
        loads = [Load(rng.choice([10, 12]), *load) for load in held]
        requests = []
        for _ in range(rng.randint(1, 4)):
            ask = DeviceAsk("gpu", rng.choice([1, 1, 2]), **rng.choice(parts))
            suited = rng.sample(range(size), rng.randint((size + 1) // 2, size))
            requests.append(Request(ask, [card for card in suited if has_room(ask, *loads[card])]))
        every_way = product(*(combinations(r.candidates, r.ask.count) for r in requests))
        possible = any(is_valid(requests, loads, way) for way in every_way)
        chosen = match(requests, loads)
        assert (chosen is not None) == possible, (requests, loads)
        assert chosen is None or is_valid(requests, loads, chosen)
        outcomes.append(possible)
    assert 300 < sum(outcomes) < 1200


def test_nodes_that_are_alike_share_one_phrase():
    bench = Bench(*(node(name, gpus(name, model="A")) for name in "ab"), node("plain", count=3))
    assert why(bench.plan(job(asks=card(count=2)))) == (
        'device "nvidia/gpu": 2 wanted, 1 matching on a, b; 2 wanted, 0 matching on plain-0; '
        "this rules out 2 more nodes"
    )
    assert "a, b, plain-0 are in dc1" in why(bench.plan(job(top='datacenters = ["dc9"]')))


def test_the_holder_of_many_cards_is_named_once():
    bench = Bench(node("n", gpus("a", "b", "c", "d")))
    bench.run(job("big", asks=card(count=4)))
    assert why(bench.plan(job(asks=card()))).endswith("on n; 4 cards are held by big/main[0]")


def test_part_of_a_model_name_is_answered_with_the_whole():
    bench = Bench(node("n", gpus("a", model="NVIDIA H100 80GB") + gpus("b", model="NVIDIA L4")))
    hint = '(did you mean "nvidia/gpu/NVIDIA H100 80GB"?)'
    assert hint in why(bench.plan(job(asks=card("nvidia/gpu/h100"))))
    assert "did you mean" not in why(bench.plan(job(asks=card("nvidia/gpu/T4"))))


def test_a_prestart_task_and_a_main_task_each_book_their_own_cards():
    def both(asks):
        before = task("before", asks=asks, body=block("lifecycle", hook="prestart"))
        return job(tasks=before + task(asks=asks))

    one, two = Bench(node("n", gpus("a"))), Bench(node("n", gpus("a", "b")))
    assert verdicts(one.plan(both(card()))) == [(1, "never")]
    assert sorted(cards_of(two.plan(both(card())).placed[0])) == ["a", "b"]
    assert cards_of(one.plan(both(card(share=0.5))).placed[0]) == ["a", "a"]
