"""How `binpack` treats GPUs: it picks the node that loses the least room that work could use.

Every term is in cards, and `docs/placement.md` explains each. A "team" is the shape of a request
for several whole cards.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cluster.resources.kinds import CPU, MEMORY, WHOLE_CARD
from scheduling.engine.cards import is_whole
from scheduling.engine.columns import Extra, Floats, Ints, Mask
from scheduling.engine.gpus import Gpus
from scheduling.engine.outlook import STEPS, Outlook
from scheduling.engine.room import Room
from scheduling.jobspec.spec import DeviceAsk

# The weight of each term, beside a card that is certain to be wasted.
_FIT = 0.001
_CROWDING = 0.015
_TEAM_ROOM = 0.02
_TEAM_ROOM_SHORT_OF_CPU = 0.06
_TEAM_ROOM_WITHOUT_CARDS = 1.0  # Such work gives nothing back for the room that it spoils.
_SCARCE_MODEL = 0.2
_LARGE_CARD = 0.75
_DRAINING = 0.15
_LAST_CARD = 0.25
_FEW_CARDS = 32
_UNTOUCHED_NODE = 0.25
_SETTLED_AFTER = 32  # Requests. Until then, little is known about how many cards the next wants.


class _Nodes(NamedTuple):
    """The GPU nodes in a run of rows."""

    rows: Ints
    first_card: Ints  # A position in `gaps`.
    gaps: Ints  # (cards in the run,) in STEPS; 0 for a device that is no GPU
    free: Floats  # In cards.
    empty: Ints  # Cards.
    cpu: Floats
    memory: Floats

    def least(self, costs: Floats, among: Mask) -> Floats:
        """The lowest cost of each node's cards, or infinity."""
        return np.minimum.reduceat(np.where(among, costs, np.inf), self.first_card)

    def cheapest(self, costs: Floats, among: Mask) -> Ints:
        """The position of a card that has that cost, or -1."""
        cards = np.flatnonzero(among)
        owners = self.first_card.searchsorted(cards, side="right") - 1
        is_best = costs[cards] == self.least(costs, among)[owners]
        best = np.full(len(self.rows), -1)
        best[owners[is_best]] = cards[is_best]
        return best


class Packing:
    """Cluster-wide figures are taken once, so they stay the same while one group is placed."""

    def __init__(self, room: Room, instances: int = 1) -> None:
        self._room, self._fleet, self._instances = room, room.fleet, instances
        self._first_read: _Nodes | None = None

    def matters(self, fits: Mask, rows: slice) -> bool:
        """Whether the choice is among GPU nodes, given which of these nodes have room."""
        return not np.count_nonzero(fits & self._gpus.none_on[rows])

    def adjusted(self, terms: dict[str, Any], rows: slice, extra: Extra) -> dict[str, Any]:
        """Put the GPU terms beside `terms`, leaving its plain fit only to break ties."""
        outlook, nodes = self._outlook, self._read(rows)
        at = nodes.rows - rows.start
        gap, model, lost, emptied = self._take_cards(nodes, rows)
        usable = np.add.reduceat(outlook.usable[nodes.gaps], nodes.first_card) - extra * lost
        empty, free = nodes.empty - extra * emptied, nodes.free - extra * emptied
        cpu_need, memory_need = (_at(self._room.need(name, rows), at) for name in (CPU, MEMORY))
        cpu, memory = nodes.cpu - extra * cpu_need, nodes.memory - extra * memory_need

        stranded = _stranded(outlook, usable - lost, cpu - cpu_need, memory - memory_need)
        stranded -= _stranded(outlook, usable, cpu, memory)
        slots_lost = _team_slots(outlook, empty, cpu)
        slots_lost -= _team_slots(outlook, empty - emptied, cpu - cpu_need)
        found = {
            "gap": gap,
            "stranded": stranded,
            "multi-GPU room": self._team_pressure @ slots_lost,
            "model": model,
            "emptiness": self._emptiness(nodes, free, empty, emptied),
        }
        columns = np.zeros((len(found), *stranded.shape[:-1], rows.stop - rows.start))
        for column, values in zip(columns, found.values(), strict=True):
            column[..., at] = values
        return terms | {"fit": terms["fit"] * _FIT} | dict(zip(found, columns, strict=True))

    def card_costs(self, ask: DeviceAsk, rows: slice) -> Floats:
        """For each card on these nodes, how bad it is to use it."""
        if is_whole(ask):
            return self._empty_card_worth[self._fleet.cards_of(rows)]
        gap, model, _ = self._share_terms(ask, self._gaps(rows), rows)
        costs: Floats = gap + model + self._room.free_of_cards(rows) * 1e-6
        return costs

    def _emptiness(self, nodes: _Nodes, free: Floats, empty: Floats, emptied: Floats) -> Floats:
        """Keeps work off the emptiest nodes, so that they become, or stay, whole."""
        outlook, demand = self._outlook, self._room.draft.snapshot.demand
        cards = max(1, self._gpus.count)
        held = cards - self._cards_free
        # Nodes drain only if work ends. What was asked for and is not held shows how much does.
        turnover = min(1.0, max(0.0, (outlook.cards_asked - held) / cards))
        draining = _DRAINING * turnover * outlook.team_part.sum() * free
        breaks_in = (empty == self._gpus.on_node[nodes.rows]) & (emptied > 0) & (emptied < empty)
        doubt = _SETTLED_AFTER**2 / (_SETTLED_AFTER**2 + demand.total**2)
        emptiness: Floats = draining + _UNTOUCHED_NODE * doubt * breaks_in
        return emptiness

    @property
    def _gpus(self) -> Gpus:
        return Gpus.of(self._fleet)

    @cached_property
    def _outlook(self) -> Outlook:
        return Outlook.of(self._fleet, self._room.draft.snapshot.demand)

    @property
    def _cluster(self) -> _Nodes:
        return self._first_read or self._read(self._fleet.everything)

    @cached_property
    def _cards_free(self) -> float:
        return int(self._cluster.gaps.sum()) / STEPS

    @cached_property
    def _gap_counts(self) -> Ints:
        counts = np.bincount(self._cluster.gaps, minlength=STEPS + 1)
        counts[STEPS] = 0
        return counts

    @cached_property
    def _empty_card_worth(self) -> Floats:
        """(cards,) the `model` term of taking each whole."""
        outlook, gpus = self._outlook, self._gpus
        of_model = (outlook.usable[STEPS] * self._class_pressure)[outlook.card_class]
        worth: Floats = of_model * gpus.among_cards + _LARGE_CARD * gpus.largeness
        return worth

    @cached_property
    def _last_cards(self) -> float:
        return _LAST_CARD * _FEW_CARDS / (_FEW_CARDS + int(self._cluster.empty.sum()))

    @cached_property
    def _team_pressure(self) -> Floats:
        """For each multi-GPU shape, the cards that it will want for each that it can still get."""
        outlook, cluster = self._outlook, self._cluster
        slots = _team_slots(outlook, cluster.empty, cluster.cpu).sum(axis=1)
        pressure: Floats = outlook.team_part[:, 0] * self._cards_free / (slots + 1)
        if not self._room.wants.cards:
            return pressure * _TEAM_ROOM_WITHOUT_CARDS
        return pressure * (_TEAM_ROOM_SHORT_OF_CPU if self._is_short_of_cpu() else _TEAM_ROOM)

    def _is_short_of_cpu(self) -> bool:
        """Whether the GPU nodes' CPU is being taken faster than their cards."""
        cluster = self._cluster
        cpu_left = cluster.cpu.sum() / max(1, self._fleet.capacity(CPU)[cluster.rows].sum())
        return bool(cpu_left * self._gpus.count < self._cards_free)

    @cached_property
    def _class_pressure(self) -> Floats:
        """For each class of cards, how much the work that has no other choice will want it."""
        outlook = self._outlook
        usable = np.bincount(outlook.card_class, outlook.usable[self._cluster.gaps])
        pressure: Floats = outlook.kind_part * usable.sum() / (outlook.suits @ usable + 1)
        return _SCARCE_MODEL * pressure @ outlook.suits

    def _gaps(self, rows: slice) -> Ints:
        gaps = (self._room.free_of_cards(rows) * STEPS + 1e-6).astype(np.int64)
        return gaps * self._gpus.among_cards[self._fleet.cards_of(rows)]

    def _read(self, rows: slice) -> _Nodes:
        gpus, gaps = self._gpus, self._gaps(rows)
        run = slice(*gpus.nodes.searchsorted((rows.start, rows.stop)))
        found = gpus.nodes[run]
        first_card = gpus.first_card[run] - self._fleet.card_start[rows.start]
        nodes = _Nodes(
            found,
            first_card,
            gaps,
            np.add.reduceat(gaps, first_card) / STEPS,
            np.add.reduceat(gaps == STEPS, first_card, dtype=np.int64),
            *(self._room.free(name, rows)[found - rows.start] * 1.0 for name in (CPU, MEMORY)),
        )
        if self._first_read is None and rows == self._fleet.everything:
            self._first_read = nodes
        return nodes

    def _share_terms(
        self, ask: DeviceAsk, gaps: Ints, rows: slice
    ) -> tuple[Floats, Floats, Floats]:
        """For each card: the waste added, the worth of its model, and the usable room lost."""
        outlook, cards = self._outlook, self._fleet.cards_of(rows)
        part = np.maximum(
            ask.thousandths / WHOLE_CARD, ask.memory_mib * self._fleet.per_card_mib()[cards]
        )
        left = np.maximum(gaps - np.ceil(part * STEPS - 1e-6).astype(np.int64), 0)
        # A gap is worth less the more of its size there are, since they compete for shares.
        before = outlook.waste + _CROWDING * outlook.usable * self._gap_counts
        gap = (before + _CROWDING * outlook.usable)[left] - before[gaps]
        # Opening a card makes a gap, as each other instance would, and empty ones may be few.
        rivals = _CROWDING * (self._instances - 1) * outlook.usable[left]
        gap += (gaps == STEPS) * (rivals + self._last_cards)
        lost = outlook.usable[gaps] - outlook.usable[left]
        model = lost * self._class_pressure[outlook.card_class[cards]]
        return gap, model + (gaps == STEPS) * _LARGE_CARD * self._gpus.largeness[cards], lost

    def _take_cards(self, nodes: _Nodes, rows: slice) -> Floats:
        """(4, nodes) `_share_terms` and the empty cards used, if each request takes its best."""
        totals, cards = np.zeros((4, len(nodes.rows))), self._fleet.cards_of(rows)
        for _, ask in self._room.wants.cards:
            roomy = self._room.roomy_cards(ask, rows) & self._gpus.among_cards[cards]
            if is_whole(ask):
                least = nodes.least(self._empty_card_worth[cards], roomy)
                has_one = least < np.inf
                terms: Any = 0, np.where(has_one, least, 0), self._outlook.usable[STEPS], 1
            else:
                gap, model, lost = self._share_terms(ask, nodes.gaps, rows)
                best = nodes.cheapest(gap + model, roomy)
                has_one = best >= 0
                terms = gap[best], model[best], lost[best], nodes.gaps[best] == STEPS
            taken = ask.count * has_one
            for total, term in zip(totals, terms, strict=True):
                total += term * taken
        return totals


def _stranded(outlook: Outlook, usable: Floats, cpu: Floats, memory: Floats) -> Floats:
    """The usable cards that will stay idle for want of the CPU or memory that goes with them."""
    fed = 2 * np.maximum(np.minimum(cpu / outlook.cpu_per_gpu, memory / outlook.memory_per_gpu), 0)
    usable = np.maximum(usable, 0)
    cubed = usable * usable * usable
    stranded: Floats = usable * cubed / (cubed + fed * fed * fed + 1e-12)
    return stranded


def _team_slots(outlook: Outlook, empty: Floats | Ints, cpu: Floats) -> Floats:
    """(depth, teams, nodes) the cards that each multi-GPU shape could still take."""
    by_cpu = np.maximum(cpu, 0)[..., np.newaxis, :] / outlook.team_cpu
    slots: Floats = np.minimum(by_cpu, empty[..., np.newaxis, :] / outlook.team_cards, out=by_cpu)
    np.floor(slots, out=slots)
    slots *= outlook.team_cards
    return slots


def _at(need: Any, positions: Ints) -> Any:
    return need if isinstance(need, int) else need[positions]
