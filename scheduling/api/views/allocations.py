"""Allocations, with their events, usage and logs."""

from rest_framework.exceptions import APIException
from rest_framework.request import Request

from accounts.permissions import IsOperator
from cluster.problems import InvalidInput, Problem, did_you_mean
from cluster.rest import ValueView, endpoint
from scheduling import actions
from scheduling.api.logs import read_text
from scheduling.api.show import allocations as show
from scheduling.api.show.events import allocation_events, latest_first
from scheduling.api.values.jobs import (
    AllocationDetail,
    AllocationPage,
    AllocationQuery,
    EventList,
    LogsQuery,
    LogsReply,
)
from scheduling.api.values.live import UsageHistory, UsageSample
from scheduling.api.views.base import narrowed, page, sees_sensitive
from scheduling.gateway.logs import LogQuery, LogUnavailable
from scheduling.gateway.usage import allocation_history
from scheduling.models import Allocation, with_prefix


class NoLogs(APIException):
    status_code = 409
    default_code = "logs_unavailable"


class AllocationsView(ValueView):
    @endpoint()
    def get(self, request: Request, query: AllocationQuery) -> AllocationPage:
        """List allocations, the latest first."""
        rows = narrowed(
            show.summarised().defer("detail").order_by("-id"),
            {
                "job__namespace": query.namespace,
                "job__name": query.job,
                "group": query.group,
                "node": query.node,
                "evaluation_id": query.evaluation,
                "status__in": query.status,
            },
        )
        if query.live is not None:
            rows = (rows.exclude if query.live else rows.filter)(phase=Allocation.Phase.ENDED)
        if query.prefix:
            rows = with_prefix(rows, query.prefix)
        sensitive = sees_sensitive(request)
        items = [show.summary(show.shown(row, sensitive=sensitive)) for row in page(rows, query)]
        return AllocationPage(rows.count(), items)


class AllocationView(ValueView):
    @endpoint()
    def get(self, request: Request, id: int) -> AllocationDetail:
        """Show an allocation, its tasks and what it holds."""
        snapshot = actions.view().snapshot
        return show.detail(_find(id), snapshot, sensitive=sees_sensitive(request))


class AllocationEventsView(ValueView):
    @endpoint()
    def get(self, request: Request, id: int) -> EventList:
        """List what has happened to an allocation and its tasks."""
        events = allocation_events(_find(id), sensitive=sees_sensitive(request))
        return EventList(latest_first(events))


class AllocationUsageView(ValueView):
    @endpoint()
    def get(self, request: Request, id: int) -> UsageHistory:
        """List an allocation's recent measured usage, oldest first."""
        history = allocation_history(_find(id).node, id)
        return UsageHistory([UsageSample(s.at, s.usage, {}, s.synthetic) for s in history])


class AllocationLogsView(ValueView):
    permission_classes = (IsOperator,)

    @endpoint()
    def get(self, request: Request, id: int, query: LogsQuery) -> LogsReply:
        """Read part of a task's log. `task` may be left out where the group has one main task."""
        allocation = _find(id)
        task = _task(allocation, query.task)
        try:
            return read_text(
                LogQuery(allocation.node, id, task, query.stream, query.offset, query.follow)
            )
        except LogUnavailable as reason:
            raise NoLogs(str(reason)) from reason


def _find(id: int) -> Allocation:
    if allocation := show.summarised().filter(id=id).first():
        return allocation
    raise actions.NotFound(f"There is no allocation {id}.")


def _task(allocation: Allocation, asked: str) -> str:
    tasks = show.tasks_of(allocation)
    if not tasks:
        raise NoLogs("Bayplan did not start this allocation, so it has none of its logs.")
    names = [task.name for task in tasks]
    if asked in names:
        return asked
    if asked:
        raise InvalidInput(Problem(f'there is no task "{asked}"{did_you_mean(asked, names)}'))
    main = [task.name for task in tasks if task.lifecycle is None]
    if len(main) != 1:
        raise InvalidInput(Problem(f"name a task: {', '.join(names)}"))
    return main[0]
