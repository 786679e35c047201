"""The nodes and their cards as columns. What is booked on them is the snapshot's business."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cluster.nodespec.spec import NodeSpec
from cluster.resources.kinds import Device, Items, Quantity
from cluster.resources.units import MAX_THOUSANDTHS
from scheduling.engine.attributes import attribute_column, node_attribute, rows_passing
from scheduling.engine.columns import FRESH, Floats, Interned, Ints, Mask, Table, gather
from scheduling.engine.state import Node
from scheduling.jobspec.operators import holds
from scheduling.jobspec.spec import Constraint

_DEFAULT_CORE_MHZ = 2500


class Rearrangement(NamedTuple):
    """A changed fleet, and where each of its rows was before."""

    fleet: "Fleet"
    node_source: Ints
    card_source: Ints


class Fleet:
    """Immutable. Rows are in name order, so the first of equal scores is the first by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Node] = {}
        self.names: list[str] = []
        self.row: dict[str, int] = {}
        self.nodes: Table[Node] = Table()
        self.cards: Table[Device] = Table()
        self.card_node: Ints = np.zeros(0, np.int64)  # (cards,) the row of each card's node
        self.card_start: Ints = np.zeros(1, np.int64)  # (nodes + 1,) each node's first card

    def __len__(self) -> int:
        return len(self.names)

    def changed(self, put: Mapping[str, Node], removed: Collection[str]) -> Rearrangement:
        fleet = Fleet()
        fleet.by_name = {**self.by_name, **put}
        for name in removed:
            del fleet.by_name[name]
        if removed or len(fleet.by_name) > len(self):
            staying = [name for name in self.names if name not in removed]
            fleet.names = sorted(staying + [name for name in put if name not in self.row])
            fleet.row = dict(zip(fleet.names, range(len(fleet)), strict=True))
            source = np.array([self.row.get(name, FRESH) for name in fleet.names], np.int64)
        else:
            fleet.names, fleet.row, source = self.names, self.row, np.arange(len(self))
        source[[fleet.row[name] for name in put]] = FRESH
        fresh = [put[name] for name in sorted(put)]
        fleet.nodes = self.nodes.rearranged(source, fresh)

        counts = gather(np.diff(self.card_start), source, [len(n.spec.devices) for n in fresh])
        fleet.card_start = np.concatenate([[0], np.cumsum(counts)])
        fleet.card_node = np.repeat(np.arange(len(fleet)), counts)
        shift = self.card_start[source] - fleet.card_start[:-1]
        card_source = np.arange(len(fleet.card_node)) + shift[fleet.card_node]
        card_source[source[fleet.card_node] == FRESH] = FRESH
        cards = [card for node in fresh for card in node.spec.devices]
        fleet.cards = self.cards.rearranged(card_source, cards)
        return Rearrangement(fleet, source, card_source)

    def attribute(self, reference: str) -> Interned:
        return attribute_column(self.nodes, _attribute_of, reference)

    def passing(self, rule: Constraint) -> Mask:
        return self.nodes.derived(
            rule, lambda: rows_passing(self.nodes, _attribute_of, holds, rule)
        )

    def where(
        self,
        column: Hashable,
        read: Callable[[Node], Hashable],
        question: Hashable,
        test: Callable[[Any], bool],
    ) -> Mask:
        """The nodes that pass. `column` names what `read` gives; `question` what `test` asks."""
        return self.nodes.derived(
            (column, question), lambda: self.nodes.interned(column, read).where(test)
        )

    def capacity(self, name: str) -> Ints:
        return self.nodes.numbers(("capacity", name), lambda node: capacity_of(node.spec, name))

    def per_unit(self, name: str) -> Floats:
        """The share of each node that one unit of a resource is."""
        return self.nodes.derived(("unit", name), lambda: 1 / np.maximum(self.capacity(name), 1))

    def core_mhz(self) -> Ints:
        return self.nodes.numbers("core", lambda node: core_mhz(node.spec))

    def card_memory(self) -> Ints:
        return self.cards.numbers("memory", lambda card: card.memory_mib)

    def healthy_cards(self) -> Mask:
        return self.cards.numbers("healthy", lambda card: card.healthy) > 0

    def per_card_mib(self) -> Floats:
        return self.cards.derived("unit", lambda: 1 / np.maximum(self.card_memory(), 1))

    def cards_of(self, rows: slice) -> slice:
        return slice(self.card_start.item(rows.start), self.card_start.item(rows.stop))

    def count_cards(self, chosen: Mask, rows: slice) -> Ints:
        """How many cards each node in `rows` has among `chosen`, a mask over their cards."""
        owners = self.card_node[self.cards_of(rows)][chosen] - rows.start
        return np.bincount(owners, minlength=rows.stop - rows.start)

    @property
    def everything(self) -> slice:
        return slice(0, len(self))


def _attribute_of(node: Node, reference: str) -> str | None:
    return node_attribute(node.spec, reference)


def capacity_of(spec: NodeSpec, name: str) -> int:
    """What can be booked: an amount, or a number of items, which saturates."""
    resource = spec.resources.get(name)
    if isinstance(resource, Quantity):
        return min(resource.usable, MAX_THOUSANDTHS)
    if isinstance(resource, Items):
        return min(resource.usable.size, MAX_THOUSANDTHS)
    return 0


def core_mhz(spec: NodeSpec) -> int:
    frequency = spec.attributes.get("cpu.frequency", "")
    return int(frequency) if frequency.isdecimal() and len(frequency) < 9 else _DEFAULT_CORE_MHZ
