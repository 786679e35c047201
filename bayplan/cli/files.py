"""Reading the files that a user names."""

import sys
from pathlib import Path

from cluster.problems import InvalidInput, Place, Problem

MAX_FILE_MIB = 256  # Each reader has a lower limit of its own.


def read_bytes(path: Path) -> bytes:
    """The contents of `path`, or of standard input for "-"."""
    limit = MAX_FILE_MIB * 1024**2
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InvalidInput(Problem(error.strerror or str(error), Place(str(path)))) from None
    if len(data) > limit:
        raise InvalidInput(Problem(f"the file is over {MAX_FILE_MIB} MiB", Place(str(path))))
    return data


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        place = Place(str(path), len(lines), len(lines[-1].decode()) + 1)
        raise InvalidInput(Problem("this is not UTF-8 text; save it as UTF-8", place)) from None
