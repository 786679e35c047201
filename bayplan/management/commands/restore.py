from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from bayplan.backup import restore


class Command(BaseCommand):
    help = "Fill the database from a backup, or from the bayplan.sqlite3 of a data folder."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="erase jobs and nodes, if any")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> str:
        restore(file, replace=replace)
        return f"Restored {file}."
