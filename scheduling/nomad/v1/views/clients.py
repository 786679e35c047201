"""What Nomad asks of a client: logs, usage and checks. Here the server has them all."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import Literal, cast

import msgspec
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from msgspec.structs import replace
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.authentication import TokenAuthentication
from accounts.permissions import IsOperator
from cluster.agent.protocol import Usage
from cluster.problems import InvalidInput, Problem, did_you_mean
from cluster.rest.views import JSON
from scheduling import actions
from scheduling.api.show.allocations import shown, tasks_of
from scheduling.gateway.logs import LogPiece, LogQuery, LogUnavailable, read_log
from scheduling.gateway.usage import allocation_history, node_history
from scheduling.models import Allocation, TaskDetail
from scheduling.nomad.v1.base import NomadView, reply, revision
from scheduling.nomad.v1.show import allocations, nodes
from scheduling.nomad.v1.views.nodes import find_node
from scheduling.nomad.v1.views.work import find

RECHECK_S = 2.0  # How long a log goes on after its reader's token is revoked.


class AgentView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        """Most commands ask, to learn whether to print a link to Nomad's own pages."""
        return reply(
            {"config": {"UI": {"ShowCLIHints": False}}, "member": {}, "stats": {}}, revision()
        )


class HostStatsView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        spec = find_node(self.query.node_id)
        for sample in node_history(spec.name)[-1:]:
            return reply(nodes.host_stats(spec, sample.node, sample.at), revision())
        raise actions.NotFound("the node has not reported its usage yet")


class AllocationStatsView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        row = find(allocations.rows(), id, "alloc")
        for sample in allocation_history(row.node, row.id)[-1:]:
            tasks = [task.name for task in tasks_of(row)]
            return reply(nodes.allocation_stats(tasks, sample.usage, sample.at), row.revision)
        return reply(nodes.allocation_stats([], Usage(), time.time()), row.revision)


class ChecksView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        row = shown(find(allocations.rows(), id, "alloc"), sensitive=self.sensitive)
        checks = {
            str(number): {
                "ID": str(number),
                "Check": check.name,
                "Group": row.group,
                "Task": check.task,
                "Mode": "healthiness",
                "Status": "success" if check.passing else "failure",
                "Output": check.output,
            }
            for number, check in enumerate((row.detail or TaskDetail()).checks)
        }
        return reply(checks, row.revision)


class LogsView(NomadView):
    permission_classes = (IsOperator,)

    def get(self, request: Request, id: str) -> StreamingHttpResponse:
        try:
            asked = self._asked(find(allocations.rows(), id, "alloc"))
            pieces = read_log(asked)
            first = next(pieces, LogPiece(0, b""))  # A refusal can still be a status.
        except LogUnavailable as reason:
            raise actions.NotFound(str(reason)) from reason
        kind = "text/plain" if self.query.plain else JSON
        return StreamingHttpResponse(self._frames(asked, first, pieces), content_type=kind)

    def _asked(self, row: Allocation) -> LogQuery:
        query, tasks = self.query, [task.name for task in tasks_of(row)]
        if query.task not in tasks:
            hint = did_you_mean(query.task, tasks)
            raise InvalidInput(Problem(f'there is no task "{query.task}"{hint}'))
        if query.type not in ("stdout", "stderr") or query.origin not in ("start", "end"):
            raise InvalidInput(Problem("type must be stdout or stderr, and origin start or end"))
        stream = cast(Literal["stdout", "stderr"], query.type)
        asked = LogQuery(row.node, row.id, query.task, stream, query.offset, query.follow)
        if query.origin == "start":
            return asked
        if query.offset:
            return replace(asked, offset=-query.offset)
        last_byte = read_log(replace(asked, offset=-1, follow=False))
        return replace(asked, offset=max((p.offset + len(p.data) for p in last_byte), default=0))

    def _frames(
        self, asked: LogQuery, first: LogPiece, rest: Generator[LogPiece, None, None]
    ) -> Iterator[bytes]:
        file, checked = f"alloc/logs/{asked.task}.{asked.stream}.0", time.monotonic()
        # This is how the command follows both streams at once. It then spins if either one ends.
        is_paired = asked.follow and asked.offset == -1 and not self.query.plain
        with closing(rest):
            for piece in chain([first], rest, _silence() if is_paired else ()):
                if time.monotonic() - checked > RECHECK_S:
                    if not self._still_allowed():
                        return
                    checked = time.monotonic()
                if self.query.plain:
                    yield piece.data
                elif piece.data:
                    end = piece.offset + len(piece.data)
                    yield msgspec.json.encode({"Offset": end, "Data": piece.data, "File": file})
                else:
                    yield b"{}"  # A heartbeat.

    def _still_allowed(self) -> bool:
        try:
            return TokenAuthentication().authenticate(self.request) == (self.actor, self.actor)
        except AuthenticationFailed:
            return False
        finally:
            connection.close()  # A stream's thread must not keep one of the pool's.


def _silence() -> Iterator[LogPiece]:
    while True:
        time.sleep(1)
        yield LogPiece(0, b"")
