"""What workers run. The work is in rows, so a message that is lost or repeated changes nothing."""

from celery import shared_task

from scheduling import actions


@shared_task
def evaluate() -> None:
    actions.run_evaluations()


@shared_task
def sweep() -> None:
    actions.sweep()


@shared_task
def collect() -> None:
    actions.collect()
