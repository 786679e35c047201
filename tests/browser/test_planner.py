"""From a job file to running work."""

import json
import re

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible, assert_fits_a_phone
from tests.browser.editing import (
    MARKUP,
    button,
    choose,
    downloaded,
    editor,
    field,
    job_file,
    nodes_of,
    paste,
    stored,
    submit,
)

CARDS = 'device "nvidia/gpu/T4" {\ncount = 2\nmemory = "16 GiB"\n}'


def plan_of(page):
    return page.get_by_role("region", name="Plan", exact=True)


def placed_in(page):
    return page.get_by_role("table", name="Placements").first.locator("td button")


def apply(page):
    button(page, "Apply").click()
    expect(plan_of(page).get_by_role("status").filter(has_text="Applied")).to_be_visible()


def test_a_pasted_job_is_planned_applied_and_seen_live_in_another_tab(visit, pool):
    [node] = pool.add_nodes()
    source, job = job_file(pool, count=2), pool.jobs[0]
    watcher = visit(f"/?node={node}")
    inspector = watcher.get_by_role("complementary", name="Selected node")
    expect(inspector).to_contain_text("0 allocations")

    page = visit("/planner", "operator")
    paste(page, source)
    expect(placed_in(page)).to_have_text([node, node])
    assert nodes_of(pool, job) == []
    apply(page)
    expect(inspector).to_contain_text(f"{job}/main[1]")
    assert_accessible(page)

    page.get_by_role("link", name="see it on the map").click()
    page.get_by_role("application", name="Cluster map").press("Home")
    expect(page.get_by_role("complementary")).to_contain_text(f"{job}/main[0]")

    page.goto(f"{pool.server.url}/jobs/{job}")
    page.get_by_role("link", name="Edit").click()
    expect(editor(page)).to_contain_text("# Written by hand.")
    page.get_by_role("tab", name="Form").click()
    field(page, "Memory").fill("2 GiB")
    change = plan_of(page).get_by_role("listitem").filter(has_text="resources.memory")
    expect(change).to_contain_text(re.compile("1024.*2048.*forces restart"))
    plan_of(page).get_by_text("Forecast", exact=True).click()
    expect(plan_of(page)).to_contain_text("2 to stop")
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_the_form_and_the_text_are_one_job(visit, pool):
    pool.add_nodes(body=f'{CARDS}\nresource "slots" {{\ntype = "scalar"\namount = 4\n}}')
    source = job_file(pool, resources="memory = 2 * 512 # Measured.", in_job='meta { a = "b" }')
    page = visit("/planner")
    paste(page, source)
    page.get_by_role("tab", name="Form").click()
    expect(field(page, "Memory")).to_have_value("2 * 512")
    assert downloaded(page, "Download") == source

    field(page, "Command").press_sequentially('echo "a b"')
    field(page, "CPU").press_sequentially("1.5 GHz")
    typed = {"Count": "2", "Memory limit": "2g", "Disk": "500", "slots": "2", "Most on a node": "2"}
    for label, value in typed.items():
        field(page, label).fill(value)
    button(page, "Add port").click()
    field(page, "In the task").fill("8080")
    button(page, "Add GPU").click()
    field(page, "Model").select_option("nvidia/gpu/T4")
    field(page, "Held as").select_option("Shared by fraction")
    field(page, "Fraction").fill("25%")
    expect(page.get_by_role("table", name="Placements")).to_contain_text("4 GiB of")
    assert_accessible(page)
    apply(page)

    job = stored(pool, pool.jobs[0])["job"]
    [group] = job["TaskGroups"]
    [task] = group["Tasks"]
    resources = task["Resources"]
    assert (job["Meta"], group["Count"], group["EphemeralDisk"]["SizeMB"]) == ({"a": "b"}, 2, 500)
    assert [resources[key] for key in ("CPU", "MemoryMB", "MemoryMaxMB")] == [1500, 1024, 2048]
    assert task["Config"] == {
        "image": "busybox:1",
        "command": "echo",
        "args": ["a b"],
        "ports": ["http"],
    }
    text = downloaded(page, "Download")
    assert "2 * 512 # Measured." in text
    assert re.search(r"slots += 2\n", text)
    assert re.search(r"max_per_node = 2\n", text)


def test_the_editor_completes_names_and_marks_mistakes(visit, pool):
    pool.add_nodes(body='resource "slots" {\ntype = "scalar"\namount = 4\n}')
    page = visit("/planner")
    paste(page, job_file(pool, resources="memory = 64 * tow"))
    expect(plan_of(page).get_by_role("alert")).to_contain_text("tow")
    expect(page.locator(".cm-lintRange-error")).to_have_text("tow")
    expect(button(page, "Apply")).to_be_disabled()
    assert_accessible(page)

    page.get_by_role("tab", name="Form").click()
    button(page, "Line 18").click()
    page.keyboard.press("Home")
    page.keyboard.press("Shift+End")
    page.keyboard.type("memory_m")
    page.get_by_role("option", name="memory_max").click()
    page.keyboard.type("4096\nslo")
    page.get_by_role("option", name="slots").click()
    page.keyboard.type("3")
    expect(page.get_by_role("table", name="Placements")).to_contain_text("slots=3")
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)


def test_a_job_that_does_not_fit_is_explained_and_mended_in_one_click(visit, pool):
    [node] = pool.add_nodes()
    page = visit("/planner")
    paste(page, job_file(pool, count=5, resources="memory = 3072"))
    expect(plan_of(page)).to_contain_text("3 without a place")
    page.get_by_role("combobox", name="Select a node").fill("legacy")
    page.get_by_role("option", name="legacy").click()
    aside = page.get_by_role("complementary", name="Selected node")
    expect(aside).to_contain_text(re.compile("Cannot take main.*pool"))
    assert_accessible(page)

    page.get_by_role("button", name="Fits with count 2").click()
    expect(editor(page)).to_contain_text("count = 2")
    expect(editor(page)).to_contain_text("# Written by hand.")
    expect(plan_of(page)).not_to_contain_text("without a place")
    placed_in(page).first.click()
    expect(aside).to_contain_text(f"{node}Chosen for 2 instances of main")


def test_algorithms_are_compared_and_the_choice_is_written_into_the_job(visit, pool):
    nodes = pool.add_nodes(3)
    page = visit("/planner")
    paste(page, job_file(pool, count=3, in_job='type = "batch"'))
    button(page, "Compare algorithms").click()
    expect(page.get_by_role("region", name="Pack")).to_contain_text("In use3 on 1 node,")
    spread = page.get_by_role("region", name="Spread")
    expect(spread).to_contain_text("3 on 3 nodes")
    assert_accessible(page)
    button(spread, "Use this").click()
    expect(editor(page)).to_contain_text('algorithm = "spread"')
    expect(placed_in(page)).to_have_text(nodes)
    assert_fits_a_phone(page)


def test_a_stale_plan_is_refused_and_the_new_one_is_shown(visit, pool):
    first, second = pool.add_nodes(2)
    source, job = job_file(pool, resources="memory = 6144"), pool.jobs[0]
    page = visit("/planner")
    page.expected_errors.append("409")
    paste(page, source)
    expect(placed_in(page)).to_have_text([first])
    page.route("**/api/draft", lambda route: None)  # The live refresh is slower than the click.
    assert nodes_of(pool, pool.run("memory = 6144")) == [first]

    button(page, "Apply").click()
    expect(plan_of(page).get_by_role("alert")).to_contain_text("Nothing was applied")
    expect(placed_in(page)).to_have_text([second])
    assert nodes_of(pool, job) == []
    apply(page)
    assert nodes_of(pool, job) == [second]


def test_files_variables_and_templates(visit, pool):
    pool.add_nodes()
    source = 'variable "n" { type = number }\n' + job_file(pool, count="var.n")
    page = visit("/planner")
    choose(page, "Open a file", "windows.hcl", source.replace("\n", "\r\n").encode("utf-8-sig"))
    expect(plan_of(page).get_by_role("alert")).to_contain_text('"n"')
    page.get_by_role("tab", name="Variables").click()
    choose(page, "Add variable file", "prod.vars", b"n = 2\n")
    expect(plan_of(page)).to_contain_text("2 to place")
    field(page, "n").fill("3")
    expect(plan_of(page)).to_contain_text("3 to place")
    assert_accessible(page)

    choose(page, "Open a file", "old.hcl", "# café".encode("latin-1"))
    expect(page.get_by_role("alert")).to_contain_text("old.hcl is not UTF-8")
    assert downloaded(page, "Download") == source

    button(page, "Templates").click()
    page.get_by_role("menuitem", name="Run on a schedule").click()
    expect(plan_of(page)).to_contain_text("Its first launch is")
    button(page, "Bring back the draft before").click()
    expect(field(page, "n")).to_have_value("3")


def test_nomad_and_chronos_json_are_planned_and_can_be_rewritten_for_the_form(visit, pool):
    pool.add_nodes()
    parsed = pool.server.http.post("/api/parse", json={"source": job_file(pool, count=2)}).json()
    page = visit("/planner")
    choose(page, "Open a file", "job.json", json.dumps({"Job": parsed["job"]}).encode())
    expect(plan_of(page)).to_contain_text("2 to place")
    button(page, "Rewrite it as HCL").click()
    expect(field(page, "Count")).to_have_value("2")

    chronos = {
        "name": "report",
        "command": "date",
        "mem": 64,
        "schedule": "R/2099-01-01T00:00:00Z/P1D",
    }
    choose(page, "Open a file", "report.json", json.dumps(chronos).encode())
    expect(plan_of(page)).to_contain_text("1 to place")
    button(page, "Rewrite it as HCL").click()
    expect(field(page, "Memory")).to_have_value("64")


def test_a_draft_survives_a_reload_and_an_expired_login(visit, pool):
    pool.add_nodes()
    page = visit("/planner", "operator")
    page.expected_errors += ["401", "403"]
    paste(page, job_file(pool, count=4))
    page.reload()
    expect(plan_of(page)).to_contain_text("4 to place")

    page.context.clear_cookies()
    editor(page).press("Control+End")
    page.keyboard.insert_text("# Typed too late.")
    expect(page.get_by_role("dialog", name="Your login has expired")).to_be_visible()
    page.goto(pool.server.new_login_link("operator"))
    page.get_by_role("link", name="Planner").click()
    expect(editor(page)).to_contain_text("# Typed too late.")
    expect(plan_of(page)).to_contain_text("4 to place")


def test_names_with_markup_stay_text(visit, pool):
    pool.add_nodes()
    name = "<img/src=x/onerror=alert(1)>&%2F?#"
    source = job_file(pool, name, in_job=f'meta {{ note = "{MARKUP}" }}')
    job = f"{pool.name}-{name}"
    page = visit("/planner")
    paste(page, source.replace('"main"', f'"{MARKUP}"', 1))
    expect(page.get_by_role("table", name="Placements")).to_contain_text(f"{MARKUP}[0]")
    apply(page)
    page.get_by_role("link", name="Open the job").click()
    expect(page.get_by_role("heading", name=job)).to_be_visible()
    page.reload()
    page.get_by_role("link", name=f"{MARKUP}[0]", exact=True).click()
    expect(page.get_by_role("list", name="Events")).to_contain_text(f"{MARKUP}[0] was placed")
    expect(page.locator("main img")).to_have_count(0)


def test_applying_the_running_job_again_makes_no_version(visit, pool):
    pool.add_nodes()
    source = job_file(pool)
    submit(pool, source)
    page = visit("/planner")
    paste(page, source)
    expect(plan_of(page)).to_contain_text("1 unchanged")
    editor(page).press("Control+Enter")
    expect(plan_of(page)).to_contain_text("is at version 0 already")
