"""Nomad's job specification and Bayplan's additions, described once.

Reading HCL, checking JSON, defaults, diffs, redaction, writing HCL and the editor's completion
all follow this description.
"""

from scheduling.jobspec.schema.fields import Child, Field, Part
from scheduling.jobspec.schema.jobs import JOB

__all__ = ["JOB", "Child", "Field", "Part"]
