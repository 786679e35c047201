import pytest

from tests.api.cluster import FLEET, Api


@pytest.fixture
def api(transactional_db, settings, client_as):
    """An admin of a sandbox with `FLEET`. Commits are real, so evaluations run after them."""
    settings.SANDBOX = True
    admin = Api(client_as("admin"))
    admin.post("nodes", source=FLEET)
    return admin


@pytest.fixture
def viewer(api, client_as):
    return Api(client_as("viewer"))
