"""Tables that several commands print."""

from collections.abc import Sequence

from bayplan.cli.output import SHORT_LIST, Cell, Toned, heading, say, status, table
from bayplan.cli.server import Reply
from cluster.words import instance_name

SHORT_ID = 8


def job_name(id: str, namespace: str) -> str:
    return id if namespace == "default" else f"{id}@{namespace}"


def allocation_name(allocation: Reply) -> str:
    job = job_name(allocation["job"], allocation["namespace"])
    return instance_name(allocation["group"], allocation["index"], job)


def allocation_status(allocation: Reply) -> Toned:
    shown = status(allocation["status"])
    remarks = {
        "stopping": allocation["phase"] == "stopping",
        "canary": allocation["canary"],
        "unhealthy": allocation["healthy"] is False,
        "foreign": allocation["foreign"],
    }
    words = [shown.text, *(remark for remark, holds in remarks.items() if holds)]
    return Toned(", ".join(words), shown.tone)


def show_allocations(allocations: Sequence[Reply], *, verbose: bool = False) -> None:
    if not allocations:
        return
    heading("Allocations")
    shown = allocations if verbose else allocations[:SHORT_LIST]
    table(map(_row, shown), ("ID", "Name", "Node", "Version", "Status", ""), indent="  ")
    if rest := len(allocations) - len(shown):
        say(Toned(f"  and {rest:,} more (status --verbose lists them)", "faint"))


def _row(allocation: Reply) -> Sequence[Cell]:
    return (
        allocation["public_id"][:SHORT_ID],
        allocation_name(allocation),
        allocation["node"],
        "" if allocation["version"] is None else allocation["version"],
        allocation_status(allocation),
        Toned(allocation["message"] or allocation["stop_reason"], "faint"),
    )
