"""Logging in and out, and who is logged in."""

from typing import Annotated, Literal

from django.conf import settings
from django.contrib import auth
from django.middleware.csrf import get_token
from django.urls import reverse
from msgspec import Meta
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.actors import Actor
from accounts.authentication import SessionAuthentication, actor_of
from accounts.login import log_in
from accounts.models import User
from accounts.permissions import IsViewer
from accounts.users import choose_password, save_user
from cluster.problems import InvalidInput, Problem
from cluster.rest import Input, ValueView, endpoint, refusal
from cluster.value import Value

UserRole = Literal["viewer", "operator", "admin"]
Username = Annotated[str, Meta(min_length=1, max_length=150)]
Password = Annotated[str, Meta(max_length=1024)]


class Me(Value, frozen=True):
    username: str
    role: UserRole
    sandbox: bool
    """Whether this cluster has simulated nodes only."""


class LoginOptions(Value, frozen=True):
    oidc_url: str | None
    """Where to send the browser for single sign-on, if it is set up. It takes `?next=`."""


class Credentials(Input, frozen=True):
    username: Username
    password: Password


class PasswordChange(Input, frozen=True):
    password: Password
    current: Password = ""
    """Needed unless the user has no password yet."""


class MeView(ValueView):
    @endpoint()
    def get(self, request: Request) -> Me:
        """Who is asking."""
        return _me(actor_of(request))


class LoginView(ValueView):
    authentication_classes = ()
    permission_classes = (AllowAny,)

    @endpoint()
    def get(self, request: Request) -> LoginOptions:
        """The ways to log in. This also sets the `csrftoken` cookie."""
        get_token(request._request)
        return LoginOptions(reverse("oidc-login") if settings.OIDC_ISSUER else None)

    @endpoint()
    def post(self, request: Request, body: Credentials) -> Me | Response:
        """Start a browser's session. It needs the `X-CSRFToken` header."""
        SessionAuthentication().enforce_csrf(request)
        user = auth.authenticate(request._request, username=body.username, password=body.password)
        if not isinstance(user, User):
            # After too many of these, axes puts its own reply in the place of this one.
            return refusal(400, "wrong_credentials", "The username or the password is wrong.")
        log_in(request._request, user, "password")
        return _me(user.actor)


class LogoutView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint(status=204)
    def post(self, request: Request) -> None:
        """End this browser's session. A token is left as it is."""
        if isinstance(request.user, User):
            auth.logout(request._request)


class PasswordView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint(status=204)
    def put(self, request: Request, body: PasswordChange) -> None:
        """Change one's own password, which ends one's other sessions."""
        user = request.user
        if not isinstance(user, User) or user.subject:
            # A password would outlive the token, or the account at the provider.
            raise InvalidInput(Problem("a password cannot be set by a token or by single sign-on"))
        if user.has_password and not auth.authenticate(
            request._request, username=user.username, password=body.current
        ):
            raise InvalidInput(Problem("current: this is not your password"))
        choose_password(user, body.password)
        save_user(user.actor, user)
        auth.update_session_auth_hash(request._request, user)


def _me(actor: Actor) -> Me:
    return Me(actor.name, actor.role.value, settings.SANDBOX)  # type: ignore[arg-type]
