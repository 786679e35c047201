"""What should run, and where. Only `scheduling.actions` writes these."""

from scheduling.models.allocations import Allocation, Holding, Succession, TaskDetail
from scheduling.models.jobs import Evaluation, Job, JobVersion, Result, Source, Wait
from scheduling.models.ledger import Ledger, Receipt, Tombstone
from scheduling.models.public_ids import public_id, with_prefix

__all__ = [
    "Allocation",
    "Evaluation",
    "Holding",
    "Job",
    "JobVersion",
    "Ledger",
    "Receipt",
    "Result",
    "Source",
    "Succession",
    "TaskDetail",
    "Tombstone",
    "Wait",
    "public_id",
    "with_prefix",
]
