from datetime import timedelta

import pytest
from rest_framework.test import APIClient

from accounts import throttling, tokens
from accounts.actors import SYSTEM, Role
from accounts.models import AuditEntry, Token
from accounts.tasks import forget_expired
from cluster.problems import InvalidInput
from tests.support.accounts import token_for, user_with

pytestmark = pytest.mark.django_db


def me(secret):
    return APIClient().get("/api/me", HTTP_AUTHORIZATION=f"Bearer {secret}")


@pytest.mark.parametrize("header", ["Authorization", "X-Nomad-Token"])
def test_a_token_is_checked_with_one_query(header, django_assert_num_queries):
    value = ("Bearer " if header == "Authorization" else "") + token_for("operator")
    with django_assert_num_queries(1):
        reply = APIClient().get("/api/me", headers={header: value})
    assert reply.json() == {"username": "operator", "role": "operator", "sandbox": False}


@pytest.mark.parametrize("secret", ["", "bp_user_wrong", "naïve", "a b"])
def test_an_unknown_token_is_refused(secret):
    assert me(secret).status_code == 401


def test_a_secret_is_shown_once_and_stored_nowhere(client_as):
    viewer = client_as("viewer")
    secret = viewer.post("/api/tokens", {"name": "laptop"}).json()["secret"]
    assert me(secret).json()["username"] == "viewer"
    kept = [*Token.objects.values(), *AuditEntry.objects.values(), viewer.get("/api/tokens").json()]
    assert secret.removeprefix("bp_user_") not in str(kept)


def test_a_token_expires():
    issued = tokens.issue_user_token(SYSTEM, user_with("admin"), "old", timedelta(seconds=-1))
    assert me(issued.secret).status_code == 401


def test_a_token_follows_its_user(client_as):
    secret, path = token_for("operator"), f"/api/users/{user_with('operator').pk}"
    client_as("admin").patch(path, {"role": "viewer"})
    assert me(secret).json()["role"] == "viewer"
    client_as("admin").patch(path, {"active": False})
    assert me(secret).status_code == 401


def test_only_its_owner_or_an_admin_sees_or_revokes_a_token(client_as):
    for revoker in ("viewer", "admin"):
        issued = tokens.issue_user_token(SYSTEM, user_with("viewer"), "laptop")
        path, other = f"/api/tokens/{issued.token.pk}", client_as("operator")
        assert {token["username"] for token in other.get("/api/tokens").json()} == {"operator"}
        assert other.delete(path).status_code == 404
        assert client_as(revoker).delete(path).status_code == 204
        assert me(issued.secret).status_code == 401


def test_only_an_admin_issues_a_token_for_someone_else(client_as):
    body = {"name": "ci", "username": user_with("viewer").username}
    assert client_as("operator").post("/api/tokens", body).status_code == 403
    assert (
        me(client_as("admin").post("/api/tokens", body).json()["secret"]).json()["role"] == "viewer"
    )


def test_machines_tokens_do_not_open_the_api(client_as):
    join = client_as("admin").post("/api/join-tokens", {}).json()["secret"]
    node = tokens.issue_node_token(tokens.actor_for(join), "gpu-1").secret
    agent = tokens.actor_for(node)
    assert (agent.name, agent.role) == ("gpu-1", Role.AGENT)
    assert [me(join).status_code, me(node).status_code] == [403, 403]


def test_a_name_can_join_again_only_once_its_token_is_revoked():
    first = tokens.issue_node_token(SYSTEM, "gpu-1")
    with pytest.raises(InvalidInput, match="already joined"):
        tokens.issue_node_token(SYSTEM, "gpu-1")
    tokens.revoke_node_tokens(SYSTEM, ["gpu-1"])
    assert tokens.actor_for(first.secret) is None
    assert tokens.actor_for(tokens.issue_node_token(SYSTEM, "gpu-1").secret).name == "gpu-1"


def test_the_rate_limit_is_for_one_token_and_one_second(settings, monkeypatch):
    settings.REQUESTS_PER_SECOND = 2
    busy, other = token_for("viewer"), token_for("viewer")
    monkeypatch.setattr(throttling, "monotonic", lambda: 1.5)
    assert [me(secret).status_code for secret in (busy, busy, busy, other)] == [200, 200, 429, 200]
    monkeypatch.setattr(throttling, "monotonic", lambda: 2.0)
    assert me(busy).status_code == 200


def test_only_expired_tokens_are_forgotten():
    for name, seconds in {"expired": -1, "live": 600}.items():
        tokens.issue_join_token(SYSTEM, name, timedelta(seconds=seconds))
    tokens.issue_node_token(SYSTEM, "lasting")
    forget_expired()
    assert {token.name for token in Token.objects.all()} == {"live", "lasting"}
