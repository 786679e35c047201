"""Downloads for a task, checked and unpacked into its folder."""

import asyncio
import bz2
import gzip
import hashlib
import lzma
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import httpx

from cluster.agent.drivers.base import CannotStart
from cluster.agent.folders import Escape, TaskFolder
from cluster.taskspec import Artifact

MAX_BYTES = 100 * 1024**3  # Downloaded, and again unpacked.
MAX_FILES = 100_000
SILENCE_S = 60
ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}  # By digits in a checksum.
TARS = ("tar.gz", "tar.bz2", "tar.xz", "tgz", "tbz2", "txz", "tar")
COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
}
DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError)


def describe(artifact: Artifact) -> str:
    """Its address, without the password or the signed query that it may carry."""
    scheme, _, rest = artifact.source.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


async def fetch(artifact: Artifact, folder: TaskFolder, scratch: Path) -> None:
    """Nothing reaches the task's folder before its checksum has passed."""
    failed = f"Cannot fetch {describe(artifact)}"
    try:
        url, options = httpx.URL(artifact.source), dict(artifact.options)
        for name in {"checksum", "archive", "filename"} & set(url.params):
            options.setdefault(name, url.params[name])
            url = url.copy_remove_param(name)
        with tempfile.TemporaryFile(dir=scratch) as file:
            await _download(url, artifact.headers, file)
            await asyncio.to_thread(_verify, file, options.get("checksum", ""))
            await asyncio.to_thread(
                _place, file, PurePosixPath(url.path), options, artifact, folder
            )
    except httpx.HTTPStatusError as error:
        raise CannotStart(f"{failed}: HTTP {error.response.status_code}", retry=True) from error
    except httpx.HTTPError as error:
        raise CannotStart(f"{failed}: {str(error) or type(error).__name__}", retry=True) from error
    except (httpx.InvalidURL, OSError, ValueError, *DAMAGED) as error:
        raise CannotStart(f"{failed}: {getattr(error, 'strerror', None) or error}") from error


async def _download(url: httpx.URL, headers: dict[str, str], file: IO[bytes]) -> None:
    async with (
        httpx.AsyncClient(follow_redirects=True, timeout=SILENCE_S) as client,
        client.stream("GET", url, headers={"Accept-Encoding": "identity", **headers}) as reply,
    ):
        reply.raise_for_status()
        async for chunk in reply.aiter_raw(1024**2):
            await asyncio.to_thread(file.write, chunk)
            _check_size(file.tell(), files=1)


def _verify(file: Any, checksum: str) -> None:
    if not checksum:
        return
    algorithm, _, expected = checksum.strip().lower().rpartition(":")
    algorithm = algorithm or ALGORITHMS.get(len(expected), "")
    if algorithm not in ALGORITHMS.values():
        raise ValueError("a checksum is md5, sha1, sha256 or sha512, a colon, and the digits")
    file.seek(0)
    if (actual := hashlib.file_digest(file, algorithm).hexdigest()) != expected:
        raise ValueError(f"its {algorithm} checksum is {actual}, not {expected}")


def _place(
    file: IO[bytes],
    source: PurePosixPath,
    options: dict[str, str],
    artifact: Artifact,
    folder: TaskFolder,
) -> None:
    file.seek(0)
    suffixes = (kind for kind in (*TARS, "zip", *COMPRESSIONS) if source.name.endswith(f".{kind}"))
    kind = options.get("archive") or next(suffixes, "false")
    if kind in TARS:
        _untar(file, artifact.destination, folder)
    elif kind == "zip":
        _unzip(file, artifact.destination, folder)
    elif kind in (*COMPRESSIONS, "false"):
        name = options.get("filename") or source.name.removesuffix(f".{kind}") or "download"
        if kind in COMPRESSIONS:
            file = COMPRESSIONS[kind](file)
            _check_size(file.seek(MAX_BYTES + 1), files=1)
            file.seek(0)
        whole = artifact.mode == "file"
        path = artifact.destination if whole else _inside(artifact.destination, name)
        folder.write(path, file, 0o755)
    else:
        raise ValueError(f'"{kind}" is not a kind of archive that can be unpacked')


def _untar(file: IO[bytes], destination: str, folder: TaskFolder) -> None:
    size = 0
    with tarfile.open(fileobj=file) as archive:
        for count, member in enumerate(archive, 1):
            _check_size(size := size + member.size, files=count)
            path = _inside(destination, member.name)
            if member.isdir():
                folder.make_folder(path)
            elif member.issym():
                folder.link(path, member.linkname)
            elif content := archive.extractfile(member):  # Devices and pipes have none.
                folder.write(path, content, member.mode | 0o444)


def _unzip(file: IO[bytes], destination: str, folder: TaskFolder) -> None:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        _check_size(sum(member.file_size for member in members), files=len(members))
        for member in members:
            path, mode = _inside(destination, member.filename), member.external_attr >> 16
            if member.is_dir():
                folder.make_folder(path)
                continue
            with archive.open(member) as content:
                if stat.S_ISLNK(mode):
                    folder.link(path, content.read(4096).decode())
                else:
                    folder.write(path, content, mode | 0o644)


def _inside(destination: str, name: str) -> str:
    if ".." in PurePosixPath(name).parts:
        raise Escape(name)
    return f"{destination}/{name}"


def _check_size(size: int, files: int) -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise ValueError(f"it holds more than {MAX_BYTES >> 30} GiB or {MAX_FILES} files")
