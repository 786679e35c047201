"""A plan in the making."""

from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from scheduling.engine.result import Placement, Stop, StopCause
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Allocation, Owner, Phase
from scheduling.jobspec.spec import JobSpec


class Draft:
    """What has been decided, on top of a snapshot that must not change meanwhile.

    To try something, fork it.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.placed: list[Placement] = []
        self.stopped: list[Stop] = []
        self.size = 0  # The sum of `Ask.size` over what is placed.
        self._snapshot, self._is_borrowed = snapshot, True
        self._unbooked: list[Allocation] = []

    @property
    def snapshot(self) -> Snapshot:
        """The cluster with these decisions made. Read it afresh after each, and never write to it.

        A placement is booked only when somebody looks, so a plan of one instance copies nothing.
        """
        return self._writable() if self._unbooked else self._snapshot

    def fork(self) -> Self:
        trial = type(self)(self.snapshot.fork())
        trial.placed, trial.stopped = self.placed.copy(), self.stopped.copy()
        trial.size, trial._is_borrowed = self.size, False
        return trial

    def count_demand(self, job: JobSpec) -> None:
        if (demand := self._snapshot.demand.after(job)) is not self._snapshot.demand:
            self._writable().demand = demand

    def place(self, owner: Owner, placement: Placement) -> Allocation:
        self.placed.append(placement)
        allocation = allocation_for(owner, placement, -len(self.placed))  # No real id is negative.
        self._unbooked.append(allocation)
        return allocation

    def stop(self, allocations: Iterable[Allocation], cause: StopCause) -> None:
        for allocation in allocations:
            self.stopped.append(Stop(*identify(allocation), cause))
            self._writable().put_allocations([replace(allocation, phase=Phase.STOPPING)])

    def _writable(self) -> Snapshot:
        if self._is_borrowed:
            self._snapshot, self._is_borrowed = self._snapshot.fork(), False
        for allocation in self._unbooked:
            self._snapshot.add(allocation)
        self._unbooked.clear()
        return self._snapshot


def allocation_for(owner: Owner, placement: Placement, allocation_id: int) -> Allocation:
    index, node, booking = placement.index, placement.node, placement.booking
    return Allocation(allocation_id, owner, index, node, booking, canary=placement.canary)


def identify(allocation: Allocation) -> tuple[int, str, str, str, int, str]:
    """The fields of `Existing`."""
    owner = allocation.owner
    job = owner.job
    return allocation.id, job.id, job.namespace, owner.group, allocation.index, allocation.node
