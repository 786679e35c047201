from playwright.sync_api import expect

from tests.browser.checks import assert_accessible


def test_a_pools_algorithm_is_saved_and_audited(visit, demo, pool):
    page = visit("/settings/scheduler")
    page.get_by_role("button", name="Add pool").click()
    page.get_by_role("group", name="new pool").get_by_placeholder("pool").fill(pool.name)
    page.get_by_role("group", name=pool.name).get_by_label("Algorithm").select_option("spread")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the scheduler")).to_be_visible()
    pools = demo.http.get("/api/cluster").json()["scheduler"]["pools"]
    assert pools[pool.name] == {"algorithm": "spread", "preemption": None}

    page.get_by_role("tab", name="Audit trail").click()
    entry = page.locator("details", has_text="scheduler").first
    entry.click()
    expect(entry.get_by_role("listitem")).to_have_text(f"+pools.{pool.name}.algorithmspread")


def test_a_token_is_shown_once_works_and_is_revoked(visit, demo):
    page = visit("/settings/tokens", role="operator")
    page.get_by_role("button", name="New token").click()
    page.get_by_role("dialog").get_by_label("Name").fill("deploys")
    page.get_by_role("button", name="Issue token").click()
    with demo.client(page.get_by_role("dialog").locator("pre").inner_text()) as client:
        assert client.get("/api/me").json()["role"] == "operator"
        page.get_by_role("button", name="Done").click()
        page.get_by_role("button", name="Revoke deploys").click()
        page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
        expect(page.get_by_role("button", name="Revoke deploys")).to_be_hidden()
        assert client.get("/api/me").status_code == 401


def test_a_user_is_added_promoted_and_removed(visit):
    page = visit("/settings/users")
    dialog, listed = page.get_by_role("dialog"), page.get_by_role("row", name="newcomer")

    def choose(action):
        page.get_by_label("Actions for newcomer").click()
        page.get_by_role("menuitem", name=action).click()

    page.get_by_role("button", name="New user").click()
    dialog.get_by_label("Username").fill("newcomer")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save").click()
    expect(listed).to_contain_text("Viewer")
    choose("Edit")
    dialog.get_by_role("radio", name="Operator").check()
    dialog.get_by_role("button", name="Save").click()
    expect(listed).to_contain_text("Operator")
    choose("Make a login link")
    expect(dialog).to_contain_text("/login/link/")
    dialog.get_by_role("button", name="Done").click()
    choose("Remove")
    dialog.get_by_role("button", name="Remove").click()
    expect(listed).to_be_hidden()


def test_a_viewer_is_offered_nothing_that_would_be_refused(visit):
    page = visit("/settings", role="viewer")
    expect(page.get_by_role("radio", name="Pack")).to_be_disabled()
    expect(page.get_by_role("tab")).to_have_text(["Scheduler", "Tokens"])
    page.get_by_role("link", name="Nodes").click()
    expect(page.get_by_role("link", name="a100-r2-0")).to_be_visible()
    expect(page.get_by_role("checkbox")).to_have_count(0)
    expect(page.get_by_role("button", name="Import nodes")).to_be_hidden()


def test_an_audit_entry_leads_to_its_node_or_job(visit, pool):
    [node] = pool.add_nodes()
    for kind, name in (("node", node), ("job", pool.run())):
        page = visit(f"/settings/audit?target={kind}/{name}")
        page.locator("summary").first.click()
        page.get_by_role("link", name=f"Open the {kind}").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
