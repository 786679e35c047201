"""The Celery app. Tasks are declared with `shared_task` in each app's `tasks` module."""

import os
from typing import Any

import django
from celery import Celery, Task, signals
from django.apps import apps
from django.db import close_old_connections
from kombu.transport import virtual

from bayplan import interpreter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bayplan.settings")

# Celery's own Django support reconnects for every task, and imports from the working directory.
app = Celery("bayplan", fixups=[], task_cls="celery.contrib.django.task:DjangoTask")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


def _installed_apps() -> list[str]:
    if not apps.ready:
        django.setup()
    return [config.name for config in apps.get_app_configs()]


app.autodiscover_tasks(_installed_apps)


@signals.worker_init.connect
def _tune_interpreter(**_: object) -> None:
    interpreter.tune()


@signals.task_postrun.connect
def _release_connections(task: "Task[Any, Any]", **_: object) -> None:
    """End a task as Django ends a request."""
    if not task.request.is_eager:
        close_old_connections()


@signals.worker_init.connect
def _drop_unacknowledged_messages(**_: object) -> None:
    """Kombu tries to hand them back even when it has lost Redis, and that ends the worker.

    None is needed, since the sweep finds their work in the database.
    """
    virtual.QoS.restore_at_shutdown = False


@signals.setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """Celery leaves logging as the settings have it when this signal has a receiver."""
