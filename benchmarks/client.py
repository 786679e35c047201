"""The one HTTP client that every server is timed through. It costs far less than httpx does."""

import json
import threading
import time
from collections.abc import Mapping
from http.client import HTTPConnection
from typing import Any

Json = dict[str, Any]

HOST = "127.0.0.1"
IDLE_S = 30  # A server may have closed a connection that was idle for longer.


class Refused(RuntimeError):
    """A server did not answer 200."""


class Client:
    """Each calling thread keeps one connection."""

    write_method = "POST"
    refusal: type[Exception] = Refused

    def __init__(self, http_port: int, headers: Mapping[str, str] | None = None) -> None:
        self.http_port = http_port
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        self._connections: dict[int, HTTPConnection] = {}
        self._used_at: dict[int, float] = {}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def fetch(self, path: str, body: Json | None = None, *, gzip: bool = False) -> bytes:
        """GET `path`, or send `body` to it, and return the reply as it was sent."""
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = HTTPConnection(HOST, self.http_port, timeout=120)
        connection, now = self._connections[thread], time.monotonic()
        if now - self._used_at.get(thread, now) > IDLE_S:
            connection.close()
        self._used_at[thread] = now
        method = "GET" if body is None else self.write_method
        data = None if body is None else json.dumps(body).encode()
        headers = self._headers | {"Accept-Encoding": "gzip"} if gzip else self._headers
        try:
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            reply = response.read()
        except OSError:
            connection.close()
            raise
        if response.status != 200:
            raise self.refusal(f"{response.status} {path}: {reply.decode(errors='replace')}")
        return reply

    def api(self, path: str, body: Json | None = None) -> Any:
        return json.loads(self.fetch(path, body))
