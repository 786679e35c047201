"""This machine: its drivers and cards, and the node that they add up to."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cluster.agent.cgroups import Cgroups
from cluster.agent.drivers.base import Driver
from cluster.agent.drivers.container import ContainerDriver
from cluster.agent.drivers.process import ProcessDriver, can_hide_cards
from cluster.agent.drivers.sandbox import SandboxDriver
from cluster.agent.fingerprint import fingerprint
from cluster.agent.gpus import Gpus
from cluster.agent.options import LACKS
from cluster.agent.settings import Permissions, engine_sockets
from cluster.nodespec.config import ClientConfig, configured
from cluster.nodespec.spec import NodeSpec
from cluster.taskspec import CONTAINER_DRIVERS


class Machine:
    def __init__(
        self,
        config: ClientConfig,
        permissions: Permissions,
        data_dir: Path,
        gpus: Gpus,
        cgroups: Cgroups,
        hidden: Sequence[Path] = (),
    ) -> None:
        self.config, self.permissions, self.data_dir, self.gpus = (
            config,
            permissions,
            data_dir,
            gpus,
        )
        self.hardware = fingerprint(data_dir, config.network_interface)
        # All of them, usable or not: a task that an earlier agent started must still be found.
        self.drivers: dict[str, Driver] = {
            "exec": SandboxDriver(cgroups, gpus, [data_dir, *hidden]),
            "raw_exec": ProcessDriver(cgroups, gpus),
            **{
                name: ContainerDriver(name, engine_sockets(config, name), gpus)
                for name in CONTAINER_DRIVERS
            },
        }

    async def describe(self) -> NodeSpec:
        """The node as it is now: engines come and go, and cards fail."""
        cards = await asyncio.to_thread(self.gpus.detect)
        drivers, attributes, caveats = [], dict(self.hardware.spec.attributes), []
        for name, driver in self.drivers.items():
            allowed = name != "raw_exec" or self.permissions.raw_exec
            if allowed and (found := await driver.detect()) is not None:
                drivers.append(name)
                attributes |= {f"driver.{name}.{key}": value for key, value in found.items()}
                caveats += driver.caveats()
        if cards and not self.gpus.tells_processes_apart:
            caveats.append("GPU memory shares are not enforced: there are no per-process figures")
        if cards and "raw_exec" in drivers and not can_hide_cards():
            caveats.append("only its environment keeps a raw_exec task from cards it does not hold")
        detected = replace(
            self.hardware.spec,
            drivers=tuple(sorted(drivers)),
            attributes=attributes,
            devices=cards,
            lacks=(*LACKS, *self.permissions.refused),
            caveats=tuple(caveats),
        )
        return configured(detected, self.config, self.hardware.interfaces)
