"""`bayplan nomad`: look at a Nomad cluster, or run work through it."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayplan.cli import agent
from bayplan.cli.output import notices, say
from cluster.problems import InvalidInput, Place, Problem
from cluster.words import counted

if TYPE_CHECKING:
    from cluster.nodespec.spec import ClusterSpec

app = typer.Typer(
    help="Work with a Nomad cluster, which NOMAD_ADDR, NOMAD_TOKEN and Nomad's TLS variables name.",
    no_args_is_help=True,
)

Address = Annotated[str, typer.Option("--address", "-address", help="In place of NOMAD_ADDR.")]


@app.command("import")
def import_(
    file: Annotated[
        Path | None, typer.Argument(help="Where to write it, if not to standard output.")
    ] = None,
    address: Address = "",
    namespace: Annotated[
        str,
        typer.Option(
            "--namespace", "-namespace", envvar="NOMAD_NAMESPACE", help="Count only its work."
        ),
    ] = "*",
    as_json: Annotated[
        bool | None,
        typer.Option(
            "--json/--hcl", help="JSON, which is quicker to read, unless FILE ends in .hcl."
        ),
    ] = None,
) -> None:
    """Write Nomad's nodes, devices and running work as a cluster file. Nomad is only read."""
    import asyncio

    from cluster.nodespec import write_cluster, write_cluster_json

    cluster = asyncio.run(_read(address, namespace.strip() or "*"))
    if as_json is None:
        as_json = file is None or file.suffix != ".hcl"
    text = (write_cluster_json if as_json else write_cluster)(cluster)
    if file is None or str(file) == "-":
        typer.echo(text, nl=False)
    else:
        try:
            file.write_text(text, "utf-8")
        except OSError as error:
            raise InvalidInput(
                Problem(f"cannot write: {error.strerror}", Place(str(file)))
            ) from None
    devices = sum(len(node.devices) for node in cluster.nodes)
    sizes = {"node": len(cluster.nodes), "device": devices, "allocation": len(cluster.allocations)}
    say("Read ", ", ".join(counted(count, noun) for noun, count in sizes.items()), err=True)
    notices(cluster.notices, err=True)


@app.command()
def link(
    server: Annotated[
        str, typer.Option(envvar="BAYPLAN_ADDR", help="Bayplan's http or https address.")
    ] = "",
    join_token: Annotated[
        str, typer.Option(envvar="BAYPLAN_JOIN_TOKEN", help="Needed for nodes that are new.")
    ] = "",
    address: Address = "",
    data_dir: Annotated[
        Path | None, typer.Option(help="Where tokens and the record of handed work are kept.")
    ] = None,
) -> None:
    """Join Nomad's nodes to Bayplan, and have Nomad run what is placed on them.

    Stopping the link leaves that work running.
    """
    import asyncio
    import resource

    from cluster.agent.client import Rejected
    from scheduling.nomad.client import Nomad, NomadError
    from scheduling.nomad.link.main import run_link

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("bayplan", "scheduling"):
        logging.getLogger(package).setLevel(logging.INFO)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # It keeps a socket for each node.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    bayplan, nomad = agent.server_address(server.strip()), Nomad(_environment(address))
    folder = data_dir or agent.default_folder().with_name("nomad-link")
    try:
        asyncio.run(agent.until_stopped(run_link(nomad, bayplan, join_token.strip(), folder)))
    except (Rejected, NomadError) as refusal:
        raise InvalidInput(Problem(str(refusal))) from None


async def _read(address: str, namespace: str) -> "ClusterSpec":
    from scheduling.nomad.client import Nomad, NomadError
    from scheduling.nomad.survey import read_cluster

    try:
        async with Nomad(_environment(address)) as nomad:
            return await read_cluster(nomad, namespace)
    except NomadError as error:
        raise InvalidInput(Problem(str(error))) from None


def _environment(address: str) -> dict[str, str]:
    return {**os.environ, **({"NOMAD_ADDR": address} if address else {})}
