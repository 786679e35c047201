"""Proposes a few moves that even a pool out, or that leave GPU nodes with every card free."""

from collections.abc import Callable, Iterator
from enum import StrEnum

import numpy as np

from cluster.resources.kinds import CPU, MEMORY
from cluster.value import Value
from scheduling.engine.columns import Floats, Mask
from scheduling.engine.draft import Draft, identify
from scheduling.engine.eligibility import Check, in_service
from scheduling.engine.findings import Finding
from scheduling.engine.grouping import GroupPlanner
from scheduling.engine.keys import NO_ROOM
from scheduling.engine.placer import Placer, Vacancy
from scheduling.engine.planner import NEW
from scheduling.engine.result import Existing, StopCause
from scheduling.engine.scores import share_of_node
from scheduling.engine.snapshot import BURST, MIB, THOUSANDTHS, Snapshot
from scheduling.engine.state import Allocation, Phase
from scheduling.jobspec.spec import JobKey, JobSpec, JobType

_TRIES_PER_MOVE = 30
_LEAST_GAIN = 1e-9


class Goal(StrEnum):
    EVEN = "even"
    FREE_GPU_NODES = "free_gpu_nodes"


class Move(Existing, frozen=True):
    to: str


class Figure(Value, frozen=True):
    label: str
    before: float
    after: float
    unit: str = ""


class Proposal(Value, frozen=True):
    moves: tuple[Move, ...]
    figures: tuple[Figure, ...]


def rebalance(
    snapshot: Snapshot,
    job_of: Callable[[JobKey], JobSpec | None],
    goal: Goal,
    *,
    pool: str = "",
    max_moves: int = 10,
) -> Proposal:
    """Only instances of services move, and only where their own rules like it no less.

    Each move fits even if no other has been made yet, so they can be carried out in any order.
    """
    fleet = snapshot.fleet
    in_pool = fleet.attribute("${node.pool}").where(lambda name: pool in ("", name))
    among = in_pool & in_service(fleet).passed
    mover = _Mover(snapshot, job_of, among, max_moves)
    measure = _evenness if goal is Goal.EVEN else _free_gpu_nodes
    if goal is Goal.EVEN:
        mover.even_out()
    else:
        mover.free_gpu_nodes()
    before, after = measure(snapshot, among), measure(mover.outcome.snapshot, among)
    figures = (
        Figure(label, value, after[label, unit], unit) for (label, unit), value in before.items()
    )
    return Proposal(tuple(mover.moves), tuple(figures))


class _Mover:
    def __init__(
        self, snapshot: Snapshot, job_of: Callable[[JobKey], JobSpec | None], among: Mask, most: int
    ) -> None:
        self._fleet, self._job_of, self._among, self._most = snapshot.fleet, job_of, among, most
        self._tries_left = most * _TRIES_PER_MOVE
        self.outcome = Draft(snapshot)  # Once every move is made.
        self.moves: list[Move] = []
        self._sources = np.zeros(len(self._fleet), np.bool_)  # Their room is not free yet.

    def even_out(self) -> None:
        """Move from the most booked node to the least, while that narrows the gap between them."""
        exhausted, has_cards = ~self._among, np.diff(self._fleet.card_start) > 0
        while len(self.moves) < self._most and self._tries_left > 0 and not exhausted.all():
            load = _load(self.outcome.snapshot)
            source = int(np.where(exhausted, -1, load).argmax())
            on_it = self.outcome.snapshot.allocations_on(self._fleet.names[source])
            largest_first = sorted(on_it, key=lambda it: (-self._weight(it)[source], it.id))
            if load[source] <= load[self._among].min():
                return
            for allocation in largest_first:
                weight = self._weight(allocation)
                gains = _evens_out(load, weight, source, self._among)
                if not has_cards[source]:
                    gains &= ~has_cards  # It would take the CPU and memory that their cards need.
                if self._move(allocation, gains, load + weight):
                    break
            else:
                exhausted[source] = True

    def free_gpu_nodes(self) -> None:
        """Clear the nodes that take the fewest moves, into nodes whose cards are in use anyway."""
        holders = {
            row: [it for it in self.outcome.snapshot.allocations_on(name) if it.booking.cards]
            for row, name in enumerate(self._fleet.names)
            if self._among[row] and self._fleet.nodes[row].spec.devices
        }
        busy = np.zeros_like(self._among)
        busy[[row for row, found in holders.items() if found]] = True
        sizes = np.diff(self._fleet.card_start)
        for row in sorted(
            np.flatnonzero(busy).tolist(), key=lambda row: (len(holders[row]), -sizes[row])
        ):
            is_target = any(move.to == self._fleet.names[row] for move in self.moves)
            if is_target or len(self.moves) + len(holders[row]) > self._most:
                continue
            before = self.outcome.fork(), self.moves.copy(), self._sources.copy()
            ordered = sorted(holders[row], key=lambda it: (-len(it.booking.cards), it.id))
            if not all(self._move(allocation, busy, None) for allocation in ordered):
                self.outcome, self.moves, self._sources = before

    def _weight(self, allocation: Allocation) -> Floats:
        """(nodes,) how much it adds to the load of each."""
        booking = allocation.booking
        memory = booking.amounts.get(MEMORY, 0) + booking.burst_mib
        return share_of_node(self._fleet, booking.amounts.get(CPU, 0), memory)

    def _move(self, allocation: Allocation, targets: Mask, cost: Floats | None) -> bool:
        """Without a `cost` for each node, the job's own algorithm chooses."""
        source = self._fleet.row[allocation.node]
        targets = targets & self._among & ~self._sources
        targets[source] = False
        trial = self.outcome.fork()
        placer = self._placer(trial, allocation, targets) if targets.any() else None
        if placer is None:
            return False
        for node in self._candidates(placer, source, cost):
            if placement := placer.place(Vacancy(allocation.index, node)):
                self.outcome, self._sources[source] = trial, True
                self.moves.append(Move(*identify(allocation), placement.node))
                return True
        return False

    def _placer(self, trial: Draft, allocation: Allocation, targets: Mask) -> Placer | None:
        owner = allocation.owner
        is_new = allocation.id < 0
        if is_new or owner.foreign or owner.type is not JobType.SERVICE or self._tries_left <= 0:
            return None
        job = self._job_of(owner.job) if allocation.phase is Phase.WANTED else None
        group = next((it for it in job.groups if it.name == owner.group), None) if job else None
        if not job or not group or group.gang or job.gang or group.digest != owner.digest:
            return None  # A gang moves only whole, and a rollout is left to finish.
        self._tries_left -= 1
        trial.stop([allocation], StopCause.MOVED)
        allowed = Check(targets, "it is no target of this rebalance", lambda _node: Finding())
        return GroupPlanner(trial.snapshot, job, group, NEW).placer(
            trial, allocation.index, allowed
        )

    def _candidates(self, placer: Placer, source: int, cost: Floats | None) -> Iterator[str]:
        if not placer.rankings:
            return
        ranks, bias = np.min(list(map(placer.keys, placer.rankings)), axis=0), placer.spreading.bias
        rows = np.flatnonzero((ranks < NO_ROOM) & (True if bias is None else bias <= bias[source]))
        for row in rows[np.argsort((ranks if cost is None else cost)[rows], kind="stable")]:
            yield self._fleet.names[row]


def _load(snapshot: Snapshot) -> Floats:
    used = snapshot.used
    return share_of_node(snapshot.fleet, used[CPU], used[MEMORY] + used[BURST])


def _evens_out(load: Floats, weight: Floats, source: int, among: Mask) -> Mask:
    """(nodes,) where a move leaves both nodes inside their old gap, and lowers the variance.

    Nodes differ in size, so what is a sliver of the target may be all that the source has.
    """
    deviation, off = load - load[among].mean(), weight[source]
    squares = weight * (2 * deviation + weight) - off * (2 * deviation[source] - off)
    lowers_variance = squares < (weight - off) ** 2 / among.sum()
    narrows = load[source] - load - np.maximum(weight, off) > _LEAST_GAIN
    evens: Mask = narrows & lowers_variance
    return evens


def _evenness(snapshot: Snapshot, among: Mask) -> dict[tuple[str, str], float]:
    load = 100 * _load(snapshot)[among] if among.any() else np.zeros(1)
    return {
        ("Most booked node", "%"): round(float(load.max()), 1),
        ("Least booked node", "%"): round(float(load.min()), 1),
        ("Standard deviation", "%"): round(float(load.std()), 1),
    }


def _free_gpu_nodes(snapshot: Snapshot, among: Mask) -> dict[tuple[str, str], float]:
    fleet, load = snapshot.fleet, snapshot.card_load
    cards = np.diff(fleet.card_start)
    empty = fleet.count_cards((load[MIB] == 0) & (load[THOUSANDTHS] == 0), fleet.everything)
    return {
        ("Nodes with every card free", ""): int((among & (cards > 0) & (empty == cards)).sum()),
        ("Most free cards on one node", ""): int(empty[among].max(initial=0)),
        ("Free whole cards", ""): int(empty[among].sum()),
    }
