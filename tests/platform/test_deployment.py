import json
import secrets
import shutil
import subprocess

import pytest
from django.db import connection

from tests.support.needs import ROOT, program
from tests.support.processes import clean_environment
from tests.support.stack import manage


@pytest.fixture
def compose_config(tmp_path):
    """Away from any .env in the checkout."""
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    command = [program("docker-compose"), "config", "--format", "json"]
    return lambda **variables: subprocess.run(
        command, cwd=tmp_path, env=clean_environment(**variables), capture_output=True, text=True
    )


def test_compose_publishes_only_the_web_port_and_on_loopback(compose_config):
    config = compose_config(BAYPLAN_SECRET_KEY="k", POSTGRES_PASSWORD="p")
    assert config.returncode == 0, config.stderr
    services = json.loads(config.stdout)["services"]
    published = [(name, p["host_ip"]) for name in services for p in services[name].get("ports", [])]
    assert published == [("web", "127.0.0.1")]


@pytest.mark.parametrize("unset", ["BAYPLAN_SECRET_KEY", "POSTGRES_PASSWORD"])
def test_compose_has_no_default_secret(compose_config, unset):
    config = compose_config(**{"BAYPLAN_SECRET_KEY": "k", "POSTGRES_PASSWORD": "p", unset: ""})
    assert config.returncode != 0
    assert unset in config.stderr


@pytest.fixture
def behind_tls(tmp_path):
    return clean_environment(
        BAYPLAN_URL="https://bayplan.example.com",
        BAYPLAN_SECRET_KEY=secrets.token_hex(32),
        BAYPLAN_DATA_DIR=str(tmp_path),
    )


def test_djangos_deployment_checks_are_clean(behind_tls):
    assert "no issues (0 silenced)" in manage(behind_tls, "check", "--deploy")


def test_the_migrations_match_the_models(behind_tls):
    assert manage(behind_tls, "makemigrations", "--check", "--dry-run") == "No changes detected"


def test_the_switch_chooses_the_database(db, pytestconfig):
    assert connection.vendor == ("postgresql" if pytestconfig.getoption("--postgres") else "sqlite")
