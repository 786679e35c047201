"""Artifacts, templates and logs."""

import asyncio
import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cluster.agent import artifacts, logs
from cluster.agent.drivers.base import CannotStart
from cluster.agent.folders import TaskFolder
from cluster.agent.prepare import read_variables
from cluster.taskspec import Artifact, Restart
from tests.agent.harness import kinds, task

SCRIPT = b"#!/bin/sh\necho fetched $1\n"
SHA256 = hashlib.sha256(SCRIPT).hexdigest()


def tar(*members):
    """Each member is a name and its content, or a name and the target of a link."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size, member.mode = len(content), 0o4755
                archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, SCRIPT)
    return file.getvalue()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    files = {
        "run": SCRIPT,
        "run.gz": gzip.compress(SCRIPT),
        "a.tgz": tar(("./bin/run", SCRIPT), ("latest", "bin")),
        "a.zip": zipped("bin/run"),
        "damaged.tgz": tar(("run", SCRIPT))[:40],
        "up.zip": zipped("../../run"),
        "link.tgz": tar(("out", str(folder)), ("out/planted", SCRIPT)),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
    assert not (folder / "planted").exists()


def fetch(folder, source, **fields):
    asyncio.run(artifacts.fetch(Artifact(source, **fields), TaskFolder(folder, "main"), folder))


FETCHED = {
    "a file keeps its name": ("run", {}, "main/local/run"),
    "mode file names the file": ("run", {"mode": "file", "destination": "x/y"}, "main/x/y"),
    "a checksum in the address": (f"run?checksum=sha256:{SHA256}", {}, "main/local/run"),
    "a bare checksum": ("run", {"options": {"checksum": SHA256.upper()}}, "main/local/run"),
    "a compressed file": ("run.gz", {"destination": "../alloc/"}, "alloc/run"),
    "a tar with a link": ("a.tgz", {}, "main/local/latest/run"),
    "a zip": ("a.zip", {"destination": "/local/z"}, "main/local/z/bin/run"),
}


@pytest.mark.parametrize(("source", "fields", "path"), FETCHED.values(), ids=FETCHED)
def test_an_artifact_is_fetched(site, tmp_path, source, fields, path):
    fetch(tmp_path, f"{site}/{source}", **fields)
    assert (tmp_path / path).read_bytes() == SCRIPT
    assert not (tmp_path / path).stat().st_mode & 0o4000


REFUSED = {
    "a wrong checksum": ("run", {"options": {"checksum": "md5:00"}}, "md5 checksum is .*, not 00"),
    "a missing file, without its signature": ("none?signature=abc", {}, "/none: HTTP 404"),
    "a damaged archive": ("damaged.tgz", {}, "Cannot fetch .*damaged.tgz: "),
    "a destination outside": (
        "run",
        {"destination": "../other/"},
        "leads out of the task's folder",
    ),
    "a member outside": ("up.zip", {}, "leads out of the task's folder"),
    "a member behind a link": ("link.tgz", {}, "leads out of the task's folder"),
}


@pytest.mark.parametrize(("source", "fields", "message"), REFUSED.values(), ids=REFUSED)
def test_an_artifact_is_refused(site, tmp_path, source, fields, message):
    with pytest.raises(CannotStart, match=message):
        fetch(tmp_path, f"{site}/{source}", **fields)
    assert not list(tmp_path.rglob("run"))


def test_an_archive_past_the_limit_is_refused(site, tmp_path, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_FILES", 1)
    with pytest.raises(CannotStart, match="it holds more than"):
        fetch(tmp_path, f"{site}/a.tgz")


def test_a_task_runs_what_was_fetched_once(agent, driver, site):
    main = task(
        driver=driver,
        config={"command": "run", "args": ["${NOMAD_TASK_NAME}"]},
        artifacts=(Artifact("${meta.site}/run"),),
        restart=Restart(attempts=1, delay_s=0),
    )
    work = agent.run(main, variables={"meta.site": site}, finishes=False)
    assert kinds(agent.ended(work)).count("downloading") == 1
    assert agent.read(work) == "fetched main\n" * 2


def test_a_file_of_variables_is_read_as_people_write_it():
    text = "\ufeff# note\r\n\r\n  export A = 1 # why\r\nB=\nC=a#b c\n"
    text += 'D="x\\n\\"y\\" # z"\nE=\'two\nlines\'\n'
    expected = {"A": "1", "B": "", "C": "a#b c", "D": 'x\n"y" # z', "E": "two\nlines"}
    assert read_variables(text) == expected
    with pytest.raises(ValueError, match="line 3 is not of the form NAME=value"):
        read_variables("A=1\n\nsecret\n")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.binary(max_size=30), max_size=8), st.integers(1, 3), st.integers(-99, 99))
def test_a_log_holds_the_latest_bytes_at_their_offsets(tmp_path_factory, writes, files, offset):
    folder, everything = tmp_path_factory.mktemp("log"), b"".join(writes)
    for data in writes:
        logs.LogWriter(folder, files, 10).write(data)
    oldest = max(0, (-(-len(everything) // 10) - files) * 10)
    position, kept = offset, b""
    while (chunk := logs.read(folder, position, 7))[1]:
        position, kept = chunk[0] + len(chunk[1]), kept + chunk[1]
    assert kept == everything[max(oldest, offset if offset >= 0 else len(everything) + offset) :]
    assert logs.size(folder) == len(everything)
