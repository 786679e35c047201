import pytest
from django.conf import settings

pytest_plugins = [
    "tests.support.accounts",
    "tests.support.browser",
    "tests.support.network",
    "tests.support.servers",
    "tests.support.services",
    "tests.support.stack",
]


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run only the tests that use Django's database, on a real PostgreSQL",
    )
    parser.addoption(
        "--python",
        action="append",
        default=[],
        help="check the installation of the last commit on this Python (tests/installation)",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--postgres"):
        config.hook.pytest_deselected(items=[item for item in items if not _uses_database(item)])
        items[:] = filter(_uses_database, items)


def _uses_database(item):
    fixtures = {"db", "transactional_db"} & set(item.fixturenames)
    return bool(fixtures or item.get_closest_marker("django_db"))


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if request.config.getoption("--postgres"):
        from django.db import connections

        port = request.getfixturevalue("postgres").port
        database = settings.DATABASES["default"]
        database.update(ENGINE="django.db.backends.postgresql", NAME="postgres", OPTIONS={})
        database.update(HOST="127.0.0.1", PORT=port, USER="bayplan")
        database["TEST"]["NAME"] = "tests"
        for connection in connections.all(initialized_only=True):
            del connections[connection.alias]
