import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator

from scheduling.api.live import socket


@pytest.mark.django_db(transaction=True)
def test_a_live_socket_past_the_limit_is_told_to_try_later(monkeypatch):
    monkeypatch.setattr(socket, "MAX_SOCKETS", 1)

    async def connected():
        client = ApplicationCommunicator(socket.BrowserSocket.as_asgi(), {"type": "websocket"})
        await client.send_input({"type": "websocket.connect"})
        assert (await client.receive_output(60))["type"] == "websocket.accept"
        return client, (await client.receive_output(60)).get("code")

    async def close_codes(count):
        clients = [await connected() for _ in range(count)]
        for client, _ in clients:
            await client.send_input({"type": "websocket.disconnect", "code": 1000})
            await client.wait(60)
        return [code for _, code in clients]

    assert async_to_sync(close_codes)(2) == [None, 4503]
    assert async_to_sync(close_codes)(1) == [None]
