"""The content security policy of pages."""

import secrets
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.functional import SimpleLazyObject

_COMMON = (
    "default-src 'self'; img-src 'self' data:; font-src 'self' data:; object-src 'none';"
    " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

# No page may run an inline script. The admin's Alpine.js evaluates its attributes, and both it
# and Swagger UI write styles without a nonce.
_LOOSER = {
    "/admin/": "script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'",
    "/api/docs": "script-src 'self'; style-src 'self' 'unsafe-inline'",
}

View = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: View) -> View:
    """Middleware. It gives templates `request.csp_nonce`, for the styles that CodeMirror adds."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        nonce = SimpleLazyObject(lambda: secrets.token_urlsafe(16))
        request.csp_nonce = nonce  # type: ignore[attr-defined]
        response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            sources = next(
                (looser for prefix, looser in _LOOSER.items() if request.path.startswith(prefix)),
                f"script-src 'self'; style-src 'self' 'nonce-{nonce}'",
            )
            response["Content-Security-Policy"] = f"{_COMMON}; {sources}"
        return response

    return respond
