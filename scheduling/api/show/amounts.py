"""Capacities and bookings, as numbers that can be added and as words."""

from collections.abc import Iterator, Mapping

from cluster.resources.booking import Booking, HeldCard
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Choice, Items, Notation, Quantity, Resource
from cluster.resources.spans import show_spans
from cluster.resources.units import show_mib
from scheduling.api.values.jobs import Held


def capacity(resources: Mapping[str, Resource]) -> dict[str, int]:
    """What can be booked of each resource that is ever used up. Items count one each."""
    return {
        name: resource.usable if isinstance(resource, Quantity) else resource.usable.size
        for name, resource in resources.items()
        if not isinstance(resource, Choice)
    }


def booked(booking: Booking) -> dict[str, int]:
    """What one allocation takes of `capacity`. The result may be the booking's own dict."""
    if not booking.items:
        return booking.amounts
    amounts = dict(booking.amounts)
    for held in booking.items:
        amounts[held.resource] = amounts.get(held.resource, 0) + held.items.size
    return amounts


def holds(booking: Booking, resources: Mapping[str, Resource]) -> Iterator[Held]:
    """`resources` may no longer have what is held, or not as the same kind."""
    for name, amount in booking.amounts.items():
        resource = resources.get(name)
        quantity = resource if isinstance(resource, Quantity) else Quantity(0)
        yield Held(name, quantity.show(name, amount))
    for held in booking.items:
        resource = resources.get(held.resource)
        items = resource if isinstance(resource, Items) else Items(Intervals())
        yield Held(held.resource, _items_in_words(items, held.items), held.task, held.label)
    for card in booking.cards:
        yield Held(card.type, card_in_words(card), card.task)


def card_in_words(card: HeldCard) -> str:
    if card.whole:
        return card.id
    parts = [f"{card.thousandths / 10:g}%"] if card.thousandths else []
    parts += [show_mib(card.memory_mib)] if card.memory_mib else []
    return f"{' and '.join(parts)} of {card.id}"


def _items_in_words(resource: Items, items: Intervals) -> str:
    if resource.notation is Notation.SET:
        return ", ".join(map(resource.show, items))
    return show_spans(items, resource.notation)
