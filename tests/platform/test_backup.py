import shutil
import subprocess

import pytest

from tests.platform.fleet import import_fleet, job, running
from tests.support.servers import running_up
from tests.support.stack import manage


@pytest.fixture(scope="module")
def backup(sandbox, tmp_path_factory):
    """Taken while `bayplan up` runs two jobs."""
    import_fleet(sandbox)
    for body in (job("train"), job("solve", "licence = 1")):
        sandbox.http.post("/api/jobs", json=body).raise_for_status()
    running(sandbox, 2)
    path = tmp_path_factory.mktemp("backup") / "backup.sqlite3"
    manage(sandbox.env, "backup", path)
    return path


def state(server):
    paths = ("jobs", "allocations", "jobs/train/-/source", "audit?action=job.", "users")
    return [server.http.get(f"/api/{path}").raise_for_status().json() for path in paths]


def restored(folder, backup, key_from, **env):
    server = running_up(folder, "--sandbox", env=env)
    server.data_dir.mkdir()
    shutil.copy(key_from.data_dir / "secret-key", server.data_dir)
    manage(server.env, "restore", backup)
    return server


def refusal(env, *arguments):
    command = ["bayplan", "manage", *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_backup_is_private_and_its_secrets_are_sealed(backup):
    assert backup.stat().st_mode & 0o077 == 0
    assert b"train" in backup.read_bytes()
    assert b"key-0" not in backup.read_bytes()


def test_a_cluster_moves_to_postgresql_and_back(sandbox, backup, postgres, tmp_path):
    database = sandbox.data_dir / "bayplan.sqlite3"
    with restored(tmp_path / "a", database, sandbox, DATABASE_URL=postgres.new_database()) as moved:
        assert state(moved) == state(sandbox)
        with moved.client(sandbox.token) as old_token:
            old_token.post("/api/jobs", json=job("second")).raise_for_status()
        cards = [(each["node"], *each["cards"]) for each in running(moved, 3) if each["cards"]]
        assert len(set(cards)) == 2
        manage(moved.env, "backup", tmp_path / "from-postgres")
        expected = state(moved)
    with restored(tmp_path / "b", tmp_path / "from-postgres", sandbox) as back:
        assert state(back) == expected


def test_nothing_is_overwritten_by_mistake(sandbox, backup, tmp_path):
    before = state(sandbox)
    assert "exists already" in refusal(sandbox.env, "backup", backup)
    assert "--replace" in refusal(sandbox.env, "restore", backup)
    assert "not a Bayplan backup" in refusal(sandbox.env, "restore", "--replace", __file__)
    wrong_key = sandbox.env | {"BAYPLAN_SECRET_KEY": "another"}
    assert "another key" in refusal(wrong_key, "restore", "--replace", backup)
    assert state(sandbox) == before


def test_a_backup_is_sealed_with_the_newest_key(sandbox, backup, tmp_path):
    old_key = (sandbox.data_dir / "secret-key").read_text()
    new = sandbox.env | {"BAYPLAN_SECRET_KEY": "the new key"}
    manage(new | {"BAYPLAN_OLD_SECRET_KEYS": old_key}, "backup", tmp_path / "resealed")
    elsewhere = new | {"BAYPLAN_DATA_DIR": str(tmp_path / "data")}
    assert manage(elsewhere, "restore", tmp_path / "resealed").startswith("Restored")


def test_ids_from_after_the_backup_are_not_given_again(sandbox, backup, tmp_path):
    def submit(server):
        return server.http.post("/api/jobs", json=job("lost")).raise_for_status().json()

    lost = submit(sandbox)
    with restored(tmp_path, backup, sandbox) as server:
        assert server.http.get("/api/jobs/lost").status_code == 404
        assert submit(server)["evaluation_id"] > lost["evaluation_id"]
