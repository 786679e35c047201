import random
from collections import Counter

import pytest
from msgspec.structs import replace

from cluster.nodespec import read_cluster
from scheduling import engine
from scheduling.engine.state import Node, NodeStatus, Phase, Progress
from tests.engine.bench import Bench
from tests.engine.checker import check_nothing_is_overbooked, fits
from tests.engine.generate import random_cluster, random_job, random_node

KINDS = {"a": "service", "b": "service", "c": "service", "d": "batch", "e": "batch", "f": "system"}


class World:
    """Random events, with stops that are confirmed late and in any order."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.bench = Bench(*random_cluster(self.rng))
        self.snapshot = self.bench.snapshot
        self.jobs, self.after, self.seen = {}, {}, Counter()

    def submit(self):
        name = self.rng.choice(list(KINDS))
        self.jobs[name] = random_job(self.rng, name, KINDS[name])
        self.commit(self.jobs[name])

    def advance(self):
        if self.jobs:
            self.commit(self.rng.choice(list(self.jobs.values())), promoted=self.rng.random() < 0.5)

    def stop(self):
        if self.jobs:
            self.commit(replace(self.jobs.pop(self.rng.choice(list(self.jobs))), groups=()))

    def report(self):
        for it in sorted(self.snapshot.allocations(), key=lambda it: it.id):
            if it.phase is Phase.STOPPING and self.rng.random() < 0.7:
                self.snapshot.remove_allocations([it.id])
            else:
                self.snapshot.put_allocations([replace(it, healthy=True)])

    def edit_node(self):
        name = f"n{self.rng.randrange(5)}"
        spec = read_cluster(random_node(self.rng, name)).nodes[0]
        status = self.rng.choice([NodeStatus.READY, NodeStatus.READY, NodeStatus.DRAINING])
        if engine.conflicts(self.snapshot, spec):
            self.bench.set_status(name, status)
        else:
            self.snapshot.put_nodes([Node(spec, status)])

    def commit(self, job, **progress):
        shown = self.bench.plan(job, **progress)
        assert engine.plan(self.rebuilt(), job, Progress(**progress)) == shown
        promised = engine.commitment(shown)
        pinned = engine.plan(self.snapshot, job, Progress(**progress), promised.placed)
        assert engine.commitment(pinned) == promised

        first_id = self.bench._next_id
        assert self.bench.step(job, **progress) == shown
        self.after |= {i: it.after for i, it in enumerate(shown.placed, first_id)}
        replaced = {it.replaces for it in shown.placed}
        assert all(it.id in replaced for it in shown.stopped if it.cause == "moved")
        for victim in (self.snapshot.allocation(it.id) for it in shown.preempted):
            others = self.snapshot.allocations_of(victim.owner.job)
            whole = not any(it.owner.gang and it.phase is Phase.WANTED for it in others)
            assert whole or not victim.owner.gang
        for left in shown.unplaced:
            self.check_left_over(job, left)
        self.seen.update(placed=len(shown.placed), preempted=len(shown.preempted))

    def check_left_over(self, job, left):
        assert left.reasons
        self.seen[left.verdict] += 1
        if job.groups[0].gang or job.type == "system":
            return
        nodes, allocations = self.snapshot.nodes, list(self.snapshot.allocations())
        assert not any(fits(self.snapshot, job, name, allocations) for name in nodes)
        could = any(fits(self.snapshot, job, name, []) for name in nodes)
        assert left.verdict == ("waiting" if could else "never")
        assert bool(left.short_of) == could

    def rebuilt(self):
        """The same state, loaded afresh and in another order."""
        fresh = engine.Snapshot()
        fresh.scheduler = self.snapshot.scheduler
        fresh.set_resources(self.snapshot.resources)
        fresh.put_allocations(sorted(self.snapshot.allocations(), key=lambda it: -it.id))
        fresh.put_nodes(self.snapshot.nodes.values())
        return fresh

    def check(self):
        everything = list(self.snapshot.allocations())
        check_nothing_is_overbooked(
            self.snapshot, [a for a in everything if a.phase is Phase.WANTED]
        )
        ids = {it.id for it in everything}
        # One that was stopped before it could start never ran.
        for it in everything:
            if it.phase is Phase.STOPPING and not ids.isdisjoint(self.after[it.id]):
                self.after[it.id] = (it.id,)
        started = [it for it in everything if ids.isdisjoint(self.after[it.id])]
        check_nothing_is_overbooked(self.snapshot, started)


@pytest.mark.parametrize("seed", range(12))
def test_random_histories_keep_every_promise(seed):
    world = World(seed)
    events = [world.submit] * 4 + [world.advance] * 3 + [world.report] * 3
    for _ in range(120):
        world.rng.choice([*events, world.stop, world.edit_node])()
        world.check()
    assert world.seen["placed"]
    assert world.seen["waiting"]


def test_a_fork_and_its_parent_never_see_each_others_writes():
    world = World(0)
    forks = []
    for _ in range(300):
        world.rng.choice([world.submit, world.report, world.stop])()
        forks.append((world.snapshot.fork(), sorted(world.snapshot.allocations(), key=id)))
        world.snapshot.fork().remove_allocations(it.id for it in forks[-1][1])
    for fork, allocations in forks:
        assert sorted(fork.allocations(), key=id) == allocations
        cpu = sum(it.booking.amounts["cpu"] for it in allocations if it.phase is Phase.WANTED)
        assert fork.used["cpu"].sum() == cpu
