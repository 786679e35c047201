from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from bayplan.backup import back_up


class Command(BaseCommand):
    help = "Write the whole database to a file, while Bayplan runs."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        back_up(file)
        return f"Wrote {file}. Keep the secret key too: its secrets cannot be read without it."
