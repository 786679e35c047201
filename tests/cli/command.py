"""The `bayplan` command, run through its real entry point in this process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from bayplan.cli import main, server

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def bayplan(*arguments, stdin=b""):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    server._client.cache_clear()  # Each run reads the environment afresh, as a process would.
    with (
        mock.patch.object(sys, "argv", ["bayplan", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Outcome(ending.value.code, *(text.buffer.getvalue().decode() for text in (out, err)))


def simulate(example, *options, jobs=None):
    folder = EXAMPLES / example
    jobs = jobs or sorted(folder.glob("[0-9]*"))
    return bayplan("simulate", "--cluster", folder / "cluster.hcl", *options, *jobs)
