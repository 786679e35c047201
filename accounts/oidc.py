"""Single sign-on through an OpenID Connect provider. Authlib checks state, PKCE and the token."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from accounts.actors import PEOPLE, SYSTEM, Role
from accounts.login import log_in
from accounts.models import User
from accounts.users import save_user
from cluster.problems import InvalidInput, Problem

logger = logging.getLogger(__name__)


def begin(request: HttpRequest) -> HttpResponse:
    destination = request.GET.get("next", "/")
    is_ours = url_has_allowed_host_and_scheme(destination, None) and destination.startswith("/")
    request.session["oidc_next"] = destination if is_ours else "/"
    callback = request.build_absolute_uri(reverse("oidc-callback"))
    try:
        response: HttpResponse = _provider().authorize_redirect(request, callback)
    except OSError as error:
        return _failed(error)
    return response


def finish(request: HttpRequest) -> HttpResponse:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        user = _user_for(_provider().authorize_access_token(request).get("userinfo") or {})
    except (AuthlibBaseError, JoseError, InvalidInput, OSError, ValueError) as error:
        return _failed(error)
    destination = request.session.pop("oidc_next", "/")
    log_in(request, user, "single sign-on")
    return redirect(destination)


def _failed(error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", error)
    return redirect(f"{settings.LOGIN_URL}?error=oidc")


def _user_for(claims: Mapping[str, Any]) -> User:
    """Users are matched by subject alone: people can often choose their own name or address."""
    if not claims.get("sub"):
        raise InvalidInput(Problem("the provider sent no ID token"))
    role = _role_for(claims)
    user = User.objects.filter(subject=claims["sub"]).first()
    if user is None and role:
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        # The provider may be a public one. Without groups to go by, an admin lets people in.
        trusted = bool(settings.OIDC_GROUPS)
        user = User(username=name, subject=claims["sub"], role=role, is_active=trusted)
        save_user(SYSTEM, user)
    elif user and role and settings.OIDC_GROUPS and role != user.role:
        user.role = role
        save_user(SYSTEM, user)
    elif user and not role and user.is_active:
        user.is_active = False  # Their tokens must stop working too.
        save_user(SYSTEM, user)
    if user is None or not user.is_active:
        raise InvalidInput(Problem(f"{claims['sub']} is inactive, or in no group with a role"))
    return user


def _role_for(claims: Mapping[str, Any]) -> Role | None:
    """The highest role among the user's groups. With no groups set up, a new user is a viewer."""
    if not settings.OIDC_GROUPS:
        return Role.VIEWER
    claimed = claims.get(settings.OIDC_GROUPS_CLAIM) or []
    groups = [claimed] if isinstance(claimed, str) else claimed
    return next(
        (role for role in PEOPLE[::-1] if settings.OIDC_GROUPS.get(role, 0) in groups), None
    )


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404("Single sign-on is not set up.")
    return _client(settings.OIDC_ISSUER)


@cache
def _client(issuer: str) -> Any:
    from authlib.integrations.django_client import OAuth  # Slow to import, and seldom used.

    return OAuth().register(
        "oidc",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": settings.OIDC_SCOPES,
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )
