"""How many times as fast as Nomad each row should be, and the table that says whether it is."""

from typing import NamedTuple

from rich.table import Table

from benchmarks.client import Json


class Target(NamedTuple):
    title: str
    times: float | None
    against: str = ""  # Nomad's row, where that has another name.


TARGETS = {
    "bulk": Target("bulk", 25),
    "many": Target("many", 2),
    "many_batch": Target("many, in batches", 10, "many"),
    "gpu": Target("gpu", 5),
    "plan_count_100": Target("plan 100", 10),
    "plan_count_100_spread": Target("plan 100, spread", 50),
    "plan_unplaceable": Target("plan, fits nowhere", 25),
    "plan_count_1": Target("plan 1", 0.5),
    "latency": Target("latency", 0.5),
    "spread": Target("spread", 200),
    "read": Target("read", 10),
    "memory": Target("memory", 2),
    "bulk_hcl": Target("bulk, from HCL", None, "bulk"),
    "many_hcl": Target("many, from HCL", None, "many"),
    "plan_hcl": Target("plan 1, from HCL", None, "plan_count_1"),
}


class Figure(NamedTuple):
    amount: float
    unit: str
    is_bound: bool = False  # Time ran out, so the true figure is larger.

    def __str__(self) -> str:
        return f"{'>' * self.is_bound}{self.amount:,.{int(self.amount < 100)}f} {self.unit}"


def _figure(result: Json | None, name: str) -> Figure | None:
    if result and name == "memory":
        return Figure(result["memory_mb"], "MB")
    row = result and result["rows"].get(name)
    return Figure(1000 * row["seconds"], "ms", row.get("unfinished", False)) if row else None


def ratios(results: dict[str, Json]) -> dict[str, dict[str, Json]]:
    """Nomad's figure over each Bayplan's, by row. An unfinished Bayplan row has none."""
    found: dict[str, dict[str, Json]] = {system: {} for system in results if system != "nomad"}
    for name, target in TARGETS.items():
        theirs = _figure(results.get("nomad"), target.against or name)
        for system, rows in found.items():
            ours = _figure(results[system], name)
            if theirs and ours and not ours.is_bound:
                times = theirs.amount / ours.amount
                rows[name] = {
                    "times": round(times, 2),
                    "at_least": theirs.is_bound,
                    "target": target.times,
                    "met": target.times and times >= target.times,
                }
    return found


def table(results: dict[str, Json]) -> Table:
    compared = ratios(results)
    shown = Table("Workload", box=None)
    for heading in (*results, "Target", *(f"Nomad / {system}" for system in compared)):
        shown.add_column(heading, justify="right")
    for name, target in TARGETS.items():
        figures = [
            _figure(result, target.against or name if system == "nomad" else name)
            for system, result in results.items()
        ]
        if any(figures):
            shown.add_row(
                target.title,
                *(str(figure or "") for figure in figures),
                str(target.times or ""),
                *(_verdict(rows.get(name)) for rows in compared.values()),
            )
    return shown


def _verdict(ratio: Json | None) -> str:
    if ratio is None:
        return ""
    missed = "unproven" if ratio["at_least"] else "short"
    word = {True: "met", False: missed, None: ""}[ratio["met"]]
    return f"{'>' * ratio['at_least']}{ratio['times']:,.2f} {word:>5}"
