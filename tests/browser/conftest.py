import pytest

from tests.browser.fleet import Pool
from tests.support.servers import running_up


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One `bayplan up --demo` for every page's tests. Each test changes only what it added."""
    with running_up(tmp_path_factory.mktemp("demo"), "--demo") as server:
        yield server


@pytest.fixture
def visit(new_page, request):
    """`visit("/nodes")` logs in and opens a tab there, once its socket is live."""

    def open_tab(path, role="admin", server=None):
        server = server or request.getfixturevalue("demo")
        page = new_page()
        page.request.get(server.new_login_link(role), max_redirects=0)
        page.goto(server.url + path)
        page.get_by_role("status", name="Connection").get_by_text("Live").wait_for()
        return page

    return open_tab


@pytest.fixture
def pool(demo):
    pool = Pool(demo)
    yield pool
    pool.remove()
