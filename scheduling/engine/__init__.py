"""The scheduler: a snapshot and a job go in, and a plan comes out. It has no clock and no I/O."""

from scheduling.engine.applying import Applied, apply, freed_by, rehearse, simulate
from scheduling.engine.conflicts import cluster_conflicts, conflicts
from scheduling.engine.demand import Demand
from scheduling.engine.env import task_env
from scheduling.engine.judging import judge
from scheduling.engine.planner import Preview, commitment, plan, preview, reserve
from scheduling.engine.rebalancing import rebalance
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.suggestions import suggest

__all__ = [
    "Applied",
    "Demand",
    "Preview",
    "Snapshot",
    "apply",
    "cluster_conflicts",
    "commitment",
    "conflicts",
    "freed_by",
    "judge",
    "plan",
    "preview",
    "rebalance",
    "rehearse",
    "reserve",
    "simulate",
    "suggest",
    "task_env",
]
