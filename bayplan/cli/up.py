"""The commands that run a server: `up`, `serve` and `manage`."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from bayplan.folder import DEFAULT_PORT, DataFolder

Port = Annotated[
    int, typer.Option(min=0, max=65535, envvar="BAYPLAN_PORT", help="The port; 0 picks a free one.")
]
Bind = Annotated[
    str,
    typer.Option(
        envvar="BAYPLAN_BIND", help="The address to listen on; 0.0.0.0 lets others connect."
    ),
]


def up(
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Simulated nodes only.")] = False,
    demo: Annotated[bool, typer.Option("--demo", help="A sandbox with a fleet and jobs.")] = False,
    port: Port = DEFAULT_PORT,
    bind: Bind = "127.0.0.1",
    data_dir: Annotated[Path | None, typer.Option(help="Where the cluster's data is kept.")] = None,
) -> None:
    """Run everything in one process, with this machine as a node."""
    import django

    from bayplan.web.addresses import local_url, own_names
    from bayplan.web.server import listen

    default = DataFolder.default("demo" if demo else "sandbox" if sandbox else "cluster")
    folder = DataFolder(data_dir.expanduser().absolute()) if data_dir else default
    with folder.claimed(sandbox=sandbox or demo), listen(bind, port) as listener:
        os.environ["DJANGO_SETTINGS_MODULE"] = "bayplan.settings"
        os.environ["BAYPLAN_DATA_DIR"] = str(folder.path)
        os.environ["BAYPLAN_SANDBOX"] = "1" if sandbox or demo else "0"
        os.environ.setdefault("BAYPLAN_ALLOWED_HOSTS", " ".join(own_names(listener)))
        os.environ.setdefault("BAYPLAN_LOG_FORMAT", "text" if os.isatty(2) else "json")
        folder.write("address", local_url(listener))
        django.setup()

        from bayplan.standalone.main import run

        run(folder, listener, demo=demo)


def serve(port: Port = DEFAULT_PORT, bind: Bind = "127.0.0.1") -> None:
    """Run one web process of a shared installation, on PostgreSQL and Redis."""
    import django

    from bayplan.web import server
    from cluster.problems import InvalidInput, Problem

    needed = ("DATABASE_URL", "REDIS_URL", "BAYPLAN_SECRET_KEY")
    if unset := [name for name in needed if not os.environ.get(name)]:
        raise InvalidInput(Problem(f"set {', '.join(unset)}, or use `bayplan up`"))
    os.environ["DJANGO_SETTINGS_MODULE"] = "bayplan.settings"
    django.setup()

    from django.db import OperationalError, connection

    from scheduling.actions import check_installation

    with suppress(OperationalError), closing(connection):  # It answers 503 until that is back.
        check_installation()
    with server.listen(bind, port) as listener:
        server.serve(listener)


def manage(context: typer.Context) -> None:
    """Run a management command, such as migrate, backup or loginlink."""
    from bayplan import manage

    manage.manage(["bayplan manage", *context.args])
