import asyncio
import gc
import threading
import weakref
from itertools import repeat

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.db import OperationalError
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from bayplan.urls import handler500  # noqa: F401
from bayplan.web.bridge import Bridge
from cluster.rest import ValueView, endpoint

stream_closed = threading.Event()


def endless(request):
    def lines():
        try:
            yield from repeat(b"line\n")
        finally:
            stream_closed.set()

    return StreamingHttpResponse(lines())


def failing(request, error):
    raise error


def echo(request):
    return HttpResponse(request.body)


class Noted(ValueView):
    authentication_classes = permission_classes = ()
    seen = weakref.WeakSet()

    @endpoint()
    def post(self, request) -> int:
        self.seen |= {self, request, request._request}
        return len(self.seen)


echo.csrf_exempt = True
urlpatterns = [
    path("echo", echo),
    path("noted", Noted.as_view()),
    path("endless", endless),
    path("full", failing, {"error": OperationalError("database or disk is full")}),
    path("bug", failing, {"error": KeyError("private detail")}),
]
pytestmark = pytest.mark.urls(__name__)


def request(method, url, *chunks):
    scope = {"type": "http", "http_version": "1.1", "method": method, "path": url}
    exchange = ApplicationCommunicator(Bridge(), scope | {"query_string": b""})
    for chunk in (*chunks, b""):
        message = {"type": "http.request", "body": chunk, "more_body": bool(chunk)}
        exchange.input_queue.put_nowait(message)
    return exchange


@async_to_sync
async def reply_to(*arguments):
    exchange = request(*arguments)
    start, body = await exchange.receive_output(30), await exchange.receive_output(30)
    return start["status"], body["body"]


def test_a_chunked_body_arrives_whole():
    assert reply_to("POST", "/echo", b"one ", b"two") == (200, b"one two")


def test_a_request_is_freed_without_the_collector():
    gc.disable()
    try:
        assert reply_to("POST", "/noted") == (200, b"3")
        assert not Noted.seen
    finally:
        gc.enable()


def test_a_body_past_the_limit_is_refused(settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert reply_to("POST", "/echo", bytes(2**20))[0] == 200
    status, body = reply_to("POST", "/echo", bytes(2**20), b"!")
    assert status == 413
    assert b"at most 1 MiB" in body


def test_a_full_disk_is_a_503_and_a_fault_says_nothing():
    assert reply_to("GET", "/full")[0] == 503
    status, body = reply_to("GET", "/bug")
    assert status == 500
    assert b"private" not in body


def test_a_stream_ends_when_its_client_leaves():
    async def follow_and_leave():
        exchange = request("GET", "/endless")
        await exchange.receive_output(30)
        assert (await exchange.receive_output(30))["body"] == b"line\n"
        await exchange.send_input({"type": "http.disconnect"})
        assert await asyncio.to_thread(stream_closed.wait, 30)

    async_to_sync(follow_and_leave)()
