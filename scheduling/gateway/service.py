"""The gateway's background work in one web process."""

import asyncio

from django.conf import settings
from prometheus_client import REGISTRY

from scheduling.actions import hints
from scheduling.gateway import bus
from scheduling.gateway.hub import Hub
from scheduling.gateway.logs import Serving
from scheduling.gateway.loops import repeat
from scheduling.gateway.metrics import UsageCollector
from scheduling.gateway.simulator import Simulator


async def run_gateway() -> None:
    """Run until cancelled, for real executors or for a sandbox's simulated one."""
    executors = Simulator() if settings.SANDBOX else Hub()

    async def hear_hints() -> None:
        async with bus.mailbox(hints.EXECUTORS) as box:
            while True:
                await box.message()
                executors.changed.set()

    async def hear_notes() -> None:
        async with bus.mailbox(bus.GATEWAYS) as box:
            while True:
                note = await box.envelope()
                if isinstance(note, bus.Watching | bus.Reading | bus.Leaving):
                    await executors.relay.serve(note)
                elif isinstance(note, bus.Connected) and isinstance(executors, Hub):
                    executors.connected_elsewhere(note)

    Serving.loop = asyncio.get_running_loop()
    REGISTRY.register(collector := UsageCollector())
    try:
        async with asyncio.TaskGroup() as loops:
            loops.create_task(executors.run())
            for step in (hear_hints, hear_notes, executors.relay.tidy):
                loops.create_task(repeat(step, bus.RENEW_S))
    finally:
        REGISTRY.unregister(collector)
        Serving.loop = None
