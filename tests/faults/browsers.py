"""An open map: it applies the socket's deltas, and reconnects as the page does."""

import json
from collections import Counter
from contextlib import suppress

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.api.replica import Replica


class Browser:
    def __init__(self, random, http, urls):
        self.random, self.http, self.urls = random, http, urls
        self.replica = None
        self.counts = Counter()

    def follow(self, done):
        while not done.is_set():
            with suppress(OSError, WebSocketException, httpx.HTTPError):
                self._follow_one(self.random.choice(self.urls), done)
            done.wait(0.2)

    def _follow_one(self, url, done):
        headers = {"Authorization": self.http.headers["Authorization"]}
        address = f"ws{url.removeprefix('http')}/api/live"
        with connect(address, additional_headers=headers, proxy=None) as socket:
            self.counts["browser connections"] += 1
            self._resume(url, socket)
            while not done.is_set():
                with suppress(TimeoutError):
                    self._take(url, socket, json.loads(socket.recv(0.2)))

    def _resume(self, url, socket):
        if self.replica is None:
            self.replica = Replica(self.http.get(f"{url}/api/map").raise_for_status().json())
        socket.send(json.dumps({"type": "resume", "since": self.replica.revision}))

    def _take(self, url, socket, frame):
        if frame["type"] == "delta":
            self.replica.take(frame)
            self.counts["deltas"] += 1
        elif frame["type"] == "reload":
            self.replica = None
            self.counts["reloads"] += 1
            self._resume(url, socket)
