"""What this machine offers, under Nomad's attribute names."""

import platform
import shutil
import signal
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import psutil

from cluster.nodespec.config import capacity
from cluster.nodespec.spec import NodeSpec
from cluster.problems import InvalidInput, Problem, did_you_mean
from cluster.resources.units import MIB

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
ASSUMED_CORE_MHZ = 2000  # Many ARM machines do not say.
ASSUMED_MBITS = 1000  # Nor do virtual network cards.


class Hardware(NamedTuple):
    spec: NodeSpec
    interfaces: dict[str, list[str]]


def hostname() -> str:
    return socket.gethostname()


def fingerprint(data_dir: Path, network_interface: str = "") -> Hardware:
    interfaces = _interfaces()
    if network_interface and not interfaces.get(network_interface):
        hint = did_you_mean(network_interface, interfaces)
        message = f'network_interface: this machine has no address on "{network_interface}"{hint}'
        raise InvalidInput(Problem(message))
    interface = network_interface or _default_interface()
    address = (interfaces.get(interface) or ["127.0.0.1"])[0]
    link = psutil.net_if_stats().get(interface)
    cores, disk = psutil.cpu_count() or 1, shutil.disk_usage(data_dir)
    release = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
    attributes = {
        "kernel.name": platform.system().lower(),
        "kernel.arch": platform.machine(),
        "kernel.version": platform.release(),
        "os.name": release.get("ID", platform.system().lower()),
        "os.version": release.get("VERSION_ID", ""),
        "os.signals": ",".join(sorted(known.name for known in signal.Signals)),
        "cpu.arch": ARCHITECTURES.get(platform.machine(), platform.machine()),
        "cpu.modelname": _cpu_model(),
        "unique.hostname": hostname(),
        "unique.network.ip-address": address,
        "unique.storage.bytestotal": str(disk.total),
    }
    spec = NodeSpec(
        name=hostname(),
        address=address,
        attributes={name: value for name, value in attributes.items() if value},
        resources=capacity(
            cores=cores,
            cpu_mhz=cores * _core_mhz(),
            memory_mib=psutil.virtual_memory().total // MIB,
            disk_mib=disk.total // MIB,
            mbits=link.speed if link and link.speed > 0 else ASSUMED_MBITS,
        ),
    )
    return Hardware(spec, interfaces)


def _core_mhz() -> int:
    """The top speed. The speed of the moment would change the node's size at each start."""
    with suppress(OSError, NotImplementedError, AttributeError):
        if speed := psutil.cpu_freq():
            return int(speed.max or round(speed.current, -2)) or ASSUMED_CORE_MHZ
    return ASSUMED_CORE_MHZ


def _cpu_model() -> str:
    with suppress(OSError):
        return Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].partition("\n")[0]
    return platform.processor()


def _interfaces() -> dict[str, list[str]]:
    """Each interface's addresses, IPv4 first."""
    return {
        name: [
            entry.address
            for family in (socket.AF_INET, socket.AF_INET6)
            for entry in entries
            if entry.family == family and not ip_address(entry.address).is_link_local
        ]
        for name, entries in psutil.net_if_addrs().items()
    }


def _default_interface() -> str:
    with suppress(OSError):
        routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()[1:]]
        defaults = [(int(route[6]), route[0]) for route in routes if route[7] == "00000000"]
        return min(defaults, default=(0, ""))[1]
    return ""
