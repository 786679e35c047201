"""A cluster driven through the real actions. Only its clock and its executors are fake."""

from collections import Counter
from datetime import timedelta
from itertools import count

from accounts.actors import Actor, Role
from cluster.agent.protocol import AllocationStatus, RunState
from cluster.models import Node
from cluster.nodespec import read_cluster
from scheduling import actions
from scheduling.jobspec import read_job
from scheduling.jobspec.spec import JobKey
from scheduling.models import Allocation, Job
from tests.server import invariants

ADMIN = Actor("admin", Role.ADMIN, user_id=1)
OPERATOR = Actor("otto", Role.OPERATOR, user_id=2)

_sequence = count()


def key(name):
    return JobKey("default", name)


def job(
    name, *, count=1, cpu=100, ask="", image="a", group="", top="", type="service", priority=50
):
    """A job of one group and one task. `ask`, `group` and `top` are HCL for those three levels."""
    return read_job(f"""
        job "{name}" {{
          type = "{type}"
          priority = {priority}
          {top}
          group "main" {{
            count = {count}
            {group}
            task "main" {{
              driver = "docker"
              config {{ image = "{image}" }}
              resources {{
                cpu = {cpu}
                memory = 64
                {ask}
              }}
            }}
          }}
        }}""")


def node(name, body="", *, count=None, cpu=1000):
    copies = f"count = {count}" if count else ""
    return f'node "{name}" {{\n{copies}\ncores = 4\ncpu = {cpu}\nmemory = 8192\n{body}\n}}\n'


class Site:
    def __init__(self, now):
        self.now = now

    def join(self, *nodes):
        specs = read_cluster("".join(nodes)).nodes
        actions.register_nodes(ADMIN, [actions.Joining(spec) for spec in specs])

    def submit(self, new, **options):
        [submitted] = actions.submit_jobs(ADMIN, [actions.Submission(new)], **options)
        return submitted

    def run(self, new):
        self.submit(new)
        self.settle()

    def stop(self, name, **options):
        return actions.stop_job(ADMIN, key(name), **options)

    def job(self, name):
        return Job.objects.get(name=name, namespace="default")

    def allocations(self, name=None, **conditions):
        """Those that are wanted, unless the conditions name a phase."""
        rows = Allocation.objects.filter(**{"phase": "wanted", **conditions}).order_by("id")
        return list(rows.filter(job__name=name) if name else rows)

    def spread(self, name):
        return dict(Counter(allocation.node for allocation in self.allocations(name)))

    def versions(self, name):
        return sorted(allocation.version.number for allocation in self.allocations(name))

    def tell(self, allocations, state, **details):
        """Report as the executors of these allocations."""
        statuses = {}
        for allocation in allocations:
            status = AllocationStatus(allocation.id, next(_sequence), RunState(state), **details)
            statuses.setdefault(allocation.node, []).append(status)
        actions.report(statuses)

    def step(self):
        """Have every executor obey once, and return whether any had something to do."""
        heard = Allocation.objects.exclude(status="blocked").exclude(job=None)
        stopping = list(heard.filter(phase="stopping"))
        starting = list(heard.filter(phase="wanted", healthy=None))
        self.tell(stopping, "stopped")
        self.tell(starting, "running", healthy=True)
        return bool(stopping or starting)

    def settle(self):
        for _ in range(100):
            actions.sweep()
            if not self.step():
                return
        raise AssertionError("The cluster does not settle")

    def wait(self, **duration):
        self.now += timedelta(**duration)
        actions.sweep()

    def status(self, name):
        return Node.objects.get(name=name).status

    def check(self):
        invariants.check()
