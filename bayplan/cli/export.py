"""`bayplan cluster`: the cluster as a whole."""

from typing import Annotated

import typer

from bayplan.cli import server
from bayplan.cli.options import AsJson
from bayplan.cli.output import print_json

app = typer.Typer(help="Export the cluster.", no_args_is_help=True)


@app.command()
def export(
    allocations: Annotated[bool, typer.Option(help="Include the work that is running.")] = True,
    as_json: AsJson = False,
) -> None:
    """Print the cluster as a cluster file for `bayplan simulate`. Secrets are masked."""
    text = server.send("GET", "cluster/export", {"allocations": allocations}).text
    if as_json:
        from cluster.nodespec import json_form

        print_json(json_form(text))
    else:
        typer.echo(text, nl=False)
