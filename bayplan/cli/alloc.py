"""`bayplan alloc`: one instance of a job, and its logs."""

import re
import sys
from typing import Annotated

import msgspec
import typer

from bayplan.cli import output, server
from bayplan.cli.listings import allocation_name, allocation_status
from bayplan.cli.options import AsJson, Namespace
from bayplan.cli.output import Toned, facts, heading, inert, moment, print_json, say, table
from bayplan.cli.server import Reply
from cluster.problems import InvalidInput, Problem

app = typer.Typer(help="Show allocations and their logs.", no_args_is_help=True)

Target = Annotated[
    str, typer.Argument(metavar="ALLOCATION", help="The start of its id, or a job for its latest.")
]

# Colours may reach a terminal. What could move its cursor or set its title may not.
_CONTROL = re.compile(r"\x1b(?!\[[0-9;]*m)|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]")


@app.command()
def status(target: Target, namespace: Namespace = "default", as_json: AsJson = False) -> None:
    """Show what an allocation holds, and what has happened to its tasks."""
    allocation = server.get(f"allocations/{_find(target, namespace)}")
    if as_json:
        print_json(allocation)
    else:
        _show(allocation)


@app.command()
def logs(
    target: Target,
    task: Annotated[str, typer.Argument(metavar="TASK")] = "",
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until the task ends.")] = False,
    stderr: Annotated[bool, typer.Option("--stderr", "-stderr", help="Not stdout.")] = False,
    tail: Annotated[int, typer.Option(min=0, metavar="BYTES", help="Only the end.")] = 0,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Print a task's output. With --json, each piece is an object on a line of its own."""
    path, offset = f"allocations/{_find(target, namespace)}/logs", -tail
    stream = "stderr" if stderr else "stdout"
    while True:
        piece = server.get(path, task=task, stream=stream, offset=offset, follow=follow)
        if piece["text"]:
            _write(msgspec.json.encode(piece).decode() + "\n" if as_json else piece["text"])
        if piece["ended"]:
            return
        offset = piece["next_offset"]


def _write(text: str) -> None:
    if sys.stdout.isatty():
        text = _CONTROL.sub(lambda control: inert(control[0]), text)
    sys.stdout.write(text)
    sys.stdout.flush()


def _find(target: str, namespace: str) -> int:
    """A job's exact name wins, since "db" or "cafe" could also be the start of an id."""
    found = server.get("allocations", job=target, namespace=namespace, limit=1)
    if not found["items"]:
        for launch in server.get("jobs", parent=target, namespace=namespace, limit=1)["items"]:
            return _find(launch["id"], namespace)
    if not found["items"] and re.fullmatch(r"[0-9a-f-]+", target):
        found = server.get("allocations", prefix=target, limit=1)
        if found["total"] > 1:
            raise InvalidInput(
                Problem(f'the ids of {found["total"]} allocations start with "{target}"')
            )
    if not found["items"]:
        raise InvalidInput(Problem(f'"{target}" is no allocation, and no job that has one'))
    return int(found["items"][0]["id"])


def _show(allocation: Reply) -> None:
    say(Toned(f'Allocation "{allocation_name(allocation)}"', "strong"))
    entries = {
        "ID": allocation["public_id"],
        "Status": allocation_status(allocation),
        "Message": allocation["message"] or allocation["stop_reason"],
        "Node": allocation["node"],
        "Version": "" if allocation["version"] is None else allocation["version"],
        "Placed": moment(allocation["created_at"]),
        "Started": moment(allocation["started_at"]),
        "Ended": moment(allocation["ended_at"]),
    }
    facts(entries, indent="  ")
    heading("Held" if allocation["phase"] == "ended" else "Holds")
    rows = (
        (held["resource"], held["what"], Toned(held["label"] or held["task"], "faint"))
        for held in allocation["holds"]
    )
    table(rows, indent="  ")
    for name, task in allocation["tasks"].items():
        say()
        # An executor may report on the allocation alone, as a sandbox's does.
        state = task.get("state", "pending") if task else allocation["status"]
        state = "failed" if task.get("failed") else state
        say(Toned(f'Task "{name}"', "strong"), "  ", output.status(state))
        events = task.get("events", ())
        table(
            ((Toned(moment(e["at"]), "faint"), e["kind"], e["message"]) for e in events),
            indent="  ",
        )
