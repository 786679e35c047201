"""A task as the body of the Engine API's "create container"."""

from collections.abc import Collection
from typing import Any

from cluster.agent.cgroups import core_list, cpu_shares, hard_limit_mib
from cluster.agent.drivers.base import Bind, CannotStart, Launch
from cluster.agent.environment import ISOLATED, held_gpus
from cluster.agent.options import ContainerOptions, HostDevice, capability, is_local, merged, text
from cluster.resources.units import MIB

# What the engine keeps of a container's output, for the agent to copy.
ENGINE_LOG_BYTES = 20_000_000
ENGINE_LOG = {"max-size": str(ENGINE_LOG_BYTES), "max-file": "2"}


def container_spec(
    launch: Launch, options: ContainerOptions, podman: bool, real_cards: Collection[str]
) -> dict[str, Any]:
    assignment, task = launch.attempt.assignment, launch.attempt.task
    ports = _port_bindings(launch, options)
    env = launch.env | {f"NOMAD_PORT_{label}": to for label, to in merged(options.port_map).items()}
    host: dict[str, Any] = {
        **_limits(launch, options),
        **_mounts(launch, options),
        **_devices(launch, options, podman, real_cards),
        "NetworkMode": options.network_mode,
        "PortBindings": ports,
        "Dns": options.dns_servers,
        "DnsSearch": options.dns_search_domains,
        "ExtraHosts": options.extra_hosts,
        "ReadonlyRootfs": options.readonly_rootfs,
        "Init": options.init,
        "Privileged": options.privileged,
        "CapAdd": [capability(name) for name in options.cap_add],
        "CapDrop": _dropped_capabilities(options),
        "IpcMode": options.ipc_mode,
        "PidMode": options.pid_mode,
        "Runtime": options.runtime,
        "SecurityOpt": options.security_opt,
        "Sysctls": merged(options.sysctl),
        "LogConfig": {"Type": "json-file", "Config": ENGINE_LOG},
    }
    entrypoint = options.entrypoint
    spec: dict[str, Any] = {
        "Image": image_of(options),
        "Entrypoint": [entrypoint] if entrypoint and isinstance(entrypoint, str) else entrypoint,
        "Cmd": ([options.command] if options.command else []) + list(map(text, options.args)),
        "Env": [f"{name}={value}" for name, value in env.items()],
        "User": launch.user,
        "WorkingDir": options.work_dir or options.working_dir,
        "Hostname": options.hostname,
        "OpenStdin": options.interactive,
        "ExposedPorts": {port: {} for port in ports},
        "Labels": merged(options.labels)
        | {"bayplan.allocation": assignment.uuid, "bayplan.job": assignment.job}
        | {"bayplan.group": assignment.group, "bayplan.task": task.name},
        "HostConfig": {key: value for key, value in host.items() if value},
    }
    return {key: value for key, value in spec.items() if value}


def image_of(options: ContainerOptions) -> str:
    return options.image.removeprefix("docker://").removeprefix("https://")


def _limits(launch: Launch, options: ContainerOptions) -> dict[str, Any]:
    from docker.utils import parse_bytes

    task = launch.attempt.task
    hard_mib = hard_limit_mib(task)
    ulimits = {name: value.partition(":") for name, value in merged(options.ulimit).items()}
    return {
        "Memory": (hard_mib or 0) * MIB,
        "MemorySwap": (hard_mib or 0) * MIB,  # Memory and swap together, so no swap.
        "MemoryReservation": task.memory_mib * MIB if hard_mib != task.memory_mib else 0,
        "CpuShares": cpu_shares(task),
        "CpusetCpus": core_list(task.cores),
        "PidsLimit": options.pids_limit,
        "ShmSize": parse_bytes(options.shm_size),
        "Ulimits": [
            {"Name": name, "Soft": int(soft), "Hard": int(hard or soft)}
            for name, (soft, _, hard) in ulimits.items()
        ],
    }


def _dropped_capabilities(options: ContainerOptions) -> list[str]:
    dropped = {capability(name) for name in options.cap_drop}
    added = {capability(name) for name in options.cap_add}
    if not (options.privileged or "ALL" in dropped | added):
        dropped |= {"NET_RAW"} - added
    return sorted(dropped)


def _port_bindings(launch: Launch, options: ContainerOptions) -> dict[str, list[dict[str, str]]]:
    attempt, mapped = launch.attempt, merged(options.port_map)
    visible = [port for port in attempt.assignment.ports if port.task in ("", attempt.task.name)]
    if unknown := set(options.ports) - {port.label for port in visible}:
        raise CannotStart(f'"ports" names "{min(unknown)}", which no network block declares')
    bindings: dict[str, list[dict[str, str]]] = {}
    for port in visible if options.network_mode not in ("host", "none") else ():
        if port.task or port.label in (*options.ports, *mapped):
            inside = mapped.get(port.label) or (port.to if port.to > 0 else port.port)
            for protocol in ("tcp", "udp"):
                outside = {"HostIp": port.address, "HostPort": str(port.port)}
                bindings.setdefault(f"{inside}/{protocol}", []).append(outside)
    return bindings


def _mounts(launch: Launch, options: ContainerOptions) -> dict[str, Any]:
    folder = launch.folder
    binds = [Bind(folder.host_path(place), place) for place in ISOLATED] + launch.volumes
    mounts: list[dict[str, Any]] = []
    for mount in options.all_mounts():
        if mount.type == "bind":
            if not mount.target:
                raise CannotStart(f'The volume "{mount.source}" is not of the form source:target')
            source = (
                folder.host_path(mount.source)
                if is_local(mount)
                else (folder.own / mount.source).resolve()
            )
            binds.append(Bind(source, mount.target, mount.readonly))
        else:
            entry = {"Type": mount.type, "Target": mount.target, "ReadOnly": mount.readonly}
            mounts.append(entry | ({"Source": mount.source} if mount.type == "volume" else {}))
    # Engines join these fields with ":" and ",", so one of those would add options of its own.
    paths = [str(path) for bind in binds for path in bind[:2]] + [m["Target"] for m in mounts]
    if odd := [path for path in paths if ":" in path or "," in path]:
        raise CannotStart(f'"{odd[0]}" cannot be mounted: it holds a colon or a comma')
    lines = [f"{source}:{target}:{'ro' if ro else 'rw'}" for source, target, ro in binds]
    return {"Binds": lines, "Mounts": mounts}


def _devices(
    launch: Launch, options: ContainerOptions, podman: bool, real_cards: Collection[str]
) -> dict[str, Any]:
    declared = [
        device if isinstance(device, HostDevice) else HostDevice(*device.split(":", 2))
        for device in options.devices
    ]
    if launch.attempt.assignment.manages_gpus:
        cards = [id for id in held_gpus(launch.attempt.task) if id in real_cards]
    else:
        named = launch.env.get("NVIDIA_VISIBLE_DEVICES", "").split(",") if real_cards else []
        cards = [name for name in named if name not in ("", "void", "none")]
    requests = []
    if podman:
        declared += [HostDevice(f"nvidia.com/gpu={card}", "", "") for card in cards]
    elif cards:
        requests = [{"Driver": "nvidia", "DeviceIDs": cards, "Capabilities": [["gpu"]]}]
    devices = [
        {
            "PathOnHost": device.host_path,
            "PathInContainer": device.container_path
            or (device.host_path if device.host_path.startswith("/") else ""),
            "CgroupPermissions": device.cgroup_permissions if "=" not in device.host_path else "",
        }
        for device in declared
    ]
    return {"Devices": devices, "DeviceRequests": requests}
