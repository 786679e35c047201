"""Every write to the cluster, and its dry run. Views, the admin and tasks all call these."""

from scheduling.actions.collection import collect
from scheduling.actions.commit import progress_of, spec_to_plan
from scheduling.actions.drains import (
    DrainProgress,
    cancel_drain,
    drain_nodes,
    drain_progress,
    plan_drain,
    set_eligibility,
)
from scheduling.actions.errors import Conflict, NotFound
from scheduling.actions.evaluations import run_evaluations
from scheduling.actions.foreign import sync_foreign
from scheduling.actions.jobs import (
    apply_job,
    plan_job,
    plan_revert,
    plan_scale,
    plan_stop,
    revert_job,
    scale_job,
    stop_job,
    submit_jobs,
)
from scheduling.actions.launches import dispatch_job, launch_job, plan_child
from scheduling.actions.ledger import (
    Position,
    check_installation,
    cluster_settings,
    consistent_read,
    position,
)
from scheduling.actions.losses import (
    mark_lost,
    plan_removal,
    release_lost,
    remove_nodes,
)
from scheduling.actions.moves import move_allocations, propose_moves
from scheduling.actions.nodes import (
    Imported,
    Joining,
    NodeEdit,
    edit_nodes,
    import_cluster,
    plan_node_edits,
    register_nodes,
)
from scheduling.actions.previews import Applied, JobPlan, StalePlan
from scheduling.actions.reads import get_job, queue, tallies, wait_for_evaluation
from scheduling.actions.rehearsals import NodesPlan
from scheduling.actions.reports import report
from scheduling.actions.rollouts import fail_rollout, pause_rollout, plan_promotion, promote_rollout
from scheduling.actions.settings import plan_resources, set_resources, set_scheduler
from scheduling.actions.timers import sweep
from scheduling.actions.versions import Submission, Submitted
from scheduling.actions.warm import View, view

__all__ = [
    "Applied",
    "Conflict",
    "DrainProgress",
    "Imported",
    "JobPlan",
    "Joining",
    "NodeEdit",
    "NodesPlan",
    "NotFound",
    "Position",
    "StalePlan",
    "Submission",
    "Submitted",
    "View",
    "apply_job",
    "cancel_drain",
    "check_installation",
    "cluster_settings",
    "collect",
    "consistent_read",
    "dispatch_job",
    "drain_nodes",
    "drain_progress",
    "edit_nodes",
    "fail_rollout",
    "get_job",
    "import_cluster",
    "launch_job",
    "mark_lost",
    "move_allocations",
    "pause_rollout",
    "plan_child",
    "plan_drain",
    "plan_job",
    "plan_node_edits",
    "plan_promotion",
    "plan_removal",
    "plan_resources",
    "plan_revert",
    "plan_scale",
    "plan_stop",
    "position",
    "progress_of",
    "promote_rollout",
    "propose_moves",
    "queue",
    "register_nodes",
    "release_lost",
    "remove_nodes",
    "report",
    "revert_job",
    "run_evaluations",
    "scale_job",
    "set_eligibility",
    "set_resources",
    "set_scheduler",
    "spec_to_plan",
    "stop_job",
    "submit_jobs",
    "sweep",
    "sync_foreign",
    "tallies",
    "view",
    "wait_for_evaluation",
]
