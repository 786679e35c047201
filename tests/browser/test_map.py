import re

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.support.processes import wait_for

GPUS = 'device "nvidia/gpu/L4" {\ncount = 2\nmemory = "24 GiB"\n}'

PIXELS_OF = """(swatch) => {
    const [red, green, blue] = getComputedStyle(swatch).backgroundColor.match(/\\d+/g).map(Number);
    const canvas = document.querySelector("canvas");
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const wanted = ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0;
    return new Uint32Array(data.buffer).filter((pixel) => pixel === wanted).length;
}"""


def test_a_commit_is_drawn_and_counted_without_a_reload(visit, pool):
    [node] = pool.add_nodes(body=GPUS)
    page = visit(f"/?q=pool:{pool.name}")
    largest = page.get_by_role("region", name="Largest job")
    expect(largest).to_contain_text(f"2 GPUs · 10 GHz · 8 GiB on {node}")

    job = pool.run('cpu = 2000\nmemory = 2048\ndevice "nvidia/gpu" { share = 0.25 }')
    expect(largest).to_contain_text("1 GPU · 8 GHz · 6 GiB")
    expect(page.get_by_role("region", name="GPU free")).to_contain_text("1.75 GPUs of 2 · 1 whole")
    swatch = page.get_by_role("button", name=job).locator("span")
    wait_for(lambda: swatch.evaluate(PIXELS_OF) > 500)


def test_search_grouping_colour_and_view_live_in_the_url(visit):
    page = visit("/")
    page.keyboard.press("/")
    page.keyboard.type("gpu:A100 -rack:r3")
    page.get_by_label("Group by").select_option("meta.rack")
    page.get_by_label("Colour by").select_option(label="GPU in use")
    page.reload()
    expect(page.get_by_role("application")).to_have_text("r23 nodes")
    expect(page.get_by_label("Colour by")).to_have_value("used:#gpu")

    page.get_by_text("Table", exact=True).click()
    page.reload()
    links = page.get_by_role("table", name="Nodes").get_by_role("link")
    expect(links).to_have_text(["a100-r2-0", "a100-r2-1", "a100-r2-2"])
    assert_accessible(page)

    page.get_by_role("searchbox").fill("no-such-thing")
    page.get_by_role("button", name="Clear the search").click()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_a_node_is_selected_by_pointer_or_keyboard(visit):
    page = visit("/?q=name:h100")
    cluster_map = page.get_by_role("application", name="Cluster map")
    selected = page.get_by_role("complementary", name="Selected node")
    cluster_map.hover(position={"x": 60, "y": 60})
    expect(page.get_by_role("tooltip")).to_contain_text("h100-0")
    cluster_map.click(position={"x": 60, "y": 60})
    expect(selected).to_contain_text("llm-pretrain/worker")

    page.keyboard.press("ArrowRight")
    expect(selected.get_by_role("heading", level=2)).to_have_text("h100-1")
    expect(cluster_map.get_by_role("img")).to_have_accessible_name(re.compile("h100-1. Ready"))
    expect(page).to_have_url(re.compile("node=h100-1"))
    page.keyboard.press("Escape")
    expect(selected).to_be_hidden()


def test_zooming_keeps_the_selected_node_in_view_and_dragging_pans(visit):
    page = visit("/?node=legacy")
    cluster_map = page.get_by_role("application", name="Cluster map")
    ring = cluster_map.get_by_role("img")
    expect(ring).to_be_in_viewport()
    for _ in range(5):
        cluster_map.press("+")
    wait_for(lambda: ring.bounding_box()["width"] >= 420)
    expect(ring).to_be_in_viewport()

    top = cluster_map.evaluate("(map) => map.scrollTop")
    page.mouse.move(300, 400)
    page.mouse.down()
    page.mouse.move(300, 600, steps=4)
    page.mouse.up()
    assert cluster_map.evaluate("(map) => map.scrollTop") == top - 200
    expect(page).to_have_url(re.compile("node=legacy"))
