"""Tokens for people and their programs, and for machines that join."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from msgspec import Meta
from msgspec.structs import asdict
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from accounts import tokens
from accounts.actors import Actor, Role
from accounts.authentication import actor_of
from accounts.models import Token, User
from accounts.permissions import IsAdmin, IsViewer
from cluster.rest import Input, ValueView, endpoint
from cluster.value import Value

Label = Annotated[str, Meta(min_length=1, max_length=255)]
Days = Annotated[float, Meta(gt=0, le=3650)]


class TokenDetail(Value, frozen=True):
    id: int
    kind: Literal["user", "join", "node"]
    name: str
    """A label or, for a node's token, the node."""
    username: str | None
    created_at: datetime
    expires_at: datetime | None


class IssuedToken(TokenDetail, frozen=True):
    secret: str
    """It is shown this once."""


class TokenQuery(Input, frozen=True):
    kind: Literal["user", "node"] = "user"


class NewToken(Input, frozen=True):
    name: Label
    days: Days = tokens.USER_TOKEN_LIFETIME.days
    username: str | None = None
    """An admin may name another user, such as one that stands for a program."""


class NewJoinToken(Input, frozen=True):
    name: Label = "join token"
    days: Days = tokens.JOIN_TOKEN_LIFETIME.days


class TokensView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint()
    def get(self, request: Request, query: TokenQuery) -> list[TokenDetail]:
        """One's own tokens or, for an admin, everyone's."""
        return _listed(_managed_by(actor_of(request)).filter(kind=query.kind))

    @endpoint(status=201)
    def post(self, request: Request, body: NewToken) -> IssuedToken:
        """Issue a token, which acts with its user's role."""
        actor = actor_of(request)
        username = body.username or actor.name
        if username != actor.name and not actor.may(Role.ADMIN):
            raise PermissionDenied("Issuing a token for another user needs the admin role.")
        user = get_object_or_404(User, username=username)
        return _issued(tokens.issue_user_token(actor, user, body.name, timedelta(body.days)))


class TokenView(ValueView):
    permission_classes = (IsViewer,)

    @endpoint(status=204)
    def delete(self, request: Request, id: int) -> None:
        """Revoke a token of any kind, and close the sockets that it opened."""
        actor = actor_of(request)
        tokens.revoke(actor, [get_object_or_404(_managed_by(actor), pk=id)])


class JoinTokensView(ValueView):
    permission_classes = (IsAdmin,)

    @endpoint()
    def get(self, request: Request) -> list[TokenDetail]:
        """The join tokens."""
        return _listed(Token.objects.filter(kind=Token.Kind.JOIN))

    @endpoint(status=201)
    def post(self, request: Request, body: NewJoinToken) -> IssuedToken:
        """Issue a token for `bayplan agent --join-token`."""
        return _issued(tokens.issue_join_token(actor_of(request), body.name, timedelta(body.days)))


def _managed_by(actor: Actor) -> QuerySet[Token]:
    unrevoked = Token.objects.exclude(kind=Token.Kind.NODE, expires_at__isnull=False)
    return unrevoked if actor.may(Role.ADMIN) else unrevoked.filter(user=actor.user_id)


def _listed(found: QuerySet[Token]) -> list[TokenDetail]:
    return [_detail(token) for token in found.select_related("user")]


def _detail(token: Token) -> TokenDetail:
    return TokenDetail(
        id=token.pk,
        kind=str(token.kind),  # type: ignore[arg-type]
        name=token.name,
        username=token.user.username if token.user else None,
        created_at=token.created_at,
        expires_at=token.expires_at,
    )


def _issued(issued: tokens.Issued) -> IssuedToken:
    return IssuedToken(**asdict(_detail(issued.token)), secret=issued.secret)
