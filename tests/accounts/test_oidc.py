import threading
from wsgiref.simple_server import make_server

import pytest
from django.test import Client
from joserfc.jwk import RSAKey

from accounts.models import User
from tests.accounts.provider import Provider
from tests.support.accounts import user_with
from tests.support.processes import free_port

CLAIMS = {"sub": "42", "preferred_username": "ops", "groups": ["staff"]}
FAILED = "/login?error=oidc"


@pytest.fixture(scope="module")
def provider():
    provider = Provider()
    with make_server("127.0.0.1", 0, provider) as server:
        provider.issuer = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield provider
        server.shutdown()


@pytest.fixture(autouse=True)
def _configured(db, settings, provider):
    settings.OIDC_ISSUER = provider.issuer
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "bayplan", "secret"
    settings.OIDC_GROUPS = {"viewer": "staff"}


@pytest.fixture
def sign_in(provider):
    """Returns where the browser lands, and its role there."""

    def sign_in(then="/jobs", signed_with=None, **claims):
        browser = Client()
        start = browser.get(browser.get("/api/login").json()["oidc_url"], {"next": then})
        landed = browser.get(provider.approve(start.url, CLAIMS | claims, signed_with))
        return landed.url, browser.get("/api/me").json().get("role")

    return sign_in


def test_without_groups_an_admin_lets_a_new_user_in(sign_in, settings):
    settings.OIDC_GROUPS = {}
    assert sign_in() == (FAILED, None)
    User.objects.update(role="operator", is_active=True)
    assert sign_in(preferred_username="renamed") == ("/jobs", "operator")


def test_groups_decide_the_role_at_each_login(sign_in, settings):
    settings.OIDC_GROUPS = {"viewer": "staff", "operator": "sre"}
    assert sign_in(groups=["guests"]) == (FAILED, None)
    assert sign_in(groups=["staff", "sre"]) == ("/jobs", "operator")
    assert sign_in(groups="staff") == ("/jobs", "viewer")
    assert sign_in(groups="former-staff") == (FAILED, None)
    assert not User.objects.get().is_active


def test_a_chosen_name_does_not_take_over_a_local_user(sign_in):
    user_with("admin")
    assert sign_in(preferred_username="admin") == (FAILED, None)


@pytest.mark.parametrize(
    "claims", [{"aud": "other"}, {"iss": "http://other.example"}, {"nonce": "old"}, {"exp": 1}]
)
def test_a_token_that_is_not_for_this_login_is_refused(sign_in, claims):
    assert sign_in(**claims) == (FAILED, None)


def test_a_token_signed_with_another_key_is_refused(sign_in):
    assert sign_in(signed_with=RSAKey.generate_key()) == (FAILED, None)


def test_only_the_browser_that_began_can_finish(provider):
    callback = provider.approve(Client().get("/oidc/login").url, CLAIMS)
    assert Client().get(callback).url == FAILED


def test_the_browser_is_never_sent_on_to_another_site(sign_in):
    assert sign_in(then="//elsewhere.example/") == ("/", "viewer")


def test_a_provider_that_is_away_is_a_failed_login(settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert Client().get("/oidc/login").url == FAILED
