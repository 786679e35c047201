"""A trace's machines and pods as nodes and jobs, placed by the engine that places real ones."""

from collections.abc import Sequence
from itertools import count

from cluster.nodespec.spec import ANY, Algorithm, ClusterSpec, NodeSpec, SchedulerSpec
from cluster.resources.kinds import CPU, MEMORY, WHOLE_CARD, Device, Quantity, Resource
from scheduling import engine
from scheduling.engine.state import Progress
from scheduling.jobspec.spec import (
    Constraint,
    DeviceAsk,
    Group,
    JobSpec,
    JobType,
    Resources,
    Task,
)
from scheduling.replay.trace import Machine, Pod


class TraceCluster:
    def __init__(self, machines: Sequence[Machine], algorithm: Algorithm) -> None:
        nodes = tuple(_node(f"node-{i:07}", machine) for i, machine in enumerate(machines))
        self.snapshot = engine.Snapshot.of(ClusterSpec(nodes, scheduler=SchedulerSpec(algorithm)))
        self._ids = count(1)

    def start(self, pod: Pod) -> int | None:
        """The id of its allocation, or None if it fits nowhere."""
        number = next(self._ids)
        job = _job(f"pod-{number}", pod)
        self.snapshot.demand = self.snapshot.demand.after(job)
        plan = engine.plan(self.snapshot, job, Progress(counted=True))
        engine.apply(self.snapshot, job, plan, number)
        return number if plan.placed else None

    def end(self, allocation_id: int) -> None:
        self.snapshot.remove_allocations([allocation_id])


def _node(name: str, machine: Machine) -> NodeSpec:
    resources: dict[str, Resource] = {
        CPU: Quantity(machine.cpu_milli),
        MEMORY: Quantity(machine.memory_mib),
    }
    cards = tuple(Device(str(i), "nvidia", "gpu", machine.model) for i in range(machine.cards))
    return NodeSpec(name, drivers=(ANY,), resources=resources, devices=cards)


def _job(name: str, pod: Pod) -> JobSpec:
    models = Constraint("${device.model}", "set_contains_any", ",".join(pod.models))
    cards = DeviceAsk(
        "nvidia/gpu",
        pod.cards,
        thousandths=pod.thousandths % WHOLE_CARD,
        constraints=(models,) if pod.models else (),
    )
    asked = Resources(
        pod.cpu_milli, memory_mib=pod.memory_mib, devices=(cards,) if pod.cards else ()
    )
    group = Group("main", (Task("main", resources=asked),), disk_mib=0)
    return JobSpec(name, (group,), type=JobType.BATCH)
