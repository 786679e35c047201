"""The one shape of every refusal."""

import logging
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig
from django.db import InterfaceError, OperationalError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cluster.problems import InvalidInput, Problem
from cluster.value import Value

logger = logging.getLogger(__name__)


class ErrorReply(Value, frozen=True):
    """`message` says it all in text. `problems` gives each cause, with its place if it has one."""

    code: str
    message: str
    problems: tuple[Problem, ...] = ()


def refusal(status: int, code: str, message: str, *problems: Problem) -> Response:
    return Response(ErrorReply(code, message, problems), status=status)


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """The reply for an expected error, or None for a fault."""
    match error:
        case InvalidInput():
            return refusal(400, "invalid", str(error), *error.problems)
        case ObjectDoesNotExist():
            return refusal(404, "not_found", str(error))
        case RequestDataTooBig():
            return refusal(413, "too_large", "The request is too large.")
        case OperationalError() | InterfaceError():
            logger.warning("The database is unavailable: %s", error)
            response = refusal(503, "unavailable", "The database is unavailable. Try again.")
            response["Retry-After"] = "1"
            return response
    if standard := exception_handler(error, context):
        detail = standard.data["detail"]
        standard.data = ErrorReply(detail.code, str(detail))
    return standard
