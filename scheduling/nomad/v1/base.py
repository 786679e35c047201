"""What every /v1 view shares: tokens, Nomad's headers, and errors as plain text."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.exceptions import APIException
from rest_framework.request import Request

from accounts.actors import Actor, Role
from accounts.authentication import TokenAuthentication, actor_of
from accounts.permissions import IsViewer
from cluster.rest.errors import explain
from cluster.rest.signature import Signature, refuse_nul
from cluster.rest.views import JSON, AlwaysJson, TidyView, ValueRenderer
from scheduling import actions
from scheduling.nomad.v1.blocking import UNCHANGED, can_wait
from scheduling.nomad.v1.listing import Page
from scheduling.nomad.v1.requests import Body, Query

B = TypeVar("B", bound=Body)


class NotSupported(APIException):
    status_code = 501

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is not supported by Bayplan")


class NomadView(TidyView):
    authentication_classes = (TokenAuthentication,)
    renderer_classes = (ValueRenderer,)
    content_negotiation_class = AlwaysJson
    metadata_class = None
    schema = None

    def initial(self, request: Request, *args: Any, **arguments: Any) -> None:
        super().initial(request, *args, **arguments)
        refuse_nul(*arguments.values())
        if request.method == "GET" and (handler := getattr(self, "get", None)):
            # An old answer under a new index would leave its reader waiting for what has come.
            self.get = actions.consistent_read()(handler)

    @cached_property
    def query(self) -> Query:
        return Query.read(self.request.query_params)

    @property
    def actor(self) -> Actor:
        return actor_of(self.request)

    @property
    def sensitive(self) -> bool:
        """Viewers see no job's environment values, source or output."""
        return self.actor.may(Role.OPERATOR)

    def body(self, kind: type[B]) -> B:
        """It is JSON whatever its content type says: Nomad's command names none."""
        return cast(B, Signature(kind, None, {}, {}, JSON).read_body(self.request.body))

    def read(self, index: int, build: Callable[[], object]) -> HttpResponse:
        """Answer with what last changed at revision `index`, unless the caller waits for more."""
        index = max(index, 1)  # An index of 0 would never block.
        if index <= self.query.index and can_wait(self.request):
            return HttpResponse(status=UNCHANGED)
        found = build()
        response = reply(found.items if isinstance(found, Page) else found, index)
        if isinstance(found, Page) and found.next_token:
            response["X-Nomad-NextToken"] = found.next_token
        return response

    def handle_exception(self, exc: Exception) -> HttpResponse:  # type: ignore[override]
        if isinstance(exc, actions.Conflict):
            return _refusal(409, str(exc))
        explained = explain(exc, {})
        if explained is None:
            raise exc
        status, message = explained.status_code, explained.data.message
        if status in (401, 403):
            return _refusal(403, f"Permission denied: {message}")
        response = _refusal(status, message)
        if delay := explained.get("Retry-After"):
            response["Retry-After"] = delay
        return response

    def http_method_not_allowed(self, request: Request, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        raise NotSupported(f"{request.method} {request.path}")


class UnsupportedView(NomadView):
    permission_classes = (IsViewer,)

    def get(self, request: Request, **_: str) -> HttpResponseBase:
        raise NotSupported(f"{request.method} {request.path}")


def reply(content: object, index: int) -> HttpResponse:
    headers = {"X-Nomad-Index": index, "X-Nomad-KnownLeader": "true", "X-Nomad-LastContact": 0}
    return HttpResponse(msgspec.json.encode(content), JSON, headers=headers)


def revision() -> int:
    return actions.position().revision


def _refusal(status: int, message: str) -> HttpResponse:
    return HttpResponse(message, "text/plain; charset=utf-8", status)
