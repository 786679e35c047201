"""What GPU work has asked for so far. Packing keeps room for more of the same."""

from collections import Counter
from typing import NamedTuple

from cluster.value import Value
from scheduling.jobspec.spec import Constraint, DeviceAsk, Group, JobSpec

_MAX_SHAPES = 512
_MAX_WEIGHT = 32  # One job of many instances says little more about the future than one of few.
_MAX_RECENT = 128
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
    """Packing reads only `shapes`, which changes seldom so that what follows from it can be kept.

    Requests wait in `recent` until they are as many as all before them, or 128.
    """

    shapes: tuple[tuple[Shape, int], ...] = ()
    recent: tuple[tuple[Shape, int], ...] = ()
    total: int = 0  # Of the counts in `shapes`.

    def after(self, job: JobSpec) -> "Demand":
        """The statistics once this job has been asked for too."""
        asked = [
            (shape, min(group.count, _MAX_WEIGHT))
            for group in job.groups
            if group.count
            for shape in _shapes(group)
        ]
        if not asked:
            return self
        recent = (*self.recent, *asked)
        if sum(count for _, count in recent) < min(self.total, _MAX_RECENT):
            return Demand(self.shapes, recent, self.total)
        is_old = self.total > _HALVE_AT
        counts = Counter({shape: count // 2 if is_old else count for shape, count in self.shapes})
        for shape, count in recent:
            counts[shape] += count
        shapes = tuple((+counts).most_common(_MAX_SHAPES))
        return Demand(shapes, (), sum(count for _, count in shapes))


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
