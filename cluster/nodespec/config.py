"""What an operator says about a machine, and how that is laid over what was detected."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from math import ceil
from typing import Any, cast

from msgspec.structs import replace

from cluster.nodespec.devices import GPU, DeviceGroup, devices_of
from cluster.nodespec.spec import ANY, HostNetwork, HostVolume, NodeSpec
from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import (
    CORES,
    CPU,
    DISK,
    MBITS,
    MEMORY,
    PORTS,
    Device,
    Items,
    Quantity,
    Resource,
)
from cluster.resources.spans import ALL_PORTS, show_spans
from cluster.resources.units import MIB
from cluster.value import Value

DEFAULT_MBITS = 1000  # As in Nomad, where a link's speed is unknown.
DYNAMIC_PORTS = Intervals(((20000, 32000),))
FREQUENCY = "cpu.frequency"  # The attribute that gives the MHz of one core.


class NetworkConfig(Value, frozen=True):
    cidr: str = ""
    interface: str = ""
    reserved_ports: Intervals | None = None  # None takes the node's own.


class ClientConfig(Value, frozen=True):
    """Whatever is empty or None is left as it was detected."""

    name: str = ""
    datacenter: str = ""
    pool: str = ""
    node_class: str = ""
    meta: dict[str, str] = {}
    attributes: dict[str, str] = {}
    totals: dict[str, int] = {}  # Of cpu, memory, disk and mbits.
    reserved: dict[str, int] = {}
    milli_cores: int | None = None  # Mesos `cpus`.
    cores: Intervals | None = None
    reserved_cores: Intervals = Intervals()
    reservable_cores: Intervals | None = None  # The others are shared, but never pinned.
    ports: Intervals | None = None
    dynamic_ports: Intervals | None = None
    reserved_ports: Intervals = Intervals()
    gpus: int | None = None  # Mesos `gpus`: how many of the detected cards to offer.
    resources: dict[str, Resource] = {}
    devices: tuple[DeviceGroup, ...] = ()
    networks: dict[str, NetworkConfig] = {}
    volumes: dict[str, HostVolume] = {}
    notices: tuple[str, ...] = ()
    place: Place = Place()
    # Only an agent reads the rest.
    data_dir: str = ""
    servers: tuple[str, ...] = ()
    network_interface: str = ""
    options: dict[str, str] = {}
    plugins: dict[str, dict[str, Any]] = {}  # The body of each plugin's `config` block.


def capacity(
    *, cores: int, cpu_mhz: int, memory_mib: int, disk_mib: int, mbits: int = 0
) -> dict[str, Resource]:
    """The built-in resources of a machine."""
    return {
        CPU: Quantity(cpu_mhz),
        MEMORY: Quantity(memory_mib),
        DISK: Quantity(disk_mib),
        MBITS: Quantity(mbits or DEFAULT_MBITS),
        CORES: Items(Intervals(((0, cores - 1),))),
        PORTS: Items(ALL_PORTS, automatic=DYNAMIC_PORTS),
    }


def quantity_of(resources: Mapping[str, Resource], built_in: str) -> Quantity:
    return cast(Quantity, resources.get(built_in, Quantity(0)))


def items_of(resources: Mapping[str, Resource], built_in: str) -> Items:
    return cast(Items, resources.get(built_in, Items(Intervals())))


def core_mhz(resources: Mapping[str, Resource]) -> int:
    return quantity_of(resources, CPU).amount // max(1, items_of(resources, CORES).values.size)


def capacity_attributes(resources: Mapping[str, Resource]) -> dict[str, str]:
    """The attributes that follow from a node's size, under Nomad's names."""
    cpu, cores = quantity_of(resources, CPU), items_of(resources, CORES)
    return {
        "cpu.numcores": str(cores.values.size),
        "cpu.reservablecores": str(cores.usable.size),
        FREQUENCY: str(core_mhz(resources)),
        "cpu.totalcompute": str(cpu.amount),
        "cpu.usablecompute": str(cpu.usable),
        "memory.totalbytes": str(quantity_of(resources, MEMORY).amount * MIB),
    }


def books_cards(spec: NodeSpec) -> bool:
    """A node that declares its own `gpu` resource leaves its cards to the jobs."""
    return GPU not in spec.resources


def with_bookable_devices(spec: NodeSpec) -> NodeSpec:
    if books_cards(spec):
        return spec
    return replace(spec, devices=tuple(device for device in spec.devices if device.type != GPU))


def configured(
    detected: NodeSpec, config: ClientConfig, interfaces: Mapping[str, Sequence[str]]
) -> NodeSpec:
    """The node that a machine offers. `interfaces` gives each network interface's addresses."""
    name = config.name or detected.name
    try:
        resources = detected.resources | _built_ins(detected.resources, config) | config.resources
        devices = devices_of(name, config.devices, _offered(detected.devices, config.gpus))
        networks = _networks(detected, config, interfaces, resources)
    except ValueError as error:
        raise InvalidInput(Problem(f'node "{name}": {error}', config.place)) from None
    attributes = {f"driver.{driver}": "1" for driver in detected.drivers if driver != ANY}
    attributes |= detected.attributes | capacity_attributes(resources)
    if config.milli_cores is not None:  # Half a core is as fast as a whole one.
        attributes[FREQUENCY] = str(core_mhz(detected.resources))
    absent = [
        f'host_network "{network}" matches no address of this machine, so it is not offered'
        for network in config.networks
        if network not in networks
    ]
    spec = replace(
        detected,
        name=name,
        datacenter=config.datacenter or detected.datacenter,
        pool=config.pool or detected.pool,
        node_class=config.node_class or detected.node_class,
        attributes=attributes | config.attributes,
        meta=detected.meta | config.meta,
        resources=resources,
        devices=devices,
        networks=detected.networks | networks,
        volumes=detected.volumes | config.volumes,
        caveats=(*detected.caveats, *absent),
    )
    return with_bookable_devices(spec)


def _built_ins(detected: Mapping[str, Resource], config: ClientConfig) -> dict[str, Resource]:
    totals, reserved = dict(config.totals), dict(config.reserved)
    cores = items_of(detected, CORES)
    offered = cores.values if config.cores is None else config.cores
    if config.milli_cores is not None:
        totals[CPU] = config.milli_cores * core_mhz(detected) // 1000
        offered = offered.first(ceil(config.milli_cores / 1000))
    if missing := config.reserved_cores - offered:
        raise ValueError(f"it reserves cores that it does not have: {show_spans(missing)}")
    if config.reserved_cores:  # Their MHz goes with them.
        mhz = totals.get(CPU, quantity_of(detected, CPU).amount) // offered.size
        reserved[CPU] = reserved.get(CPU, 0) + config.reserved_cores.size * mhz

    resources: dict[str, Resource] = {}
    for name in totals | reserved:
        before = quantity_of(detected, name)
        after = Quantity(totals.get(name, before.amount), reserved.get(name, before.reserved))
        if after.reserved > after.amount:
            held, total = (after.show(name, amount) for amount in (after.reserved, after.amount))
            raise ValueError(f"it reserves {held} of {name}, and has only {total}")
        resources[name] = after
    unpinned = Intervals() if config.reservable_cores is None else offered - config.reservable_cores
    resources[CORES] = Items(offered, reserved=cores.reserved | config.reserved_cores | unpinned)
    resources[PORTS] = _ports(items_of(detected, PORTS), config)
    return resources


def _ports(detected: Items, config: ClientConfig) -> Items:
    ports = detected if config.ports is None else Items(config.ports, reserved=detected.reserved)
    if config.dynamic_ports is not None:
        ports = replace(ports, automatic=config.dynamic_ports & ports.values)
    return replace(ports, reserved=ports.reserved | config.reserved_ports)


def _offered(detected: tuple[Device, ...], gpus: int | None) -> tuple[Device, ...]:
    if gpus is None:
        return detected
    cards = [device.id for device in detected if device.type == GPU]
    if gpus > len(cards):
        raise ValueError(f"it offers gpus:{gpus}, but only {len(cards)} were detected")
    return tuple(device for device in detected if device.id not in cards[gpus:])


def _networks(
    detected: NodeSpec,
    config: ClientConfig,
    interfaces: Mapping[str, Sequence[str]],
    resources: dict[str, Resource],
) -> dict[str, HostNetwork]:
    """Also adds to `resources` the ports of each address, which its networks share."""
    counted_by = {detected.address: PORTS}
    own_ports = items_of(resources, PORTS)
    networks = {}
    for name, network in config.networks.items():
        if (address := _address(network, interfaces)) is None:
            continue
        resource = counted_by.setdefault(address, f"{PORTS}:{name}")
        reserved = own_ports.reserved if network.reserved_ports is None else network.reserved_ports
        reserved |= items_of(resources, resource).reserved
        resources[resource] = replace(own_ports, reserved=reserved)
        networks[name] = HostNetwork(address, resource)
    return networks


def _address(network: NetworkConfig, interfaces: Mapping[str, Sequence[str]]) -> str | None:
    block = ip_network(network.cidr, strict=False) if network.cidr else None
    for interface, addresses in interfaces.items():
        if fnmatchcase(interface, network.interface or "*"):
            for address in addresses:
                if block is None or ip_address(address) in block:
                    return address
    return None
