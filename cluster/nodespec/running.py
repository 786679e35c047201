"""The `allocation` blocks of a cluster file: work that is already running, and what it holds."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from cluster.hcl.blocks import Record
from cluster.hcl.values import to_integer, to_text
from cluster.nodespec.config import core_mhz, quantity_of
from cluster.nodespec.spec import ForeignAllocation, NodeSpec
from cluster.problems import did_you_mean
from cluster.resources.booking import Booking, HeldCard, HeldItems
from cluster.resources.declaration import BUILT_IN_UNITS, built_in_amount
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import (
    CORES,
    CPU,
    MEMORY,
    PORTS,
    WHOLE_CARD,
    Device,
    Items,
    Notation,
    Quantity,
    Resource,
)
from cluster.resources.sets import masked_id
from cluster.resources.spans import parse_spans
from cluster.resources.units import UNITS, parse_amount

MAX_ALLOCATIONS = 500_000


class Ledger:
    """Books the running work of a file in order. Its methods raise ValueError for the user."""

    def __init__(self, cluster_wide: dict[str, Resource]) -> None:
        self.allocations: list[ForeignAllocation] = []
        self._cluster_wide = cluster_wide
        self._instances: Counter[tuple[str, str, str]] = Counter()
        # Keyed by node and resource or card. The node of a cluster-wide resource is "".
        self._left: dict[tuple[str, str], int] = {}
        self._items: dict[tuple[str, str], Intervals] = {}
        self._cards: dict[tuple[str, str], list[HeldCard]] = {}

    def book(self, node: NodeSpec, block: Record) -> None:
        if len(self.allocations) >= MAX_ALLOCATIONS:
            raise ValueError(f"a cluster file can have at most {MAX_ALLOCATIONS:,} allocations")
        namespace, job, group = owner = block["namespace"], block["job"], block["group"]
        index = block.get("index", self._instances[owner])
        self._instances[owner] = max(self._instances[owner], index + 1)
        booking = self._booking(node, block.get("resources", {}))
        self.allocations.append(ForeignAllocation(node.name, job, group, index, booking, namespace))

    @property
    def notices(self) -> Iterator[str]:
        """A real node can be overbooked, after it has shrunk, so this is no error."""
        for (node, name), left in self._left.items():
            if left < 0:
                where = f'node "{node}"' if node else "the cluster"
                yield f"{where}: its allocations hold more {name} than it has"

    def _booking(self, node: NodeSpec, asked: dict[str, Any]) -> Booking:
        named = asked.get("named", {})
        amounts, items = {}, []
        for name, value in named.items():
            resource = self._cluster_wide.get(name) or node.resources.get(name)
            key = ("" if name in self._cluster_wide else node.name, name)
            try:
                if isinstance(resource, Quantity):
                    amounts[name] = self._take_amount(key, resource, to_text(value))
                elif isinstance(resource, Items):
                    items.append(HeldItems(name, self._take_items(key, resource, value)))
                elif resource is None:
                    known = (*node.resources, *self._cluster_wide)
                    raise ValueError(f"the node has no such resource{did_you_mean(name, known)}")
            except ValueError as error:
                raise ValueError(f'"{name}": {error}') from None
        cores = sum(held.items.size for held in items if held.resource == CORES)
        if cores and CPU not in amounts:
            mhz = str(cores * core_mhz(node.resources))
            amounts[CPU] = self._take_amount(
                (node.name, CPU), quantity_of(node.resources, CPU), mhz
            )
        cards = [card for ask in asked.get("device", ()) for card in self._take_cards(node, ask)]
        burst = max(0, asked.get("memory_max", 0) - amounts.get(MEMORY, 0))
        return Booking(amounts, tuple(items), tuple(cards), burst)

    def _take_amount(self, key: tuple[str, str], quantity: Quantity, text: str) -> int:
        name = key[1]
        if name in BUILT_IN_UNITS:
            amount = built_in_amount(name, text)
        else:
            parsed = parse_amount(text)
            if parsed.dimension != UNITS[quantity.unit].dimension or parsed.value < 0:
                raise ValueError(f'"{text}" is no part of {quantity.show(name, quantity.amount)}')
            amount = parsed.thousandths()
        self._left[key] = self._left.get(key, quantity.usable) - amount
        return amount

    def _take_items(self, key: tuple[str, str], resource: Items, value: object) -> Intervals:
        """A list names the items, and a number takes that many of the lowest free ones."""
        held = self._items.get(key, Intervals())
        if isinstance(value, list):
            taken = _named(resource, [to_text(item) for item in value])
            if unknown := taken - resource.values:
                raise ValueError(f"it has no item {resource.show(next(iter(unknown)))}")
            if twice := taken & held:
                raise ValueError(f"{resource.show(next(iter(twice)))} is held twice")
        elif key[1].partition(":")[0] == PORTS:
            raise ValueError("list the ports that are held, as in [8080]")
        else:
            free, count = resource.usable - held, to_integer(value)
            if not 0 <= count <= free.size:
                raise ValueError(f"it asks for {count}, and {free.size} are free")
            taken = free.first(count)
        self._items[key] = held | taken
        return taken

    def _take_cards(self, node: NodeSpec, ask: Record) -> list[HeldCard]:
        ids = ask.get("ids")
        count = ask.get("count", len(ids) if ids else 1)
        fitting = [
            card
            for device in node.devices
            if _is_called(device, ask["name"]) and (ids is None or device.id in ids)
            if self._fits(node, device, card := _part(device, ask))
        ]
        if len(fitting) < count:
            which = f" of {', '.join(ids)}" if ids else ""
            raise ValueError(
                f'device "{ask["name"]}": it holds {count}{which}, with {len(fitting)} free'
            )
        for card in fitting[:count]:
            self._cards.setdefault((node.name, card.id), []).append(card)
        return fitting[:count]

    def _fits(self, node: NodeSpec, device: Device, card: HeldCard) -> bool:
        parts = [*self._cards.get((node.name, device.id), ()), card]
        return (
            not (len(parts) > 1 and any(part.whole for part in parts))
            and sum(part.memory_mib for part in parts) <= device.memory_mib
            and sum(part.thousandths for part in parts) <= WHOLE_CARD
        )


def _named(resource: Items, texts: list[str]) -> Intervals:
    if resource.notation is not Notation.SET:
        return parse_spans(",".join(texts), resource.notation, may_overlap=False)
    ids = {text: item for item, text in resource.members.items()}
    items = [masked_id(text) or ids.get(text) for text in texts]
    if None in items:
        raise ValueError(f"item {items.index(None) + 1} of the list is not in the set")
    return Intervals.of_each(filter(None, items))


def _is_called(device: Device, name: str) -> bool:
    return name in (device.type, f"{device.vendor}/{device.type}", device.name)


def _part(device: Device, ask: Record) -> HeldCard:
    if "share" not in ask and "memory" not in ask:
        return HeldCard(device.id, device.type, "", True, device.memory_mib, WHOLE_CARD)
    thousandths = Decimal(ask.get("share", 0)) * WHOLE_CARD
    if "share" in ask and (thousandths % 1 or not 0 < thousandths <= WHOLE_CARD):
        raise ValueError('"share" must be from 0.001 to 1, in thousandths')
    memory_mib = ask.get("memory", device.memory_mib * int(thousandths) // WHOLE_CARD)
    return HeldCard(device.id, device.type, "", False, memory_mib, int(thousandths))
