"""The base view, and the decorator that joins a typed handler to it."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import IO, Any, get_args, get_type_hints

import msgspec
from django.http import HttpRequest, HttpResponseBase
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from cluster.rest.errors import explain
from cluster.rest.schema import ValueSchema
from cluster.rest.signature import Signature, refuse_nul

JSON = "application/json"


class JsonParser(BaseParser):
    """Hands the bytes on, so that they are decoded once, straight into the handler's type."""

    media_type = JSON

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        return parser_context["request"].body  # Unlike the stream, this has a size limit.


class ValueRenderer(BaseRenderer):
    media_type = JSON
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: Any = None, context: Any = None) -> bytes:
        return b"" if data is None else msgspec.json.encode(data)


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], JSON


class TidyView(APIView):
    """DRF leaves a view, its request and its response in cycles. Parted, they are freed at once.

    Otherwise thousands of bodies pile up, and the collector then stalls every thread.
    """

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = super().dispatch(request, *args, **kwargs)
        if isinstance(response, Response):
            del vars(response.render())["renderer_context"]
        if not response.streaming:
            del self.request.parser_context
            vars(self).clear()
        return response


class ValueView(TidyView):
    parser_classes = (JsonParser,)
    renderer_classes = (ValueRenderer,)
    content_negotiation_class = AlwaysJson
    metadata_class = None
    schema = ValueSchema()

    def get_exception_handler(self) -> Callable[..., Response | None]:
        return explain


def endpoint(
    *,
    status: int = 200,
    also: Mapping[int, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    media_type: str = JSON,
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """Decode a handler's `body` and `query` arguments, and encode what it returns.

    A handler that must set its own status or headers returns a response. It is annotated
    `Reply | Response`, and lists in `also` the replies of other statuses.
    """

    def decorate(handler: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        hints = get_type_hints(handler)
        replies = {status: _value_type(hints["return"]), **(also or {})}
        signature = Signature(
            hints.get("body"), hints.get("query"), replies, headers or {}, media_type
        )

        @wraps(handler)
        def handle(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            refuse_nul(*arguments.values())
            if signature.query:
                arguments["query"] = signature.read_query(request.query_params)
            if signature.body:
                data: object = request.data
                arguments["body"] = signature.read_body(data if isinstance(data, bytes) else b"{}")
            reply = handler(view, request, **arguments)
            return reply if isinstance(reply, HttpResponseBase) else Response(reply, status=status)

        handle.signature = signature  # type: ignore[attr-defined]
        return handle

    return decorate


def _value_type(annotation: Any) -> Any:
    def is_response(option: Any) -> bool:
        return isinstance(option, type) and issubclass(option, HttpResponseBase)

    options = get_args(annotation)
    if any(map(is_response, options)):
        return next(option for option in options if not is_response(option))
    return None if annotation is type(None) or is_response(annotation) else annotation
