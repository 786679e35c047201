"""Logging in, staying connected and getting about."""

import re
import shlex

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible, assert_fits_a_phone
from tests.browser.fleet import Pool
from tests.support.processes import Process, clean_environment
from tests.support.servers import running_up

PASSWORD = "a long walk on the quay"


def log_in(scope, password):
    scope.get_by_label("Username").fill("returner")
    scope.get_by_label("Password", exact=True).fill(password)
    scope.get_by_role("button", name="Log in").click()


def test_a_login_returns_to_the_page_and_a_form_outlives_its_expiry(page, demo):
    user = {"username": "returner", "role": "admin", "password": PASSWORD}
    demo.http.post("/api/users", json=user).raise_for_status()
    page.expected_errors += ["400", "401", "403"]
    page.goto(f"{demo.url}/nodes/ci")
    log_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("The username or the password is wrong")
    assert_accessible(page)
    log_in(page, PASSWORD)
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Class").fill("half-typed")

    page.evaluate("""() => fetch("/api/logout", {
        method: "POST",
        headers: { "X-CSRFToken": document.cookie.match(/csrftoken=([^;]+)/)[1] },
    })""")
    log_in(page.get_by_role("dialog", name="Your login has expired"), PASSWORD)
    expect(page.get_by_text("No running or waiting job is affected")).to_be_visible()
    expect(page.get_by_label("Class")).to_have_value("half-typed")
    expect(page.get_by_role("status", name="Connection")).to_have_text("Live")

    page.get_by_role("button", name="Cancel").click()
    page.get_by_label("Account").click()
    page.get_by_role("menuitem", name="Log out").click()
    expect(page.get_by_role("heading", name="Log in to Bayplan")).to_be_visible()
    assert_fits_a_phone(page)


def test_a_dropped_socket_is_shown_and_what_it_missed_arrives(visit, pool):
    [node] = pool.add_nodes()
    page = visit("/resources")
    sockets, blocked = [], False

    def relay(socket):
        if blocked:
            socket.on_message(lambda _: socket.close())
        else:
            socket.connect_to_server()
            sockets.append(socket)

    page.route_web_socket("**/api/live", relay)
    page.goto(f"{pool.server.url}/nodes/{node}")
    connection = page.get_by_role("status", name="Connection")
    expect(connection).to_have_text("Live")
    blocked = True
    sockets[0].close()
    expect(page.get_by_role("alert")).to_contain_text("The connection was lost")

    job = pool.run()
    pool.edit(node, meta={"rack": "r99"})
    expect(page.get_by_text("Nothing runs here")).to_be_visible()
    blocked = False
    expect(connection).to_have_text("Live")
    expect(page.get_by_role("table", name="Allocations")).to_contain_text(job)
    expect(page.get_by_text("r99")).to_be_visible()


def test_an_empty_sandbox_says_what_to_do_and_outlives_a_restart(visit, tmp_path):
    with running_up(tmp_path, "--sandbox") as server:
        page = visit("/", server=server)
        page.expected_errors += ["WebSocket", "net::ERR_"]
        expect(page.get_by_text("To begin, import a cluster file")).to_be_visible()
        server.kill()
        expect(page.get_by_role("status", name="Connection")).to_have_text("Offline")
        server.start()
        Pool(server).add_nodes(2)
        expect(page.get_by_text("2 nodes · 0 allocations")).to_be_visible()


def test_the_join_command_joins_a_machine(visit, tmp_path):
    with running_up(tmp_path / "server") as server:
        page = visit("/nodes", server=server)
        expect(page.get_by_text("Sandbox")).to_be_hidden()
        page.get_by_role("button", name="Join a machine").click()
        page.get_by_role("button", name="Make a join token").click()
        command = shlex.split(page.get_by_role("dialog").locator("pre").inner_text())
        page.keyboard.press("Escape")
        command += ["--name", "joiner", "--data-dir", tmp_path / "agent"]
        with Process(command, tmp_path / "agent.log", env=clean_environment()):
            page.get_by_role("link", name="joiner").click()
            expect(page.get_by_role("figure").nth(1)).to_contain_text(re.compile(r"iB used"))
            expect(page.get_by_text("synthetic")).to_be_hidden()
            page.close()


def test_the_keyboard_gets_everywhere(visit):
    page = visit("/")
    page.keyboard.type("gr")
    expect(page.get_by_role("heading", level=1)).to_have_text("Resources")
    page.keyboard.press("Control+k")
    palette = page.get_by_role("dialog", name="Command palette")
    palette.get_by_role("textbox").fill("l40s-2")
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("l40s-2")

    page.keyboard.press("Control+k")
    palette.get_by_role("textbox").fill("dark")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-mantine-color-scheme", "dark")
