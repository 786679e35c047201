import pytest

from accounts.actors import SYSTEM
from accounts.audit import audit_many
from accounts.models import AuditEntry, Token, User
from accounts.sealing import BrokenSeal, seal, unseal
from tests.support.accounts import token_for, user_with


@pytest.mark.parametrize("path", ["/api/users", "/api/join-tokens", "/api/audit"])
def test_only_admins_manage_access(client_as, path):
    assert client_as("operator").get(path).status_code == 403
    assert client_as("admin").get(path).status_code == 200


REFUSED = {
    "a taken name": ({"username": "admin"}, "already exists"),
    "a name with markup": ({"username": "<b>"}, "valid username"),
    "a weak password": ({"username": "ci", "password": "password"}, "too common"),
    "a machine's role": ({"username": "ci", "role": "agent"}, "role"),
}


@pytest.mark.parametrize(("body", "cause"), REFUSED.values(), ids=REFUSED.keys())
def test_a_bad_user_is_refused_with_the_cause(client_as, body, cause):
    reply = client_as("admin").post("/api/users", body)
    assert reply.status_code == 400
    assert cause in reply.json()["message"]


def test_the_last_admin_stays(client_as):
    admin, path = client_as("admin"), f"/api/users/{user_with('admin').pk}"
    attempts = admin.patch(path, {"role": "viewer"}), admin.patch(path, {"active": False})
    assert [reply.status_code for reply in (*attempts, admin.delete(path))] == [400] * 3
    admin.post("/api/users", {"username": "second", "role": "admin"})
    assert admin.delete(path).status_code == 204


def test_the_trail_has_before_and_after_but_no_password(client_as):
    admin = client_as("admin")
    path = f"/api/users/{admin.post('/api/users', {'username': 'ci'}).json()['id']}"
    admin.patch(path, {"role": "operator", "password": "a long passphrase"})
    admin.delete(path)
    viewer, operator = ({"role": role, "active": True} for role in ("viewer", "operator"))
    entries = admin.get("/api/audit?target=user/ci").json()["items"]
    assert [(e["actor"], e["action"], e["before"], e["after"]) for e in entries] == [
        ("admin", "user.delete", operator, None),
        ("admin", "user.edit", viewer, operator | {"password": "changed"}),
        ("admin", "user.create", None, viewer),
    ]


def test_the_trail_is_paged(client_as):
    admin = client_as("admin")
    audit_many(SYSTEM, "node.edit", [(f"node/{n}", None, n) for n in range(3)])
    first = admin.get("/api/audit?action=node.&limit=2").json()
    second = admin.get(f"/api/audit?action=node.&limit=2&cursor={first['next']}").json()
    assert [entry["after"] for entry in first["items"] + second["items"]] == [2, 1, 0]
    assert second["next"] is None


def test_the_django_admin_writes_through_the_actions(db, client):
    client.force_login(user_with("admin"), "django.contrib.auth.backends.ModelBackend")
    form = {"username": "ci", "role": "viewer", "is_active": "on", "new_password": "a passphrase"}
    assert client.post("/admin/accounts/user/add/", form).status_code == 302
    assert User.objects.get(username="ci").check_password("a passphrase")
    own = f"/admin/accounts/user/{user_with('admin').pk}/change/"
    assert "only admin" in client.post(own, form | {"username": "admin"}).text
    token_for("viewer")
    client.post(f"/admin/accounts/token/{Token.objects.get().pk}/delete/", {"post": "yes"})
    by_admin = AuditEntry.objects.filter(actor="admin").values_list("action", flat=True)
    assert list(by_admin) == ["token.revoke", "user.create"]


def test_the_django_admin_is_closed_to_operators(db, client):
    client.force_login(user_with("operator"), "django.contrib.auth.backends.ModelBackend")
    assert client.get("/admin/accounts/user/").status_code == 302


def test_a_sealed_text_needs_its_key(settings):
    sealed, old_key = seal("s3cret ✓"), settings.SECRET_KEY
    assert "s3cret" not in sealed
    settings.SECRET_KEY = "a new key"
    with pytest.raises(BrokenSeal):
        unseal(sealed)
    settings.SECRET_KEY_FALLBACKS = [old_key]
    assert unseal(sealed) == "s3cret ✓"
