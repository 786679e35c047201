"""How good a node is for one more instance, as named terms. Lower is better.

Each function scores a run of nodes, with `extra` more instances imagined there already. A term is
anything that broadcasts to (depth, nodes).
"""

from collections.abc import Mapping
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from cluster.nodespec.spec import Algorithm, SchedulerSpec
from cluster.resources.kinds import CPU, DISK, MEMORY, PORTS, Choice, is_built_in
from scheduling.engine.columns import Extra, Floats, Ints, Mask
from scheduling.engine.fleet import Fleet
from scheduling.engine.room import Room
from scheduling.engine.snapshot import BURST
from scheduling.engine.state import Node

# More than the other terms can add up to, so that other work fills every other node first.
_UNUSED_CARDS = 16.0
_UNUSED_RESOURCES = 0.5


def by_algorithm(fleet: Fleet, scheduler: SchedulerSpec) -> dict[Algorithm, Mask]:
    """The nodes under each algorithm that is in use. A class overrides its pool."""
    masks = {
        algorithm: under_setting(fleet, scheduler, "algorithm", algorithm)
        for algorithm in Algorithm
    }
    return {algorithm: mask for algorithm, mask in masks.items() if mask.any()}


def under_setting(fleet: Fleet, scheduler: SchedulerSpec, setting: str, value: object) -> Mask:
    def test(scopes: tuple[str, str]) -> bool:
        policies = scheduler.classes.get(scopes[0]), scheduler.pools.get(scopes[1]), scheduler
        values = (getattr(policy, setting, None) for policy in policies)
        return bool(next(it for it in values if it is not None) == value)

    scopes = fleet.nodes.interned("scopes", lambda node: (node.spec.node_class, node.spec.pool))
    return scopes.where(test)


def binpack(
    room: Room, rows: slice, extra: Extra, free: Mapping[str, Ints], siblings: Ints | int | None
) -> dict[str, Any]:
    """`siblings` are the group's instances on these nodes, if they are to be kept apart."""
    fleet = room.fleet
    terms: dict[str, Any] = {"fit": _left_over(room, rows, extra, free)}
    if siblings is not None:
        terms["siblings"] = np.log2(siblings + extra + 1.0)
    if len(fleet.cards) and not room.wants.cards:
        has_cards = fleet.nodes.derived(
            "unused cards", lambda: (np.diff(fleet.card_start) > 0) * _UNUSED_CARDS
        )
        terms["unused cards"] = has_cards[rows]
    offered = fleet.nodes.numbers("custom", _count_custom)
    most = fleet.nodes.derived("most custom", lambda: int(offered.max()))
    if most and most > (asked := sum(not is_built_in(name) for name in room.names)):
        terms["unused resources"] = (offered[rows] > asked) * _UNUSED_RESOURCES
    return terms


def booked(room: Room, rows: slice, extra: Extra) -> Floats:
    """The mean booked share of CPU, memory (at `memory_max`) and, for work on cards, cards."""
    fleet, used = room.fleet, room.draft.snapshot.used
    cpu = used[CPU][rows] + extra * room.need(CPU, rows)
    memory = used[MEMORY][rows] + used[BURST][rows] + extra * (room.need(MEMORY, rows) + room.burst)
    share = share_of_node(fleet, cpu, memory, rows)
    return (2 * share + _cards_booked(room, rows, extra)) / 3 if room.wants.cards else share


def share_of_node(fleet: Fleet, cpu_mhz: Any, memory_mib: Any, rows: slice = slice(None)) -> Floats:
    total: Floats = cpu_mhz * fleet.per_unit(CPU)[rows] + memory_mib * fleet.per_unit(MEMORY)[rows]
    return total / 2


def _left_over(room: Room, rows: slice, extra: Extra, free: Mapping[str, Ints]) -> Floats:
    """The root mean square of the free shares after placing: low when tight and balanced."""
    squares: list[Floats] = []
    for name, amounts in free.items():
        if name not in (DISK, PORTS):
            left = amounts - (extra + 1.0) * room.need(name, rows)
            left *= room.fleet.per_unit(name)[rows]
            squares.append(np.square(left, out=left))
    if not squares:
        return np.zeros(rows.stop - rows.start) * extra
    total = reduce(iadd, squares)
    total *= 1 / len(squares)
    return np.sqrt(total, out=total)


def _cards_booked(room: Room, rows: slice, extra: Extra) -> Floats:
    fleet = room.fleet
    owners = fleet.card_node[fleet.cards_of(rows)] - rows.start
    totals = np.bincount(owners, 1 - room.free_of_cards(rows), rows.stop - rows.start)
    cards = np.maximum(np.diff(fleet.card_start[rows.start : rows.stop + 1]), 1)
    shares: Floats = (totals + extra * room.cards) / cards
    return shares


def _count_custom(node: Node) -> int:
    resources = node.spec.resources.items()
    return sum(not is_built_in(name) and not isinstance(it, Choice) for name, it in resources)
