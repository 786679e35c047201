"""NVIDIA cards, through NVML."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cluster.agent.protocol import CardUsage
from cluster.resources.kinds import Device
from cluster.resources.units import MIB

HOST_PID_NAMESPACE = 0xEFFFFFFC  # The kernel's fixed inode number for it.
DEVICES = Path("/dev")


def load_nvml() -> Any:
    """None on a machine without NVIDIA's driver, where the bindings would only take up memory."""
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    import pynvml  # type: ignore[import-untyped]

    return pynvml


class Gpus:
    """The cards of this machine. A card that stops answering stays listed, as unhealthy."""

    def __init__(self, nvml: Any) -> None:
        self._nvml = nvml
        self._ready = False
        self._handles: dict[str, Any] = {}
        self._cards: dict[str, Device] = {}
        self.files: dict[str, Path] = {}  # Each card's device file.
        self.tells_processes_apart = False

    def detect(self) -> tuple[Device, ...]:
        if (nvml := self._nvml) is None:
            return ()
        if not self._ready:  # Tried each time, since the driver may load after the agent.
            with suppress(nvml.NVMLError):
                nvml.nvmlInit()
                self._ready = True
        cards = {id: replace(card, healthy=False) for id, card in self._cards.items()}
        for index in range(self._ask(nvml.nvmlDeviceGetCount) or 0):
            with suppress(nvml.NVMLError):
                handle = nvml.nvmlDeviceGetHandleByIndex(index)
                card = self._describe(handle)
                cards[card.id] = card
                self._handles = self._handles | {card.id: handle}
                if (minor := self._ask(nvml.nvmlDeviceGetMinorNumber, handle)) is not None:
                    self.files = self.files | {card.id: DEVICES / f"nvidia{minor}"}
        self._cards = cards
        # NVML gives the host's process ids, which mean nothing to an agent in a container.
        self.tells_processes_apart = in_host_pid_namespace() and all(
            self._memory_by_process(id) is not None for id, card in cards.items() if card.healthy
        )
        return tuple(cards.values())

    def usage(self) -> dict[str, CardUsage]:
        nvml, found = self._nvml, {}
        for id, handle in self._handles.items():
            memory = self._ask(nvml.nvmlDeviceGetMemoryInfo, handle, nvml.nvmlMemory_v2)
            load = self._ask(nvml.nvmlDeviceGetUtilizationRates, handle)
            power_mw = self._ask(nvml.nvmlDeviceGetPowerUsage, handle)
            found[id] = CardUsage(
                memory_mib=None if memory is None else memory.used // MIB,
                load_percent=None if load is None else load.gpu,
                temperature_c=self._ask(
                    nvml.nvmlDeviceGetTemperature, handle, nvml.NVML_TEMPERATURE_GPU
                ),
                power_w=None if power_mw is None else power_mw // 1000,
            )
        return found

    def memory_by_process(self, id: str) -> dict[int, int] | None:
        """MiB by process id, or None where the driver does not tell."""
        known = self.tells_processes_apart and id in self._handles
        return self._memory_by_process(id) if known else None

    def _memory_by_process(self, id: str) -> dict[int, int] | None:
        nvml, handle = self._nvml, self._handles[id]
        compute = self._ask(nvml.nvmlDeviceGetComputeRunningProcesses, handle)
        graphics = self._ask(nvml.nvmlDeviceGetGraphicsRunningProcesses, handle) or []
        if compute is None or any(process.usedGpuMemory is None for process in compute):
            return None
        return {p.pid: (p.usedGpuMemory or 0) // MIB for p in (*graphics, *compute)}

    def load_by_process(self, id: str, since: float) -> dict[int, int] | None:
        """Percent of the card's time since then, by process id."""
        if not self.tells_processes_apart or id not in self._handles:
            return None
        try:
            samples = self._nvml.nvmlDeviceGetProcessUtilization(
                self._handles[id], int(since * 1e6)
            )
        except self._nvml.NVMLError as error:
            return {} if error.value == self._nvml.NVML_ERROR_NOT_FOUND else None  # Idle.
        return {sample.pid: sample.smUtil for sample in sorted(samples, key=lambda s: s.timeStamp)}

    def _describe(self, handle: Any) -> Device:
        nvml, ask = self._nvml, self._ask
        memory_mib = nvml.nvmlDeviceGetMemoryInfo(handle).total // MIB
        bar1 = ask(nvml.nvmlDeviceGetBAR1MemoryInfo, handle)
        power_mw = ask(nvml.nvmlDeviceGetPowerManagementLimit, handle)
        cores_mhz = ask(nvml.nvmlDeviceGetMaxClockInfo, handle, nvml.NVML_CLOCK_SM)
        memory_mhz = ask(nvml.nvmlDeviceGetMaxClockInfo, handle, nvml.NVML_CLOCK_MEM)
        capability = ask(nvml.nvmlDeviceGetCudaComputeCapability, handle)
        attributes = {
            "memory": f"{memory_mib} MiB",
            "bar1": bar1 and f"{bar1.bar1Total // MIB} MiB",
            "power": power_mw and f"{power_mw // 1000} W",
            "cores_clock": cores_mhz and f"{cores_mhz} MHz",
            "memory_clock": memory_mhz and f"{memory_mhz} MHz",
            "compute_capability": capability and "{}.{}".format(*capability),
            "driver_version": ask(nvml.nvmlSystemGetDriverVersion),
        }
        uncorrected = (nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, nvml.NVML_VOLATILE_ECC)
        return Device(
            id=nvml.nvmlDeviceGetUUID(handle),
            vendor="nvidia",
            type="gpu",
            model=nvml.nvmlDeviceGetName(handle),
            memory_mib=memory_mib,
            attributes={name: value for name, value in attributes.items() if value},
            healthy=not ask(nvml.nvmlDeviceGetTotalEccErrors, handle, *uncorrected),
        )

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """None for a figure that this card does not give."""
        try:
            return function(*arguments)
        except self._nvml.NVMLError:
            return None


def in_host_pid_namespace() -> bool:
    namespace = Path("/proc/self/ns/pid")
    return os.access(namespace, os.F_OK) and namespace.stat().st_ino == HOST_PID_NAMESPACE
