"""Job files to a JobSpec: HCL, Nomad's JSON and Chronos's JSON."""

from scheduling.jobspec.changes import FieldChange, diff, redacted_diff
from scheduling.jobspec.chronos import check_parents
from scheduling.jobspec.derive import child, placed_by, scaled
from scheduling.jobspec.describe import BlockDescription, describe
from scheduling.jobspec.documents import Document
from scheduling.jobspec.lowering import check_complete, for_nomad
from scheduling.jobspec.reader import Job, job_from_document, read_document, read_job
from scheduling.jobspec.redaction import redacted
from scheduling.jobspec.schedule import next_launch
from scheduling.jobspec.writer import write_job

__all__ = [
    "BlockDescription",
    "Document",
    "FieldChange",
    "Job",
    "check_complete",
    "check_parents",
    "child",
    "describe",
    "diff",
    "for_nomad",
    "job_from_document",
    "next_launch",
    "placed_by",
    "read_document",
    "read_job",
    "redacted",
    "redacted_diff",
    "scaled",
    "write_job",
]
