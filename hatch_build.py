"""Builds the front end with the package, so that an installed wheel needs no Node."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontEndHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"]["examples"] = "bayplan/examples"
        if os.environ.get("BAYPLAN_SKIP_FRONTEND") != "1":
            build_front_end(Path(self.root, "frontend"))


def build_front_end(folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit(
            "Building Bayplan's browser app needs Node.js 20.19 or later, with npm. On a machine"
            " that only runs the agent or the command line, set BAYPLAN_SKIP_FRONTEND=1."
        )
    install = ["install", "--no-save", "--include=dev", "--no-audit", "--no-fund"]
    subprocess.run([npm, *install], cwd=folder, check=True)
    subprocess.run([npm, "run", "build"], cwd=folder, check=True)
