"""Trying changes to the nodes, and rebalancing."""

from playwright.sync_api import expect

from cluster.nodespec import read_cluster
from tests.browser.checks import assert_accessible, assert_fits_a_phone
from tests.browser.editing import button, downloaded, field, nodes_of
from tests.support.processes import wait_for

NONE = "\N{EN DASH}"


def test_a_scratch_copy_shows_what_starts_moves_and_is_stranded(visit, pool):
    [node] = pool.add_nodes()
    job = pool.run("memory = 3072", instances=3)
    page = visit("/what-if", "viewer")
    page.expected_errors.append("400")
    effect = page.get_by_role("table", name="Effects").get_by_role("row").filter(has_text=job)

    def expect_effect(stranded=NONE, moved=NONE, started=NONE):
        expect(effect.get_by_role("cell")).to_have_text([job, "main", stranded, moved, started])

    def change(action):
        page.get_by_role("searchbox").fill(f"name:{node}")
        button(page, action).click()

    change("Resize")
    page.get_by_role("group", name="memory").get_by_label("Amount").fill("4 GiB")
    button(page, "Try it").click()
    expect_effect(stranded="1")
    waiter = page.get_by_role("list", name="Still waiting").locator("li").filter(has_text=job)
    expect(waiter).to_contain_text("1 instance of main must wait")
    expect(waiter).to_contain_text("memory")
    assert_accessible(page)
    button(page, "Start over").click()

    change("Add copies")
    button(page, "Try it").click()
    expect_effect(started="1")
    expect(waiter).to_have_count(0)
    change("Remove")
    expect_effect(moved="2")

    button(page, "Add nodes").click()
    field(page, "Pool").fill(pool.name)
    field(page, "Memory").fill("plenty")
    button(page, "Try it").click()
    expect(page.get_by_role("alert")).to_contain_text("memory")
    assert_accessible(page)
    field(page, "Memory").fill("64 GiB")
    button(page, "Try it").click()
    expect_effect(moved="2", started="1")
    page.reload()
    expect_effect(moved="2", started="1")
    assert_accessible(page)

    exported = read_cluster(downloaded(page, "Export the cluster file")).nodes
    names = {each.name for each in exported if each.pool == pool.name}
    assert names == {f"{node}-copy-1", "new-0", "new-1"}
    assert nodes_of(pool, job) == [node, node]
    expect(page.get_by_role("link", name="Rebalance")).to_have_count(0)
    assert_fits_a_phone(page)


def test_a_rebalance_is_proposed_with_its_figures_and_carried_out(visit, pool):
    pool.add_nodes(2, 'device "nvidia/gpu/T4" { count = 2 }')
    job = pool.run('device "nvidia/gpu" {}', instances=2)
    assert len(set(nodes_of(pool, job))) == 2
    page = visit(f"/what-if/rebalance?pool={pool.name}", "operator")
    page.get_by_role("radio", name="Free whole GPU nodes").check()
    figure = page.get_by_role("row").filter(has_text="Nodes with every card free")
    expect(figure.get_by_role("cell")).to_have_text(["Nodes with every card free", "0", "1"])
    expect(page.get_by_role("table", name="Moves")).to_contain_text(f"{job}/main")
    assert_accessible(page)
    button(page, "Carry out").click()
    expect(page.get_by_text("Started 1 move.")).to_be_visible()
    wait_for(lambda: len(set(nodes_of(pool, job))) == 1)
    expect(page.get_by_text("No move would help")).to_be_visible()
    assert_fits_a_phone(page)
