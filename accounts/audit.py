"""The audit trail: who changed what, with before and after."""

from collections.abc import Iterable

import msgspec
from django.db import connection
from django.utils import timezone

from accounts.actors import Actor

# Plain SQL, since every submit writes a row and the ORM would cost more than the insert.
_INSERT = (
    'INSERT INTO accounts_auditentry ("at", actor, "role", "action", target, "before", "after")'
    " VALUES (%s, %s, %s, %s, %s, %s, %s)"
)


def audit(
    actor: Actor, action: str, target: str, before: object = None, after: object = None
) -> None:
    """Record an action, such as "node.drain" on "node/gpu-1", inside its transaction.

    `before` and `after` are plain values with their secrets already masked.
    """
    audit_many(actor, action, [(target, before, after)])


def audit_many(actor: Actor, action: str, changes: Iterable[tuple[str, object, object]]) -> None:
    """Record one action on many targets, each given as (target, before, after)."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    rows = [
        (now, actor.name, actor.role.value, action, target, _json(before), _json(after))
        for target, before, after in changes
    ]
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, rows)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
