"""What an agent would have detected, made up for a node that exists only in a file."""

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, ip_network
from math import ceil

from msgspec.structs import replace

from cluster.nodespec.config import (
    ClientConfig,
    capacity,
    configured,
    core_mhz,
    items_of,
    quantity_of,
    with_bookable_devices,
)
from cluster.nodespec.devices import GPU, DeviceGroup, devices_of
from cluster.nodespec.mesos import MAX_CORES
from cluster.nodespec.names import check_label
from cluster.nodespec.spec import ANY, NodeSpec
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import CORES, CPU, MEMORY
from cluster.resources.units import show_mib

MHZ_PER_CORE = 2500
DEFAULT_CORES = 8
DEFAULT_MEMORY_MIB = 32 * 1024
DEFAULT_DISK_MIB = 100 * 1024

_FIRST_ADDRESS = IPv4Address("198.18.0.1")  # Set aside for test networks, so never a real host.
_USUAL_DRIVERS = ("docker", "exec", "java", "podman", "qemu", "raw_exec")
_KERNEL_ARCHS = {"amd64": "x86_64", "arm64": "aarch64"}
_PLATFORM = {
    "kernel.name": "linux",
    "nomad.version": "1.11.3",
    "nomad.service_discovery": "true",
    "consul.version": "1.21.0",
    "vault.version": "1.20.0",
    "plugins.cni.version.bridge": "1.7.1",
}


def address_at(position: int) -> str:
    """The address of the node at this position in a file, unless it states one."""
    return str(_FIRST_ADDRESS + position)


def model_of(
    config: ClientConfig, cores: int | None, drivers: tuple[str, ...], address: str
) -> NodeSpec:
    """What alike nodes have in common. `stamped` gives each its own name, address and devices."""
    cpu_mhz = config.totals.get(CPU)
    if cores is None and config.milli_cores is not None:
        cores = ceil(config.milli_cores / 1000)
    if cores is None:
        cores = DEFAULT_CORES if cpu_mhz is None else max(1, round(cpu_mhz / MHZ_PER_CORE))
    if not 1 <= cores <= MAX_CORES:
        raise ValueError(f"it needs from 1 to {MAX_CORES:,} cores")
    machine = NodeSpec(
        name=config.name,
        address=address,
        drivers=drivers,
        attributes=platform_attributes(drivers, config.attributes.get("cpu.arch", "amd64")),
        resources=capacity(
            cores=cores,
            cpu_mhz=cores * MHZ_PER_CORE,
            memory_mib=DEFAULT_MEMORY_MIB,
            disk_mib=DEFAULT_DISK_MIB,
        ),
    )
    return configured(machine, replace(config, devices=(), gpus=None), _interfaces(config, address))


def stamped(model: NodeSpec, name: str, address: str, devices: Iterable[DeviceGroup]) -> NodeSpec:
    networks = {
        label: replace(network, address=address) if network.address == model.address else network
        for label, network in model.networks.items()
    }
    spec = replace(
        model,
        name=check_label("node", name),
        address=address,
        attributes=own_attributes(name, address) | model.attributes,
        devices=devices_of(name, devices) if devices else (),
        networks=networks,
    )
    return with_bookable_devices(spec)


def device_groups(config: ClientConfig) -> tuple[DeviceGroup, ...]:
    if config.gpus and any(group.type == GPU for group in config.devices):
        raise ValueError('its GPUs are declared twice, as "gpus" and in a device block')
    return (*config.devices, *_cards(config.gpus or 0))


def notices_of(config: ClientConfig, cores: int | None) -> Iterator[str]:
    yield from config.notices
    if cores is None and config.milli_cores is None and CPU not in config.totals:
        yield f"no CPU is stated, so {DEFAULT_CORES} cores are assumed"
    if MEMORY not in config.totals:
        yield f"no memory is stated, so {show_mib(DEFAULT_MEMORY_MIB)} is assumed"
    if GPU in config.resources and any(group.type == GPU for group in device_groups(config)):
        yield f'a resource named "{GPU}" is declared, so GPU devices are not booked'


def platform_attributes(drivers: tuple[str, ...], arch: str) -> dict[str, str]:
    named = _USUAL_DRIVERS if ANY in drivers else drivers
    machine = {"cpu.arch": arch, "kernel.arch": _KERNEL_ARCHS.get(arch, arch)}
    return _PLATFORM | machine | {f"driver.{driver}": "1" for driver in named}


def own_attributes(name: str, address: str) -> dict[str, str]:
    return {"unique.hostname": name, "unique.network.ip-address": address}


def grown(spec: NodeSpec, config: ClientConfig) -> NodeSpec:
    """`spec`, with the cores and cards that a Mesos string offers and it does not have."""
    resources = dict(spec.resources)
    cores, wanted = items_of(resources, CORES), ceil((config.milli_cores or 0) / 1000)
    if wanted > cores.values.size:
        resources[CPU] = replace(quantity_of(resources, CPU), amount=wanted * core_mhz(resources))
        resources[CORES] = replace(cores, values=Intervals(((0, wanted - 1),)))
    cards = _cards((config.gpus or 0) - sum(device.type == GPU for device in spec.devices))
    return replace(spec, resources=resources, devices=devices_of(spec.name, cards, spec.devices))


def _cards(count: int) -> tuple[DeviceGroup, ...]:
    return (DeviceGroup(f"nvidia/{GPU}", count),) if count > 0 else ()


def _interfaces(config: ClientConfig, address: str) -> dict[str, list[str]]:
    """Interfaces on which each `host_network` finds an address."""
    interfaces = {"": [address]}
    for number, network in enumerate(config.networks.values()):
        block = ip_network(network.cidr or f"198.51.100.{number % 254 + 1}", strict=False)
        interfaces.setdefault(network.interface, []).append(str(next(iter(block.hosts()))))
    return interfaces
