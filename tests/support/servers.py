"""`bayplan up` as a real process."""

import re
import subprocess

import httpx
import pytest

from tests.support.processes import Process, clean_environment, free_port, wait_for

__all__ = ["Api", "Server", "free_port", "running_up", "wait_for"]


class Api:
    """An admin's ways into an installation that has a `url`, a `token` and an `env`."""

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def user_id(self, role):
        """The user who is named after this role, added if need be."""
        known = {user["username"]: user["id"] for user in self.http.get("/api/users").json()}
        return known.get(role) or self._post("/api/users", username=role, role=role)["id"]

    def token_for(self, role):
        self.user_id(role)
        return self._post("/api/tokens", name="tests", username=role)["secret"]

    def join_token(self):
        return self._post("/api/join-tokens")["secret"]

    def new_login_link(self, role="admin"):
        return self._post(f"/api/users/{self.user_id(role)}/login-link")["url"]

    def cli(self, *arguments, **options):
        """Run the `bayplan` command against this installation."""
        return subprocess.run(
            ["bayplan", *map(str, arguments)],
            env=self.env | {"BAYPLAN_ADDR": self.url, "BAYPLAN_TOKEN": self.token},
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )

    def _post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()


class Server(Process, Api):
    """`http` is a client with the admin's token. A restart keeps the port and the folder."""

    def __init__(self, folder, *flags, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.port = folder / "data", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = ["bayplan", "up", *flags, "--port", self.port, "--data-dir", self.data_dir]
        self.env = clean_environment(BAYPLAN_DATA_DIR=str(self.data_dir)) | (env or {})
        super().__init__(command, folder / "up.log", env=self.env, cwd=folder)

    def __enter__(self):
        super().__enter__()
        self.token = (self.data_dir / "admin-token").read_text().strip()
        self.http = self.client(self.token)
        return self

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    @property
    def login_link(self):
        """The link that it printed, which works once."""
        return re.search(r"http\S+/login/link/\S+", self.log)[0]

    def is_ready(self):
        return "Press Ctrl-C" in self.log


def running_up(folder, *flags, env=None):
    """`with running_up(tmp_path, "--sandbox") as server:`"""
    return Server(folder, *flags, env=env)


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    """An empty sandbox, which the tests of one module share."""
    with running_up(tmp_path_factory.mktemp("sandbox"), "--sandbox") as server:
        yield server
