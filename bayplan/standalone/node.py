"""The agent that makes this machine a node."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path

from channels.db import database_sync_to_async

from accounts.actors import SYSTEM
from accounts.tokens import issue_join_token
from cluster.agent import client
from cluster.agent.main import run_local

logger = logging.getLogger(__name__)

JOIN_WITHIN = timedelta(minutes=5)


@asynccontextmanager
async def own_node(address: str, data_dir: Path) -> AsyncIterator[None]:
    """It joins as any agent does. Its tasks go on running after it stops."""
    client.logger.setLevel(logging.WARNING)  # The greeting has said that this machine is a node.
    join = await database_sync_to_async(issue_join_token)(SYSTEM, "bayplan up", JOIN_WITHIN)
    agent = asyncio.create_task(_run(address, join.secret, data_dir))
    try:
        yield
    finally:
        agent.cancel()
        await asyncio.wait([agent])


async def _run(address: str, join_token: str, data_dir: Path) -> None:
    try:
        await run_local(server=address, join_token=join_token, data_dir=data_dir)
    except client.Rejected as refusal:
        logger.error("This machine is no longer a node: %s", refusal)
    except Exception:
        logger.exception("This machine's agent failed")
