import pytest
from msgspec.structs import replace

from cluster.models import Node
from cluster.nodespec import NodeForm, read_cluster
from cluster.nodespec.spec import ForeignAllocation, SchedulerSpec
from cluster.problems import InvalidInput
from cluster.resources.booking import Booking
from cluster.resources.declaration import Declaration, ResourceType
from scheduling import actions
from scheduling.actions import NodeEdit, warm
from scheduling.engine.rebalancing import Goal
from tests.server.site import ADMIN, job, node

SPREAD = 'spread { attribute = "${node.unique.id}" }'
LICENCE = {"matlab": Declaration(type=ResourceType.SCALAR, amount="1")}


def addresses(end):
    pool = Declaration(type=ResourceType.IP_RANGE, begin="10.0.0.1", end=f"10.0.0.{end}")
    return NodeForm(resources={"ip": pool})


def items(site, name):
    spec = Node.objects.get().spec
    held = (items for a in site.allocations(name) for items in a.booking.items)
    return sorted(spec.resources[h.resource].reveal(item) for h in held for item in h.items)


def test_c2_widening_a_pool_keeps_its_bookings(site):
    site.join(node("n"))
    actions.edit_nodes(ADMIN, [NodeEdit("n", addresses(2))])
    site.run(job("old", count=2, ask="ip = 1"))
    site.run(job("new", count=2, ask="ip = 1"))
    [plan] = actions.plan_node_edits([NodeEdit("n", addresses(8))]).plans
    assert (plan.job, len(plan.placed), site.allocations("new")) == ("new", 2, [])
    actions.edit_nodes(ADMIN, [NodeEdit("n", addresses(8))])
    assert items(site, "old") == ["10.0.0.1", "10.0.0.2"]
    assert items(site, "new") == ["10.0.0.3", "10.0.0.4"]


def test_c3_a_restart_loses_nothing(site):
    declared = node("n", 'resource "token" {\ntype = "set"\nitems = ["a", "b"]\n}')
    site.join(declared)
    site.run(job("old", ask="token = 1"))
    before = actions.position().revision
    warm.forget()
    site.join(declared)
    assert actions.position().revision == before
    site.join(declared.replace('"a", "b"', '"b", "a"'))
    site.run(job("new", count=2, ask="token = 1"))
    assert (items(site, "old"), items(site, "new")) == (["a"], ["b"])
    assert site.job("new").unplaced[0].count == 1


def test_an_edit_that_takes_what_is_held_is_refused_naming_the_holder(site):
    site.join(node("n"))
    actions.edit_nodes(ADMIN, [NodeEdit("n", addresses(2))])
    site.run(job("web", count=2, ask="ip = 1"))
    assert "web/main[" in actions.plan_node_edits([NodeEdit("n", addresses(1))]).conflicts[0]
    with pytest.raises(actions.Conflict, match=r"web/main\["):
        actions.edit_nodes(ADMIN, [NodeEdit("n", addresses(1))])


def test_edits_survive_the_agent_and_do_not_overwrite_each_other(site):
    site.join(node("n", count=2))
    form = NodeForm(node_class="ml")
    actions.edit_nodes(ADMIN, [NodeEdit("n-1", form, version=1)])
    with pytest.raises(actions.Conflict, match="n-1"):
        actions.edit_nodes(ADMIN, [NodeEdit(name, form, version=1) for name in ("n-0", "n-1")])
    site.join(node("n", count=2, cpu=2000))
    assert [n.node_class for n in Node.objects.order_by("name")] == ["", "ml"]


def test_a_node_that_reports_less_than_is_held_is_flagged_until_that_ends(site):
    site.join(node("n"))
    site.run(job("web", cpu=800))
    site.join(node("n", cpu=500))
    site.settle()
    assert "web/main[0]" in Node.objects.get().shortfalls[0]
    assert len(site.allocations("web")) == 1
    site.stop("web")
    site.settle()
    assert Node.objects.get().shortfalls == ()


def test_a_node_that_its_executor_has_closed_takes_no_work(site):
    [spec] = read_cluster(node("n")).nodes
    actions.register_nodes(ADMIN, [actions.Joining(replace(spec, eligible=False))])
    site.submit(job("web"))
    assert (site.status("n"), site.allocations()) == ("ineligible", [])
    site.join(node("n"))
    assert site.spread("web") == {"n": 1}


def test_a_name_has_one_meaning(site):
    site.join(node("a", 'resource "matlab" {\ntype = "range"\nbegin = 1\nend = 2\n}'))
    with pytest.raises(InvalidInput, match="one kind"):
        site.join(node("b", 'resource "matlab" {\ntype = "scalar"\namount = 1\n}'))
    with pytest.raises(InvalidInput, match="both"):
        actions.set_resources(ADMIN, LICENCE)


def test_cluster_settings_keep_what_is_held_and_check_their_version(site):
    site.join(node("n"))
    version = actions.set_resources(ADMIN, LICENCE).version
    site.run(job("model", ask="matlab = 1"))
    assert "model/main[0]" in actions.plan_resources({}).conflicts[0]
    with pytest.raises(actions.Conflict, match="model/main"):
        actions.set_resources(ADMIN, {})
    with pytest.raises(actions.Conflict, match="have been changed"):
        actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True), version=version - 1)


def test_simulated_nodes_stay_out_of_a_real_installation(site, settings):
    site.join(node("real"))
    with pytest.raises(InvalidInput, match="sandbox"):
        actions.import_cluster(ADMIN, read_cluster(node("n")))
    settings.SANDBOX = True
    with pytest.raises(InvalidInput, match="real installation"):
        actions.check_installation()


def test_real_nodes_stay_out_of_a_sandbox(site, settings):
    settings.SANDBOX = True
    cluster = read_cluster(node("n", count=2))
    assert actions.import_cluster(ADMIN, cluster) == actions.Imported(2, 0, ())
    assert actions.import_cluster(ADMIN, cluster) == actions.Imported(0, 0, ())
    with pytest.raises(InvalidInput, match="sandbox"):
        site.join(node("real"))


def test_foreign_work_is_counted_and_never_touched(site):
    site.join(node("n"))
    actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True))
    theirs = ForeignAllocation("n", "web", "main", 0, Booking({"cpu": 800}))
    actions.sync_foreign({"n": [theirs]})
    before = actions.position().revision
    actions.sync_foreign({"n": [theirs]})
    assert actions.position().revision == before
    site.run(job("web", cpu=800, priority=100))
    assert (site.job("web").status, len(site.allocations(job=None))) == ("waiting", 1)
    actions.sync_foreign({"n": []})
    assert site.spread("web") == {"n": 1}


@pytest.mark.parametrize("event", ["drain", "loss"])
def test_s2_replacements_are_spread_too(site, event):
    site.join(node("n", count=4))
    site.run(job("web", count=12, group=SPREAD))
    untouched = {a.id for a in site.allocations() if a.node != "n-0"}
    actions.drain_nodes(ADMIN, ["n-0"]) if event == "drain" else actions.mark_lost(["n-0"])
    site.settle()
    assert site.spread("web") == {"n-1": 4, "n-2": 4, "n-3": 4}
    assert len(untouched & {a.id for a in site.allocations()}) == 9


def test_a_drain_is_previewed_paced_and_leaves_system_jobs_until_last(site):
    site.join(node("old"))
    site.run(job("web", count=3))
    site.run(job("logs", type="system"))
    site.join(node("new"))
    site.settle()
    plans = {plan.job: plan for plan in actions.plan_drain(["old"]).plans}
    assert [placement.node for placement in plans["web"].placed] == ["new"] * 3
    assert len(plans["logs"].stopped) == 1

    actions.drain_nodes(ADMIN, ["old"])
    assert site.spread("web") == {"old": 2, "new": 1}
    site.step()
    progress = actions.drain_progress(Node.objects.get(name="old"))
    assert (progress.total, progress.remaining) == (4, 3)
    assert "old" in site.spread("logs")
    site.settle()
    assert (site.status("old"), site.allocations(node="old")) == ("ineligible", [])


def test_a_drain_can_keep_system_jobs(site):
    site.join(node("old"))
    site.run(job("web"))
    site.run(job("logs", type="system"))
    site.join(node("new"))
    actions.drain_nodes(ADMIN, ["old"], keep_system_jobs=True)
    site.join(node("newer"))
    site.settle()
    assert (site.status("old"), "old" in site.spread("logs")) == ("ineligible", True)


def test_work_with_nowhere_to_go_runs_until_the_deadline(site):
    site.join(node("n"))
    site.run(job("web"))
    site.run(job("sum", type="batch"))
    assert all(plan.unplaced for plan in actions.plan_drain(["n"]).plans)
    actions.drain_nodes(ADMIN, ["n"], deadline_s=600)
    site.wait(seconds=599)
    assert len(site.allocations()) == 2
    site.wait(seconds=1)
    site.settle()
    assert (site.allocations(), site.status("n")) == ([], "ineligible")
    actions.set_eligibility(ADMIN, ["n"], eligible=True)
    assert len(site.allocations()) == 2


def test_a_lost_node_keeps_its_licence_until_an_admin_releases_it(site):
    site.join(node("lost"))
    actions.set_resources(ADMIN, LICENCE)
    site.run(job("model", ask="matlab = 1"))
    site.join(node("spare"))
    actions.mark_lost(["lost"])
    assert site.job("model").status == "waiting"
    with pytest.raises(actions.Conflict, match="model/main"):
        actions.remove_nodes(ADMIN, ["lost"])
    assert actions.release_lost(ADMIN, "lost") == 1
    assert site.spread("model") == {"spare": 1}


def test_a_returning_node_stops_what_was_replaced_and_keeps_what_was_not(site):
    site.join(node("flaky"))
    site.run(job("small"))
    site.run(job("large", cpu=800))
    [large] = site.allocations("large")
    site.join(node("spare", cpu=500))
    actions.mark_lost(["flaky"])
    site.join(node("flaky"))
    assert [a.job.name for a in site.allocations(phase="stopping")] == ["small"]
    assert site.allocations("large") == [large]
    assert not actions.queue().exists()


def test_a_successor_is_planned_again_when_its_predecessor_is_lost(site):
    site.join(node("flaky"))
    site.run(job("web", cpu=1000))
    site.submit(job("web", cpu=1000, image="b"))
    site.join(node("spare"))
    actions.mark_lost(["flaky"])
    assert [(a.node, a.status) for a in site.allocations("web")] == [("spare", "pending")]


def test_removing_a_lost_node_by_force_releases_its_work(site):
    site.join(node("lost"))
    site.run(job("web"))
    with pytest.raises(actions.Conflict, match="Drain it first"):
        actions.remove_nodes(ADMIN, ["lost"], force=True)
    site.join(node("spare"))
    assert actions.plan_removal(["lost"]).plans[0].placed[0].node == "spare"
    actions.mark_lost(["lost"])
    actions.remove_nodes(ADMIN, ["lost"], force=True)
    assert [n.name for n in Node.objects.all()] == ["spare"]
    assert [a.status for a in site.allocations(phase="ended")] == ["lost"]


def test_rebalance_moves_keep_to_the_migrate_limit(site):
    site.join(node("full"))
    site.run(job("web", count=4))
    site.join(node("empty"))
    proposal, [plan] = actions.propose_moves(Goal.EVEN)
    moves = {move.id: move.to for move in proposal.moves}
    assert [p.node for p in plan.placed] == ["empty", "empty"]
    actions.move_allocations(ADMIN, moves)
    assert site.spread("web") == {"full": 3, "empty": 1}
    site.settle()
    assert (site.spread("web"), site.job("web").moves) == ({"full": 2, "empty": 2}, {})
