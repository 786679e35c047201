from importlib import import_module

from django.apps import AppConfig


class BayplanConfig(AppConfig):
    name = "bayplan"

    def ready(self) -> None:
        # Celery loads here, not with the package, so that commands which need no server stay quick.
        import_module("bayplan.celery")
