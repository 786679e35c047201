"""Everything that is done for a task before its driver starts it."""

import asyncio
import io
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cluster.agent.drivers.base import Attempt, Bind, CannotStart, Launch
from cluster.agent.environment import ISOLATED, interpolate, place_variables, task_environment
from cluster.agent.folders import TaskFolder
from cluster.agent.machine import Machine
from cluster.agent.options import UnsupportedAction, escape_feature, escapes, render, unread_options
from cluster.taskspec import Artifact, Template

MAX_TEMPLATE_BYTES = 4 * 1024**2
_VARIABLE = re.compile(
    r"""\s*+(?:\#.*|(?:export\ ++)?(?P<name>[^\s=]++)\ *+=(?:\ ++(?!\#))?
        (?: "(?P<double>(?:[^"\\]|\\.)*)" | '(?P<single>[^']*)'
          | (?P<bare>(?>(?:\S|[ \t]++(?=[^\s\#]))*)) )
        (?:[ \t]+\#.*)? )[ \t\r]*(?:\n|\Z)""",
    re.VERBOSE,
)


async def prepare(
    attempt: Attempt, folder: TaskFolder, machine: Machine, announce: Callable[[str], None]
) -> Launch:
    assignment = attempt.assignment
    restarts = {"BAYPLAN_RESTARTS": str(attempt.restarts)}
    task = replace(attempt.task, granted=attempt.task.granted | restarts)
    driver = machine.drivers[task.driver]
    places = driver.places(folder)
    variables = assignment.variables | task_environment(assignment, task, places)
    user: str = interpolate(task.user, variables)
    _check_allowed(attempt, task.config, user, machine)
    owner = driver.owner(user)
    folder.create(owner if places != ISOLATED else None)
    paths = variables | place_variables(ISOLATED)  # As `TaskFolder` reads them.

    if task.payload_file:
        folder.write(f"local/{task.payload_file}", io.BytesIO(assignment.payload))
    fetched = attempt.records.parent / "fetched"
    if task.artifacts and not fetched.exists():  # A restart keeps what the task made of them.
        from cluster.agent import artifacts  # Loaded on first use, to keep an idle agent small.

        for written in task.artifacts:
            artifact = msgspec.convert(interpolate(msgspec.to_builtins(written), paths), Artifact)
            announce(artifacts.describe(artifact))
            await artifacts.fetch(artifact, folder, attempt.records)
        fetched.touch()
    from_templates: dict[str, str] = {}
    for template in task.templates:
        from_templates |= await asyncio.to_thread(
            _write_template, template, folder, variables, paths, owner
        )

    env = task_environment(assignment, task, places, from_templates)
    config = interpolate(task.config, assignment.variables | env)
    _check_allowed(attempt, config, user, machine)  # A variable may have changed its meaning.
    launch = Launch(attempt, config, env, user, folder, _volumes(attempt, paths, machine))
    await driver.fetch(launch, announce)
    return launch


def _check_allowed(
    attempt: Attempt, config: Mapping[str, object], user: str, machine: Machine
) -> None:
    """The server checks this too, but only the node's own config can open the node up."""
    driver = attempt.task.driver
    for what in unread_options(driver, config).values():
        raise CannotStart(f"The agent cannot read {what}")
    for key, what in escapes(driver, config, user).items():
        if escape_feature(key) in machine.permissions.refused:
            raise CannotStart(f"This node's config does not allow {what}")
        if not attempt.assignment.privileged:
            raise CannotStart(f"Only an admin may submit {what}")


def _write_template(
    template: Template,
    folder: TaskFolder,
    variables: Mapping[str, str],
    paths: Mapping[str, str],
    owner: tuple[int, int] | None,
) -> dict[str, str]:
    """Returns the variables that it sets."""
    destination = interpolate(template.destination, paths)
    try:
        source = template.data
        if template.source:
            source = folder.read(interpolate(template.source, paths), MAX_TEMPLATE_BYTES).decode()
        content = render(template, source, variables)
        folder.write(destination, io.BytesIO(content.encode()), int(template.perms or "644", 8))
        if owner:
            folder.hand_over(destination, owner)
        return read_variables(content) if template.env else {}
    except UnsupportedAction as error:
        raise CannotStart(f"Template {destination} uses {error}; only env is supported") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CannotStart(f"Template {destination}: {cause}") from None


def read_variables(content: str) -> dict[str, str]:
    """Lines of NAME=value, where the value may be in single quotes or be a JSON string."""
    found, position, content = {}, 0, content.removeprefix("\ufeff").rstrip()
    while position < len(content):
        if not (line := _VARIABLE.match(content, position)):
            start = len(content) - len(content[position:].lstrip())
            number = content.count("\n", 0, start) + 1
            raise ValueError(f"line {number} is not of the form NAME=value")
        if line["double"] is not None:
            quoted = line["double"].replace("\n", r"\n").replace("\t", r"\t").replace("\r", "")
            found[line["name"]] = msgspec.json.decode(f'"{quoted}"', type=str)
        elif line["name"]:
            found[line["name"]] = line["single"] or line["bare"] or ""
        position = line.end()
    return found


def _volumes(attempt: Attempt, paths: Mapping[str, str], machine: Machine) -> list[Bind]:
    offered = machine.config.volumes.values()
    binds = []
    for mount in attempt.task.volume_mounts:
        volume = attempt.assignment.volumes.get(mount.volume)
        own = [mine for mine in offered if volume and mine.path == volume.path]
        if volume is None or not own:
            raise CannotStart(f'This node offers no host volume for "{mount.volume}"')
        if not Path(volume.path).exists():
            raise CannotStart(f"The host volume {volume.path} does not exist", retry=True)
        read_only = mount.read_only or volume.read_only or all(mine.read_only for mine in own)
        target = os.path.normpath("/" + interpolate(mount.destination, paths).lstrip("/"))
        binds.append(Bind(Path(volume.path), target, read_only))
    return binds
