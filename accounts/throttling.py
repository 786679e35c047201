"""The limit on how fast one token or user may call the API."""

from collections import Counter
from time import monotonic
from typing import TYPE_CHECKING

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

if TYPE_CHECKING:
    from rest_framework.views import APIView


class RequestsPerSecond(BaseThrottle):
    """Counts within the current second, in this process.

    DRF's own throttles keep each request's time in a cache, which is slow at these rates.
    """

    second = 0
    counts: Counter[object] = Counter()

    def allow_request(self, request: Request, view: "APIView") -> bool:
        shared = RequestsPerSecond
        if (now := int(monotonic())) != shared.second:
            shared.second, shared.counts = now, Counter()
        counts, caller = shared.counts, request.auth or request.META.get("REMOTE_ADDR")
        counts[caller] += 1
        return bool(counts[caller] <= settings.REQUESTS_PER_SECOND)

    def wait(self) -> float:
        return 1
