"""What nodes and allocations really use, for whoever shows it.

Times are Unix seconds on the server's clock. While Redis is away there is no usage
to show, and that is not an error.
"""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, suppress

from django.conf import settings
from redis import RedisError

from cluster.agent.protocol import Sample, Usage
from cluster.value import Value
from scheduling.gateway import bus, samples, synthetic

FLEET_CACHE_S = 2.0  # Every open map asks, and they can all share one answer.
SYNTHETIC_CPU_SHARE = 0.01  # A large sandbox's figures are renewed less often, to stay within it.


class FleetUsage(Value, frozen=True):
    """The latest figures of each node that has sent any lately, in columns of equal length."""

    at: float
    synthetic: bool
    nodes: list[str]
    cpu_mhz: list[int]
    memory_mib: list[int]
    gpu_percent: list[int | None]  # The mean over a node's cards. None where none is measured.
    gpu_memory_mib: list[int | None]


class AllocationSample(Value, frozen=True):
    at: float
    usage: Usage
    synthetic: bool


def node_history(node: str) -> list[Sample]:
    """Up to half an hour of samples, oldest first, closer together where it was watched."""
    with suppress(RedisError):
        if settings.SANDBOX:
            synthetic.fill_history(node)
        return samples.history(node)
    return []


def allocation_history(node: str, allocation: int) -> list[AllocationSample]:
    return [
        AllocationSample(sample.at, sample.allocations[allocation], sample.synthetic)
        for sample in node_history(node)
        if allocation in sample.allocations
    ]


class _Fleet:
    lock = threading.Lock()
    usage: FleetUsage | None = None
    fresh_until = 0.0


def fleet_usage() -> FleetUsage:
    """The same object is returned for as long as it is fresh."""
    with _Fleet.lock:
        if _Fleet.usage is None or time.monotonic() >= _Fleet.fresh_until:
            started = time.thread_time()
            _Fleet.usage = _read_fleet()
            rest = (time.thread_time() - started) / SYNTHETIC_CPU_SHARE if settings.SANDBOX else 0
            _Fleet.fresh_until = time.monotonic() + min(max(FLEET_CACHE_S, rest), samples.STALE_S)
        return _Fleet.usage


def _read_fleet() -> FleetUsage:
    latest: dict[str, samples.Totals] = {}
    with suppress(RedisError):
        if settings.SANDBOX:
            samples.record(latest=synthetic.present())
        latest = samples.latest()
    rows = latest.values()
    return FleetUsage(
        at=time.time(),
        synthetic=settings.SANDBOX,
        nodes=list(latest),
        cpu_mhz=[row.cpu_mhz for row in rows],
        memory_mib=[row.memory_mib for row in rows],
        gpu_percent=[row.gpu_percent for row in rows],
        gpu_memory_mib=[row.gpu_memory_mib for row in rows],
    )


async def watch_node(node: str) -> AsyncGenerator[Sample, None]:
    """A sample each second, for as long as the caller goes on. Silent while the agent is away."""
    clock, last_at = asyncio.get_running_loop().time, None
    async with AsyncExitStack() as held:
        box = None
        while box is None:
            try:
                box = await held.enter_async_context(bus.mailbox())
            except RedisError:
                await asyncio.sleep(bus.RENEW_S)
        while True:
            await bus.broadcast(bus.Watching(node, box.name))
            renew_at = clock() + bus.RENEW_S
            while clock() < renew_at and (answer := await box.envelope(renew_at)):
                # In a sandbox every web process answers, each with the same sample.
                if isinstance(answer, Sample) and answer.at != last_at:
                    last_at = answer.at
                    yield answer
