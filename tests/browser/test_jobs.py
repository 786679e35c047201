"""The list, the queue, a job's life and an allocation's page."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible, assert_fits_a_phone
from tests.browser.editing import MARKUP, button, field, job_file, nodes_of, stored, submit
from tests.support.servers import running_up


def confirm(page, action, *shown):
    dialog = page.get_by_role("dialog")
    for text in shown:
        expect(dialog).to_contain_text(text)
    button(dialog, action).click()
    expect(dialog).to_have_count(0)


def test_the_queue_says_what_a_job_waits_for_until_a_stop_makes_room(visit, pool):
    [node] = pool.add_nodes()
    holder, waiter = pool.run("memory = 6144"), pool.run("memory = 6144")
    queue = visit("/jobs?tab=queue", "viewer")
    entry = queue.get_by_role("listitem").filter(has=queue.get_by_role("link", name=waiter))
    expect(entry).to_contain_text(f"held by {holder}/main[0]")
    assert_accessible(queue)
    assert_fits_a_phone(queue)

    page = visit(f"/jobs/{waiter}", "operator")
    page.get_by_role("combobox", name="Node").fill(node)
    page.get_by_role("option", name=node).click()
    expect(page.get_by_role("region", name="Why not on")).to_contain_text("Cannot take main")

    page.get_by_role("main").get_by_role("link", name="Jobs").click()
    page.get_by_role("searchbox").fill(pool.name)
    field(page, "Status").select_option("Running")
    expect(page.get_by_role("table", name="Jobs").get_by_role("link")).to_have_text([holder])
    assert_accessible(page)
    page.get_by_role("link", name=holder).click()
    button(page, "Stop").click()
    confirm(page, "Stop the job", "1 to stop", node)
    expect(entry).to_have_count(0)
    assert nodes_of(pool, waiter) == [node]

    page.expected_errors.append("404")
    button(page, "Purge").click()
    confirm(page, "Purge the job")
    expect(page.get_by_role("link", name="llm-pretrain")).to_be_visible()
    expect(page.get_by_role("link", name=holder)).to_have_count(0)
    assert_fits_a_phone(page)


def test_scale_and_revert_show_their_plans_first(visit, pool):
    pool.add_nodes()
    job = pool.run()
    page = visit(f"/jobs/{job}", "operator")
    button(page, "Scale").click()
    field(page, "Count").fill("three")
    expect(button(page.get_by_role("dialog"), "Scale")).to_be_disabled()
    field(page, "Count").fill("3")
    expect(page.get_by_role("dialog")).to_contain_text("2 to place")
    assert_accessible(page)
    assert len(nodes_of(pool, job)) == 1
    confirm(page, "Scale")
    expect(page.get_by_role("table", name="Allocations").get_by_text("Running")).to_have_count(3)

    page.get_by_role("tab", name="Versions").click()
    expect(page.get_by_role("region", name="Version 1")).to_contain_text(re.compile("count1→3"))
    field(page, "Show").select_option("current")
    expect(page.get_by_role("region", name="Version 0")).to_contain_text(re.compile("count1→3"))
    assert_accessible(page)
    button(page, "Revert to this").click()
    confirm(page, "Revert", "2 to stop")
    assert len(nodes_of(pool, job)) == 1

    page.get_by_role("tab", name="Events").click()
    expect(page.get_by_role("list", name="Events")).to_contain_text("Version 2 by operator")
    assert_accessible(page)
    page.get_by_role("tab", name="Source").click()
    expect(page.get_by_role("textbox", name="Job file")).to_contain_text(f'job "{job}"')
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_a_rollout_is_promoted_and_the_next_is_failed(visit, pool):
    pool.add_nodes()
    source = job_file(pool, count=2, in_group="update {\ncanary = 1\nauto_revert = true\n}")
    job = submit(pool, source)
    page = visit(f"/jobs/{job}", "operator")
    expect(page.get_by_role("table", name="Allocations").get_by_text("Running")).to_have_count(2)
    submit(pool, source.replace("busybox:1", "busybox:2"))
    rollout = page.get_by_role("region", name="Rollout of version")
    expect(rollout).to_contain_text("1 of 2 healthy · 1 canary · 2 outdated")
    assert_accessible(page)
    button(rollout, "Promote").click()
    confirm(page, "Promote", "to stop")
    expect(rollout).to_have_count(0)

    submit(pool, source.replace("busybox:1", "busybox:3"))
    expect(rollout).to_contain_text("Awaits promotion")
    button(rollout, "Pause").click()
    expect(button(rollout, "Resume")).to_be_visible()
    button(rollout, "Fail").click()
    confirm(page, "Fail the rollout", "goes back to version 1", "busybox:2")
    assert stored(pool, job)["job"]["TaskGroups"][0]["Tasks"][0]["Config"]["image"] == "busybox:2"
    assert_fits_a_phone(page)


def test_a_dispatch_and_a_launch_become_children(visit, pool):
    [node] = pool.add_nodes()
    batch = 'type = "batch"\n'
    asked = job_file(pool, "asked", in_job=batch + 'parameterized { meta_required = ["who"] }')
    timed = job_file(pool, "timed", in_job=batch + 'periodic { crons = ["0 0 29 2 *"] }')
    page = visit(f"/jobs/{submit(pool, asked)}", "operator")
    button(page, "Dispatch").click()
    field(page, "who").fill("world")
    field(page, "Payload").fill("naïve")
    confirm(page, "Dispatch", node)
    child = page.get_by_role("heading", name="/dispatch-").inner_text()
    assert stored(pool, child)["job"]["Meta"] == {"who": "world"}
    page.get_by_role("region", name="About").get_by_role("link").click()
    expect(page.get_by_role("table", name="Launches")).to_contain_text(child)

    page.goto(f"{pool.server.url}/jobs/{submit(pool, timed)}")
    expect(page.get_by_role("region", name="About")).to_contain_text(re.compile("Next launchin "))
    button(page, "Launch now").click()
    confirm(page, "Launch", "1 to place")
    expect(page.get_by_role("heading", name="/periodic-")).to_be_visible()


def test_a_viewer_is_offered_nothing_that_would_be_refused(visit, pool):
    pool.add_nodes(body='device "nvidia/gpu/T4" {\nids = ["GPU-one"]\nmemory = "16 GiB"\n}')
    source = job_file(pool, resources='device "nvidia/gpu" {}')
    job = submit(pool, source)
    submit(pool, source.replace("count = 1", 'count = 1\nmeta { a = "b" }'))
    page = visit(f"/jobs/{job}?tab=versions", "viewer")
    main = page.get_by_role("main")
    expect(page.get_by_role("region", name="Version 0")).to_be_visible()
    expect(main.get_by_role("button")).to_have_count(0)
    expect(page.get_by_role("link", name=re.compile("Planner|Edit"))).to_have_count(0)
    page.get_by_role("tab", name="Source").click()
    expect(main).to_contain_text("without its sensitive values")

    page.get_by_role("tab", name="Overview").click()
    page.get_by_role("link", name="main[0]").first.click()
    expect(page.get_by_role("region", name="What it holds")).to_contain_text("GPU-one")
    expect(page.get_by_role("figure").first).to_contain_text(re.compile("Hz used.*100 MHz booked"))
    expect(main.get_by_role("tab")).to_have_text(["Overview"])
    assert_accessible(page)
    assert_fits_a_phone(page)

    page.goto(f"{pool.server.url}/planner")
    expect(main).to_contain_text("takes the operator role")


def test_a_real_task_s_log_is_one_click_away_and_live(visit, tmp_path):
    signal = tmp_path / "go"
    script = (
        f"echo '{MARKUP}'; echo oops >&2; "
        f"until [ -e {signal} ]; do sleep 0.1; done; printf '\\\\033[31mlater\\\\033[0m'"
    )
    source = f"""job "talk" {{
      type = "batch"
      group "main" {{
        task "main" {{
          driver = "raw_exec"
          config {{
            command = "/bin/sh"
            args    = ["-c", "{script}"]
          }}
        }}
      }}
    }}"""
    with running_up(tmp_path / "real") as server:
        server.http.post("/api/jobs", json={"source": source}).raise_for_status()
        page = visit("/jobs/talk", server=server)
        page.get_by_role("link", name="Logs of main[0]").click()
        log = page.get_by_role("log")
        expect(log).to_have_text(f"{MARKUP} Following…")
        signal.touch()
        expect(log).to_have_text(f"{MARKUP} later The log has ended.")
        assert_accessible(page)
        page.get_by_text("stderr").click()
        expect(log).to_contain_text("oops")
        page.get_by_role("tab", name="Overview").click()
        expect(page.get_by_role("region", name="Tasks")).to_contain_text("exit code 0")
        page.close()


def test_a_share_is_not_shown_as_a_card_and_several_cards_are_counted(visit, pool):
    model = f"nvidia/gpu/{pool.name}"
    pool.add_nodes(body=f'device "{model}" {{\nids = ["a", "b", "c"]\nmemory = "24 GiB"\n}}')
    pool.run('device "gpu" { count = 2 }')
    page = visit("/jobs/" + pool.run('device "gpu" { memory = "6 GiB" }'))
    expect(page.get_by_role("table", name="Allocations")).to_contain_text("0.25 GPUs")
    page = visit(f"/resources/{quote(model, safe='')}")
    expect(page.get_by_role("table", name="Who holds it")).to_contain_text("2 cards: a, b")
