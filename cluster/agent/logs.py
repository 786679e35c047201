"""A task's output, in rotated files.

Each file is named for the offset of its first byte, so a reader keeps its place through rotation.
Every supervisor imports this module, so it uses the standard library only.
"""

import sys
from contextlib import suppress
from pathlib import Path


def _starts(folder: Path) -> list[int]:
    return sorted(int(file.name) for file in folder.iterdir()) if folder.is_dir() else []


class LogWriter:
    """Appends to one stream, keeping at most `files` files of `file_bytes` each."""

    def __init__(self, folder: Path, files: int, file_bytes: int) -> None:
        self._folder, self._files, self._file_bytes = folder, files, max(1, file_bytes)
        self._start = max(_starts(folder), default=0)

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # A full disk costs a task its output, never its life.
            while data and self._files:
                self._folder.mkdir(parents=True, exist_ok=True)
                with (self._folder / str(self._start)).open("ab") as file:
                    size = file.tell()
                    written = file.write(data[: max(0, self._file_bytes - size)])
                if data := data[written:]:
                    self._rotate(self._start + size + written)

    def _rotate(self, start: int) -> None:
        self._start = start
        (self._folder / str(start)).touch()
        for old in _starts(self._folder)[: -self._files]:
            (self._folder / str(old)).unlink()


def size(folder: Path) -> int:
    """How many bytes were ever written."""
    return read(folder, sys.maxsize, 0)[0]


def read(folder: Path, offset: int, limit: int) -> tuple[int, bytes]:
    """Up to `limit` bytes from `offset`, or from the oldest that is kept, and where they begin."""
    while starts := _starts(folder):
        with suppress(FileNotFoundError):  # Rotated away just now.
            end = starts[-1] + (folder / str(starts[-1])).stat().st_size
            begin = min(end, max(starts[0], offset if offset >= 0 else end + offset))
            start = max(start for start in starts if start <= begin)
            with (folder / str(start)).open("rb") as file:
                file.seek(begin - start)
                return begin, file.read(limit)
    return 0, b""
