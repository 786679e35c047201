"""A plan in the making."""

from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from scheduling.engine.result import Placement, Stop, StopCause
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Owner, Phase


class Draft:
    """Its snapshot is a fork that shows what has been decided. To try something, fork it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot.fork()
        self.placed: list[Placement] = []
        self.stopped: list[Stop] = []
        self.size = 0  # The sum of `Ask.size` over what is placed.

    def fork(self) -> Self:
        trial = type(self)(self.snapshot)
        trial.placed, trial.stopped = self.placed.copy(), self.stopped.copy()
        trial.size = self.size
        return trial

    def place(self, owner: Owner, placement: Placement) -> Allocation:
        self.placed.append(placement)
        allocation = allocation_for(owner, placement, -len(self.placed))  # No real id is negative.
        self.snapshot.add(allocation)
        return allocation

    def stop(self, allocations: Iterable[Allocation], cause: StopCause) -> None:
        for allocation in allocations:
            self.stopped.append(Stop(*identify(allocation), cause))
            self.snapshot.put_allocations([replace(allocation, phase=Phase.STOPPING)])


def allocation_for(owner: Owner, placement: Placement, allocation_id: int) -> Allocation:
    index, node, booking = placement.index, placement.node, placement.booking
    return Allocation(allocation_id, owner, index, node, booking, canary=placement.canary)


def identify(allocation: Allocation) -> tuple[int, str, str, str, int, str]:
    """The fields of `Existing`."""
    owner = allocation.owner
    job = owner.job
    return allocation.id, job.id, job.namespace, owner.group, allocation.index, allocation.node
