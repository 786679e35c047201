"""The tutorial, followed as a reader would. In what it shows, … stands for any text."""

import re
import subprocess

from tests.docs.pages import FENCE, PAGES
from tests.support.processes import wait_for

TUTORIAL = PAGES["docs/tutorial.md"]
SAVED_FILE = re.compile(r"Save this as `(.*?)`.*?```hcl\n(.*?)```", re.DOTALL)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def matches(shown, printed):
    pattern = ".*".join(map(re.escape, re.split(r"…\n?", shown)))
    return re.fullmatch(pattern, printed, re.DOTALL)


def follow(command, shown, folder, env):
    printed = []

    def prints_what_is_shown():
        done = subprocess.run(command.split(), cwd=folder, env=env, capture_output=True, text=True)
        printed.append(done.stdout + done.stderr)
        return matches(shown, printed[-1])

    # Tasks start and stop a moment after the command that asks for it.
    timeout = 90 if "status" in command else 0
    wait_for(prints_what_is_shown, timeout, lambda: f"$ {command}\n{printed[-1]}")


def test_each_command_prints_what_is_shown(sandbox, tmp_path):
    for name, text in SAVED_FILE.findall(TUTORIAL):
        (tmp_path / name).write_text(text)
    sessions = [text for language, text in FENCE.findall(TUTORIAL) if language == "console"]
    steps = STEP.findall("".join(sessions))
    assert len(steps) == TUTORIAL.count("\n$ ") > 0
    for command, shown in steps:
        follow(command, shown, tmp_path, sandbox.env)
