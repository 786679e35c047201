"""Every route and socket, as every role, as an agent and as nobody."""

import re

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.test import Client

from accounts.actors import SYSTEM
from accounts.tokens import issue_join_token, issue_node_token
from bayplan import routing
from tests.api.routes import routes
from tests.support.accounts import token_for, user_with

VIEWERS, OPERATORS, ADMINS = {"viewer", "operator", "admin"}, {"operator", "admin"}, {"admin"}
EVERYONE = VIEWERS | {"agent", "joiner", "nobody"}

# The first match says who gets in. Unless it is listed, a route falls under the last two.
ADMITTED = {
    r"\w+ /(|healthz|readyz|api/|api/login|admin/log(in|out)/|login/link/.*|oidc/.*)": EVERYONE,
    r"\w+ /admin/.*": ADMINS,
    r"\w+ /api/(users|join-tokens|audit)\b.*": ADMINS,
    r"(POST|PATCH) /api/nodes": ADMINS,
    r"POST /api/(fleet/remove|nodes/{name}/release)": ADMINS,
    r"PUT /api/cluster/.*": ADMINS,
    r"GET /api/(jobs/{id}/-/source|allocations/{id}/logs)": OPERATORS,
    r"GET /v1/(job/{id}/submission|client/fs/logs/{id})": OPERATORS,
    r"\w+ /api/(logout|me/password|tokens.*|what-if.*)": VIEWERS,
    r"GET .*": VIEWERS,
    r".*": OPERATORS,
}
NOT_SUPPORTED = 501  # The answer of most of /v1.
SOCKETS = {"api/live": VIEWERS}  # Any other is for agents.


@pytest.fixture
def secrets(api):
    return {
        **{role: token_for(role) for role in VIEWERS},
        "agent": issue_node_token(SYSTEM, "gpu").secret,
        "joiner": issue_join_token(SYSTEM, "tests").secret,
        "nobody": "",
    }


def is_turned_away(response):
    to_login = response.headers.get("Location", "").startswith(("/login?", "/admin/login/"))
    return to_login or response.status_code in (401, 403)


@pytest.mark.parametrize("who", sorted(EVERYONE))
def test_each_route_admits_its_roles_alone(secrets, who):
    bearer = Client(headers={"Authorization": f"Bearer {secrets[who]}"} if secrets[who] else {})
    browser, wrong, walked = Client(), [], 0
    for route in routes():
        for method in route.methods:
            asked = f"{method} {route.name}"
            admitted = next(roles for rule, roles in ADMITTED.items() if re.fullmatch(rule, asked))
            in_admin = route.name.startswith("/admin/") and who in VIEWERS
            if in_admin and "_auth_user_id" not in browser.session:
                browser.force_login(user_with(who), "django.contrib.auth.backends.ModelBackend")
            client = browser if in_admin else bearer
            response = client.generic(method, route.filled("999999"), "{}", "application/json")
            walked += 1
            # Some pages are closed to all, such as the one that would add a job in the admin.
            closed = in_admin and who == "admin" and response.status_code == 403
            if admitted is EVERYONE or closed:
                continue
            failed = response.status_code >= 500 and response.status_code != NOT_SUPPORTED
            if is_turned_away(response) == (who in admitted) or failed:
                wrong.append(f"{asked}: {response.status_code}")
    assert wrong == []
    assert walked > 100


@async_to_sync
async def opens(socket, secret):
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {secret}".encode())]
    scope = {"type": "websocket", "path": f"/{socket.pattern}", "headers": headers}
    connection = ApplicationCommunicator(socket.callback, scope)
    await connection.send_input({"type": "websocket.connect"})
    answer = await connection.receive_output(30)
    await connection.send_input({"type": "websocket.disconnect", "code": 1000})
    await connection.wait(30)
    return answer["type"] == "websocket.accept"


@pytest.mark.parametrize("socket", routing.sockets, ids=lambda socket: str(socket.pattern))
def test_each_socket_admits_its_roles_alone(secrets, socket):
    admitted = {who for who, secret in secrets.items() if opens(socket, secret)}
    assert admitted == SOCKETS.get(str(socket.pattern), {"agent", "joiner"})
