"""What every page must satisfy."""

from tests.support.needs import ROOT, missing

AXE = ROOT / "frontend/node_modules/axe-core/axe.min.js"

SERIOUS_FINDINGS = """async () => {
    const settling = document.getAnimations().filter((each) => each instanceof CSSTransition);
    await Promise.allSettled(settling.map((each) => each.finished));
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.html} ${at.failureSummary}`));
}"""


def assert_accessible(page):
    """axe-core finds nothing serious in either theme."""
    if not AXE.exists():
        missing("axe-core is not installed; run `npm ci` in frontend/")
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.locator(f"html[data-mantine-color-scheme={scheme}]").wait_for()
        findings = page.evaluate(SERIOUS_FINDINGS)
        assert not findings, "\n".join([f"In the {scheme} theme:", *findings])


def assert_fits_a_phone(page):
    """Nothing makes the page itself scroll sideways."""
    page.set_viewport_size({"width": 375, "height": 720})
    page.locator("html").evaluate("() => new Promise(requestAnimationFrame)")
    overflow = "(element) => element.scrollWidth - element.clientWidth"
    assert [page.locator(part).evaluate(overflow) for part in ("html", "main")] == [0, 0]
