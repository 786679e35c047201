from contextlib import contextmanager

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from accounts import sockets
from accounts.actors import PEOPLE, SYSTEM
from accounts.models import Token, User
from accounts.tokens import issue_join_token
from tests.support.accounts import token_for, user_with

pytestmark = pytest.mark.django_db(transaction=True)


async def greeter(scope, receive, send):
    await receive()
    await send({"type": "websocket.accept", "subprotocol": scope["actor"].name})
    await receive()


@contextmanager
def opened(headers):
    pairs = [(k.encode(), v.encode()) for k, v in ({"host": "localhost:4747"} | headers).items()]
    scope = {"type": "websocket", "headers": pairs}
    socket = ApplicationCommunicator(sockets.admit(greeter, PEOPLE), scope)
    socket.input_queue.put_nowait({"type": "websocket.connect"})
    yield socket
    socket.stop()


def bearer():
    return {"authorization": f"Bearer {token_for('operator')}"}


def cookie():
    client = Client()
    client.force_login(user_with("operator"), "django.contrib.auth.backends.ModelBackend")
    return {"cookie": f"bayplan={client.session.session_key}", "origin": "http://localhost:4747"}


HANDSHAKES = {
    "a token": (bearer, True),
    "a session on our own page": (cookie, True),
    "nobody": (lambda: {"origin": "http://localhost:4747"}, False),
    "a wrong token": (lambda: {"authorization": "Bearer wrong"}, False),
    "a join token": (
        lambda: {"authorization": f"Bearer {issue_join_token(SYSTEM, 'j').secret}"},
        False,
    ),
    "a page on another port": (lambda: cookie() | {"origin": "http://localhost:8000"}, False),
    "a session with no origin": (lambda: cookie() | {"origin": ""}, False),
    "a name that is not ours": (
        lambda: cookie() | {"host": "a.test", "origin": "http://a.test"},
        False,
    ),
}


@pytest.mark.parametrize(("headers", "admitted"), HANDSHAKES.values(), ids=HANDSHAKES.keys())
def test_who_is_admitted(headers, admitted):
    async def handshake(headers):
        with opened(headers) as socket:
            return await socket.receive_output(30)

    answer = async_to_sync(handshake)(headers())
    assert answer["type"] == ("websocket.accept" if admitted else "websocket.close")
    assert answer.get("subprotocol") == ("operator" if admitted else None)


def own_tokens():
    return Token.objects.filter(user__username="operator")


def own_user():
    return User.objects.filter(username="operator")


ENDINGS = {
    "a revoked token": (bearer, lambda: own_tokens().delete()),
    "an expired token": (bearer, lambda: own_tokens().update(expires_at=timezone.now())),
    "a token's user is deactivated": (bearer, lambda: own_user().update(is_active=False)),
    "a token's user is demoted": (bearer, lambda: own_user().update(role="viewer")),
    "a logout": (cookie, lambda: Session.objects.all().delete()),
    "a new password": (cookie, lambda: own_user().update(password="changed")),
    "a session's user is demoted": (cookie, lambda: own_user().update(role="viewer")),
}


@pytest.mark.parametrize(("headers", "end_access"), ENDINGS.values(), ids=ENDINGS.keys())
def test_ending_access_closes_that_socket_alone(headers, end_access, monkeypatch):
    monkeypatch.setattr(sockets, "RECHECK_SECONDS", 0.01)

    async def scenario(ours, theirs):
        with opened(ours) as socket, opened(theirs) as bystander:
            await socket.receive_output(30)
            await bystander.receive_output(30)
            assert await socket.receive_nothing()
            await sync_to_async(end_access)()
            assert await socket.receive_output(30) == {"type": "websocket.close", "code": 4401}
            assert await bystander.receive_nothing()

    async_to_sync(scenario)(headers(), {"authorization": f"Bearer {token_for('viewer')}"})
