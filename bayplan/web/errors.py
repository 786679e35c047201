"""Replies for errors that no view has answered, in the API's shape."""

import sys

import msgspec
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from cluster.rest import ErrorReply
from cluster.rest.errors import explain


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        message = "Bayplan does not answer to this host name. Set BAYPLAN_URL to its address."
        return _reply(400, ErrorReply("unknown_host", message))
    return _reply(400, ErrorReply("invalid", "The request cannot be read."))


def server_error(request: HttpRequest) -> HttpResponse:
    """A page or a middleware that finds the database away answers 503, as the API does."""
    error = sys.exception()
    if isinstance(error, Exception) and (expected := explain(error, {})):
        return _reply(expected.status_code, expected.data)
    return _reply(500, ErrorReply("fault", "Bayplan failed. Its log has the cause."))


def _reply(status: int, reply: ErrorReply) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(reply), "application/json", status)
