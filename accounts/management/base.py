from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts.actors import SYSTEM, Role
from accounts.models import User
from accounts.users import save_user


class AccessCommand(BaseCommand):
    """Prints a way in for a user. It is how the first admin of an installation gets in."""

    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--create-admin", action="store_true", help="add the user, as an admin, if missing"
        )

    def handle(self, *args: Any, username: str, create_admin: bool, **options: Any) -> str:
        user = User.objects.filter(username=username).first()
        if user is None:
            if not create_admin:
                raise CommandError(f'No user is named "{username}". --create-admin adds one.')
            user = User(username=username, role=Role.ADMIN)
            save_user(SYSTEM, user)
        return self.grant(user)

    def grant(self, user: User) -> str:
        raise NotImplementedError
