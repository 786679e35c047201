"""Who may open a WebSocket, and closing it when they no longer may."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error as DatabaseError
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from accounts.actors import Actor, Role
from accounts.authentication import bearer_secret
from accounts.models import Token, User
from accounts.tokens import actor_for

logger = logging.getLogger(__name__)

Application = Callable[[Any, Any, Any], Awaitable[None]]

RECHECK_SECONDS = 2.0
LONGEST_QUEUE_SECONDS = 5.0
ACCESS_ENDED = 4401
"""The close code for a token or session that has ended, or whose role has changed."""


class Admission(NamedTuple):
    actor: Actor
    session_key: str = ""


def admit(application: Application, roles: Collection[Role]) -> Any:
    """Let only these roles through to a consumer, which finds its `Actor` in `scope["actor"]`.

    The result is an application. Channels routes it with `path`, whose types admit only views.
    """

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in scope["headers"]}
        try:
            admission = await database_sync_to_async(_identify)(headers, time.monotonic())
        except DatabaseError:
            # Not a refusal: an agent must try again, and not conclude that it was revoked.
            await send({"type": "websocket.http.response.start", "status": 503, "headers": []})
            await send({"type": "websocket.http.response.body", "body": b""})
            return
        if admission is None or admission.actor.role not in roles:
            await send({"type": "websocket.close", "code": ACCESS_ENDED})
            return
        socket = _Socket(admission, receive, send)
        with _watched(socket):
            await application({**scope, "actor": admission.actor}, socket.receive, socket.send)

    return guarded


def _identify(headers: dict[str, str], asked_at: float) -> Admission | None:
    # Handshakes take turns. In an outage each turn is slow, and a fleet that keeps retrying
    # would build a backlog that outlasts it.
    if time.monotonic() - asked_at > LONGEST_QUEUE_SECONDS:
        raise DatabaseError("Too many handshakes are waiting for the database")
    host = headers.get("host", "")
    if host and not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        return None
    if secret := bearer_secret(headers.get("authorization", "")):
        actor = actor_for(secret)
        return Admission(actor) if actor else None
    # A browser sends its cookie whichever page opens the socket, so the page must be ours.
    origin = headers.get("origin", "")
    if not origin or (urlsplit(origin).netloc != host and origin != settings.PUBLIC_URL):
        return None
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
    actor = _session_actor(key)
    return Admission(actor, key) if actor else None


def _session_actor(key: str) -> Actor | None:
    request = HttpRequest()
    request.session = SessionStore(key)
    user = get_user(request)
    return user.actor if isinstance(user, User) else None


class _Socket:
    """An open socket. Once it is ended, nothing passes in either direction."""

    def __init__(self, admission: Admission, receive: Any, send: Any) -> None:
        self.admission, self._receive, self._send = admission, receive, send
        self._ended = False

    async def receive(self) -> Any:
        message = await self._receive()
        return {"type": "websocket.disconnect", "code": ACCESS_ENDED} if self._ended else message

    async def send(self, message: Any) -> None:
        if not self._ended:
            await self._send(message)

    async def end(self) -> None:
        if not self._ended:
            self._ended = True
            with suppress(OSError, RuntimeError):  # The other side has just closed it.
                await self._send({"type": "websocket.close", "code": ACCESS_ENDED})


class _Watch:
    """Rechecks all of a process's sockets against the database, with one query for all tokens.

    Asking, rather than being told, also covers expiry and needs no message to arrive.
    """

    def __init__(self) -> None:
        self.sockets: set[_Socket] = set()
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            sockets = list(self.sockets)
            try:
                ended = await database_sync_to_async(_ended)({s.admission for s in sockets})
            except DatabaseError as error:
                logger.warning("Open sockets could not be rechecked: %s", error)
                continue
            await asyncio.gather(*(s.end() for s in sockets if s.admission in ended))


_watches: WeakKeyDictionary[asyncio.AbstractEventLoop, _Watch] = WeakKeyDictionary()


@contextmanager
def _watched(socket: _Socket) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    watch = _watches[loop] = _watches.get(loop) or _Watch()
    watch.sockets.add(socket)
    try:
        yield
    finally:
        watch.sockets.remove(socket)
        if not watch.sockets:
            _watches.pop(loop).task.cancel()


def _ended(admissions: set[Admission]) -> set[Admission]:
    roles = dict(
        Token.objects.exclude(expires_at__lte=timezone.now())
        .exclude(user__is_active=False)
        .values_list("pk", "user__role")
    )

    def holds(actor: Actor, session_key: str) -> bool:
        if actor.token_id is None:
            return _session_actor(session_key) == actor
        return actor.token_id in roles and roles[actor.token_id] in (None, actor.role)

    return {admission for admission in admissions if not holds(*admission)}
