"""Celery's worker and schedule, inside the web process."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import state
from django.conf import settings
from kombu.exceptions import OperationalError

from bayplan.celery import app
from bayplan.web.server import SHUTDOWN_SECONDS

logger = logging.getLogger(__name__)


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Queued messages end with the process. The schedule's sweeps find their rows again."""
    app.loader.import_default_modules()
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=2,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    stopping = threading.Event()
    working = threading.Thread(target=worker.start, name="worker", daemon=True)
    working.start()
    threading.Thread(target=_keep_schedule, args=[stopping], name="schedule", daemon=True).start()
    try:
        yield
    finally:
        # The worker sees this at its next message, which the schedule soon sends.
        state.should_stop = True  # type: ignore[assignment]
        working.join(SHUTDOWN_SECONDS)
        stopping.set()


def _keep_schedule(stopping: threading.Event) -> None:
    """Send each periodic task now, and then at its interval."""
    entries = settings.CELERY_BEAT_SCHEDULE
    due = dict.fromkeys(entries, time.monotonic())
    while due:
        name = min(due, key=due.__getitem__)
        if stopping.wait(due[name] - time.monotonic()):
            return
        due[name] = time.monotonic() + entries[name]["schedule"]
        try:
            app.tasks[entries[name]["task"]].delay()
        except OperationalError as error:
            logger.warning("The periodic task %s could not be sent: %s", name, error)
