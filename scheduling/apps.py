from importlib import import_module

from django.apps import AppConfig


class SchedulingConfig(AppConfig):
    name = "scheduling"

    def ready(self) -> None:
        """Actions send for a worker by the task's name, which must be known in every process."""
        import_module("scheduling.tasks")
