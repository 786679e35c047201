"""What `bayplan up` does once Django is set up."""

import shlex
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from accounts.actors import SYSTEM, Role
from accounts.models import User
from accounts.tokens import actor_for, issue_login_link, issue_user_token
from bayplan.folder import DataFolder
from bayplan.standalone.demo import load_demo
from bayplan.standalone.worker import embedded_worker
from bayplan.web.server import serve
from cluster.problems import InvalidInput, Problem
from scheduling.actions import check_installation

ADMIN_TOKEN_LIFETIME = timedelta(days=365)


def run(folder: DataFolder, listener: socket.socket, *, demo: bool) -> None:
    try:
        _open_database(folder)
        admin = _admin_with_token(folder)
        link = settings.ADDRESS + issue_login_link(SYSTEM, admin)
    except OperationalError as error:
        raise InvalidInput(Problem(f"the database cannot be used: {error}")) from error
    if demo and not folder.read("demo"):
        load_demo(admin.actor)
        folder.write("demo", "loaded")
    connection.close()
    with embedded_worker():
        serve(listener, partial(_while_serving, folder, link))


def _open_database(folder: DataFolder) -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, skip_checks=True)
    check_installation()
    folder.write("kind", "sandbox" if settings.SANDBOX else "real")


def _admin_with_token(folder: DataFolder) -> User:
    """Whoever can start Bayplan on this folder owns its database, so they are always let in."""
    admin, _ = User.objects.update_or_create(
        username="admin", defaults={"role": Role.ADMIN, "is_active": True}
    )
    if actor_for(folder.read("admin-token")) is None:
        token = issue_user_token(SYSTEM, admin, "admin-token file", ADMIN_TOKEN_LIFETIME)
        folder.write("admin-token", token.secret)
    return admin


@asynccontextmanager
async def _while_serving(folder: DataFolder, link: str) -> AsyncIterator[None]:
    async with AsyncExitStack() as running:
        if not settings.SANDBOX:
            from bayplan.standalone.node import own_node  # Its drivers are slow to import.

            await running.enter_async_context(
                own_node(folder.read("address"), folder.path / "agent")
            )
        print(_greeting(folder, link), flush=True)
        yield


def _greeting(folder: DataFolder, link: str) -> str:
    nodes = "a sandbox, with simulated nodes only" if settings.SANDBOX else "this machine is a node"
    return f"""
Bayplan is up at {settings.ADDRESS} ({nodes}).

  Log in (the link works once):
    {link}

  For the command line:
    export BAYPLAN_ADDR={settings.ADDRESS}
    export BAYPLAN_TOKEN=$(cat {shlex.quote(str(folder.path / "admin-token"))})

Press Ctrl-C to stop.
"""
