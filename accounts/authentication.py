"""How the API learns who is asking: by a token, or by a browser's session."""

from typing import Any

from django.http import HttpRequest
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request

from accounts.actors import Actor
from accounts.models import User
from accounts.tokens import actor_for


def actor_of(request: HttpRequest) -> Actor:
    """Who made this request, whether to the API or to the admin."""
    if isinstance(request.user, Actor):
        return request.user
    if isinstance(request.user, User):
        return request.user.actor
    raise NotAuthenticated


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


class TokenAuthentication(authentication.BaseAuthentication):
    """`Authorization: Bearer TOKEN`, or `X-Nomad-Token: TOKEN` as Nomad's clients send it."""

    def authenticate(self, request: Request) -> tuple[Actor, Actor] | None:
        headers = request.META
        secret = bearer_secret(headers.get("HTTP_AUTHORIZATION", ""))
        secret = secret or headers.get("HTTP_X_NOMAD_TOKEN", "")
        if not secret:
            return None
        actor = actor_for(secret)
        if actor is None:
            raise AuthenticationFailed("The token is unknown, expired or revoked.")
        return actor, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SessionAuthentication(authentication.SessionAuthentication):
    """The session cookie, with the `X-CSRFToken` header on writes."""

    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        found = super().authenticate(request)
        return (found[0], found[0].actor) if found else None


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class CookieScheme(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = "accounts.authentication.SessionAuthentication"
