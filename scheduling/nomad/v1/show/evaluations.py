"""Evaluations.

Bayplan wakes a blocked evaluation itself. Nomad completes it and makes a second one, which waits.
So one that left something over is shown as two, and the second has the first's id in a mirror.
"""

from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from scheduling.models import Evaluation, Result
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.show import plans
from scheduling.nomad.v1.show.times import nanoseconds

_MIRROR = str.maketrans("0123456789abcdef", "fedcba9876543210")
_TRIGGERS = {
    "submit": "job-register",
    "stop": "job-deregister",
    "node": "node-update",
    "drain": "node-drain",
    "progress": "deployment-watcher",
    "failure": "alloc-failure",
    "preemption": "preemption",
    "rollout": "deployment-watcher",
    "rebalance": "alloc-stop",
    "timer": "scheduled",
}


def rows() -> QuerySet[Evaluation]:
    own = [field.name for field in Evaluation._meta.concrete_fields]
    related = ["job__namespace", "job__name", "job__type", "job__modify_index"]
    return Evaluation.objects.select_related("job").only(*own, *related)


def mirrored(id: str) -> str:
    return id.lower().translate(_MIRROR)


def waits(row: Evaluation) -> bool:
    is_open = row.status in (Evaluation.Status.BLOCKED, Evaluation.Status.PENDING)
    return is_open and bool(row.result and row.result.unplaced)


def items(evaluations: Sequence[Evaluation]) -> Iterator[tuple[Evaluation, Json]]:
    for row in evaluations:
        yield row, evaluation(row)
        if waits(row):
            yield row, blocked(row)


def evaluation(row: Evaluation) -> Json:
    result = row.result or Result()
    failures = plans.failures(result.unplaced)
    if result.error:  # The command's exit code follows the failures, and not the status.
        failures = {row.job.name: plans.metric({result.error: 0})}
    return {
        "ID": row.public_id,
        "Namespace": row.job.namespace,
        "JobID": row.job.name,
        "JobModifyIndex": row.job.modify_index,
        "Type": row.job.type,
        "Priority": row.priority,
        "TriggeredBy": _TRIGGERS[row.trigger],
        "Status": "pending" if row.result is None else "failed" if result.error else "complete",
        "StatusDescription": result.error,
        "FailedTGAllocs": failures,
        "QueuedAllocations": {each.group: each.count - each.kept for each in result.unplaced},
        "BlockedEval": mirrored(row.public_id) if waits(row) else "",
        "PreviousEval": "",
        "NextEval": "",
        "DeploymentID": "",
        "NodeID": "",
        "CreateIndex": row.id,
        "ModifyIndex": row.revision,
        "CreateTime": nanoseconds(row.created_at),
        "ModifyTime": nanoseconds(row.created_at),
    }


def blocked(row: Evaluation) -> Json:
    return evaluation(row) | {
        "ID": mirrored(row.public_id),
        "TriggeredBy": "queued-allocs",
        "Status": "blocked" if waits(row) else "complete",
        "StatusDescription": "created to place remaining allocations",
        "FailedTGAllocs": None,
        "BlockedEval": "",
        "PreviousEval": row.public_id,
    }
