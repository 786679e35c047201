"""The cluster map in Chromium, drawn in software: loading, panning and commits. Prints JSON.

    uv run python -m benchmarks.map [--nodes 5000]

Each node carries five allocations on average. Every load starts with an empty cache, and a commit
is timed from the start of the job's submission, so it includes the placement.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import workloads
from tests.support.browser import QUIET
from tests.support.servers import running_up

SEED = 0
REPEATS = 7
ZOOM_STEPS = 9

# `painted(test)` gives the time at which the first frame that passes the test has been drawn.
PAINTED = """
window.painted = (test) => new Promise((resolve) => {
    new MutationObserver((_, observer) => {
        if (!test()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, characterData: true, subtree: true });
});
window.drawn = painted(() => document.querySelector("canvas"));
"""
WIRE_BYTES = """() => ["navigation", "resource"]
    .flatMap((type) => performance.getEntriesByType(type))
    .reduce((sum, entry) => sum + entry.transferSize, 0)"""
EXPECT_A_COMMIT = """() => {
    const census = () => document.querySelector("h1 + span").textContent;
    const before = census();
    window.shown = painted(() => census() !== before).then((at) => performance.timeOrigin + at);
}"""
PAN = """async (map) => {
    if (map.scrollHeight <= map.clientHeight) return null;
    const start = performance.now();
    let [frames, step] = [0, 40];
    for (; performance.now() - start < 2000; frames++) {
        const top = map.scrollTop;
        map.scrollTop += step;
        if (map.scrollTop === top) step = -step;
        await new Promise(requestAnimationFrame);
    }
    return (1000 * frames) / (performance.now() - start);
}"""


def submit(server, jobs, wait=30):
    body = {"jobs": [{"source": job.hcl} for job in jobs]}
    server.http.post("/api/batch", params={"wait": wait}, json=body).raise_for_status()


def populate(server, nodes):
    source = json.dumps(workloads.fleet(nodes, SEED))
    server.http.post("/api/nodes", json={"source": source}).raise_for_status()
    submit(server, workloads.gpu(SEED, jobs=nodes // 25))
    submit(server, workloads.bulk(SEED, jobs=23, count=nodes // 5))


def open_map(browser, server):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.request.get(server.new_login_link(), max_redirects=0)
    page.add_init_script(PAINTED)
    page.goto(server.url)
    drawn_ms = page.evaluate("drawn")
    page.get_by_text("Usage is synthetic").wait_for()
    return page, drawn_ms


def commit_ms(page, server, job):
    page.wait_for_timeout(500)  # Lets the job before it start.
    page.evaluate(EXPECT_A_COMMIT)
    start = time.time()
    submit(server, [job], wait=0)
    return page.evaluate("shown") - 1000 * start


def pan_rates(page):
    """Frames a second at each level of detail that is taller than the window."""
    for _ in range(ZOOM_STEPS):
        page.get_by_label("More detail").click()
        if rate := page.get_by_role("application").evaluate(PAN):
            yield round(rate)


def summary(times_ms):
    return {"median_ms": round(statistics.median(times_ms)), "worst_ms": round(max(times_ms))}


def measure(browser, server):
    loads = []
    for _ in range(REPEATS):
        page, drawn_ms = open_map(browser, server)
        loads.append(drawn_ms)
        page.close()
    page, _ = open_map(browser, server)
    jobs = workloads.bulk(SEED, jobs=REPEATS, count=10, prefix="commit")
    return {
        "shown": page.locator("h1 + span").inner_text(),
        "drawn": summary(loads),
        "http_kilobytes": round(page.evaluate(WIRE_BYTES) / 1000),
        "submit_to_drawn": summary([commit_ms(page, server, job) for job in jobs]),
        "pan_frames_a_second": list(pan_rates(page)),
    }


def main(measure, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_up(Path(folder), "--sandbox") as server,
        sync_playwright() as playwright,
    ):
        populate(server, options.nodes)
        flags = [*QUIET, "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=options.chromium, args=flags)
        print(json.dumps(measure(browser, server), indent=2))


if __name__ == "__main__":
    main(measure, __doc__)
