"""While a rollout is failed, paused or not promoted, an instance keeps the version that it ran."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cluster.nodespec.spec import SchedulerSpec
from scheduling import actions, engine
from scheduling.api.scratch import what_if
from scheduling.api.values.nodes import WhatIfRequest
from tests.server.site import ADMIN, job, key, node

WEB = key("web")
NO_RETRY = "reschedule {\nattempts = 0\nunlimited = false\n}"


def web(image, update="", rules="", **options):
    group = f"update {{\n{update}\n}}\n{rules}"
    return job("web", **{"count": 3, "cpu": 600, **options}, image=image, group=group)


def running(site):
    """Each instance's index and image."""
    rows = site.allocations("web")
    return sorted(f"{a.index}{a.version.spec.groups[0].tasks[0].config['image']}" for a in rows)


def instance(site, index, version=0):
    [found] = site.allocations("web", index=index, version__number=version)
    return found


def hold(site, state, *, nodes=6, **options):
    """Each node fits one instance. Version 1 has reached index 0, and goes no further."""
    update = "canary = 1" if "canary" in state else ""
    site.join(node("n", count=nodes))
    site.run(web("a", update, **options))
    site.submit(web("b", update, **options))
    if "failed" in state:
        actions.fail_rollout(ADMIN, WEB)
    elif "paused" in state:
        actions.pause_rollout(ADMIN, WEB)
    site.settle()


def lose(site, victim):
    actions.mark_lost([victim.node])


def drain(site, victim):
    actions.drain_nodes(ADMIN, [victim.node])


def force_drain(site, victim):
    actions.drain_nodes(ADMIN, [victim.node], deadline_s=0)


def crash(site, victim):
    site.tell([victim], "failed")
    site.wait(seconds=31)


def hand_back(site, victim):
    site.tell([victim], "failed", handed_back=True)
    site.wait(seconds=2)


def move(site, victim):
    actions.move_allocations(ADMIN, {victim.id: "n-5"})


def preempt(site, victim):
    actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True))
    there = f'constraint {{\nattribute = "${{node.unique.name}}"\nvalue = "{victim.node}"\n}}'
    site.submit(job("urgent", cpu=600, priority=90, group=there))


STATES = ["failed", "paused", "canary", "failed canary"]
MISHAPS = [lose, drain, force_drain, crash, hand_back, move, preempt]


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("state", STATES)
def test_every_instance_comes_back_as_the_version_that_it_ran(site, state, mishap):
    hold(site, state)
    before, victim = running(site), instance(site, 0 if "canary" in state else 2)
    assert before == (["0a", "0b", "1a", "2a"] if "canary" in state else ["0b", "1a", "2a"])
    mishap(site, victim)
    site.settle()
    assert victim not in site.allocations("web")
    assert running(site) == before


@pytest.mark.parametrize("mishap", [lose, drain, move])
@pytest.mark.parametrize("state", ["paused", "canary"])
def test_the_new_version_neither_spreads_nor_retreats(site, state, mishap):
    hold(site, state)
    before = running(site)
    mishap(site, instance(site, 0, version=1))
    site.settle()
    assert running(site) == before


@pytest.mark.parametrize("state", STATES)
def test_scaling_up_adds_the_old_version_as_the_dry_run_says(site, state):
    hold(site, state)
    before = running(site)
    shown = actions.plan_scale(ADMIN, WEB, "main", 4)
    assert [(it.index, it.version) for it in shown.plan.placed] == [(3, 0)]
    assert 'Version 0 is used for 1 instance of "main"' in shown.plan.notices[0]
    actions.scale_job(ADMIN, WEB, "main", 4, token=shown.token)
    site.settle()
    assert running(site) == [*before, "3a"]


def test_a_plan_is_refused_if_its_instances_would_now_run_another_version(site):
    hold(site, "paused")
    shown = actions.plan_scale(ADMIN, WEB, "main", 4)
    actions.pause_rollout(ADMIN, WEB, paused=False)
    with pytest.raises(actions.StalePlan):
        actions.scale_job(ADMIN, WEB, "main", 4, token=shown.token)


@pytest.mark.parametrize("state", STATES)
def test_previews_agree_with_the_commit(site, state):
    hold(site, state)
    victim = instance(site, 2)
    previews = [
        actions.plan_drain([victim.node]).plans,
        actions.plan_removal([victim.node]).plans,
        what_if(actions.view().snapshot, WhatIfRequest(remove=(victim.node,))).plans,
    ]
    drain(site, victim)
    site.settle()
    for [plan] in previews:
        placed = [(it.index, it.version, it.node) for it in plan.placed]
        assert placed == [(2, 0, instance(site, 2).node)]


def test_previews_show_an_old_instance_being_stranded_while_its_update_waits(site):
    site.join(node("n", count=2))
    site.run(web("a", count=2))
    site.run(web("b", count=2, cpu=5000))
    [plan] = actions.plan_removal(["n-0"]).plans
    assert [(left.count, left.kept) for left in plan.unplaced] == [(2, 1)]
    reply = what_if(actions.view().snapshot, WhatIfRequest(remove=("n-0",)))
    assert [effect.stranded for effect in reply.effects] == [1]
    assert [waiting.count for waiting in reply.waiting] == [1]


def lose_one_while_an_oversized_update_is_paused(site, nodes):
    site.join(node("n", count=nodes))
    site.run(web("a", count=2))
    site.run(web("b", count=2, cpu=5000))
    actions.pause_rollout(ADMIN, WEB)
    lose(site, instance(site, 1))


def test_a_replacement_books_what_its_own_version_asks_for(site):
    lose_one_while_an_oversized_update_is_paused(site, nodes=3)
    assert instance(site, 1).booking.amounts["cpu"] == 600


def test_a_node_is_judged_for_the_version_that_waits(site):
    lose_one_while_an_oversized_update_is_paused(site, nodes=2)
    held, full = site.job("web"), instance(site, 0).node
    progress = actions.progress_of(held)
    [verdict] = engine.judge(actions.view().snapshot, held.current.spec, full, progress)
    assert "600" in verdict.reasons[0]


def test_instances_of_several_old_versions_each_keep_their_own(site):
    hold(site, "failed", nodes=8)
    site.submit(web("c", "canary = 1"))
    site.settle()
    before = running(site)
    actions.mark_lost([instance(site, 0, version=1).node, instance(site, 2).node])
    actions.scale_job(ADMIN, WEB, "main", 4)
    site.settle()
    assert running(site) == [*before, "3a"]


def test_an_old_instance_that_ends_in_the_report_that_fails_the_rollout_is_remembered(site):
    site.join(node("n", count=4))
    site.run(web("a", count=2))
    site.submit(web("b", count=2))
    site.tell(site.allocations(phase="stopping"), "stopped")
    site.tell(site.allocations("web"), "failed")
    site.wait(minutes=1)
    assert (site.job("web").rollout.status, running(site)) == ("failed", ["0b", "1a"])


def test_an_old_instance_backs_off_until_the_rollout_goes_on(site):
    hold(site, "canary")
    site.tell([instance(site, 2)], "failed")
    site.settle()
    assert running(site) == ["0a", "0b", "1a"]
    actions.promote_rollout(ADMIN, WEB)
    site.settle()
    assert running(site) == ["0b", "1b", "2b"]
    assert site.job("web").rollout.status == "successful"


def test_a_canary_that_failed_for_good_does_not_keep_the_old_instance_away(site):
    hold(site, "canary", rules=NO_RETRY)
    site.tell([instance(site, 0, version=1)], "failed")
    lose(site, instance(site, 0))
    assert running(site) == ["0a", "1a", "2a"]


def test_a_canary_waits_for_room_though_no_old_instance_is_left(site):
    site.join(node("n"))
    site.run(web("a", "canary = 1", NO_RETRY, count=1))
    site.run(web("b", "canary = 1", NO_RETRY, count=1, cpu=5000))
    site.tell(site.allocations("web"), "failed")
    waiting = site.job("web")
    assert (waiting.status, waiting.rollout.status) == ("waiting", "running")
    assert waiting.stable_version == 0
    site.join(node("large", cpu=9000))
    site.settle()
    assert running(site) == ["0b"]
    assert site.job("web").rollout.awaits_promotion


def test_losing_every_old_instance_promotes_nothing_and_leaves_promotion_open(site):
    hold(site, "canary", nodes=4)
    actions.mark_lost([instance(site, index).node for index in range(3)])
    site.settle()
    assert (running(site), site.job("web").status) == (["0b"], "waiting")
    assert site.job("web").rollout.awaits_promotion
    site.join(node("late"))
    site.settle()
    assert running(site) == ["0a", "0b"]
    actions.promote_rollout(ADMIN, WEB)
    site.settle()
    assert running(site) == ["0b", "1b"]


def test_a_node_that_returns_keeps_the_old_instance_beside_its_canary(site):
    hold(site, "canary", nodes=4)
    old = instance(site, 0)
    lose(site, old)
    site.join(node("n", count=4))
    site.settle()
    assert instance(site, 0) == old


def test_a_canary_that_took_an_old_instances_place_is_not_joined_by_it(site):
    hold(site, "canary", nodes=3)
    assert (running(site), site.job("web").status) == (["0b", "1a", "2a"], "running")
    site.join(node("late"))
    lose(site, instance(site, 0, version=1))
    site.settle()
    assert running(site) == ["0b", "1a", "2a"]
    assert site.job("web").rollout.awaits_promotion


def test_a_revert_keeps_the_old_instance_that_was_placed_after_its_canary(site):
    hold(site, "failed canary")
    lose(site, instance(site, 0))
    site.settle()
    good = site.allocations("web", version__number=0)
    actions.revert_job(ADMIN, WEB, 0)
    site.settle()
    assert site.allocations("web") == good


def test_a_drain_moves_old_instances_one_at_a_time(site):
    hold(site, "failed canary", nodes=8)
    actions.drain_nodes(ADMIN, [instance(site, index).node for index in (1, 2)])
    site.tell(site.allocations(phase="stopping"), "stopped")
    assert len(site.allocations("web", healthy=None)) == 1
    site.settle()
    assert not actions.view().snapshot.allocations_on("n-1")


def test_an_old_version_preempts_by_its_own_priority(site):
    site.join(node("n", count=3))
    actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True))
    site.run(web("a", count=2, priority=20))
    site.run(job("other", cpu=600))
    site.submit(web("b", count=2, priority=90))
    actions.fail_rollout(ADMIN, WEB)
    lose(site, instance(site, 1))
    assert (running(site), len(site.allocations("other"))) == (["0b"], 1)


def test_a_node_that_joins_gets_the_old_version_of_a_system_job(site):
    site.join(node("n", count=2))
    site.run(web("a", type="system", count=1))
    site.submit(web("b", type="system", count=1))
    actions.fail_rollout(ADMIN, WEB)
    site.join(node("late"))
    assert [a.version.number for a in site.allocations("web", node="late")] == [0]


def test_a_job_that_was_stopped_starts_afresh(site):
    hold(site, "failed canary")
    site.stop("web")
    site.run(web("c", "canary = 1"))
    assert running(site) == ["0c", "1c", "2c"]


def test_a_rollout_that_is_not_held_reads_no_earlier_version(site):
    hold(site, "paused")
    actions.pause_rollout(ADMIN, WEB, paused=False)
    with CaptureQueriesContext(connection) as queries:
        lose(site, instance(site, 2))
        site.settle()
    assert running(site) == ["0b", "1b", "2b"]
    assert not [query for query in queries if '"number" <' in query["sql"]]
