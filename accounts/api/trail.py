"""Reading the audit trail."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from rest_framework.request import Request

from accounts.models import AuditEntry
from accounts.permissions import IsAdmin
from cluster.rest import Input, ValueView, endpoint
from cluster.value import Value


class AuditQuery(Input, frozen=True):
    actor: str = ""
    action: str = ""
    """An action, or its beginning: `node.` finds all that was done to nodes."""
    target: str = ""
    cursor: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class AuditRecord(Value, frozen=True):
    id: int
    at: datetime
    actor: str
    role: str
    action: str
    target: str
    before: Any
    after: Any


class AuditPage(Value, frozen=True):
    items: list[AuditRecord]
    next: int | None
    """The `cursor` of the next page, if there is one."""


class AuditView(ValueView):
    permission_classes = (IsAdmin,)

    @endpoint()
    def get(self, request: Request, query: AuditQuery) -> AuditPage:
        """Who changed what, newest first."""
        filters = {
            "actor": query.actor,
            "action__startswith": query.action,
            "target": query.target,
            "id__lte": query.cursor,
        }
        found = AuditEntry.objects.filter(**{key: value for key, value in filters.items() if value})
        entries = list(found[: query.limit + 1])
        following = entries.pop().pk if len(entries) > query.limit else None
        return AuditPage([_record(entry) for entry in entries], following)


def _record(entry: AuditEntry) -> AuditRecord:
    return AuditRecord(
        id=entry.pk,
        at=entry.at,
        actor=entry.actor,
        role=entry.role,
        action=entry.action,
        target=entry.target,
        before=msgspec.json.decode(entry.before),
        after=msgspec.json.decode(entry.after),
    )
