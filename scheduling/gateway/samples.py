"""Storing executors' usage samples, and reading them back.

A node has two rings: one with a sample for each `USAGE_S`, and one for the extra samples that
it sends while it is watched, so that watching never pushes the longer history out.
"""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import msgpack, structs

from cluster.agent.protocol import USAGE_S, CardUsage, Sample, Usage
from scheduling.gateway.rings import RING_LENGTH, rings

HISTORY_S = RING_LENGTH * USAGE_S
STALE_S = 4 * USAGE_S  # An older sample no longer says what a node uses now.

# Rows without field names take under half the room of the messages that they come from.
_Card = tuple[int | None, int | None, int | None, int | None]
_Usage = tuple[int, int, int | None, dict[str, _Card]]
_Sample = tuple[float, _Usage, dict[int, _Usage], bool]


class Totals(NamedTuple):
    """A node's latest sample, summed up."""

    at: float
    cpu_mhz: int
    memory_mib: int
    gpu_percent: int | None  # The mean over its cards.
    gpu_memory_mib: int | None


_decode_sample = msgpack.Decoder(_Sample).decode
_decode_totals = msgpack.Decoder(Totals).decode


def record(
    regular: Iterable[tuple[str, Sample]] = (),
    watched: Iterable[tuple[str, Sample]] = (),
    latest: Mapping[str, Sample] = {},
) -> None:
    """Add (node, sample) pairs to the rings, and set the figures that the fleet is shown with."""
    entries = [(f"regular:{node}", _packed(sample)) for node, sample in regular]
    entries += [(f"watched:{node}", _packed(sample)) for node, sample in watched]
    totals = {node: msgpack.encode(_totals(sample)) for node, sample in latest.items()}
    rings().add(entries, totals)


def history(node: str) -> list[Sample]:
    """Oldest first."""
    oldest = time.time() - HISTORY_S
    rows = (_decode_sample(entry) for ring in _rings_of(node) for entry in rings().read(ring))
    by_time = {row[0]: row for row in rows if row[0] >= oldest}
    return [_unpacked(by_time[at]) for at in sorted(by_time)]


def regular_until(node: str) -> float:
    """The time of its newest regular sample, or 0."""
    entries = rings().read(f"regular:{node}")
    return _decode_sample(entries[-1])[0] if entries else 0


def latest() -> dict[str, Totals]:
    """By node, for those that have sent a sample lately."""
    now = time.time()
    totals = {node: _decode_totals(row) for node, row in rings().latest().items()}
    if gone := [node for node, row in totals.items() if row.at < now - HISTORY_S]:
        rings().forget(gone, [ring for node in gone for ring in _rings_of(node)])
    return {node: row for node, row in totals.items() if row.at >= now - STALE_S}


def _rings_of(node: str) -> tuple[str, str]:
    return f"regular:{node}", f"watched:{node}"


def _totals(sample: Sample) -> Totals:
    usage = sample.node
    loads = [c.load_percent for c in usage.cards.values() if c.load_percent is not None]
    memories = [c.memory_mib for c in usage.cards.values() if c.memory_mib is not None]
    return Totals(
        sample.at,
        usage.cpu_mhz,
        usage.memory_mib,
        round(sum(loads) / len(loads)) if loads else None,
        sum(memories) if memories else None,
    )


def _packed(sample: Sample) -> bytes:
    def row(usage: Usage) -> object:
        cards = {card: structs.astuple(figures) for card, figures in usage.cards.items()}
        return usage.cpu_mhz, usage.memory_mib, usage.disk_mib, cards

    allocations = {key: row(usage) for key, usage in sample.allocations.items()}
    return msgpack.encode((sample.at, row(sample.node), allocations, sample.synthetic))


def _unpacked(packed: _Sample) -> Sample:
    def usage(row: _Usage) -> Usage:
        cpu_mhz, memory_mib, disk_mib, cards = row
        return Usage(cpu_mhz, memory_mib, disk_mib, {c: CardUsage(*f) for c, f in cards.items()})

    at, node, allocations, synthetic = packed
    return Sample(at, usage(node), {key: usage(row) for key, row in allocations.items()}, synthetic)
