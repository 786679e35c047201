"""Acting on whatever has fallen due, and on work whose message was lost."""

from datetime import timedelta

from django.utils import timezone

from cluster.models import Node
from scheduling.actions.change import changing
from scheduling.actions.evaluations import run_evaluations
from scheduling.actions.node_state import refresh
from scheduling.models import Evaluation, Job, bulk

MESSAGE_TAKES = timedelta(seconds=0.5)

_DUE = "due_at IS NOT NULL AND due_at <= %s"


def sweep() -> None:
    """An idle sweep reads three indexes, and takes no lock."""
    now = bulk.adapted(timezone.now())
    if nodes := bulk.select(Node, ("name",), _DUE, now):
        with changing() as change:
            refresh(change, change.nodes_named(name for (name,) in nodes).values())
    if bulk.select(Job, ("id",), f"{_DUE} LIMIT 1", now):
        with changing() as change:
            for key, priority, since in bulk.select(
                Job, ("id", "priority", "waiting_since"), _DUE, now
            ):
                evaluation = change.request(key, priority, since, Evaluation.Trigger.TIMER)
                change.update(Job, key, due_at=None, evaluation_id=evaluation)
    # A younger one has its message on the way, and a second worker would only split its batches.
    overdue = bulk.adapted(timezone.now() - MESSAGE_TAKES)
    if bulk.select(Evaluation, ("id",), "status = 'pending' AND created_at <= %s LIMIT 1", overdue):
        run_evaluations()
