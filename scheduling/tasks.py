"""What workers run. The work is in rows, so a message that is lost or repeated changes nothing."""

import time

from celery import shared_task
from django.db import InterfaceError, OperationalError

from scheduling import actions

# Expected, so no traceback is logged each second. The next sweep does what was left.
_OUTAGES = (OperationalError, InterfaceError)


@shared_task(throws=_OUTAGES)
def evaluate(pause_s: float = 0) -> None:
    time.sleep(pause_s)
    actions.run_evaluations()


@shared_task(throws=_OUTAGES)
def sweep() -> None:
    actions.sweep()


@shared_task(throws=_OUTAGES)
def collect() -> None:
    actions.collect()
