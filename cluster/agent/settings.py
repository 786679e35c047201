"""What a node's config means to the agent."""

import os
from pathlib import Path
from typing import Any, Self

from cluster.features import Feature
from cluster.nodespec.config import ClientConfig
from cluster.value import Value


class Permissions(Value, frozen=True):
    """The ways out of isolation that this node allows. An admin must still submit the job."""

    raw_exec: bool = False  # Also `exec` as root.
    containers: bool = False  # Privileged ones, and everything else that a container can ask.
    host_mounts: bool = False

    @classmethod
    def of(cls, config: ClientConfig) -> Self:
        return cls(
            raw_exec=_is_on(config, "raw_exec.enabled", "driver.raw_exec.enable"),
            containers=_is_on(config, "docker.allow_privileged", "docker.privileged.enabled"),
            host_mounts=_is_on(config, "docker.volumes.enabled", "docker.volumes.enabled")
            or _is_on(config, "podman.volumes.enabled"),
        )

    @property
    def refused(self) -> tuple[Feature, ...]:
        allowed = {
            Feature.RAW_EXEC: self.raw_exec,
            Feature.PRIVILEGED: self.containers,
            Feature.HOST_MOUNTS: self.containers or self.host_mounts,
        }
        return tuple(feature for feature, is_allowed in allowed.items() if not is_allowed)


EVERYTHING = Permissions(raw_exec=True, containers=True, host_mounts=True)


def engine_sockets(config: ClientConfig, driver: str) -> list[Path]:
    """Where to look for a driver's engine. Podman stands in for a Docker that is not there."""
    setting, variable = {
        "docker": ("docker.endpoint", "DOCKER_HOST"),
        "podman": ("podman.socket_path", "CONTAINER_HOST"),
    }[driver]
    if named := _setting(config, setting) or os.environ.get(variable):
        return [Path(str(named).removeprefix("unix://"))]
    folders = [Path(folder) for folder in (os.environ.get("XDG_RUNTIME_DIR"), "/var/run") if folder]
    if driver == "podman":
        return [folder / "podman/podman.sock" for folder in folders]
    return [folder / "docker.sock" for folder in folders] + engine_sockets(config, "podman")


def _setting(config: ClientConfig, path: str) -> Any:
    plugin, *keys = path.split(".")
    value: Any = config.plugins.get(plugin) or config.plugins.get(f"nomad-driver-{plugin}")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_on(config: ClientConfig, path: str, older_option: str = "") -> bool:
    value = _setting(config, path)
    value = config.options.get(older_option) if value is None else value
    return str(value).lower() in ("true", "1")
