"""What a job itself says about where its instances go: fallbacks, spreads, affinities and caps."""

from collections.abc import Sequence

import numpy as np

from scheduling.engine import keys
from scheduling.engine.cards import liking
from scheduling.engine.columns import Floats, Interned, Ints, Mask
from scheduling.engine.eligibility import Eligibility
from scheduling.engine.room import Room
from scheduling.engine.state import Allocation, Phase
from scheduling.jobspec.spec import Distinct, Group, JobSpec, Spread

OTHER_VALUES = "*"


class Cap:
    """A `Distinct` rule, with the instances counted so far. A node with no value is full."""

    def __init__(self, rule: Distinct, column: Interned, rows: Sequence[int]) -> None:
        self.rule, self.codes = rule, column.codes
        self.counts = np.bincount(column.codes[rows], minlength=len(column.values))
        if None in column.values:
            self.counts[column.values[None]] = rule.limit

    @property
    def full(self) -> Mask:
        return (self.counts >= self.rule.limit)[self.codes]


class _Axis:
    """One `spread` block. A value's penalty grows with the part of its share that it has."""

    def __init__(
        self, spread: Spread, column: Interned, open_rows: Mask, rows: list[int], total: int
    ) -> None:
        self.spread, self.codes = spread, column.codes
        values = column.values
        self.used = np.bincount(column.codes[rows], minlength=len(values))
        unlisted = np.bincount(column.codes[open_rows], minlength=len(values)) > 0
        unlisted[[values[value] for value in (*spread.targets, None) if value in values]] = False
        rest = spread.targets.get(OTHER_VALUES, max(0, 100 - sum(spread.targets.values())))
        percent = np.full(len(values), rest / max(1, unlisted.sum()))
        for value, target in (*spread.targets.items(), (None, 0)):
            if value in values:
                percent[values[value]] = target
        self.wanted = np.maximum(percent * total / 100, 1e-9)

    def penalties(self, codes: int | slice) -> Floats:
        """Below 1 until a value has its share, then ever nearer to 2.

        Counting half of the next instance rounds each share to the nearest whole number.
        """
        part = (self.used[codes] + 0.5) / self.wanted[codes]
        penalties: Floats = np.where(part <= 1, part, 2 - 1 / part)
        return penalties


class Spreading:
    """`bias` is what these rules add to each node's key, or None if the group has none."""

    def __init__(self, room: Room, job: JobSpec, group: Group, eligibility: Eligibility) -> None:
        self._room, self._group = room, group
        self._fleet = fleet = room.fleet
        family = [
            member
            for member in room.draft.snapshot.allocations_of_family(job.family)
            if member.phase is Phase.WANTED
        ]
        siblings = [member for member in family if member.owner.group == group.name]
        self._rows_taken = self._rows(siblings)  # Until they are counted into `_instances`.
        self._instances: Ints | None = None
        self.caps: list[Cap] = []
        self._axes: list[_Axis] = []
        self._affinity: Ints | None = None
        self.bias: Ints | None = None
        on_cards = [a for _, ask in room.wants.cards for a in ask.affinities]
        weights = [rule.weight for rule in (*group.affinities, *on_cards)]
        if not (weights or group.spreads or group.distinct or group.fallbacks):
            return
        all_weights = sum(map(abs, weights)) + sum(spread.weight for spread in group.spreads)
        self._steps = keys.PREFERENCE_STEPS / max(1, all_weights)  # For each unit of weight.

        bias = np.zeros(len(fleet), np.int64)
        for tier in reversed(range(len(eligibility.masks))):
            bias[eligibility.masks[tier]] = tier * keys.FALLBACK
        if weights:
            missed = sum(max(0, weight) for weight in weights) - self._met_weights()
            self._affinity = (missed * self._steps).astype(np.int64)
            bias += self._affinity * keys.PREFERENCE
        for spread in group.spreads:
            cousins = sum(sibling.owner.job != job.key for sibling in siblings)
            column, rows = fleet.attribute(spread.attribute), self._rows_taken
            axis = _Axis(spread, column, eligibility.masks[0], rows, group.count + cousins)
            self._axes.append(axis)
            bias += (self._weighed(axis, slice(None)) * keys.PREFERENCE)[axis.codes]
        for rule in group.distinct:
            counted = family if rule.whole_job else siblings
            self.caps.append(Cap(rule, fleet.attribute(rule.attribute), self._rows(counted)))
            bias[self.caps[-1].full] |= keys.NO_ROOM
        self.bias = bias

    def instances(self, rows: slice) -> Ints | int:
        """How many instances of the group each node runs, children of one parent together."""
        if self._instances is None:
            if not self._rows_taken:
                return 0
            self._instances = np.bincount(self._rows_taken, minlength=len(self._fleet))
        return self._instances[rows]

    def is_capped(self, row: int) -> bool:
        return self.bias is not None and bool(self.bias[row] >= keys.NO_ROOM)

    def terms(self, row: int) -> dict[str, float]:
        steps = {}
        if self._axes:
            steps["spread"] = sum(int(self._weighed(a, int(a.codes[row]))) for a in self._axes)
        if self._affinity is not None:
            steps["affinity"] = int(self._affinity[row])
        return {name: value / keys.PREFERENCE_STEPS for name, value in steps.items()}

    def placed(self, row: int) -> None:
        """Count one more instance."""
        if self._instances is None:
            self._rows_taken.append(row)
        else:
            self._instances[row] += 1
        if self.bias is None:
            return
        for axis in self._axes:
            code = int(axis.codes[row])
            before = self._weighed(axis, code)
            axis.used[code] += 1
            self.bias[axis.codes == code] += (self._weighed(axis, code) - before) * keys.PREFERENCE
        for cap in self.caps:
            code = cap.codes[row]
            cap.counts[code] += 1
            if cap.counts[code] >= cap.rule.limit:
                self.bias[cap.codes == code] |= keys.NO_ROOM

    def _weighed(self, axis: _Axis, codes: int | slice) -> Ints:
        steps: Ints = (axis.penalties(codes) * (axis.spread.weight * self._steps)).astype(np.int64)
        return steps

    def _met_weights(self) -> Ints:
        fleet = self._fleet
        met = np.zeros(len(fleet), np.int64)
        for affinity in self._group.affinities:
            met += affinity.weight * fleet.passing(affinity.rule)
        for _, ask in self._room.wants.cards:
            if ask.affinities:
                roomy = self._room.roomy_cards(ask, fleet.everything)
                best = np.full(len(fleet), sum(min(0, a.weight) for a in ask.affinities))
                np.maximum.at(best, fleet.card_node[roomy], liking(fleet, ask)[roomy])
                met += best
        return met

    def _rows(self, allocations: Sequence[Allocation]) -> list[int]:
        rows = self._fleet.row
        return [rows[allocation.node] for allocation in allocations if allocation.node in rows]
