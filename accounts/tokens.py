"""Issuing, checking and revoking bearer tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db import IntegrityError, connection, transaction
from django.db.models import Subquery
from django.utils import timezone

from accounts.actors import Actor, Role
from accounts.audit import audit, audit_many
from accounts.models import Token, User
from cluster.problems import InvalidInput, Problem

USER_TOKEN_LIFETIME = timedelta(days=90)
JOIN_TOKEN_LIFETIME = timedelta(days=1)
LOGIN_LINK_LIFETIME = timedelta(days=1)

# Plain SQL, since every API request makes this query and the ORM would cost ten times as much.
_FIND = """
    SELECT t.id, t.kind, t.name, u.id, u.username, u.role
    FROM accounts_token t LEFT JOIN accounts_user u ON u.id = t.user_id
    WHERE t.digest = %s AND (t.expires_at IS NULL OR t.expires_at > %s)
      AND t.kind <> 'login' AND (u.id IS NULL OR u.is_active)
"""


class Issued(NamedTuple):
    token: Token
    secret: str
    """Shown once, and never stored."""


def actor_for(secret: str) -> Actor | None:
    """Who bears this token, or None if it is unknown, expired or revoked."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(_FIND, [_digest(secret), now])
        row = cursor.fetchone()
    if row is None:
        return None
    token_id, kind, name, user_id, username, role = row
    if kind == Token.Kind.USER:
        return Actor(username, Role(role), user_id, token_id)
    return Actor(name, Role.AGENT if kind == Token.Kind.NODE else Role.JOINER, token_id=token_id)


def issue_user_token(
    actor: Actor, user: User, name: str, lifetime: timedelta = USER_TOKEN_LIFETIME
) -> Issued:
    """A token that acts as the user, with whatever role they have at the time."""
    return _issue(actor, Token.Kind.USER, name, user, lifetime)


def issue_join_token(actor: Actor, name: str, lifetime: timedelta = JOIN_TOKEN_LIFETIME) -> Issued:
    """A token with which any number of new machines may join until it expires."""
    return _issue(actor, Token.Kind.JOIN, name, None, lifetime)


def issue_node_token(actor: Actor, node: str) -> Issued:
    """The token of one node's agent. It lasts until it is revoked.

    A node has one token, so the bearer of a join token cannot pose as a node that has joined.
    """
    try:
        return _issue(actor, Token.Kind.NODE, node, None, None)
    except IntegrityError:
        message = (
            f'a node named "{node}" has already joined; choose another name,'
            " or have an admin remove that node or revoke its token"
        )
        raise InvalidInput(Problem(message)) from None


def issue_login_link(actor: Actor, user: User) -> str:
    """The path of a link that logs the user in once. It replaces their earlier links."""
    user.tokens.filter(kind=Token.Kind.LOGIN).delete()
    issued = _issue(actor, Token.Kind.LOGIN, "login link", user, LOGIN_LINK_LIFETIME)
    return f"/login/link/{issued.secret}"


def redeem_login_link(secret: str) -> User | None:
    """Use a link up. Of two requests that race, only the one that deletes the row logs in."""
    links = Token.objects.filter(
        kind=Token.Kind.LOGIN, digest=_digest(secret), expires_at__gt=timezone.now()
    )
    user = User.objects.filter(tokens__in=links, is_active=True).first()
    return user if user and links.delete()[0] else None


@transaction.atomic
def revoke(actor: Actor, tokens: Iterable[Token]) -> None:
    """Tokens stop working at once, and the sockets that they opened close soon after."""
    tokens = list(tokens)
    audit_many(actor, "token.revoke", [(f"token/{t.pk}", _described(t), None) for t in tokens])
    revoked = Token.objects.filter(pk__in=[token.pk for token in tokens])
    # A node's is kept, as the record of when the node was shut out.
    revoked.filter(kind=Token.Kind.NODE).update(expires_at=timezone.now())
    revoked.exclude(kind=Token.Kind.NODE).delete()


@transaction.atomic
def revoke_node_tokens(actor: Actor, nodes: Iterable[str]) -> None:
    """Revoke them and keep no record, so that the names are free to join under."""
    tokens = Token.objects.filter(kind=Token.Kind.NODE, name__in=list(nodes))
    revoke(actor, tokens.filter(expires_at=None))
    tokens.delete()


def is_shut_out(node: str, joiner: Actor) -> bool:
    """Whether the node's token was revoked since this join token was issued."""
    issued = Token.objects.filter(pk=joiner.token_id or 0).values("created_at")
    return Token.objects.filter(
        kind=Token.Kind.NODE, name=node, expires_at__gte=Subquery(issued)
    ).exists()


@transaction.atomic
def _issue(
    actor: Actor, kind: Token.Kind, name: str, user: User | None, lifetime: timedelta | None
) -> Issued:
    secret = f"bp_{kind}_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        kind=kind,
        name=name,
        user=user,
        digest=_digest(secret),
        expires_at=None if lifetime is None else timezone.now() + lifetime,
    )
    audit(actor, "token.issue", f"token/{token.pk}", after=_described(token))
    return Issued(token, secret)


def _described(token: Token) -> dict[str, object]:
    return {
        "kind": str(token.kind),
        "name": token.name,
        "user": token.user.username if token.user else None,
        "expires_at": token.expires_at,
    }


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so it needs neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
