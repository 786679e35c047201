from django.conf import settings

from accounts.actors import SYSTEM
from accounts.management.base import AccessCommand
from accounts.models import User
from accounts.tokens import issue_login_link


class Command(AccessCommand):
    help = "Print a link that logs a user in once."

    def grant(self, user: User) -> str:
        return settings.ADDRESS + issue_login_link(SYSTEM, user)
