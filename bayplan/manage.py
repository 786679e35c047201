"""Django's management commands, for `manage.py` and `bayplan manage`."""

import os

from django.core.management import execute_from_command_line

from bayplan.folder import DataFolder


def manage(argv: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bayplan.settings")
    if not os.environ.get("DATABASE_URL"):
        DataFolder.default().prepare()
    execute_from_command_line(argv)
