"""`bayplan node`: what nodes offer, and taking them in and out of service."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from bayplan.cli import output, server
from bayplan.cli.files import read_text
from bayplan.cli.listings import allocation_name, show_allocations
from bayplan.cli.options import AsJson, Preview, Verbose
from bayplan.cli.output import (
    Cell,
    NotAllPlaced,
    Toned,
    facts,
    heading,
    moment,
    notices,
    print_json,
    say,
    table,
)
from bayplan.cli.server import Reply
from cluster.problems import InvalidInput, Problem
from cluster.resources.kinds import CPU, MEMORY, Quantity
from cluster.resources.units import parse_amount
from cluster.words import counted

app = typer.Typer(help="Show, import and drain nodes.", no_args_is_help=True)

Nodes = Annotated[list[str], typer.Argument(metavar="NODE")]


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help='A cluster file; "-" for stdin.')],
    as_json: AsJson = False,
) -> None:
    """Add the nodes of a cluster file to a sandbox, or update those that it has."""
    reply = server.post("nodes", {"source": read_text(file), "file": str(file)})
    if as_json:
        print_json(reply)
    else:
        say(f"Added {counted(reply['added'], 'node')}, and updated {reply['updated']:,}.")
        notices(reply["notices"])


@app.command()
def status(
    node: Annotated[str | None, typer.Argument(metavar="NODE")] = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """List nodes, or show one with its resources and allocations."""
    if node is None:
        nodes = list(server.listed("nodes"))
        return print_json(nodes) if as_json else _show_nodes(nodes)
    detail = server.get(f"nodes/{quote(node, safe='')}")
    allocations = list(server.listed("allocations", node=node, live=True))
    if as_json:
        return print_json(detail | {"allocations": allocations})
    _show_node(detail, allocations, verbose)
    return show_allocations(allocations, verbose=verbose)


@app.command()
def drain(
    nodes: Nodes,
    enable: Annotated[
        bool, typer.Option("--enable/--disable", "-enable/-disable", help="Start it, or cancel it.")
    ] = True,
    deadline: Annotated[
        str, typer.Option("--deadline", "-deadline", help='When to stop what is left, or "none".')
    ] = "1h",
    force: Annotated[bool, typer.Option("--force", "-force", help="Stop all work now.")] = False,
    keep_system_jobs: Annotated[
        bool, typer.Option("--keep-system-jobs", "-ignore-system", help="Leave them running.")
    ] = False,
    preview: Preview = False,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Move the work off nodes. A drained node is left ineligible."""
    if not enable:
        if preview:
            raise InvalidInput(Problem("--plan previews a drain, so it cannot go with --disable"))
        reply = server.post("fleet/cancel-drain", {"nodes": nodes})
        return print_json(reply) if as_json else say(f"No longer draining {_named(nodes)}.")
    body = {
        "nodes": nodes,
        "deadline_s": 0 if force else _seconds(deadline),
        "keep_system_jobs": keep_system_jobs,
        "dry_run": preview,
    }
    reply = server.post("fleet/drain", body)
    if as_json:
        print_json(reply)
    elif preview:
        _show_drain(reply, verbose)
    else:
        say(f"Draining {_named(nodes)}. `bayplan node status NODE` shows the progress.")
    if any(plan["unplaced"] for plan in reply["plans"]):
        raise NotAllPlaced
    return None


@app.command()
def eligibility(
    nodes: Nodes,
    eligible: Annotated[bool, typer.Option("--enable/--disable", "-enable/-disable")],
    as_json: AsJson = False,
) -> None:
    """Let nodes take new work, or keep it from them. What runs there stays."""
    reply = server.post("fleet/eligibility", {"nodes": nodes, "eligible": eligible})
    if as_json:
        print_json(reply)
    else:
        say(f"{'New' if eligible else 'No new'} work may go to {_named(nodes)}.")


def _named(nodes: list[str]) -> str:
    return ", ".join(nodes) if len(nodes) <= 3 else counted(len(nodes), "node")


def _seconds(deadline: str) -> float | None:
    from cluster.durations import SECOND
    from cluster.hcl.values import to_nanoseconds

    try:
        return None if deadline == "none" else to_nanoseconds(deadline) / SECOND
    except ValueError as error:
        raise InvalidInput(Problem(f"--deadline {error}")) from None


def _show_drain(reply: Reply, verbose: bool) -> None:
    from bayplan.cli.plans import plan_from, show_plan

    for plan in reply["plans"]:
        show_plan(plan_from(plan), about="forecast", verbose=verbose)
        say()
    notices(reply["conflicts"])
    say(Toned("Nothing was changed." if reply["plans"] else "No work would move.", "faint"))


def _show_nodes(nodes: list[Reply]) -> None:
    if not nodes:
        say("There are no nodes.")
    header = (
        "Node",
        "Status",
        "Datacenter",
        "Pool",
        "Class",
        "CPU",
        "Memory",
        "Cards",
        "Allocations",
    )
    rows = (
        (
            node["name"],
            output.status(node["status"]),
            node["datacenter"],
            node["pool"],
            node["node_class"],
            _booked_share(node, CPU),
            _booked_share(node, MEMORY),
            node["cards"] or "",
            node["allocations"],
        )
        for node in nodes
    )
    table(rows, header)


def _booked_share(node: Reply, name: str) -> str:
    total = node["capacity"].get(name, 0)
    share = node["booked"].get(name, 0) / max(1, total)
    return f"{share:4.0%} of {Quantity(total).show(name, total)}"


def _show_node(node: Reply, allocations: list[Reply], verbose: bool) -> None:
    say(
        Toned(f'Node "{node["name"]}"', "strong"),
        Toned(" (simulated)" * node["simulated"], "faint"),
    )
    form, drain = node["current"], node["drain"]
    entries = {
        "Status": output.status(node["status"]),
        "Drain": f"{drain['remaining']} of {drain['total']} left" if drain else "",
        "Deadline": moment(drain and drain["deadline"]),
        "Datacenter": node["datacenter"],
        "Pool": node["pool"],
        "Class": node["node_class"],
        "Address": node["address"],
        "Drivers": ", ".join(node["drivers"]).replace("*", "all"),
        "Last seen": moment(node["last_seen"]),
    }
    facts(entries, indent="  ")
    notices([*node["shortfalls"], *node["caveats"]])
    heading("Resources")
    rows = (_resource(name, declared, node) for name, declared in form["resources"].items())
    table(rows, ("Name", "Offers", "Reserved", "Booked"), indent="  ")
    if form["devices"]:
        heading("Devices")
        cards = (_card(id, group, allocations) for group in form["devices"] for id in group["ids"])
        table(cards, ("ID", "Name", "Memory", "Held by", ""), indent="  ")
    for title in ("Meta", "Attributes") if verbose else ("Meta",):
        if form[title.lower()]:
            heading(title)
            facts(dict(sorted(form[title.lower()].items())), indent="  ")


def _resource(name: str, declared: Reply, node: Reply) -> Sequence[Cell]:
    booked = ""
    if "amount" in declared:
        offers = declared["amount"]
        booked = Quantity(0, unit=parse_amount(offers).unit).show(name, node["booked"].get(name, 0))
    elif "begin" in declared:
        offers = f"{declared['begin']}-{declared['end']}"
    else:
        items = list(declared["items"])
        offers = ", ".join(items) if len(items) <= 4 else counted(len(items), "item")
    return name, offers, declared.get("reserved", ""), booked


def _card(id: str, group: Reply, allocations: list[Reply]) -> Sequence[Cell]:
    holders = ", ".join(sorted(allocation_name(it) for it in allocations if id in it["cards"]))
    health = Toned("" if group.get("healthy", True) else "unhealthy", "bad")
    return id, group["name"], group.get("memory", ""), holders, health
