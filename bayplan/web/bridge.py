"""From the ASGI server to Django's synchronous views.

Django's ASGI handler changes threads for each middleware, and a2wsgi's for each part of a reply;
neither tells a streaming view that its client has left. This changes threads once.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from io import BytesIO
from typing import Any

import msgspec
from a2wsgi.wsgi import build_environ
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import close_old_connections
from django.http import HttpResponse, StreamingHttpResponse

from cluster.rest import ErrorReply

MAX_STREAMS = 256
STALLED_SECONDS = 60


class _Request(WSGIRequest):
    def close(self) -> None:
        """Middleware ties a request in cycles, which would keep its body until a collection."""
        super().close()
        vars(self).clear()


class _Handler(WSGIHandler):
    request_class = _Request


class Bridge:
    def __init__(self) -> None:
        self._django = _Handler()
        import_module(settings.ROOT_URLCONF)  # Or the first request would wait for every view.
        # The thread that was freed last goes first, since its database connection is the warmest.
        self._idle = [ThreadPoolExecutor(1, "view") for _ in range(settings.REQUEST_THREADS)]
        self._turns = asyncio.Semaphore(len(self._idle))
        self._streams = ThreadPoolExecutor(MAX_STREAMS, "stream")  # So that they starve no view.

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        body = await _read_body(receive, send)
        if body is None:
            return
        environ: Any = build_environ(scope, BytesIO(body))  # type: ignore[arg-type]
        environ["CONTENT_LENGTH"] = str(len(body))  # A chunked body has none, and would be lost.
        environ.pop("HTTP_TRANSFER_ENCODING", None)
        loop = asyncio.get_running_loop()
        async with self._turns:
            thread = self._idle.pop()
            try:
                start, response = await loop.run_in_executor(thread, self._answer, environ)
            finally:
                self._idle.append(thread)
        await send(start)
        if isinstance(response, HttpResponse):
            await send({"type": "http.response.body", "body": response.content})
            return
        gone = asyncio.ensure_future(receive())
        try:
            await loop.run_in_executor(self._streams, _pump, response, send, gone)
        finally:
            gone.cancel()
        await send({"type": "http.response.body"})

    def _answer(self, environ: Any) -> tuple[dict[str, Any], Any]:
        start: dict[str, Any] = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
            start["status"] = int(status[:3])
            start["headers"] = [(k.encode(), v.strip().encode("latin-1")) for k, v in headers]

        response = self._django(environ, start_response)
        if response.streaming:
            close_old_connections()  # It ends in another thread, which cannot release this one's.
        else:
            response.close()
        return start, response


async def _read_body(receive: Any, send: Any) -> bytes | None:
    """The whole body, read before a thread is taken. None if there is no request to answer."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            reply = ErrorReply("too_large", f"A request may be at most {limit // 2**20} MiB.")
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": msgspec.json.encode(reply)})
            break
        if not message.get("more_body"):
            return bytes(body)
    return None


def _pump(response: StreamingHttpResponse, send: Any, gone: asyncio.Future[Any]) -> None:
    """A stream that is quiet should yield empty chunks, so that its client's leaving is noticed."""
    with closing(response):
        for chunk in response:
            if gone.done():
                return
            message = {"type": "http.response.body", "body": chunk, "more_body": True}
            asyncio.run_coroutine_threadsafe(send(message), gone.get_loop()).result(STALLED_SECONDS)
