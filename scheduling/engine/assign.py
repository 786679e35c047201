"""The exact fit: which items and cards one instance gets from a stock, or what it is short of."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from cluster.resources.booking import Booking, HeldCard, HeldItems
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import DISK, MEMORY, PORTS, WHOLE_CARD, Device, Items, Quantity
from cluster.resources.units import show_mib, show_thousandths
from cluster.words import listed
from scheduling.engine.asks import ItemAsk, Wants
from scheduling.engine.cards import has_room, is_whole, share_mib
from scheduling.engine.matching import MAX_STEPS, Load, Request, SearchTooLong, match
from scheduling.engine.result import DEVICES
from scheduling.engine.stock import Stock, amount_of, holds_any
from scheduling.jobspec.spec import DeviceAsk

_ROUNDED_FROM_MIB = 10 * 1024
_NO_QUANTITY = Quantity(0)
_NO_ITEMS = Items(Intervals())


class Shortage(NamedTuple):
    resource: str  # Or DEVICES.
    message: str
    gave_up: bool = False  # The search reached its step limit.


def assign(
    wants: Wants, stock: Stock, candidates: Sequence[Sequence[int]] = ()
) -> Booking | list[Shortage]:
    """`candidates` has, for each device request, the positions of the cards it may use."""
    shortages: list[Shortage] = []
    amounts = wants.amounts_on(stock.node)
    for name, amount in amounts.items():
        _check_amount(name, amount, stock, shortages)
    items = _pick_items(wants.items, stock, shortages) if wants.items else ()
    cards = _pick_cards(wants, stock, candidates, shortages) if wants.cards else ()
    return shortages or Booking(amounts, items, cards)


def _check_amount(name: str, amount: int, stock: Stock, shortages: list[Shortage]) -> None:
    resource = stock.resources.get(name)
    quantity = resource if isinstance(resource, Quantity) else _NO_QUANTITY
    free = quantity.usable - stock.used(name)
    if amount <= free:
        return
    asked, total, left = (quantity.show(name, n) for n in (amount, quantity.usable, max(0, free)))
    if amount > quantity.usable:
        detail = f"but there is only {total} in all {stock.where}"
    else:
        if name in (MEMORY, DISK) and free > _ROUNDED_FROM_MIB and free % 1024:
            left = f"{free * 10 // 1024 / 10} GiB"  # Down, so that it never looks enough.
        holders = stock.held_by(lambda booking: amount_of(booking, name))
        detail = f"{left} free of {total} {stock.where}, held by {holders}"
    shortages.append(Shortage(name, f"{name}: needs {asked}, {detail}"))


def _pick_items(
    asks: Sequence[ItemAsk], stock: Stock, shortages: list[Shortage]
) -> tuple[HeldItems, ...]:
    picks = [_Pick(ask, stock) for ask in asks]
    mine: dict[str, Intervals] = {}
    # Named items go first, then the pool that ends lowest: no ask takes what another must have.
    for pick in sorted(picks, key=lambda pick: (not pick.ask.named, pick.ceiling)):
        earlier = mine.get(pick.name, Intervals())
        if problem := pick.choose(earlier):
            shortages.append(Shortage(pick.name, problem))
        mine[pick.name] = earlier | pick.items
    return tuple(HeldItems(p.name, p.items, p.ask.task, p.ask.label) for p in picks)


class _Pick:
    def __init__(self, ask: ItemAsk, stock: Stock) -> None:
        self.ask, self._stock = ask, stock
        self.name = ask.resource_on(stock.node)
        resource = stock.resources.get(self.name)
        self._resource = resource if isinstance(resource, Items) else _NO_ITEMS
        bounds = self._resource.automatic if ask.within is None else ask.within
        usable = self._resource.usable
        self._pool = usable if ask.named or bounds is None else usable & bounds
        self.ceiling = self._pool.spans[-1][1] if self._pool else 0
        self.items = Intervals()

    def choose(self, earlier: Intervals) -> str:
        """Set `items`, avoiding this instance's `earlier` ones, or say why that cannot be done."""
        taken = self._stock.taken(self.name)
        if self.ask.resource != PORTS and taken - self._resource.values:
            return f"{self.name}: fewer items are declared {self._stock.where} than are held"
        if self.ask.named:
            return self._choose_named(taken, earlier)
        free = self._pool - taken - earlier
        if free.size >= self.ask.count:
            self.items = Intervals.of_each(islice(free, self.ask.count))
            return ""
        what, where = self.name, self._stock.where
        if self.ask.within:
            what += " in {}-{}".format(*self.ask.within.spans[0])
        needed = self.ask.count + (earlier & self._pool).size
        if needed > self._pool.size:
            return f"{what}: needs {needed}, but there are only {self._pool.size} in all {where}"
        holders = self._stock.held_by(lambda booking: holds_any(booking, self.name, self._pool))
        left = (self._pool - taken).size
        return (
            f"{what}: needs {needed}, {left} free of {self._pool.size} {where}, held by {holders}"
        )

    def _choose_named(self, taken: Intervals, earlier: Intervals) -> str:
        noun, where = "port" if self.ask.resource == PORTS else self.name, self._stock.where
        found = []
        for text in self.ask.named:
            item = self._resource.find(text)
            if item is None or item not in self._pool:
                is_reserved = item is not None and item in self._resource.reserved
                return f"{noun} {text} is {'reserved' if is_reserved else 'not offered'} {where}"
            if item in earlier:
                return f"{noun} {text} is asked for twice by this group"
            if item in taken:
                return f"{noun} {text} is held by {self._holder_of(item)} {where}"
            found.append(item)
        self.items = Intervals.of_each(found)
        return ""

    def _holder_of(self, item: int) -> str:
        wanted = Intervals.of_each([item])
        return self._stock.held_by(lambda booking: holds_any(booking, self.name, wanted))


def _pick_cards(
    wants: Wants, stock: Stock, candidates: Sequence[Sequence[int]], shortages: list[Shortage]
) -> tuple[HeldCard, ...]:
    devices = stock.node.devices if stock.node else ()
    loads = stock.loads()
    requests = []
    for (_, ask), positions in zip(wants.cards, candidates, strict=True):
        roomy = [position for position in positions if has_room(ask, *loads[position])]
        if len(roomy) < ask.count:
            full = [(devices[p], loads[p]) for p in sorted({*positions} - {*roomy})]
            shortages.append(Shortage(DEVICES, _too_few_cards(ask, len(roomy), full, stock)))
            return ()
        requests.append(Request(ask, roomy))
    try:
        chosen = match(requests, loads)
    except SearchTooLong:
        message = f"no way to share the cards {stock.where} was found in {MAX_STEPS:,} steps"
        shortages.append(Shortage(DEVICES, f"{message}; ask for fewer different shares", True))
        return ()
    if chosen is None:
        wanted = sum(ask.count for _, ask in wants.cards)
        offered = len({position for request in requests for position in request.candidates})
        message = f"devices: {wanted} wanted in all, which the {offered} free {stock.where}"
        holders = stock.held_by(lambda booking: len(booking.cards))
        held = f"; others are held by {holders}" if holders else ""
        shortages.append(Shortage(DEVICES, f"{message} cannot meet together{held}"))
        return ()
    return tuple(
        _held(devices[position], task, ask)
        for (task, ask), positions in zip(wants.cards, chosen, strict=True)
        for position in positions
    )


def _held(card: Device, task: str, ask: DeviceAsk) -> HeldCard:
    if is_whole(ask):
        return HeldCard(card.id, card.type, task, True, card.memory_mib, WHOLE_CARD)
    mib = share_mib(ask, card.memory_mib)
    return HeldCard(card.id, card.type, task, False, mib, ask.thousandths)


def _too_few_cards(
    ask: DeviceAsk, roomy: int, full: list[tuple[Device, Load]], stock: Stock
) -> str:
    message = f'device "{ask.name}": {ask.count} wanted, {roomy} free {stock.where}'
    if not is_whole(ask) and full:
        full = sorted(full, key=lambda pair: pair[1].held_mib - pair[1].memory_mib)
        memory, held_mib, held_thousandths = full[0][1]
        if ask.memory_mib:
            need, gap = show_mib(ask.memory_mib), show_mib(max(0, memory - held_mib))
        else:
            left = WHOLE_CARD - held_thousandths
            if memory:
                left = min(left, (memory - held_mib) * WHOLE_CARD // memory)
            need, gap = show_thousandths(ask.thousandths), show_thousandths(max(0, left))
        message += f"; needs {need} of a card, and the largest gap is {gap}"
    if held := [card for card, load in full if load.held_mib or load.held_thousandths]:
        message += f"; {_who_holds(held, stock)}"
    devices = stock.node.devices if stock.node else ()
    if unhealthy := [card.id for card in devices if not card.healthy]:
        message += f"; unhealthy: {listed(unhealthy)}"
    return message


def _who_holds(cards: Sequence[Device], stock: Stock) -> str:
    """One card is named. Several are counted, and each holder is named once."""
    what = f"{cards[0].id} is" if len(cards) == 1 else f"{len(cards)} cards are"
    ids = {card.id for card in cards}
    holders = stock.held_by(lambda booking: sum(held.id in ids for held in booking.cards))
    return f"{what} held by {holders}"
