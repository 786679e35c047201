from datetime import UTC, datetime

import pytest

from tests.server.site import Site


@pytest.fixture
def site(transactional_db, monkeypatch):
    """An empty real installation with a fake clock, which is checked when the test ends."""
    site = Site(datetime(2026, 1, 5, 12, tzinfo=UTC))
    monkeypatch.setattr("django.utils.timezone.now", lambda: site.now)
    yield site
    site.check()
