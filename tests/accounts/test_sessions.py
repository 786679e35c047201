from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.utils import timezone
from rest_framework.test import APIClient

from accounts.actors import SYSTEM
from accounts.models import Token, User
from accounts.tokens import actor_for, issue_login_link

pytestmark = pytest.mark.django_db
PASSWORD = "a long passphrase"


@pytest.fixture(autouse=True)
def user():
    return User.objects.create_user("ops", PASSWORD, role="operator")


class Browser(APIClient):
    default_format = "json"

    def __init__(self):
        super().__init__(enforce_csrf_checks=True)
        self.get("/api/login")

    def write(self, method, path, body=None, **headers):
        token = self.cookies["csrftoken"].value
        return getattr(self, method)(path, body, HTTP_X_CSRFTOKEN=token, **headers)

    def log_in(self, password=PASSWORD, **headers):
        return self.write(
            "post", "/api/login", {"username": "ops", "password": password}, **headers
        )

    @property
    def is_in(self):
        return self.get("/api/me").status_code == 200


def test_logging_in_and_out():
    browser = Browser()
    assert browser.log_in("wrong").json()["code"] == "wrong_credentials"
    assert not browser.is_in
    assert browser.log_in().json()["role"] == "operator"
    assert browser.is_in
    assert browser.write("post", "/api/logout").status_code == 204
    assert not browser.is_in


def test_another_site_can_neither_log_in_nor_write():
    browser = Browser()
    assert browser.post("/api/login", {"username": "ops", "password": PASSWORD}).status_code == 403
    browser.log_in()
    assert browser.post("/api/tokens", {"name": "x"}).status_code == 403
    elsewhere = {"HTTP_ORIGIN": "http://elsewhere.example"}
    assert browser.write("post", "/api/tokens", {"name": "x"}, **elsewhere).status_code == 403
    assert browser.write("post", "/api/tokens", {"name": "x"}).status_code == 201


def test_five_wrong_passwords_lock_that_address_out_for_a_while():
    browser = Browser()
    assert [browser.log_in("wrong").status_code for _ in range(5)] == [400] * 4 + [429]
    assert browser.log_in().json()["code"] == "throttled"
    assert not browser.is_in
    assert "wrong" not in str(list(AccessAttempt.objects.values()))
    assert Browser().log_in(REMOTE_ADDR="192.0.2.7").status_code == 200
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert browser.log_in().status_code == 200


def test_a_login_link_works_once_and_is_no_api_token(user):
    link = issue_login_link(SYSTEM, user)
    assert actor_for(link.rpartition("/")[2]) is None
    first, second = Browser(), Browser()
    assert [first.get(link).url, second.get(link).url] == ["/", "/login?error=link"]
    assert [first.is_in, second.is_in] == [True, False]


def test_a_login_link_expires(user):
    link, browser = issue_login_link(SYSTEM, user), Browser()
    Token.objects.update(expires_at=timezone.now())
    browser.get(link)
    assert not browser.is_in


def test_a_new_password_ends_the_other_sessions():
    here, there = Browser(), Browser()
    here.log_in()
    there.log_in()
    change = {"password": "another passphrase", "current": "wrong"}
    assert here.write("put", "/api/me/password", change).status_code == 400
    assert here.write("put", "/api/me/password", change | {"current": PASSWORD}).status_code == 204
    assert [here.is_in, there.is_in] == [True, False]
    assert there.log_in("another passphrase").status_code == 200


def test_a_token_cannot_set_its_users_password(client_as):
    assert client_as("viewer").put("/api/me/password", {"password": PASSWORD}).status_code == 400


def test_logging_out_leaves_a_token_working(client_as):
    viewer = client_as("viewer")
    assert [viewer.post("/api/logout").status_code, viewer.get("/api/me").status_code] == [204, 200]
