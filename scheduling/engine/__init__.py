"""The scheduler: a snapshot and a job go in, and a plan comes out. It has no clock and no I/O."""

from scheduling.engine.applying import Applied, apply, freed_by, rehearse, simulate
from scheduling.engine.conflicts import cluster_conflicts, conflicts
from scheduling.engine.demand import Demand
from scheduling.engine.env import task_env
from scheduling.engine.judging import judge
from scheduling.engine.planner import Preview, commitment, plan, preview, reserve
from scheduling.engine.snapshot import Snapshot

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
    "rehearse",
    "reserve",
    "simulate",
    "task_env",
]
