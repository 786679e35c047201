"""Servers, browsers and data that a machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def missing(reason):
    """Skip the test, or the module. BAYPLAN_TESTS_REQUIRE_ALL=1 makes that a failure."""
    if os.environ.get("BAYPLAN_TESTS_REQUIRE_ALL") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def program(*names):
    """The path of the first of these programs that is installed."""
    off_path = [ROOT / ".tools/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
    path = os.pathsep.join([os.environ["PATH"], *map(str, off_path)])
    found = (shutil.which(name, path=path) for name in names)
    return next(filter(None, found), None) or missing(f"{names[0]} is not installed")


def shared(name):
    """A file or folder of outside data, which is kept beside the repository."""
    path = SHARED / name
    return path if path.exists() else missing(f"../shared/{name} is not there")
