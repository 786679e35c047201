import re

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.browser.forms import add_resource, editing, row, save


def test_holders_and_waiters_are_listed_and_follow_an_edit(visit, pool):
    [node] = pool.add_nodes()
    page = visit("/resources")
    dialog = editing(page)
    add_resource(dialog, "seat", "range").get_by_label("Values").fill("7")
    save(dialog)
    holder, waiter = pool.run("seat = 1"), pool.run("seat = 1")

    page.get_by_role("link", name="seat").click()
    holders = page.get_by_role("table", name="Who holds it")
    expect(holders).to_contain_text(f"7{holder}/main[0]{node}")
    expect(page.get_by_role("table", name="Who waits")).to_contain_text(waiter)

    dialog = editing(page)
    row(dialog, "seat").get_by_label("Values").fill("8-9")
    expect(dialog.get_by_role("alert")).to_contain_text(holder)
    assert_accessible(page)
    row(dialog, "seat").get_by_label("Values").fill("7-9")
    save(dialog)
    expect(holders).to_contain_text(f"8{waiter}/main[0]")
    expect(page.get_by_role("table", name="Who waits")).to_be_hidden()


def test_secret_items_are_masked(visit):
    page = visit("/resources/github_token", role="viewer")
    held = page.get_by_role("table", name="Who holds it").locator("code")
    expect(held).to_have_text([re.compile(r"^\*+#\d$")] * 3)
