"""Believable usage for a sandbox, made only when someone asks to see it.

It is a function of the allocation and the time, so the past can be filled in later, and every
process arrives at the same figures.
"""

import math
import time
import zlib
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from cluster.agent.protocol import USAGE_S, CardUsage, Sample, Usage
from cluster.nodespec.spec import NodeSpec
from cluster.resources.booking import Booking
from cluster.resources.kinds import CPU, DISK, MEMORY, WHOLE_CARD, Quantity
from scheduling import actions
from scheduling.engine.state import Allocation as Placed
from scheduling.gateway import samples
from scheduling.models import Allocation

# What a node uses with nothing on it, as a share of its capacity.
_IDLE = {CPU: 0.01, MEMORY: 0.02, DISK: 0.05}


class Work(NamedTuple):
    id: int
    group: str
    booking: Booking


class _Habit(NamedTuple):
    """The share of its booking that a group tends to use."""

    cpu: float
    memory: float
    gpu: float


@lru_cache(maxsize=4096)
def _habit(group: str) -> _Habit:
    cpu, memory, gpu, idles = (byte / 255 for byte in zlib.crc32(group.encode()).to_bytes(4))
    if idles < 0.15:  # Every fleet has some work that is booked and forgotten.
        return _Habit(0.03, 0.1 + 0.2 * memory, 0.02)
    return _Habit(0.3 + 0.5 * cpu, 0.45 + 0.45 * memory, 0.55 + 0.3 * gpu)


def sample(node: NodeSpec, work: Iterable[Work], at: float) -> Sample:
    """No allocation uses more than it has booked."""
    allocations = {}
    cpu, memory, disk = (_idle(node, name) for name in (CPU, MEMORY, DISK))
    cards = {device.id: [0, 0] for device in node.devices if device.type == "gpu"}
    for key, group, booking in work:
        habit, amounts = _habit(group), booking.amounts
        drift = math.sin(at / 97 + key)
        swing = 1 + 0.11 * drift + 0.06 * math.sin(at * 0.83 + key * 7)
        filled = habit.memory * (1 + 0.03 * drift)
        held = {}
        for card in booking.cards:
            if total := cards.get(card.id):
                used_mib = int(card.memory_mib * filled)
                share = card.thousandths / WHOLE_CARD or 0.2  # Or it has booked memory only.
                load = int(100 * share * habit.gpu * swing)
                held[card.id] = CardUsage(used_mib, load)
                total[0] += used_mib
                total[1] += load
        usage = allocations[key] = Usage(
            int(amounts.get(CPU, 0) * habit.cpu * swing),
            int(amounts.get(MEMORY, 0) * filled),
            cards=held,
        )
        cpu += usage.cpu_mhz
        memory += usage.memory_mib
        disk += amounts.get(DISK, 0) // 2
    totals = {card: CardUsage(used_mib, min(load, 100)) for card, (used_mib, load) in cards.items()}
    return Sample(at, Usage(cpu, memory, disk, totals), allocations, synthetic=True)


def _idle(node: NodeSpec, name: str) -> int:
    resource = node.resources.get(name)
    return int(resource.amount * _IDLE[name]) if isinstance(resource, Quantity) else 0


def present(nodes: Collection[str] | None = None) -> dict[str, Sample]:
    """This second's sample for each of these nodes that exists, or for all."""
    snapshot, at = actions.view().snapshot, float(int(time.time()))
    known = snapshot.nodes
    return {
        name: sample(known[name].spec, map(_work, snapshot.allocations_on(name)), at)
        for name in (known if nodes is None else nodes)
        if name in known
    }


def _work(allocation: Placed) -> Work:
    return Work(allocation.id, allocation.owner.group + allocation.owner.job.id, allocation.booking)


def _owner(row: Allocation) -> str:
    if row.foreign:
        return row.group + row.foreign.job.id
    return row.group + (row.job.name if row.job else "")


def fill_history(name: str) -> None:
    """Store the regular samples that a node would have sent since it was last looked at."""
    node = actions.view().snapshot.nodes.get(name)
    now = time.time()
    after = max(samples.regular_until(name), now - samples.HISTORY_S)
    times = [USAGE_S * tick for tick in range(int(after // USAGE_S) + 1, int(now // USAGE_S) + 1)]
    if node is None or not times:
        return
    rows = Allocation.objects.filter(node=name).exclude(status=Allocation.Status.BLOCKED)
    rows = rows.exclude(ended_at__lt=datetime.fromtimestamp(after, UTC))
    columns = ("group", "foreign", "booking", "created_at", "started_at", "ended_at", "job__name")
    spans = [
        (
            Work(row.id, _owner(row), row.booking),
            (row.started_at or row.created_at).timestamp(),
            row.ended_at.timestamp() if row.ended_at else now,
        )
        for row in rows.select_related("job").only(*columns)
    ]
    samples.record(
        (name, sample(node.spec, (work for work, start, end in spans if start <= at <= end), at))
        for at in times
    )
