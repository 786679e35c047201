"""A client for the part of the Engine API that Docker and Podman both serve."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

logger = logging.getLogger(__name__)

RETRY_S = 1.0
CALL_TIMEOUT_S = 300.0
STREAMS = {1: "stdout", 2: "stderr"}


class EngineError(Exception):
    """The engine refused, or with `status` 0 could not be reached."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Engine:
    def __init__(self, socket: Path) -> None:
        self.socket = socket

    async def call(
        self, method: str, path: str, body: object = None, timeout_s: float | None = CALL_TIMEOUT_S
    ) -> Any:
        chunks = self._stream(method, path, json=body, timeout=timeout_s)
        return json.loads(b"".join([chunk async for chunk in chunks]) or "null")

    async def insist(self, method: str, path: str, timeout_s: float | None = CALL_TIMEOUT_S) -> Any:
        """Call until the engine answers; None if there is no such thing.

        An engine that is away says nothing of its containers, which may well be running.
        """
        while True:
            try:
                return await self.call(method, path, timeout_s=timeout_s)
            except EngineError as error:
                if error.status == httpx.codes.NOT_FOUND:
                    return None
                logger.warning("Waiting for the container engine at %s: %s", self.socket, error)
                await asyncio.sleep(RETRY_S)

    async def pull(self, image: str, credentials: dict[str, str]) -> None:
        from docker import auth, utils  # It knows credential helpers, and is slow to import.

        repository, tag = utils.parse_repository_tag(image)
        if not credentials:
            registry = auth.resolve_repository_name(repository)[0]
            credentials = await asyncio.to_thread(auth.load_config().resolve_authconfig, registry)
        pending = b""
        async for chunk in self._stream(
            "POST",
            "/images/create",
            params={"fromImage": repository, "tag": tag or "latest"},
            headers={"X-Registry-Auth": auth.encode_header(credentials or {})},
        ):
            *lines, pending = (pending + chunk).split(b"\n")
            for line in filter(bytes.strip, lines):
                if cause := json.loads(line).get("error"):  # After a status of 200.
                    raise EngineError(cause, httpx.codes.INTERNAL_SERVER_ERROR)

    async def output(
        self, container: str, since_s: int, follow: bool
    ) -> AsyncIterator[list[tuple[str, int, bytes]]]:
        """Batches of the container's output: the stream, the second it was written, the bytes."""
        query = {"stdout": 1, "stderr": 1, "timestamps": 1, "since": since_s, "follow": int(follow)}
        pending = bytearray()
        async for chunk in self._stream("GET", f"/containers/{container}/logs", params=query):
            pending += chunk
            batch = []
            # A frame is the stream's number, three zeros, a length of four bytes, and the text.
            while len(pending) >= (end := 8 + int.from_bytes(pending[4:8])):
                stamp, _, data = bytes(pending[8:end]).partition(b" ")
                if stream := STREAMS.get(pending[0]):
                    second = int(datetime.fromisoformat(stamp.decode()).timestamp())
                    batch.append((stream, second, data))
                del pending[:end]
            yield batch

    async def _stream(
        self, method: str, path: str, timeout: float | None = None, **request: Any
    ) -> AsyncIterator[bytes]:
        transport = httpx.AsyncHTTPTransport(uds=str(self.socket), verify=False)  # No TLS here.
        try:
            async with (
                httpx.AsyncClient(transport=transport, timeout=timeout) as client,
                client.stream(method, f"http://engine{path}", **request) as reply,
            ):
                if reply.is_error:
                    await reply.aread()
                    is_json = reply.headers.get("content-type", "").startswith("application/json")
                    message = reply.json().get("message") if is_json else reply.text
                    raise EngineError(str(message).strip(), reply.status_code)
                async for chunk in reply.aiter_bytes():
                    yield chunk
        except httpx.HTTPError as error:
            raise EngineError(str(error) or type(error).__name__) from error
