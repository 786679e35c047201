"""Puts an agent together and runs it."""

import asyncio
import fcntl
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cluster.agent.cgroups import Cgroups
from cluster.agent.client import Client, load_identity
from cluster.agent.gpus import Gpus, load_nvml
from cluster.agent.machine import Machine
from cluster.agent.node import Node
from cluster.agent.settings import EVERYTHING, Permissions
from cluster.nodespec.config import ClientConfig
from cluster.problems import InvalidInput, Place, Problem


async def run_agent(
    server: str,
    join_token: str,
    data_dir: Path,
    config: ClientConfig,
    permissions: Permissions,
    hidden: Sequence[Path] = (),
) -> None:
    """Runs until it is cancelled or `Rejected`, and either way leaves its tasks running.

    `hidden` are files that a sandboxed task must not read, such as the config.
    """
    data_dir = data_dir.resolve()
    with claimed(data_dir):
        identity = data_dir / "identity.json"
        instance = load_identity(identity).instance  # A secret, and so not to be shown in names.
        prefix = f"bayplan-{hashlib.sha256(instance.encode()).hexdigest()[:8]}"
        machine = Machine(
            config, permissions, data_dir, Gpus(load_nvml()), Cgroups.detect(), hidden
        )
        node = Node(machine, await machine.describe(), prefix)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(node.run())
                group.create_task(Client(server, node, identity, join_token).run())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


async def run_local(server: str, join_token: str, data_dir: Path) -> None:
    """The node of `bayplan up`, whose admin is the owner of the machine."""
    await run_agent(
        server, join_token, data_dir, ClientConfig(), EVERYTHING, hidden=[data_dir.parent]
    )


@contextmanager
def claimed(data_dir: Path) -> Iterator[None]:
    """Two agents on one folder would each start its tasks."""
    place = Place(str(data_dir))
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        (data_dir / "state").mkdir(mode=0o700, exist_ok=True)
        (data_dir / "work").mkdir(mode=0o711, exist_ok=True)
        lock = (data_dir / "state/lock").open("w")
    except OSError as error:
        raise InvalidInput(Problem(f"cannot keep data here: {error.strerror}", place)) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InvalidInput(Problem("another agent is using this data folder", place)) from None
        yield
