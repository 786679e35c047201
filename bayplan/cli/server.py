"""Talking to a server's REST API."""

import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from bayplan.folder import DEFAULT_PORT, DataFolder
from cluster.problems import InvalidInput, Problem

if TYPE_CHECKING:
    import httpx

Reply = dict[str, Any]

PAGE_SIZE = 5000
_RETRY_DELAYS_S = (0.2, 1.0, 3.0)
_BUSY = (429, 502, 503, 504)


def get(path: str, **query: Any) -> Reply:
    return _decoded(send("GET", path, query))


def post(path: str, body: Reply, *, once: bool = False, **query: Any) -> Reply:
    """With `once`, the server knows a repeat by its key, so a lost reply is asked for again."""
    return _decoded(send("POST", path, query, body, str(uuid.uuid4()) if once else ""))


def listed(path: str, **query: Any) -> Iterator[Reply]:
    """Every item of a paged list."""
    offset = 0
    while True:
        page = get(path, limit=PAGE_SIZE, offset=offset, **query)
        yield from page["items"]
        offset += PAGE_SIZE
        if offset >= page["total"]:
            return


def job_path(id: str, action: str = "") -> str:
    return f"jobs/{quote(id)}/-/{action}" if action else f"jobs/{quote(id)}"


def send(
    method: str, path: str, query: Reply, body: Reply | None = None, key: str = ""
) -> "httpx.Response":
    import httpx

    client = _client()
    request = client.build_request(
        method,
        path,
        params={name: value for name, value in query.items() if value is not None},
        content=None if body is None else msgspec.json.encode(body),
        headers={"Idempotency-Key": key} if key else {},
    )
    delays = list(_RETRY_DELAYS_S) if method == "GET" or key else []
    while True:
        try:
            response = client.send(request)
        except httpx.TransportError as error:
            # A first connection that is refused means a wrong address, and no wait mends that.
            wrong = isinstance(error, httpx.ConnectError) and len(delays) == len(_RETRY_DELAYS_S)
            if wrong or not delays:
                hint = "start one with `bayplan up`, or set BAYPLAN_ADDR"
                raise _failure(f"no answer from {client.base_url}: {error}; {hint}") from None
        else:
            if response.is_success:
                return response
            if response.status_code not in _BUSY or not delays:
                raise _refusal(response)
        time.sleep(delays.pop(0))


@cache
def _client() -> "httpx.Client":
    import httpx

    address, token = _credentials()
    if not (token.isascii() and token.isprintable()):
        raise _failure("BAYPLAN_TOKEN has characters that no token has")
    try:
        url = httpx.URL(f"{address}/api/")
    except httpx.InvalidURL as error:
        raise _failure(f"BAYPLAN_ADDR is not a URL: {error}") from None
    return httpx.Client(
        base_url=url,
        headers={"Content-Type": "application/json"}
        | ({"Authorization": f"Bearer {token}"} if token else {}),
        timeout=httpx.Timeout(300, connect=10),
        trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),  # No proxy reaches these.
        verify=url.scheme == "https",  # Loading certificates is slow, and HTTP has no use for them.
    )


def _credentials() -> tuple[str, str]:
    """From the environment, or else those of a `bayplan up` that this user is running."""
    address = os.environ.get("BAYPLAN_ADDR", "").strip().rstrip("/")
    token = os.environ.get("BAYPLAN_TOKEN", "").strip()
    if address and "://" not in address:
        address = f"http://{address}"
    if not (address and token):
        for folder in map(DataFolder.default, ("cluster", "sandbox", "demo")):
            if _in_use(folder) and address in ("", folder.read("address")):
                return folder.read("address"), token or folder.read("admin-token")
    return address or f"http://127.0.0.1:{DEFAULT_PORT}", token


def _in_use(folder: DataFolder) -> bool:
    """Once `bayplan up` has ended, whatever takes its address must not get its token."""
    try:
        with (folder.path / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _decoded(response: "httpx.Response") -> Reply:
    try:
        return msgspec.json.decode(response.content, type=Reply)
    except msgspec.DecodeError:
        raise _failure(f"{response.url} answered, but not as a Bayplan server does") from None


def _refusal(response: "httpx.Response") -> InvalidInput:
    if response.status_code == 401:
        return _failure("the server needs a valid token: set BAYPLAN_TOKEN")
    try:
        reply = msgspec.json.decode(response.content, type=Reply)
        problems = msgspec.convert(reply.get("problems", ()), tuple[Problem, ...])
        return InvalidInput(*problems or [Problem(line) for line in reply["message"].splitlines()])
    except (msgspec.DecodeError, KeyError):
        return _failure(f"{response.url} answered {response.status_code} {response.reason_phrase}")


def _failure(message: str) -> InvalidInput:
    return InvalidInput(Problem(message))
