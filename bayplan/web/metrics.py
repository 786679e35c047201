"""Prometheus metrics, and the log of requests."""

import logging
import time

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Histogram, generate_latest
from rest_framework.request import Request

from bayplan.web.policy import View
from cluster.rest import ValueView
from scheduling.metrics import SchedulingCollector

logger = logging.getLogger(__name__)

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_REQUESTS = Histogram(
    "bayplan_http_request_seconds",
    "Time taken to answer HTTP requests.",
    ["method", "route", "status"],
    buckets=(0.0025, 0.01, 0.05, 0.25, 1, 5),
)
REGISTRY.register(SchedulingCollector())


def observe_requests(get_response: View) -> View:
    """Middleware. It names a request by its route: a path may hold a login link's secret."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = get_response(request)
        seconds = time.perf_counter() - started
        labels = {
            "method": request.method if request.method in _METHODS else "other",
            "route": request.resolver_match.route if request.resolver_match else "",
            "status": response.status_code,
        }
        _REQUESTS.labels(*labels.values()).observe(seconds)
        logger.debug("Answered a request", extra={**labels, "seconds": seconds})
        return response

    return respond


@extend_schema(exclude=True)
class MetricsView(ValueView):
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(), content_type=CONTENT_TYPE_LATEST)
