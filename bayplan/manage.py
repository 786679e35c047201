"""Django's management commands, for `manage.py` and `bayplan manage`."""

import os
import sys

from django.core.management import execute_from_command_line

from bayplan.folder import DataFolder
from cluster.problems import InvalidInput


def manage(argv: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bayplan.settings")
    if not os.environ.get("DATABASE_URL"):
        DataFolder.default().prepare()
    try:
        execute_from_command_line(argv)
    except InvalidInput as refusal:
        sys.exit(str(refusal))
