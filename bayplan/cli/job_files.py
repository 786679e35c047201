"""A job file with its variables, and the other files that it reads."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from bayplan.cli.files import read_text
from bayplan.cli.options import assignments
from cluster.problems import InvalidInput, Place, Problem

MAX_LISTED = 100_000

_VARIABLE = re.compile(r'^\s*variable\s+"?([\w-]+)', re.MULTILINE)
_READS_FILES = re.compile(r"file\w*\s*\(")


class JobText:
    def __init__(
        self, path: Path, variables: Iterable[str] | None, var_files: Iterable[Path] | None
    ) -> None:
        self.path = path
        self.text = read_text(path)
        self.declared = set(_VARIABLE.findall(self.text))
        self.var_files = {str(file): read_text(file) for file in var_files or ()}
        self.variables = self._from_environment() | assignments("--var", variables)
        self._files: dict[str, str] = {}

    def arguments(self) -> dict[str, Any]:
        """What `read_job` and `read_document` take."""
        return {
            "text": self.text,
            "file": str(self.path),
            "variables": self.variables,
            "var_files": self.var_files,
            "files": self._read_beside,
        }

    def request(self) -> dict[str, Any]:
        """The server reads no files, so a job that asks for some is read here first."""
        if _READS_FILES.search(self.text):
            from scheduling.jobspec import read_document

            read_document(**self.arguments())
        return {
            "source": self.text,
            "file": str(self.path),
            "variables": self.variables,
            "var_files": self.var_files,
            "files": self._files,
        }

    def _read_beside(self, name: str) -> str | None:
        """A file's text or, for a name that ends in "/", the files beneath that folder."""
        path = self.path.parent / name
        with suppress(OSError):  # A name that no file can have is a missing file.
            if name.endswith("/") and path.is_dir():
                self._files[name] = _listing(path)
            elif path.is_file():
                self._files[name] = read_text(path)
        return self._files.get(name)

    def _from_environment(self) -> dict[str, str]:
        """As in Nomad, NOMAD_VAR_name sets a variable that no file or option sets."""
        in_files = re.findall(r'([\w-]+)"?\s*[=:]', "\n".join(self.var_files.values()))
        names = self.declared.difference(in_files)
        return {
            n: os.environ[f"NOMAD_VAR_{n}"] for n in sorted(names) if f"NOMAD_VAR_{n}" in os.environ
        }


def _listing(folder: Path) -> str:
    entries = list(islice(folder.rglob("*"), MAX_LISTED + 1))
    if len(entries) > MAX_LISTED:
        message = f"fileset() looks through at most {MAX_LISTED:,} entries; name a smaller folder"
        raise InvalidInput(Problem(message, Place(str(folder))))
    return "\n".join(sorted(e.relative_to(folder).as_posix() for e in entries if e.is_file()))
