"""Starting a browser's session."""

from typing import Any

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.audit import audit
from accounts.models import User
from accounts.tokens import redeem_login_link


def log_in(request: HttpRequest, user: User, method: str) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    audit(user.actor, "user.login", f"user/{user.username}", after={"by": method})


@never_cache
@require_GET
def login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := redeem_login_link(secret):
        log_in(request, user, "link")
    return redirect("/" if request.user.is_authenticated else f"{settings.LOGIN_URL}?error=link")


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    """What axes answers after too many wrong passwords."""
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    message = f"Too many wrong passwords. Try again in {seconds // 60} minutes."
    reply = {"code": "throttled", "message": message, "problems": []}
    return JsonResponse(reply, status=429, headers={"Retry-After": str(seconds)})
