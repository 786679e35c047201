"""The planner in Chromium: from a change to the job until its plan is drawn. Prints JSON.

    uv run python -m benchmarks.planner [--nodes 5000]

The time starts at the keystroke, so it includes the wait for a pause in the typing.
"""

from benchmarks.map import PAINTED, REPEATS, main, summary

EXPECT_A_PLAN = """(text) => {
    let typed;
    addEventListener("input", () => { typed = performance.now(); }, { capture: true, once: true });
    const counts = () => document.querySelector("[aria-label=Plan] header").textContent;
    window.shown = painted(() => counts().includes(text)).then((at) => at - typed);
}"""


def plan_ms(page, count):
    page.evaluate(EXPECT_A_PLAN, f"{count} to place")
    page.get_by_label("Count", exact=True).fill(str(count))
    return page.evaluate("shown")


def measure(browser, server):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.request.get(server.new_login_link(), max_redirects=0)
    page.add_init_script(PAINTED)
    page.goto(f"{server.url}/planner")
    page.get_by_role("table", name="Placements").wait_for()
    page.get_by_role("application").wait_for()
    return {
        f"about_{size}_instances": summary([plan_ms(page, size + n) for n in range(REPEATS)])
        for size in (10, 500)
    }


if __name__ == "__main__":
    main(measure, __doc__)
