"""What `bayplan up` does once Django is set up."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from accounts.actors import SYSTEM, Role
from accounts.models import User
from accounts.tokens import actor_for, issue_login_link, issue_user_token
from bayplan.folder import DataFolder
from bayplan.standalone.worker import embedded_worker
from bayplan.web.server import serve

ADMIN_TOKEN_LIFETIME = timedelta(days=365)


def run(folder: DataFolder, listener: socket.socket, address: str, *, demo: bool) -> None:
    _migrate()
    # Whoever can start Bayplan on this folder owns its database, so they are always let in.
    admin, _ = User.objects.update_or_create(
        username="admin", defaults={"role": Role.ADMIN, "is_active": True}
    )
    if actor_for(folder.read("admin-token")) is None:
        token = issue_user_token(SYSTEM, admin, "admin-token file", ADMIN_TOKEN_LIFETIME)
        folder.write("admin-token", token.secret)
    link = settings.ADDRESS + issue_login_link(SYSTEM, admin)
    with embedded_worker():
        serve(listener, partial(_while_serving, folder, address, link))


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, skip_checks=True)


@asynccontextmanager
async def _while_serving(folder: DataFolder, address: str, link: str) -> AsyncIterator[None]:
    print(_greeting(folder, settings.ADDRESS, link), flush=True)
    await asyncio.sleep(0)
    yield


def _greeting(folder: DataFolder, address: str, link: str) -> str:
    nodes = "a sandbox, with simulated nodes only" if settings.SANDBOX else "this machine is a node"
    return f"""
Bayplan is up at {address} ({nodes}).

  Log in (the link works once):
    {link}

  For the command line:
    export BAYPLAN_ADDR={address}
    export BAYPLAN_TOKEN=$(cat '{folder.path / "admin-token"}')

Press Ctrl-C to stop.
"""
