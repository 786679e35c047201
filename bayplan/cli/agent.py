"""`bayplan agent`: join this machine to a cluster, and run its work."""

import logging
import os
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer
from msgspec.structs import replace

from bayplan.cli.files import read_text
from cluster.problems import InvalidInput, Problem

logger = logging.getLogger(__name__)

SYSTEM_FOLDER = Path("/var/lib/bayplan/agent")


def agent(
    config: Annotated[
        Path | None, typer.Option(help="A Nomad-style client config, as HCL or JSON.")
    ] = None,
    server: Annotated[
        str, typer.Option(envvar="BAYPLAN_ADDR", help="The server's http or https address.")
    ] = "",
    join_token: Annotated[
        str, typer.Option(envvar="BAYPLAN_JOIN_TOKEN", help="Needed only the first time.")
    ] = "",
    name: Annotated[str, typer.Option(help="The node's name, if not the host's.")] = "",
    data_dir: Annotated[
        Path | None, typer.Option(help="Where the node's token, tasks and logs are kept.")
    ] = None,
    resources: Annotated[str, typer.Option(help='As for Mesos: "cpus:4;mem:8192".')] = "",
    attributes: Annotated[str, typer.Option(help='As for Mesos: "rack:r1;zone:a".')] = "",
    allow_privileged: Annotated[
        bool,
        typer.Option(
            "--allow-privileged",
            help="Let admins run raw_exec tasks and privileged containers, and mount host paths.",
        ),
    ] = False,
) -> None:
    """Join this machine to a cluster. Stopping the agent leaves its tasks running."""
    import asyncio
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from cluster import nodespec
    from cluster.agent.client import Rejected
    from cluster.agent.main import run_agent
    from cluster.agent.settings import EVERYTHING, Permissions

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("bayplan", "cluster"):
        logging.getLogger(package).setLevel(logging.INFO)
    client = nodespec.ClientConfig()
    if config:
        # The HCL parser is a quarter of an agent's memory, and would be kept for one use.
        with ProcessPoolExecutor(1, get_context("fork")) as aside:
            client = aside.submit(nodespec.read_client, read_text(config), str(config)).result()
    client = nodespec.with_mesos(client, _flag(resources), _flag(attributes))
    client = replace(client, name=name or client.name)
    for notice in client.notices:
        logger.info("%s", notice)
    address = server_address(server.strip() or next((s for s in client.servers if "://" in s), ""))
    folder = data_dir or default_folder(client.data_dir)
    permissions = EVERYTHING if allow_privileged else Permissions.of(client)
    hidden = [Path("/etc/bayplan"), *([config] if config else [])]
    try:
        asyncio.run(
            until_stopped(
                run_agent(address, join_token.strip(), folder, client, permissions, hidden)
            )
        )
    except Rejected as refusal:
        sys.exit(str(refusal))


async def until_stopped(work: Coroutine[None, None, None]) -> None:
    import asyncio

    running = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    with suppress(asyncio.CancelledError):
        await running
    logger.info("Stopped. Tasks go on, and the next start on this data folder picks them up")


def _flag(value: str) -> str:
    return read_text(Path(value.removeprefix("file://"))) if value.startswith("file://") else value


def server_address(server: str) -> str:
    from cluster.agent.client import LOOPBACK

    with suppress(ValueError):
        parts = urlsplit(server)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.scheme == "http" and parts.hostname not in LOOPBACK:
                logger.warning(
                    "%s is not https: tokens and secrets cross the network in clear", server
                )
            return parts.geturl()
    found = f'"{server}" is not an http or https address' if server else "no server is named"
    raise InvalidInput(Problem(f"{found}; give one, as in --server https://bayplan.example.com"))


def default_folder(configured: str = "") -> Path:
    if configured:
        return Path(configured, "bayplan")  # Apart from what Nomad keeps there.
    return SYSTEM_FOLDER if os.geteuid() == 0 else Path(typer.get_app_dir("bayplan"), "agent")
