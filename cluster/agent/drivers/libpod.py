"""An Engine API container in Podman's own form.

Podman is given a card by its CDI name. Its Engine API takes that name for a path, and Podman 4
passes over a device request in silence, so a container with a card is created through Podman's own
API. All else that is done with it goes through the Engine API.
"""

from typing import Any

from cluster.agent.drivers.base import CannotStart
from cluster.agent.drivers.container_spec import ENGINE_LOG_BYTES

CREATE = "/v4.0.0/libpod/containers/create"
NETWORK_MODES = ("", "bridge", "host", "none", "slirp4netns", "pasta", "container", "ns")


def needs_libpod(spec: dict[str, Any]) -> bool:
    return any("=" in device["PathOnHost"] for device in spec["HostConfig"].get("Devices", ()))


def libpod_spec(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    host = spec["HostConfig"]
    memory = {"limit": "Memory", "swap": "MemorySwap", "reservation": "MemoryReservation"}
    translated = {
        "name": name,
        "image": spec["Image"],
        "entrypoint": spec.get("Entrypoint"),
        "command": spec.get("Cmd"),
        "env": dict(variable.split("=", 1) for variable in spec["Env"]),
        "user": spec.get("User"),
        "work_dir": spec.get("WorkingDir"),
        "hostname": spec.get("Hostname"),
        "stdin": spec.get("OpenStdin"),
        "labels": spec["Labels"],
        "init": host.get("Init"),
        "resource_limits": {
            "memory": {key: host.get(field) for key, field in memory.items()},
            "cpu": {"shares": host["CpuShares"], "cpus": host.get("CpusetCpus")},
            "pids": {"limit": host["PidsLimit"]} if "PidsLimit" in host else None,
        },
        "shm_size": host.get("ShmSize"),
        "r_limits": [
            {"type": limit["Name"], "soft": limit["Soft"] % 2**64, "hard": limit["Hard"] % 2**64}
            for limit in host.get("Ulimits", ())  # Unsigned here, so -1 becomes the largest.
        ],
        "devices": [{"path": ":".join(filter(None, each.values()))} for each in host["Devices"]],
        "read_only_filesystem": host.get("ReadonlyRootfs"),
        "privileged": host.get("Privileged"),
        "cap_add": host.get("CapAdd"),
        "cap_drop": host.get("CapDrop"),
        "selinux_opts": [_label(option) for option in host.get("SecurityOpt", ())],
        "ipcns": _namespace(host.get("IpcMode", "")),
        "pidns": _namespace(host.get("PidMode", "")),
        "oci_runtime": host.get("Runtime"),
        "sysctl": host.get("Sysctls"),
        "log_configuration": {"driver": "k8s-file", "size": ENGINE_LOG_BYTES},
        **_files(host),
        **_network(host),
    }
    return {key: value for key, value in translated.items() if value} | {"httpproxy": False}


def _files(host: dict[str, Any]) -> dict[str, Any]:
    mounts = [
        {"type": "bind", "source": source, "destination": target, "options": ["rbind", mode]}
        for source, target, mode in (bind.split(":") for bind in host["Binds"])
    ]
    volumes = []
    for mount in host.get("Mounts", ()):
        target, options = mount["Target"], ["ro" if mount["ReadOnly"] else "rw"]
        if mount["Type"] == "volume":
            volumes.append({"Name": mount["Source"], "Dest": target, "Options": options})
        else:
            tmpfs = {"type": "tmpfs", "source": "tmpfs"}
            mounts.append(tmpfs | {"destination": target, "options": options})
    return {"mounts": mounts, "volumes": volumes}


def _network(host: dict[str, Any]) -> dict[str, Any]:
    mode = host.get("NetworkMode", "")
    named = mode.partition(":")[0] not in NETWORK_MODES
    return {
        "netns": _namespace("bridge" if named else mode),
        "Networks": {mode: {}} if named else None,
        "portmappings": [
            {
                "host_ip": outside["HostIp"],
                "host_port": int(outside["HostPort"]),
                "container_port": int(inside.partition("/")[0]),
                "protocol": inside.partition("/")[2],
            }
            for inside, bindings in host.get("PortBindings", {}).items()
            for outside in bindings
        ],
        "dns_server": host.get("Dns"),
        "dns_search": host.get("DnsSearch"),
        "hostadd": host.get("ExtraHosts"),
    }


def _namespace(written: str) -> dict[str, str] | None:
    mode, _, value = written.partition(":")
    return {"nsmode": "path" if mode == "ns" else mode, "value": value} if mode else None


def _label(option: str) -> str:
    if not option.startswith("label="):
        raise CannotStart(f'On Podman, a task with a card cannot have security_opt "{option}"')
    return option.removeprefix("label=")
