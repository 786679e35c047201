"""Every page loads with a clean console, passes axe-core and fits a phone."""

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible, assert_fits_a_phone

PAGES = {
    "/?node=l40s-1": "4 devices",
    "/nodes?q=h100": "h100-3",
    "/nodes/l4-0": "cpu.numcores",
    "/resources": "public_ip",
    "/resources/nvidia%2Fgpu%2FNVIDIA%20H100%2080GB%20HBM3": "llm-ablation",
    "/settings": "Least instances",
    "/settings/tokens": "Revoke",
    "/settings/users": "Link or token",
    "/settings/audit?action=job.&target=job/api": "1 change",
    "/no/such/page": "There is no page at this address",
}


@pytest.mark.parametrize(("path", "text"), PAGES.items(), ids=PAGES)
def test_page(visit, demo, path, text):
    page = visit(path)
    expect(page.get_by_text(text).first).to_be_visible()
    expect(page.get_by_text("Sandbox", exact=True)).to_be_visible()
    assert_accessible(page)
    assert_fits_a_phone(page)
    fetched = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    assert [url for url in fetched if not url.startswith(demo.url)] == []
