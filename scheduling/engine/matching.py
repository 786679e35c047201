"""Gives cards on one node to all of a group's device requests at once."""

from collections.abc import Sequence
from typing import NamedTuple

from scheduling.engine.cards import has_room, is_whole, share_mib
from scheduling.jobspec.spec import DeviceAsk

MAX_STEPS = 5000
MAX_SHARES = 256  # For one instance. The search recurses once for each.


class Load(NamedTuple):
    """One card, in the order that `has_room` takes."""

    memory_mib: int
    held_mib: int
    held_thousandths: int


class Request(NamedTuple):
    ask: DeviceAsk
    candidates: Sequence[int]  # Positions of the cards that suit it and have room, best first.


class SearchTooLong(Exception):
    """The step limit was reached, so it is not known whether the shares fit."""


def match(requests: Sequence[Request], loads: Sequence[Load]) -> list[list[int]] | None:
    """The cards for each request, or None if they cannot all be met together."""
    if len(requests) == 1:  # Nothing competes with it.
        [(ask, candidates)] = requests
        return [sorted(candidates[: ask.count])] if len(candidates) >= ask.count else None
    return _Search(requests, loads).run()


class _Search:
    """Tries shares card by card. Whole cards are a bipartite matching over what stays empty."""

    def __init__(self, requests: Sequence[Request], loads: Sequence[Load]) -> None:
        self._requests = requests
        self._loads = list(loads)
        self._wanted_by = [0] * len(loads)  # A bit for each request that may use the card.
        for i, request in enumerate(requests):
            for card in request.candidates:
                self._wanted_by[card] |= 1 << i
        self._whole = [i for i, request in enumerate(requests) if is_whole(request.ask)]
        shares = [i for i, request in enumerate(requests) if not is_whole(request.ask)]
        shares.sort(key=self._freedom)
        self._slots = [i for i in shares for _ in range(requests[i].ask.count)]
        self._chosen: list[list[int]] = [[] for _ in requests]
        self._steps = 0

    def _freedom(self, i: int) -> tuple[int, int, int]:
        """The hardest requests go first, so that a dead end shows early."""
        ask, candidates = self._requests[i]
        return len(candidates) - ask.count, -ask.thousandths, -ask.memory_mib

    def run(self) -> list[list[int]] | None:
        if len(self._slots) > MAX_SHARES:
            raise SearchTooLong
        holders = self._match_whole()
        if holders is not None and self._slots:
            holders = self._share(0, 0)
        if holders is None:
            return None
        for card, i in holders.items():
            self._chosen[i].append(card)
        return [sorted(cards) for cards in self._chosen]

    def _share(self, slot: int, first: int) -> dict[int, int] | None:
        if slot == len(self._slots):
            return self._match_whole()
        i = self._slots[slot]
        ask, candidates = self._requests[i]
        tried = set()
        for rank in range(first, len(candidates)):
            card = candidates[rank]
            load = self._loads[card]
            # Cards that look the same to every request lead to the same answer.
            look = load, self._wanted_by[card]
            if look in tried or not has_room(ask, *load):
                continue
            tried.add(look)
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise SearchTooLong
            memory, mib, thousandths = load
            mib += share_mib(ask, memory)
            self._loads[card] = Load(memory, mib, thousandths + ask.thousandths)
            self._chosen[i].append(card)
            if load.held_mib or load.held_thousandths or self._match_whole() is not None:
                is_last = len(self._chosen[i]) == ask.count
                holders = self._share(slot + 1, 0 if is_last else rank + 1)
                if holders is not None:
                    return holders
            self._chosen[i].pop()
            self._loads[card] = load
        return None

    def _match_whole(self) -> dict[int, int] | None:
        """Which request holds each whole card, found by augmenting paths."""
        empty = {
            i: [c for c in self._requests[i].candidates if not any(self._loads[c][1:])]
            for i in self._whole
        }
        unseen = {i: iter(cards) for i, cards in empty.items()}
        holders: dict[int, int] = {}

        def take_one(i: int, visited: set[int]) -> bool:
            visited.add(i)
            card = next((card for card in unseen[i] if card not in holders), None)
            if card is None:
                movable = (c for c in empty[i] if holders[c] not in visited)
                card = next((c for c in movable if take_one(holders[c], visited)), None)
            if card is not None:
                holders[card] = i
            return card is not None

        wanted = (i for i in self._whole for _ in range(self._requests[i].ask.count))
        return holders if all(take_one(i, set()) for i in wanted) else None
