import pytest

from accounts.actors import SYSTEM
from accounts.tokens import issue_join_token
from scheduling.gateway import rings, usage
from tests.gateway.support import joined, node, serving


@pytest.fixture
def no_usage(monkeypatch):
    rings._rings_at.cache_clear()
    monkeypatch.setattr(usage, "FLEET_CACHE_S", 0)
    monkeypatch.setattr(usage._Fleet, "usage", None)


@pytest.fixture
def url(transactional_db, no_usage):
    with serving() as address:
        yield address


@pytest.fixture
def join_token(transactional_db):
    return issue_join_token(SYSTEM, "tests").secret


@pytest.fixture
def ready(url, join_token):
    """`ready("n1")` is the executor of a node that has joined and has nothing to run."""

    def executor(name="n1", body="", **hello):
        connected = joined(url, join_token, node(name, body), **hello)
        assert not connected.welcomed().run
        return connected

    return executor
