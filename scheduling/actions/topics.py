"""What jobs wait for, as the words that are kept in the `Wait` table.

Besides these, a topic is the name of a resource that a job is short of.
"""

from scheduling.engine import freed_by
from scheduling.engine.result import INSTANCES, Verdict
from scheduling.engine.state import Allocation
from scheduling.jobspec.spec import JobKey, JobType
from scheduling.models import Job

CAPACITY = "#capacity"  # Any change to nodes or settings. Whatever is unplaced waits for it.
ANY_ROOM = "#any-room"  # Whatever comes free.
EVERY_NODE = "#every-node"  # The job runs on each node that it can.


def success_of(job: JobKey) -> str:
    return f"#success:{job}"


def awaited_by(job: Job) -> set[str]:
    if job.stopped or job.ended_at:
        return set()
    spec = job.current.spec
    if spec.is_template:
        return {success_of(JobKey(job.namespace, parent)) for parent in spec.after}
    topics = {EVERY_NODE} if spec.type in (JobType.SYSTEM, JobType.SYSBATCH) else set()
    for unplaced in job.unplaced:
        topics.add(CAPACITY)
        if 0 < unplaced.kept < unplaced.count or job.outcomes.ran:
            topics.add(ANY_ROOM)  # The verdict speaks only for the first instance that is missing.
        elif unplaced.verdict is Verdict.WAITING:
            topics.update(_within(spec.family, name) for name in unplaced.short_of)
    return topics


def released_by(allocation: Allocation) -> set[str]:
    return {_within(allocation.owner.family, name) for name in freed_by(allocation)}


def _within(family: JobKey, name: str) -> str:
    return f"{name}:{family}" if name == INSTANCES else name
