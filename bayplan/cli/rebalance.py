"""`bayplan rebalance`: proposes moves, and carries them out on request."""

from typing import Annotated

import typer

from bayplan.cli import server
from bayplan.cli.listings import allocation_name
from bayplan.cli.options import AsJson
from bayplan.cli.output import heading, print_json, say, table
from cluster.words import counted


def rebalance(
    free_gpu_nodes: Annotated[
        bool, typer.Option("--free-gpu-nodes", help="Free whole GPU nodes, not even out load.")
    ] = False,
    pool: Annotated[str, typer.Option(help="Move work only within this pool.")] = "",
    max_moves: Annotated[int, typer.Option(help="Move at most this many instances.")] = 10,
    apply: Annotated[bool, typer.Option("--apply", help="Carry the moves out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Propose moves that even out the nodes or free whole GPU nodes."""
    goal = "free_gpu_nodes" if free_gpu_nodes else "even"
    proposal = server.post("rebalance", {"goal": goal, "pool": pool, "max_moves": max_moves})
    moves = proposal["moves"]
    if apply and moves:
        server.post("rebalance/apply", {"moves": {move["id"]: move["to"] for move in moves}})
    if as_json:
        print_json(proposal)
        return
    figures = [
        (it["label"], f"{it['before']:g}{it['unit']}", f"{it['after']:g}{it['unit']}")
        for it in proposal["figures"]
    ]
    table(figures, ("", "Before", "After"))
    if not moves:
        heading("No move would help.")
        return
    heading(counted(len(moves), "move"))
    rows = ((allocation_name(it), it["node"], it["to"]) for it in moves)
    table(rows, ("Instance", "From", "To"), indent="  ")
    say()
    say(
        "They start now, under each job's migrate limits." if apply else "Add --apply to make them."
    )
