import re

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible, assert_fits_a_phone
from tests.browser.forms import add_resource, editing, row, save


def test_charts_show_measured_against_booked_and_label_synthetic_use(visit):
    page = visit("/nodes/h100-0")
    gpus = page.get_by_role("region", name="Each GPU")
    expect(gpus.get_by_role("figure")).to_have_count(8)
    expect(gpus.get_by_role("figure").first).to_contain_text(re.compile(r"\d% used100% booked"))
    expect(gpus).to_contain_text("Usage is synthetic")
    gpus.get_by_text("Memory").click()
    expect(gpus.get_by_role("figure").first).to_contain_text("80 GiB booked")
    cpu = page.get_by_role("figure").first
    expect(cpu).not_to_have_text(cpu.text_content())  # A sample arrives each second.


def test_every_kind_of_resource_is_edited_and_a_waiting_job_starts(visit, pool):
    [node] = pool.add_nodes()
    job = pool.run('slots = 1\nlane = 2\naddress = 1\nkey = 1\nfabric = "fast"')
    page = visit(f"/nodes/{node}")
    dialog = editing(page)
    row(dialog, "memory").get_by_label("Amount").fill("16 GiB")
    add_resource(dialog, "slots", "scalar").get_by_label("Amount").fill("4")
    add_resource(dialog, "lane", "range").get_by_label("Values").fill("1-4, 9")
    add_resource(dialog, "address", "ip-range").get_by_label("Values").fill("10.0.0.5-10.0.0.9")
    items = add_resource(dialog, "key", "set").get_by_placeholder("Type an item")
    items.fill("hunter2")
    items.press("Enter")
    fabric = add_resource(dialog, "fabric", "enum")
    fabric.get_by_role("button", name="Add option").click()
    fabric.get_by_label("Key").fill("fast")
    fabric.get_by_label("Value").fill("eth2")
    dialog.get_by_role("tab", name="Devices").click()
    dialog.get_by_role("button", name="Add device").click()
    dialog.get_by_role("textbox", name="Device").fill("acme/dongle/v1")
    dialog.get_by_role("tab", name="Resources").click()
    expect(row(dialog, "Effect on jobs")).to_contain_text(f"{job}1 to place")
    assert_accessible(page)
    save(dialog)

    expect(page.get_by_role("table", name="Allocations")).to_contain_text(f"{job}/main[0]")
    settings = page.get_by_role("region", name="Configuration")
    expect(settings.get_by_role("row", name=re.compile("^memory 16"))).to_contain_text("8 GiB")
    expect(settings).to_contain_text("10.0.0.5-10.0.0.9")
    expect(settings).to_contain_text("acme/dongle/v1")
    expect(page.locator("body")).not_to_contain_text("hunter2")
    editing(page)
    assert_fits_a_phone(page)


def test_an_edit_that_is_wrong_or_takes_what_is_held_cannot_be_saved(visit, pool):
    [node] = pool.add_nodes()
    job = pool.run("memory = 4096")
    page = visit(f"/nodes/{node}")
    dialog = editing(page)
    for typed, refusal in (("2 GiB", f"held by {job}/main[0]"), ("9 GB!", "is not a number")):
        row(dialog, "memory").get_by_label("Amount").fill(typed)
        expect(dialog.get_by_role("alert")).to_contain_text(refusal)
        expect(dialog.get_by_role("button", name="Save")).to_be_disabled()


def test_two_admins_cannot_overwrite_each_other_unknowingly(visit, pool):
    [node] = pool.add_nodes()
    dialog = editing(visit(f"/nodes/{node}"))
    dialog.get_by_label("Class").fill("mine")
    pool.edit(node, meta={"rack": "theirs"})
    expect(dialog).to_contain_text(re.compile("changed while you were editing.*meta.racktheirs"))
    expect(dialog.get_by_role("button", name="Save")).to_be_disabled()
    dialog.get_by_role("button", name="Put my changes on top").click()
    save(dialog)
    form = pool.form_of(node)
    assert (form["node_class"], form["meta"]) == ("mine", {"rack": "theirs"})


def test_many_nodes_are_edited_at_once_and_keep_what_was_left_blank(visit, pool):
    first, second = pool.add_nodes(2, 'meta {\nrack = "r1"\nold = "yes"\n}')
    [other] = pool.add_nodes()
    page = visit(f"/nodes?q=pool:{pool.name}")
    page.get_by_label("Select every node listed").check()
    page.get_by_label(f"Select {other}").uncheck()
    dialog = editing(page)
    dialog.get_by_label("Class").fill("batch")
    dialog.get_by_role("tab", name="Meta").click()
    dialog.get_by_role("tabpanel").get_by_placeholder("Type a name").fill("old")
    page.keyboard.press("Enter")
    save(dialog)
    expect(page.get_by_role("cell", name="batch")).to_have_count(2)
    assert [pool.form_of(node)["meta"] for node in (first, second)] == [{"rack": "r1"}] * 2


def test_a_drain_is_previewed_then_followed(visit, pool):
    [node] = pool.add_nodes()
    small, large = pool.run("memory = 1024"), pool.run("memory = 6144")
    [spare] = pool.add_nodes(body="reserved { memory = 4096 }")
    page = visit(f"/nodes/{node}", role="operator")
    expect(page.get_by_role("button", name="Edit")).to_be_hidden()
    page.get_by_role("button", name="Drain").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"{large}1 without a place")
    dialog.get_by_text(small, exact=True).click()
    expect(dialog.get_by_role("table", name="Placements")).to_contain_text(spare)
    score = dialog.get_by_role("cell", name="Room left over")
    assert score.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert_accessible(page)
    dialog.get_by_role("button", name="Start draining").click()

    expect(page.get_by_text("Draining: 1 allocation of 2 left")).to_be_visible()
    page.get_by_role("button", name="Cancel drain").click()
    expect(page.get_by_role("progressbar", name="Drain")).to_be_hidden()


def test_a_node_is_imported_rested_and_removed(visit, pool):
    page = visit("/nodes?q=imported")
    page.expected_errors.append("404")  # Its page may ask for it once more as it goes.
    pool.nodes.append("imported")
    page.get_by_role("button", name="Import nodes").click()
    page.get_by_label("Cluster file").fill(
        f'node "imported" {{\nnode_pool = "{pool.name}"\ncores = 2\nmemory = 2048\n}}'
    )
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="imported").click()

    page.get_by_label("More actions").click()
    page.get_by_role("menuitem", name="Take no new work").click()
    expect(page.get_by_text("Ineligible")).to_be_visible()
    page.get_by_label("More actions").click()
    page.get_by_role("menuitem", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page).to_have_url(re.compile("/nodes$"))
    assert pool.server.http.get("/api/nodes/imported").status_code == 404
