"""Filling in the forms that edit nodes and resources."""

from playwright.sync_api import expect


def row(dialog, name):
    return dialog.get_by_role("group", name=name, exact=True)


def add_resource(dialog, name, kind):
    dialog.get_by_role("button", name="Add resource").click()
    row(dialog, "new resource").get_by_label("Name").fill(name)
    row(dialog, name).get_by_label("Kind").select_option(kind)
    return row(dialog, name)


def editing(page):
    page.expected_errors.append("400")  # The dry run of a half-filled form is refused.
    page.get_by_role("button", name="Edit").click()
    return page.get_by_role("dialog")


def save(dialog):
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()
