"""Serves the page that the browser app starts from."""

from pathlib import Path

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from cluster.value import Value

MANIFEST = Path(__file__).parent / "static" / "frontend" / "manifest.json"
ENTRY = "src/main.tsx"


class Chunk(Value, frozen=True):
    """An entry of Vite's manifest."""

    file: str
    css: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()


@require_safe
@never_cache
@ensure_csrf_cookie
def app(request: HttpRequest) -> HttpResponse:
    """The same page for every route. It holds no data, so it needs no login."""
    if not MANIFEST.exists():
        advice = "The browser app is not built. Run `npm ci && npm run build` in frontend/."
        return HttpResponse(advice, content_type="text/plain", status=503)
    chunks = msgspec.json.decode(MANIFEST.read_bytes(), type=dict[str, Chunk])
    entry = chunks[ENTRY]
    imported = [chunks[name] for name in entry.imports]
    context = {
        "script": entry.file,
        "logged_in": settings.SESSION_COOKIE_NAME in request.COOKIES
        and request.path != settings.LOGIN_URL,
        "preloads": [chunk.file for chunk in imported],
        "styles": [style for chunk in (*imported, entry) for style in chunk.css],
    }
    return render(request, "frontend/app.html", context)
