"""A shared installation: the commands of docker-compose.yml, as processes on this machine."""

import os
import secrets
import shlex
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest
import yaml

from tests.support.needs import ROOT
from tests.support.processes import Process, clean_environment, free_port
from tests.support.servers import Api
from tests.support.services import Redis, running_postgres


def compose_service(name):
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"][name]


def compose_command(name):
    return shlex.split(compose_service(name)["command"])


def manage(env, *arguments):
    """Run `bayplan manage`, and return what it printed."""
    return _run(["bayplan", "manage", *map(str, arguments)], env)


def _run(command, env):
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Web(Process):
    def __init__(self, log_path, env, cwd):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        env = {**env, "BAYPLAN_BIND": "127.0.0.1", "BAYPLAN_PORT": str(port)}
        super().__init__(compose_command("web"), log_path, env=env, cwd=cwd)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success


class Stack(Api):
    """Has `webs`, `workers`, `beat`, `postgres` and `redis`, each of which can be restarted."""

    def __init__(self, running, folder, webs, env):
        self.postgres = running.enter_context(running_postgres())
        self.redis = running.enter_context(Redis(folder))
        self.env = (
            clean_environment(
                DATABASE_URL=self.postgres.new_database(),
                REDIS_URL=self.redis.url,
                BAYPLAN_SECRET_KEY=secrets.token_urlsafe(48),
                BAYPLAN_DATA_DIR=str(folder / "unused"),
            )
            | env
        )
        _run(compose_command("migrate"), self.env)

        def start(service, number=0):
            log_path = folder / f"{service}-{number}.log"
            if service == "web":
                return running.enter_context(Web(log_path, self.env, folder))
            process = Process(compose_command(service), log_path, env=self.env, cwd=folder)
            return running.enter_context(process)

        replicas = compose_service("worker")["deploy"]["replicas"]
        self.workers = [start("worker", number) for number in range(replicas)]
        self.beat = start("beat")
        self.token = manage(self.env, "token", "admin", "--create-admin")
        self.webs = [start("web", number) for number in range(webs)]
        self.url = self.webs[0].url
        self.http = running.enter_context(self.client(self.token))

    @property
    def log(self):
        return os.linesep.join(each.log for each in [*self.webs, *self.workers, self.beat])


@contextmanager
def running_stack(folder, *, webs=1, env=None):
    with ExitStack() as running:
        yield Stack(running, folder, webs, env or {})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A sandbox, so that it takes imported nodes."""
    with running_stack(tmp_path_factory.mktemp("stack"), env={"BAYPLAN_SANDBOX": "1"}) as running:
        yield running
