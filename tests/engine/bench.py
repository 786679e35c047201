"""A cluster on the workbench: real files in, the real engine, and time under the test's control."""

from collections import Counter

from msgspec.structs import replace

from cluster.nodespec import read_cluster
from scheduling import engine
from scheduling.engine.state import Phase, Progress
from scheduling.jobspec import read_job


def node(name, body="", *, cores=8, memory="32 GiB", count=None):
    many = f"count = {count}" if count else ""
    return f'node "{name}" {{\n{many}\ncores = {cores}\nmemory = "{memory}"\n{body}\n}}\n'


def gpus(*ids, model="L4", memory="24 GiB"):
    listed = ", ".join(f'"{card}"' for card in ids)
    return f'device "nvidia/gpu/{model}" {{\nids = [{listed}]\nmemory = "{memory}"\n}}\n'


def block(kind, *labels, body="", **attributes):
    def literal(value):
        return f'"{value}"' if isinstance(value, str) else str(value).lower()

    head = " ".join([kind, *(f'"{label}"' for label in labels)])
    lines = [f"{name} = {literal(value)}" for name, value in attributes.items()]
    return "\n".join([f"{head} {{", *lines, body, "}\n"])


def card(name="nvidia/gpu", *, among=None, body="", **attributes):
    if among:
        body += block("constraint", attribute="${device.ids}", operator="set_contains", value=among)
    return block("device", name, body=body, **attributes)


def task(name="main", *, asks="", cpu=100, memory=128, body="", image="app:1"):
    amounts = {"memory": memory} | ({"cpu": cpu} if cpu else {})
    parts = block("config", image=image) + block("resources", body=asks, **amounts) + body
    return block("task", name, driver="docker", body=parts)


def job(name="app", *, count=1, group="", top="", tasks=None, type="service", **one_task):
    main = block("group", "main", count=count, body=f"{group}\n{tasks or task(**one_task)}")
    return read_job(block("job", name, type=type, body=f"{top}\n{main}")).spec


class Bench:
    def __init__(self, *cluster):
        self.snapshot = engine.Snapshot.of(read_cluster("\n".join(cluster)))
        self._next_id = self.snapshot.next_id()

    def plan(self, spec, **progress):
        return engine.plan(self.snapshot, spec, Progress(**progress))

    def step(self, spec, **progress):
        """Commit one plan. What it stops is still stopping, and what it starts is not healthy."""
        decided = self.plan(spec, **progress)
        engine.apply(self.snapshot, spec, decided, self._next_id)
        self._next_id += len(decided.placed)
        return decided

    def settle(self):
        everything = list(self.snapshot.allocations())
        self.snapshot.put_allocations(replace(it, healthy=True) for it in everything)
        self.snapshot.remove_allocations(it.id for it in everything if it.phase is Phase.STOPPING)

    def run(self, spec, **progress):
        """Step until nothing more happens, and give the last plan that was not empty."""
        last = self.step(spec, **progress)
        for _ in range(200):
            self.settle()
            following = self.step(spec, **progress)
            if not (following.placed or following.stopped or following.updated):
                return last
            last = following
        raise AssertionError("the job never settles")

    def stop(self, spec):
        return self.run(replace(spec, groups=()))

    def set_status(self, name, status):
        self.snapshot.put_nodes([replace(self.snapshot.nodes[name], status=status)])

    def running(self, spec):
        found = self.snapshot.allocations_of(spec.key)
        return sorted((it for it in found if it.phase is Phase.WANTED), key=lambda it: it.id)

    def counts(self, spec):
        return Counter(it.node for it in self.running(spec))


def nodes_of(plan):
    return [placement.node for placement in plan.placed]


def cards_of(placed, task_name=None):
    return [held.id for held in placed.booking.cards if task_name in (None, held.task)]


def env_of(plan, task_name="main"):
    return plan.placed[0].tasks[task_name].env


def why(plan):
    return "\n".join(reason.message for left in plan.unplaced for reason in left.reasons)


def verdicts(plan):
    return [(left.count, left.verdict) for left in plan.unplaced]
