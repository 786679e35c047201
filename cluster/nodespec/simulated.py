"""What an agent would have detected, made up for a node that exists only in a file."""

from collections.abc import Mapping
from ipaddress import IPv4Address, ip_network
from math import ceil

from msgspec.structs import replace

from cluster.nodespec.config import ClientConfig, core_mhz, items_of, quantity_of
from cluster.nodespec.devices import GPU, DeviceGroup, devices_of
from cluster.nodespec.spec import ANY, NodeSpec
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import CORES, CPU, Items

MHZ_PER_CORE = 2500
DEFAULT_CORES = 8
DEFAULT_MEMORY_MIB = 32 * 1024
DEFAULT_DISK_MIB = 100 * 1024

_FIRST_ADDRESS = IPv4Address("198.18.0.1")  # Set aside for test networks, so never a real host.
_USUAL_DRIVERS = ("docker", "exec", "java", "podman", "qemu", "raw_exec")
_PLATFORM = {
    "kernel.name": "linux",
    "kernel.arch": "x86_64",
    "cpu.arch": "amd64",
    "nomad.version": "1.11.3",
    "nomad.service_discovery": "true",
    "consul.version": "1.21.0",
    "vault.version": "1.20.0",
    "plugins.cni.version.bridge": "1.7.1",
}


def address_at(position: int) -> str:
    """The address of the node at this position in a file, unless it states one."""
    return str(_FIRST_ADDRESS + position)


def platform_attributes(drivers: tuple[str, ...]) -> dict[str, str]:
    named = _USUAL_DRIVERS if ANY in drivers else drivers
    return _PLATFORM | {f"driver.{driver}": "1" for driver in named}


def own_attributes(name: str, address: str) -> dict[str, str]:
    return {"unique.hostname": name, "unique.network.ip-address": address}


def made_up_interfaces(config: ClientConfig, address: str) -> Mapping[str, list[str]]:
    """Interfaces on which each `host_network` finds an address."""
    interfaces = {"": [address]}
    for number, network in enumerate(config.networks.values()):
        block = ip_network(network.cidr or f"198.51.100.{number % 254 + 1}", strict=False)
        interfaces.setdefault(network.interface, []).append(str(next(iter(block.hosts()))))
    return interfaces


def grown(spec: NodeSpec, config: ClientConfig) -> NodeSpec:
    """`spec`, with the cores and cards that a Mesos string offers and it does not have."""
    cores, wanted = items_of(spec.resources, CORES), ceil((config.milli_cores or 0) / 1000)
    resources = dict(spec.resources)
    if wanted > cores.values.size:
        resources[CORES] = Items(Intervals(((0, wanted - 1),)), reserved=cores.reserved)
        resources[CPU] = replace(
            quantity_of(resources, CPU), amount=wanted * core_mhz(spec.resources)
        )
    missing = (config.gpus or 0) - sum(device.type == GPU for device in spec.devices)
    cards = [DeviceGroup("nvidia/gpu", missing)] if missing > 0 else []
    return replace(spec, resources=resources, devices=devices_of(spec.name, cards, spec.devices))
