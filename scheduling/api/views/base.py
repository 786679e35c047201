"""What every view here shares."""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.actors import Role
from accounts.authentication import actor_of
from cluster.problems import Problem
from cluster.rest import ValueView
from scheduling import actions
from scheduling.api.values.common import PageQuery
from scheduling.api.values.nodes import EffectReply
from scheduling.api.values.planning import ConflictReply, PlanReply

M = TypeVar("M", bound=Model)

CONFLICTS = {409: ConflictReply}


class ActionView(ValueView):
    """A view whose action may find that the cluster is no longer as the request assumed."""

    def handle_exception(self, exc: Exception) -> Response:
        if not isinstance(exc, actions.Conflict):
            return super().handle_exception(exc)
        fresh = plan_reply(exc.fresh) if isinstance(exc, actions.StalePlan) else None
        code = "stale_plan" if fresh else "conflict"
        problems = tuple(map(Problem, exc.messages))
        return Response(ConflictReply(code, "\n".join(exc.messages), problems, fresh), status=409)


def plan_reply(shown: actions.JobPlan) -> PlanReply:
    return PlanReply(
        plan=shown.plan,
        forecast=shown.forecast,
        diff=shown.diff,
        version=shown.version,
        modify_index=shown.modify_index,
        next_launch=shown.next_launch,
        token=shown.token,
    )


def effect_reply(shown: actions.NodesPlan) -> EffectReply:
    return EffectReply(done=False, conflicts=shown.conflicts, plans=shown.plans)


def sees_sensitive(request: Request) -> bool:
    """Viewers see no job's environment values, source or output."""
    return actor_of(request).may(Role.OPERATOR)


def page(rows: QuerySet[M], query: PageQuery) -> list[M]:
    return list(rows[query.offset : query.offset + query.limit])


def narrowed(rows: QuerySet[M], lookups: Mapping[str, Any]) -> QuerySet[M]:
    """Filter by the parameters that were given."""
    return rows.filter(**{name: v for name, v in lookups.items() if v is not None and v != ()})
