"""What the agent's drivers can do, so that a plan can refuse the rest by name."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec

from cluster.features import Feature
from cluster.taskspec import CONTAINER_DRIVERS, Artifact, Check, Template
from cluster.value import Value

# What no agent can do, whatever its config says.
LACKS = (
    Feature.VAULT,
    Feature.CONSUL,
    Feature.CONNECT,
    Feature.CSI,
    Feature.CNI,
    Feature.IDENTITY,
    Feature.SECRET_BLOCKS,
    Feature.TEMPLATE_FUNCTIONS,
    Feature.OTHER_CHECKS,
    Feature.OTHER_ARTIFACTS,
    Feature.OTHER_DRIVER_OPTIONS,
)

# Docker's default set, less NET_RAW, which lets a container forge its neighbours' packets.
SAFE_CAPABILITIES = frozenset(
    {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"}
    | {"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
)

Scalar = str | int | float | bool
# HCL writes a map either as an attribute or as blocks, which arrive as a list of maps.
Map = dict[str, Scalar] | tuple[dict[str, Scalar], ...]


def text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def merged(blocks: Map) -> dict[str, str]:
    each = (blocks,) if isinstance(blocks, dict) else blocks
    return {key: text(value) for block in each for key, value in block.items()}


class Options(Value, frozen=True, forbid_unknown_fields=True):
    """A task's `config` block, or a block within it."""


class ProcessOptions(Options, frozen=True):
    command: str
    args: tuple[Scalar, ...] = ()
    work_dir: str = ""


class Mount(Options, frozen=True):
    target: str
    type: Literal["bind", "volume", "tmpfs"] = "volume"
    source: str = ""
    readonly: bool = False


class HostDevice(Options, frozen=True):
    host_path: str
    container_path: str = ""
    cgroup_permissions: str = "rwm"


class Auth(Options, frozen=True):
    username: str = ""
    password: str = ""
    server_address: str = ""


class ContainerOptions(Options, frozen=True):
    image: str
    command: str = ""
    args: tuple[Scalar, ...] = ()
    entrypoint: str | tuple[str, ...] = ()
    work_dir: str = ""
    working_dir: str = ""  # Podman's name for it.
    force_pull: bool = False
    image_pull_timeout: str = "5m"
    auth: Auth | tuple[Auth, ...] = ()
    ports: tuple[str, ...] = ()
    port_map: Map = ()
    network_mode: str = ""
    hostname: str = ""
    dns_servers: tuple[str, ...] = ()
    dns_search_domains: tuple[str, ...] = ()
    extra_hosts: tuple[str, ...] = ()
    labels: Map = ()
    volumes: tuple[str, ...] = ()
    mount: tuple[Mount, ...] = ()
    mounts: tuple[Mount, ...] = ()
    readonly_rootfs: bool = False
    shm_size: int | str = 0
    pids_limit: int = 0
    ulimit: Map = ()
    init: bool = False
    interactive: bool = False
    cap_add: tuple[str, ...] = ()
    cap_drop: tuple[str, ...] = ()
    privileged: bool = False
    ipc_mode: str = ""
    pid_mode: str = ""
    runtime: str = ""
    devices: tuple[HostDevice | str, ...] = ()
    security_opt: tuple[str, ...] = ()
    sysctl: Map = ()

    def all_mounts(self) -> Iterator[Mount]:
        """`volumes` entries, written "source:target[:ro]", are bind mounts too."""
        for volume in self.volumes:
            source, target, flags = [*volume.split(":", 2), "", ""][:3]
            yield Mount(target, "bind", source, readonly="ro" in flags.split(","))
        yield from self.mount + self.mounts


DRIVERS: dict[str, type[ProcessOptions] | type[ContainerOptions]] = {
    "raw_exec": ProcessOptions,
    "exec": ProcessOptions,
    "docker": ContainerOptions,
    "podman": ContainerOptions,
}
_TYPES = {
    driver: {option.name: option.type for option in msgspec.structs.fields(options)}
    for driver, options in DRIVERS.items()
}


def unread_options(driver: str, config: Mapping[str, Any]) -> dict[str, str]:
    """The keys of `config` that the driver cannot read, each with the cause.

    It is empty for a driver that the agent does not have, since no agent is offered such a task.
    """
    if driver not in DRIVERS:
        return {}
    types = _TYPES[driver]
    unread = {}
    for key, value in config.items():
        if key not in types:
            unread[key] = f'the {driver} option "{key}"'
            continue
        try:
            msgspec.convert(value, types[key], strict=False)
        except msgspec.ValidationError as error:
            unread[key] = f'the {driver} option "{key}" as written ({error})'
    return unread


def escapes(driver: str, config: Mapping[str, Any], user: str = "") -> dict[str, str]:
    """What lets this task out of its isolation, in words, by the key of `config` that asks.

    The key is "" for the driver itself and for `user`. Whatever is not known to be safe counts.
    """
    found = unread_options(driver, config)
    if driver not in (*CONTAINER_DRIVERS, "exec"):
        found[""] = f"the {driver} driver"
    elif driver == "exec" and (user.partition(":")[0] in ("root", "0") or "${" in user):
        found[""] = f'the exec driver with user "{user}"'
    elif driver in CONTAINER_DRIVERS:
        for key in config.keys() - found.keys() - {"image"}:
            alone = msgspec.convert({"image": "", key: config[key]}, ContainerOptions, strict=False)
            if not _is_isolated(alone):
                found[key] = f'the {driver} option "{key}"'
    return dict(sorted(found.items()))


def escape_feature(key: str) -> Feature:
    """What a node must allow, for a key that `escapes` gives."""
    if not key:
        return Feature.RAW_EXEC
    return Feature.HOST_MOUNTS if key in ("volumes", "mount", "mounts") else Feature.PRIVILEGED


def _is_isolated(options: ContainerOptions) -> bool:
    return (
        not (options.privileged or options.devices or options.security_opt or options.sysctl)
        and not (options.pid_mode or options.runtime)
        and options.ipc_mode in ("", "private", "none")
        and options.network_mode in ("", "bridge", "host", "none", "slirp4netns")
        and {capability(name) for name in options.cap_add} <= SAFE_CAPABILITIES
        and all(mount.type == "tmpfs" or is_local(mount) for mount in options.all_mounts())
    )


def capability(name: str) -> str:
    return name.upper().removeprefix("CAP_")


def is_local(mount: Mount) -> bool:
    """Whether it binds a part of the task's own folder.

    A part of the shared folder does not count: a sibling could swap it for a link at any moment.
    """
    path = PurePosixPath(mount.source)
    inside = not path.is_absolute() and ".." not in path.parts and path.parts[:1] != ("alloc",)
    return mount.type == "bind" and inside and "${" not in mount.source


_ENV_ACTION = re.compile(r'env\s+(?:"([^"\\]*)"|`([^`]*)`)')
_TEXT_ACTION = re.compile(r'"([^"\\]*)"|`([^`]*)`|/\*.*\*/', re.DOTALL)


class UnsupportedAction(Exception):
    """A template uses more than plain text and `env`."""


def render(template: Template, source: str, variables: Mapping[str, str]) -> str:
    """Fill in `{{ env "NAME" }}`. Comments, quoted text and `{{-` trimming work as in Go."""
    left, right = template.left_delimiter or "{{", template.right_delimiter or "}}"
    parts, position, trim_next = [], 0, False
    while (start := source.find(left, position)) >= 0:
        end = source.find(right, start + len(left))
        if end < 0:
            raise UnsupportedAction(f"{left} without {right}")
        before, action = source[position:start], source[start + len(left) : end]
        before = before.lstrip() if trim_next else before
        if action[:2].rstrip() == "-":
            before, action = before.rstrip(), action[1:]
        if trim_next := action[-2:].lstrip() == "-":
            action = action[:-1]
        if found := _ENV_ACTION.fullmatch(action.strip()):
            parts += [before, variables.get(found[1] or found[2] or "", "")]
        elif found := _TEXT_ACTION.fullmatch(action.strip()):
            parts += [before, found[1] or found[2] or ""]
        else:
            raise UnsupportedAction(f"{left} {' '.join(action.split())[:60]} {right}")
        position = end + len(right)
    return "".join(parts) + (source[position:].lstrip() if trim_next else source[position:])


def unsupported_action(template: Template) -> str | None:
    """The first action of a template that the agent cannot render."""
    try:
        render(template, template.data, {})
    except UnsupportedAction as error:
        return str(error)
    return None


def can_download(artifact: Artifact) -> bool:
    checksum = artifact.options.get("checksum", "")
    return (
        artifact.source.startswith(("http://", "https://", "${"))
        and artifact.options.keys() <= {"checksum", "archive", "filename", "executable"}
        and not checksum.startswith("file:")
    )


def can_check(check: Check) -> bool:
    return check.type in ("http", "tcp")
