"""Options that several commands share. Nomad's one-dash spellings work too."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from cluster.problems import InvalidInput, Problem

AsJson = Annotated[bool, typer.Option("--json", "-json", help="Print JSON.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-verbose", help="List every instance.")]
Detach = Annotated[bool, typer.Option("--detach", "-detach", help="Return once it is stored.")]
Preview = Annotated[bool, typer.Option("--plan", "--dry-run", help="Only show what it would do.")]
JobId = Annotated[str, typer.Argument(metavar="JOB")]
JobFile = Annotated[Path, typer.Argument(help='HCL, Nomad JSON or Chronos JSON; "-" for stdin.')]
Namespace = Annotated[str, typer.Option("--namespace", "-namespace", envvar="BAYPLAN_NAMESPACE")]
Variables = Annotated[
    list[str] | None, typer.Option("--var", "-var", metavar="NAME=VALUE", help="Set a variable.")
]
VarFiles = Annotated[
    list[Path] | None, typer.Option("--var-file", "-var-file", help="Read variables from a file.")
]


def assignments(option: str, given: Iterable[str] | None) -> dict[str, str]:
    pairs = {}
    for assignment in given or ():
        name, equals, value = assignment.partition("=")
        if not name or not equals:
            raise InvalidInput(Problem(f'{option} takes NAME=VALUE, not "{assignment}"'))
        pairs[name] = value
    return pairs
