"""What GPU work has asked for so far. Packing keeps room for more of the same."""

from typing import NamedTuple

from cluster.value import Value
from scheduling.jobspec.spec import Constraint, DeviceAsk, Group, JobSpec

_MAX_SHAPES = 512
_MAX_WEIGHT = 32  # One job of many instances says little more about the future than one of few.
_HALVE_AT = 2**15  # Instances. Older requests then count for half.


class Shape(NamedTuple):
    """One instance's request for cards, and for the CPU and memory that go with them."""

    cards: int
    thousandths: int  # Of each card; with `card_mib`, 0 for whole cards.
    card_mib: int
    cpu_mhz: int
    memory_mib: int
    name: str
    constraints: tuple[Constraint, ...]


class Demand(Value, frozen=True):
    shapes: tuple[tuple[Shape, int], ...] = ()

    def after(self, job: JobSpec) -> "Demand":
        """The statistics once this job has been asked for too."""
        asked = [(shape, group.count) for group in job.groups for shape in _shapes(group)]
        if not asked:
            return self
        counts = dict(self.shapes)
        for shape, count in asked:
            counts[shape] = counts.pop(shape, 0) + min(count, _MAX_WEIGHT)
        if sum(counts.values()) > _HALVE_AT:
            counts = {shape: count // 2 for shape, count in counts.items()}
        return Demand(tuple(pair for pair in counts.items() if pair[1])[-_MAX_SHAPES:])


def _shapes(group: Group) -> list[Shape]:
    asks: list[DeviceAsk] = [ask for task in group.tasks for ask in task.resources.devices]
    if not asks:
        return []
    cpu = sum(task.resources.cpu_mhz for task in group.tasks) // len(asks)
    memory = sum(task.resources.memory_mib for task in group.tasks) // len(asks)
    return [
        Shape(ask.count, ask.thousandths, ask.memory_mib, cpu, memory, ask.name, ask.constraints)
        for ask in asks
    ]
