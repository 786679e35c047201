from accounts.actors import SYSTEM
from accounts.management.base import AccessCommand
from accounts.models import User
from accounts.tokens import issue_user_token


class Command(AccessCommand):
    help = "Print a new API token for a user."

    def grant(self, user: User) -> str:
        return issue_user_token(SYSTEM, user, "bayplan manage token").secret
