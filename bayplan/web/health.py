"""Health checks. They need no login, and say nothing about the cluster."""

from functools import cache

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from accounts.models import User


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """The process answers. Restarting it would not bring a database back, so none is asked."""
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    """The process can do its work."""
    answers = {"database": _database_answers()}
    if settings.REDIS_URL:
        answers["redis"] = _redis_answers()
    report = {name: "ok" if up else "unavailable" for name, up in answers.items()}
    return JsonResponse(report, status=200 if all(answers.values()) else 503)


def _database_answers() -> bool:
    try:
        User.objects.exists()
    except Error:
        return False
    return True


def _redis_answers() -> bool:
    try:
        return bool(_redis().ping())
    except RedisError:
        return False


@cache
def _redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1)
    )
