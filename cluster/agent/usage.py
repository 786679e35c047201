"""What the node and its tasks use, and which tasks are over their share of a card."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import psutil

from cluster.agent.drivers.base import Footprint
from cluster.agent.gpus import Gpus
from cluster.agent.protocol import CardUsage, Sample, TaskRun, Usage
from cluster.nodespec.config import core_mhz, quantity_of
from cluster.nodespec.spec import NodeSpec
from cluster.resources.kinds import CPU
from cluster.resources.units import MIB, show_mib

SHARE_GRACE_S = 3.0  # A spike that is shorter than this is forgiven.

ByProcess = Mapping[int, int] | None


class Running(NamedTuple):
    allocation: int
    task: TaskRun
    footprint: Footprint


class Meter:
    def __init__(self, gpus: Gpus, data_dir: Path) -> None:
        self._gpus, self._data_dir = gpus, data_dir
        self._at, self._ticks = time.time(), _ticks()

    def sample(self, spec: NodeSpec, running: Sequence[Running]) -> Sample:
        """CPU and GPU load are means since the last sample."""
        (busy_before, total_before), since = self._ticks, self._at
        self._at, self._ticks = time.time(), _ticks()
        busy, total = self._ticks[0] - busy_before, self._ticks[1] - total_before
        memory, cards = psutil.virtual_memory(), self._gpus.usage()
        node = Usage(
            cpu_mhz=round(quantity_of(spec.resources, CPU).amount * busy / total) if total else 0,
            memory_mib=(memory.total - memory.available) // MIB,
            disk_mib=shutil.disk_usage(self._data_dir).used // MIB,
            cards=cards,
        )
        by_allocation = defaultdict(list)
        for each in running:
            by_allocation[each.allocation].append(each)
        memory_of = cache(self._gpus.memory_by_process)
        load_of = cache(partial(self._gpus.load_by_process, since=since))
        allocations = {
            id: _usage(tasks, core_mhz(spec.resources), cards, memory_of, load_of)
            for id, tasks in by_allocation.items()
        }
        return Sample(self._at, node, allocations)


def _usage(
    tasks: Sequence[Running],
    mhz: int,
    node_cards: Mapping[str, CardUsage],
    memory_of: Callable[[str], ByProcess],
    load_of: Callable[[str], ByProcess],
) -> Usage:
    cores, memory = map(sum, zip(*(each.footprint.sample() for each in tasks), strict=True))
    held = {card.id: card for each in tasks for card in each.task.cards if card.id in node_cards}
    pids = {pid for each in tasks if each.task.cards for pid in each.footprint.pids()}
    cards = {
        id: CardUsage(node_cards[id].memory_mib, node_cards[id].load_percent)
        if card.whole
        else CardUsage(_total(memory_of(id), pids), _total(load_of(id), pids))
        for id, card in held.items()
    }
    return Usage(round(cores * mhz), int(memory) // MIB, cards=cards)


def _total(by_process: ByProcess, pids: set[int]) -> int | None:
    return None if by_process is None else sum(by_process.get(pid, 0) for pid in pids)


def _ticks() -> tuple[float, float]:
    """Busy and total CPU seconds since the machine started."""
    times = psutil.cpu_times()._asdict()
    total = sum(value for name, value in times.items() if not name.startswith("guest"))
    return total - times["idle"] - times.get("iowait", 0), total


class ShareWatch:
    """A card cannot limit one process's memory, so a task that stays over its share is stopped."""

    def __init__(self, gpus: Gpus) -> None:
        self._gpus = gpus
        self._over_since: dict[tuple[Footprint, str], float] = {}

    def offenders(self, running: Sequence[Running], now: float) -> list[tuple[Running, str]]:
        memory_of = cache(self._gpus.memory_by_process)
        over_since, found = {}, []
        for each in running:
            shares: Counter[str] = Counter()
            for card in each.task.cards:
                if not card.whole:
                    shares[card.id] += card.memory_mib
            pids = each.footprint.pids() if shares else set()
            for id, booked in shares.items():
                if (used := _total(memory_of(id), pids) or 0) > booked:
                    key = (each.footprint, id)
                    over_since[key] = self._over_since.get(key, now)
                    if now - over_since[key] >= SHARE_GRACE_S:
                        amounts = f"{show_mib(used)} of {id}, and booked {show_mib(booked)}"
                        found.append((each, f"Over its share of GPU memory: it used {amounts}"))
        self._over_since = over_since
        return found
