"""Which cards suit a device request, over the whole fleet at once."""

from typing import Any

import numpy as np

from cluster.resources.kinds import WHOLE_CARD
from scheduling.engine.attributes import DEVICE_IDS, device_attribute, rows_passing
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.fleet import Fleet
from scheduling.jobspec.operators import CONTAINS_ALL, holds_for_device, members
from scheduling.jobspec.spec import Constraint, DeviceAsk


def is_whole(ask: DeviceAsk) -> bool:
    return not ask.memory_mib and not ask.thousandths


def share_mib(ask: DeviceAsk, memory_mib: Any) -> Any:
    """What a share books of a card with this much memory, or of each in a column."""
    return ask.memory_mib or memory_mib * ask.thousandths // WHOLE_CARD


def has_room(ask: DeviceAsk, memory_mib: Any, held_mib: Any, held_thousandths: Any) -> Any:
    """Whether one card, or each card in these columns, can take its part of the request."""
    if is_whole(ask):
        return (held_mib == 0) & (held_thousandths == 0)
    fits_memory = held_mib + share_mib(ask, memory_mib) <= memory_mib
    return fits_memory & (held_thousandths + ask.thousandths <= WHOLE_CARD)


def matching(fleet: Fleet, name: str, constraints: tuple[Constraint, ...]) -> Mask:
    """(cards,) those of the requested kind, whatever their health and whoever holds them."""

    def build() -> Mask:
        kinds = fleet.cards.interned("kind", lambda card: (card.vendor, card.type, card.model))
        parts = tuple(name.split("/", 2))
        named = kinds.where(lambda k: k[1] == name if len(parts) == 1 else k[: len(parts)] == parts)
        for constraint in constraints:
            named &= _passing(fleet, constraint)
        return named

    return fleet.cards.derived(("matching", name, constraints), build)


def usable(fleet: Fleet, ask: DeviceAsk) -> Mask:
    """(cards,) the matching ones that are healthy."""

    def build() -> Mask:
        return matching(fleet, ask.name, ask.constraints) & fleet.healthy_cards()

    return fleet.cards.derived(("usable", ask.name, ask.constraints), build)


def liking(fleet: Fleet, ask: DeviceAsk) -> Ints:
    """(cards,) the summed weights of the request's affinities that each card meets."""

    def build() -> Ints:
        total = np.zeros(len(fleet.cards), np.int64)
        for affinity in ask.affinities:
            total += affinity.weight * _passing(fleet, affinity.rule)
        return total

    return fleet.cards.derived(("liking", ask.affinities), build)


def _passing(fleet: Fleet, rule: Constraint) -> Mask:
    if rule.left == DEVICE_IDS and rule.operator in CONTAINS_ALL:
        # The node must have every card that is named, and only those may be picked.
        ids = members(rule.right)
        named = fleet.cards.interned("id", lambda card: card.id).where(ids.__contains__)
        complete: Mask = fleet.count_cards(named, fleet.everything) == len(ids)
        return named & complete[fleet.card_node]
    return rows_passing(fleet.cards, device_attribute, holds_for_device, rule)
