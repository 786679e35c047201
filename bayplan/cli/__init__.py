"""The `bayplan` command.

Each command imports what is heavy (Django, NumPy, the HCL parser, httpx) when it runs, so that
`bayplan --help` answers at once.
"""

import sys

import typer

from bayplan.cli import up
from cluster.problems import InvalidInput

app = typer.Typer(
    help="A cluster scheduler with a planner in the browser.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "-help", "--help"]},
)


@app.callback()
def _commands() -> None:
    pass


app.command()(up.up)
app.command()(up.serve)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(up.manage)


def main() -> None:
    try:
        app()
    except InvalidInput as refusal:
        sys.exit(str(refusal))
