"""From the ASGI server to Django.

Views are synchronous, and Django's WSGI handler in a thread pool serves them at less than half
the cost of its ASGI handler.
"""

from pathlib import Path
from typing import Any

import msgspec
from a2wsgi import WSGIMiddleware
from django.apps import apps
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from servestatic import ServeStaticASGI

from accounts.sockets import Application
from cluster.rest import ErrorReply


def http_application() -> Application:
    views = WSGIMiddleware(WSGIHandler(), workers=settings.REQUEST_THREADS)  # type: ignore[arg-type]
    dynamic = _with_whole_body(views, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    static = _static_files()

    async def route(scope: Any, receive: Any, send: Any) -> None:
        serve = static if scope["path"].startswith(settings.STATIC_URL) else dynamic
        await serve(scope, receive, send)

    return route


def _static_files() -> Application:
    """Each app's `static` folder, served where it is. What is in `assets` is named by content."""
    files = ServeStaticASGI(
        None, autorefresh=True, allow_all_origins=False, immutable_file_test="/assets/"
    )
    for app in reversed(list(apps.get_app_configs())):
        files.add_files(Path(app.path, "static"), settings.STATIC_URL)
    return files


def _with_whole_body(application: Application, limit: int) -> Application:
    """Read a request's body first, so that a slow client holds no thread.

    A chunked body, which WSGI would show as empty, gets its length too.
    """
    too_large = ErrorReply("too_large", f"A request may be at most {limit // 2**20} MiB.")

    async def buffered(scope: Any, receive: Any, send: Any) -> None:
        chunks, size, more = [], 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
            if size > limit:
                await _refuse(send, 413, too_large)
                return

        async def whole_body() -> dict[str, Any]:
            return {"type": "http.request", "body": b"".join(chunks)}

        framing = (b"content-length", b"transfer-encoding")
        headers = [header for header in scope["headers"] if header[0] not in framing]
        headers.append((b"content-length", b"%d" % size))
        await application({**scope, "headers": headers}, whole_body, send)

    return buffered


async def _refuse(send: Any, status: int, reply: ErrorReply) -> None:
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": msgspec.json.encode(reply)})
