"""Seeded random operations through the real actions, with the invariants checked after each."""

import os
from contextlib import suppress
from functools import cache, partial
from random import Random

import pytest
from django.utils import timezone

from cluster.models import Node
from cluster.nodespec import NodeForm
from cluster.nodespec.spec import SchedulerSpec
from cluster.resources.declaration import Declaration, ResourceType
from scheduling import actions, engine
from scheduling.actions import NodeEdit, Submission, warm
from scheduling.models import Allocation, Evaluation, Job
from tests.server import site as builders
from tests.server.invariants import contents
from tests.server.site import ADMIN, key, node

SEEDS = range(int(os.environ.get("BAYPLAN_HISTORIES", 6)))
STEPS = 60

NODES = ["n0", "n1", "n2", "n3"]
JOBS = {"web": "service", "api": "service", "db": "service", "logs": "system"}
JOBS |= {"sum": "batch", "fit": "batch", "tidy": "sysbatch"}
HARDWARE = [
    "",
    'device "nvidia/gpu/L4" {\ncount = 2\nmemory = "24 GiB"\n}',
    'device "nvidia/gpu/L4" {\ncount = 1\nmemory = "24 GiB"\n}',
    'resource "token" {\ntype = "set"\nitems = ["a", "b"]\n}',
]
ASKS = [
    *("", "", "matlab = 1", "floating = 1", "slot = 1", "token = 1"),
    'device "nvidia/gpu" {}',
    'device "nvidia/gpu" { memory = "10 GiB" }',
    'device "nvidia/gpu" { share = 0.5 }',
]
RULES = [
    "",
    'network {\nport "http" { static = 80 }\n}',
    'network {\nport "http" {}\n}',
    "placement { max_per_node = 1 }",
    "placement { gang = true }",
]
UPDATES = ["", "max_parallel = 2", "canary = 1", "canary = 1\nauto_promote = true"]
UPDATES += ["auto_revert = true", "max_parallel = 0"]

job = cache(builders.job)


class History:
    def __init__(self, site, seed):
        self.site, self.random = site, Random(seed)

    def pick(self, options):
        return self.random.choice(list(options))

    def some(self, **conditions):
        rows = Allocation.objects.filter(**conditions).exclude(status="blocked").order_by("id")
        return [row for row in rows if self.random.random() < 0.4]

    def new_job(self):
        name, type = self.pick(JOBS.items())
        everywhere = type.startswith("sys")
        group = self.pick(RULES[:3] if everywhere else RULES)
        if type == "service":
            group += f"\nupdate {{\n{self.pick(UPDATES)}\n}}"
        return job(
            name,
            type=type,
            count=1 if everywhere else self.pick([1, 2, 4]),
            cpu=self.pick([100, 300, 600]),
            priority=self.pick([20, 50, 50, 80]),
            image=self.pick("ab"),
            ask=self.pick(ASKS),
            group=group,
        )

    def submit(self):
        batch = [Submission(self.new_job()) for _ in range(self.pick([1, 1, 3]))]
        actions.submit_jobs(ADMIN, batch)

    def apply(self):
        """With nothing in between, the commit must be the plan that was shown."""
        new = self.new_job()
        shown = actions.plan_job(ADMIN, new)
        try:
            applied = actions.apply_job(ADMIN, Submission(new), shown.token)
        except actions.StalePlan as stale:
            raise AssertionError(f"{shown.plan} was refused for {stale.fresh.plan}") from stale
        rows = Allocation.objects.filter(evaluation_id=applied.submitted.evaluation).order_by("id")
        stored = [(a.index, a.node, a.booking.cards) for a in rows][: len(shown.plan.placed)]
        assert stored == [(p.index, p.node, p.booking.cards) for p in shown.plan.placed]
        stops = [stop.id for stop in shown.plan.stopped + shown.plan.preempted]
        assert not Allocation.objects.filter(id__in=stops, phase="wanted").exists()

    def dispatch(self):
        """Jobs that ask alike, which share their refusals."""
        ask = self.pick(ASKS)
        self.site.submit(job("encode", type="batch", top="parameterized {}", cpu=600, ask=ask))
        for _ in range(5):
            actions.dispatch_job(ADMIN, key("encode"))

    def stop(self):
        self.site.stop(self.pick(JOBS), purge=self.pick([False, True]))

    def scale(self):
        name = self.pick(name for name, type in JOBS.items() if not type.startswith("sys"))
        actions.scale_job(ADMIN, key(name), "main", self.pick(range(5)))

    def steer_rollout(self):
        resume = partial(actions.pause_rollout, paused=False)
        act = self.pick(
            [actions.promote_rollout, actions.fail_rollout, actions.pause_rollout, resume]
        )
        for each in Job.objects.filter(ended_at=None).order_by("id"):
            with suppress(actions.Conflict, actions.NotFound):
                act(ADMIN, each.key)

    def join(self):
        self.site.join(node(self.pick(NODES), self.pick(HARDWARE), cpu=self.pick([1000, 2000])))

    def edit(self):
        slots = Declaration(type=ResourceType.RANGE, begin=1, end=self.pick([1, 2, 3]))
        edits = [NodeEdit(self.pick(NODES), NodeForm(resources={"slot": slots}))]
        actions.plan_node_edits(edits)
        actions.edit_nodes(ADMIN, edits)

    def configure(self):
        actions.set_scheduler(ADMIN, SchedulerSpec(preemption=self.pick([False, True])))
        licences = Declaration(type=ResourceType.SCALAR, amount=self.pick("23"))
        addresses = Declaration(
            type=ResourceType.IP_RANGE, begin="10.0.0.1", end=f"10.0.0.{self.pick('23')}"
        )
        actions.set_resources(ADMIN, {"matlab": licences, "floating": addresses})

    def drain(self):
        names, keep = [self.pick(NODES)], self.pick([False, True])
        actions.plan_drain(names, keep_system_jobs=keep)
        actions.drain_nodes(
            ADMIN, names, deadline_s=self.pick([0, 300, None]), keep_system_jobs=keep
        )

    def reopen(self):
        for lost in Node.objects.filter(name=self.pick(NODES), lost_at__isnull=False):
            actions.register_nodes(ADMIN, [actions.Joining(lost.detected)])
        actions.cancel_drain(ADMIN, [self.pick(NODES)])

    def lose(self):
        actions.mark_lost([self.pick(NODES)])

    def give_up(self):
        name = self.pick(NODES)
        if self.pick([False, True]):
            actions.release_lost(ADMIN, name)
        else:
            actions.remove_nodes(ADMIN, [name], force=True)

    def move(self):
        moves = {a.id: self.pick(NODES) for a in self.some(phase="wanted", job__type="service")}
        actions.move_allocations(ADMIN, moves)

    def obey(self):
        self.site.tell(self.some(phase="stopping"), "stopped")
        self.site.tell(self.some(phase="wanted"), "running", healthy=True)

    def end(self):
        state = self.pick(["complete", "complete", "failed"])
        self.site.tell(self.some(phase="wanted"), state, failed_to_start=state == "failed")

    def wait(self):
        self.site.wait(seconds=self.pick([10, 200, 900, 100_000]))
        actions.collect()

    def settle(self):
        self.site.settle()

    def take_a_step(self):
        common = [self.submit, self.apply, self.obey, self.reopen] * 3
        usual = [self.join, self.end, self.wait, self.settle] * 2
        rare = [self.stop, self.scale, self.steer_rollout, self.edit, self.configure, self.drain]
        rare += [self.lose, self.give_up, self.move, self.dispatch]
        with suppress(actions.Conflict, actions.NotFound):
            self.pick(common + usual + rare)()


class RolloutHistory(History):
    """One service, whose rollouts are often held while mishaps befall it."""

    def new_job(self):
        update = self.pick(["", "canary = 1", "canary = 1", "canary = 2\nauto_revert = true"])
        return job(
            "web",
            count=self.pick([1, 3, 4]),
            cpu=self.pick([300, 300, 600]),
            priority=self.pick([50, 50, 50, 60]),
            image=self.pick("abc"),
            group=f"{self.pick(RULES)}\nupdate {{\n{update}\n}}",
        )

    def scale(self):
        actions.scale_job(ADMIN, key("web"), "main", self.pick(range(6)))

    def take_a_step(self):
        mishaps = [self.lose, self.drain, self.end, self.move, self.scale, self.give_up]
        others = [self.obey, self.reopen, self.reopen, self.join, self.wait, self.settle]
        step = self.pick([self.apply, self.steer_rollout] * 2 + mishaps + others)
        spared = spared_the_failed_code()
        with suppress(actions.Conflict, actions.NotFound):
            step()
        if spared and step != self.apply:
            failed = self.site.job("web").current.owners["main"].runtime
            rows = self.site.allocations("web", index__in=spared, canary=False)
            assert all(a.version.owners["main"].runtime != failed for a in rows)


def spared_the_failed_code():
    """The indexes that run other code than that of a failed rollout."""
    web = Job.objects.filter(name="web").first()
    if not web or web.rollout.status != "failed":
        return set()
    failed = web.current.owners["main"].runtime
    rows = Allocation.objects.filter(phase="wanted")
    return {a.index for a in rows if a.version.owners["main"].runtime != failed}


def check_nothing_is_left_to_do():
    """No job waits for what it could have now, and each that waits says why."""
    assert not Evaluation.objects.filter(status__in=["pending", "failed"]).exists()
    assert not Allocation.objects.filter(phase="stopping").exists()
    assert not Job.objects.filter(due_at__lte=timezone.now()).exists()
    snapshot = actions.view().snapshot
    for each in Job.objects.filter(ended_at=None, schedule=None):
        plan = engine.plan(snapshot, actions.spec_to_plan(each), actions.progress_of(each))
        assert not any((plan.placed, plan.stopped, plan.updated)), f"{each} was not woken: {plan}"
        assert bool(plan.unplaced) == (each.status == "waiting"), f"{each} is {each.status}: {plan}"
        assert all(unplaced.reasons for unplaced in each.unplaced)
    for draining in Node.objects.filter(status="draining"):
        assert actions.drain_progress(draining).remaining


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [History, RolloutHistory])
def test_any_history_keeps_the_invariants_and_settles(site, kind, seed, monkeypatch):
    monkeypatch.setattr("scheduling.actions.evaluations.BATCH", 2 + seed % 7)
    history = kind(site, seed)
    site.join(*(node(name, hardware) for name, hardware in zip(NODES, HARDWARE, strict=True)))
    history.configure()
    follower = actions.view()
    for step in range(1, STEPS + 1):
        history.take_a_step()
        site.check()
        if step % 10 == 0:
            site.settle()
            check_nothing_is_left_to_do()
            follower = warm._catch_up(follower)
            assert contents(follower.snapshot) == contents(actions.view().snapshot)
