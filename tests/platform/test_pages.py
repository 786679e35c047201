"""The pages that are not the browser app work under their content security policy."""

import pytest


@pytest.fixture
def admin(sandbox, page):
    page.request.get(sandbox.new_login_link(), max_redirects=0)
    return page


def test_the_app_allows_only_its_own_scripts_and_styles(sandbox, browser):
    first, second = (sandbox.http.get("/") for _ in range(2))
    policy = first.headers["Content-Security-Policy"]
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy
    nonce = policy.partition("'nonce-")[2].rstrip("'")
    assert nonce in first.text
    assert nonce not in second.text


def test_the_admin_adds_a_user(sandbox, admin):
    admin.goto(f"{sandbox.url}/admin/accounts/user/add/")
    admin.get_by_label("Username").fill("ci")
    admin.get_by_role("button", name="Save", exact=True).click()
    admin.get_by_text("was added successfully").wait_for()
    admin.goto(f"{sandbox.url}/admin/accounts/auditentry/")
    admin.get_by_text("user/ci").wait_for()


def test_the_api_docs_list_the_endpoints(sandbox, admin):
    admin.goto(f"{sandbox.url}/api/docs")
    admin.get_by_role("link", name="/api/join-tokens").first.wait_for()
