"""The `bayplan` command.

Each command imports what is heavy (Django, NumPy, the HCL parser, httpx) when it runs, so that
`bayplan --help` answers at once.
"""

import sys

import typer

from bayplan.cli import (
    agent,
    alloc,
    export,
    job,
    job_status,
    node,
    nomad,
    rebalance,
    replay,
    simulate,
    up,
)
from bayplan.cli.output import NotAllPlaced, say
from cluster.problems import InvalidInput

app = typer.Typer(
    help="A cluster scheduler with a planner in the browser.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "-help", "--help"]},
)


app.command()(up.up)
app.command()(agent.agent)
app.command()(simulate.simulate)
app.command()(replay.replay)
app.add_typer(job.app, name="job")
app.add_typer(node.app, name="node")
app.add_typer(alloc.app, name="alloc")
app.command()(job_status.queue)
app.command()(rebalance.rebalance)
app.add_typer(export.app, name="cluster")
app.add_typer(nomad.app, name="nomad")
app.command()(up.serve)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(up.manage)


def main() -> None:
    """Exit status 2 means only that work was left unplaced. Bad input of any kind gives 1."""
    try:
        app()
    except NotAllPlaced:
        sys.exit(2)
    except InvalidInput as refusal:
        for problem in refusal.problems:
            for line in str(problem).split("\n"):
                say(line, err=True)
        sys.exit(1)
    except SystemExit as ending:
        sys.exit(1 if ending.code == 2 else ending.code)  # Typer's status for a usage error.
