"""Usage and logs, which Nomad's servers fetch from its clients."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import Any

from cluster.agent.protocol import LOG_CHUNK_BYTES, CardUsage, LogChunk, ReadLog, Sample, Usage
from cluster.resources.units import MIB
from scheduling.nomad.client import Nomad, NomadError, NotFound
from scheduling.nomad.replies import File

AT_ONCE = 8  # Requests, so that a fleet's usage never holds up its work.
FOLLOW_S = 0.5
_CARD_FIGURES = {
    "GPU utilization": "load_percent",
    "Temperature": "temperature_c",
    "Power usage": "power_w",
    "Memory state": "memory_mib",
}


class Telemetry:
    def __init__(self, nomad: Nomad) -> None:
        self._nomad = nomad
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def sample(self, node_id: str, copies: Mapping[int, str]) -> Sample:
        """`copies` gives Nomad's id for each allocation."""
        async with self._turns:
            host = await self._nomad.get("client/stats", dict[str, Any], node_id=node_id)
            used = {}
            for id, copy in copies.items():
                with suppress(NomadError):  # It has just ended.
                    stats = await self._nomad.get(f"client/allocation/{copy}/stats", dict[str, Any])
                    used[id] = _allocation_usage(stats.get("ResourceUsage") or {})
        return Sample(time.time(), _node_usage(host), used)

    async def read_log(
        self, request: ReadLog, copy: str, has_ended: Callable[[], bool]
    ) -> AsyncIterator[LogChunk]:
        """Nomad's own stream tells no offset across rotated files and never ends, so read those."""
        offset, error = request.offset, ""
        try:
            while True:
                last = not request.follow or has_ended()
                files = await self._files(request, copy)
                if offset < 0:
                    offset = max(0, offset + sum(file.size for file in files.values()) + min(files))
                for start, file in files.items():
                    offset = max(offset, start)
                    while offset < start + file.size:
                        data = await self._read(copy, file, offset - start)
                        if not data:
                            break
                        yield LogChunk(request.request, data, offset)
                        offset += len(data)
                if last:
                    break
                await asyncio.sleep(FOLLOW_S)
        except NotFound:
            error = "Nomad has no such log: the task has not started, or its files were collected"
        except NomadError as failure:
            error = str(failure)
        yield LogChunk(request.request, offset=max(0, offset), end=True, error=error)

    async def _files(self, request: ReadLog, copy: str) -> dict[int, File]:
        """By the offset of each one's first byte. Those rotated away were as long as the oldest."""
        listed = await self._nomad.get(f"client/fs/ls/{copy}", list[File], path="alloc/logs")
        numbered = {
            int(number): file
            for file in listed
            for name, _, number in [file.name.rpartition(".")]
            if name == f"{request.task}.{request.stream}" and number.isdecimal()
        }
        if not numbered:
            raise NotFound(request.task)
        start, files = min(numbered) * numbered[min(numbered)].size, {}
        for _, file in sorted(numbered.items()):
            files[start] = file
            start += file.size
        return files

    async def _read(self, copy: str, file: File, offset: int) -> bytes:
        limit = min(LOG_CHUNK_BYTES, file.size - offset)
        query = {"path": f"alloc/logs/{file.name}", "offset": offset, "limit": limit}
        return (await self._nomad.send("GET", f"client/fs/readat/{copy}", **query)).content


def _node_usage(host: Mapping[str, Any]) -> Usage:
    disk = (host.get("AllocDirStats") or {}).get("Used")
    return Usage(
        cpu_mhz=round(host.get("CPUTicksConsumed") or 0),
        memory_mib=(host.get("Memory") or {}).get("Used", 0) // MIB,
        disk_mib=None if disk is None else disk // MIB,
        cards=_cards(host),
    )


def _allocation_usage(used: Mapping[str, Any]) -> Usage:
    memory = used.get("MemoryStats") or {}
    return Usage(
        cpu_mhz=round((used.get("CpuStats") or {}).get("TotalTicks") or 0),
        memory_mib=(memory.get("RSS") or memory.get("Usage") or 0) // MIB,  # No RSS in cgroups v2.
        cards=_cards(used),
    )


def _cards(stats: Mapping[str, Any]) -> dict[str, CardUsage]:
    """Under the names that the NVIDIA plugin gives its figures."""
    cards = {}
    for model in stats.get("DeviceStats") or ():
        for id, card in (model.get("InstanceStats") or {}).items():
            figures = (card.get("Stats") or {}).get("Attributes") or {}
            cards[id] = CardUsage(
                **{
                    field: (figures.get(name) or {}).get("IntNumeratorVal")
                    for name, field in _CARD_FIGURES.items()
                }
            )
    return cards
