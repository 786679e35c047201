"""Reading a Nomad client config, whose settings a cluster file's `node` block also takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from cluster.hcl import refusal
from cluster.hcl.blocks import Block, Record, place_of
from cluster.hcl.schema import Schema, decode
from cluster.hcl.values import to_json
from cluster.nodespec import syntax
from cluster.nodespec.config import DYNAMIC_PORTS, ClientConfig, NetworkConfig
from cluster.nodespec.devices import DeviceGroup, check_group
from cluster.nodespec.mesos import with_mesos
from cluster.nodespec.source import read_blocks
from cluster.nodespec.spec import HostVolume
from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.declaration import (
    BUILT_IN_UNITS,
    Declaration,
    check_custom_name,
    declared,
)
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Resource
from cluster.resources.spans import parse_ports


def read_client(text: str, file: str = "") -> ClientConfig:
    """Read a Nomad agent's config. What only Nomad uses is passed over with a notice."""
    root = read_blocks(text, file, syntax.CLIENT_FILE)
    problems: list[Problem] = []
    notices: list[str] = []
    top = decode(_readable_file(root, problems, notices), syntax.CLIENT_FILE, problems)
    if problems:
        raise refusal(problems)
    client = top.get("client", Record(Place(file)))
    config = config_of(client, exported=False)
    plugins = top.get("plugin", {})
    return replace(
        config,
        name=config.name or top.get("name", ""),
        datacenter=config.datacenter or top.get("datacenter", ""),
        data_dir=top.get("data_dir", ""),
        plugins={name: _plain(plugin.get("config", {})) for name, plugin in plugins.items()},
        notices=(*notices, *config.notices),
    )


def config_of(block: Record, *, exported: bool) -> ClientConfig:
    """The settings of a decoded `client` or `node` block."""
    problems: list[Problem] = []
    reserved = block.get("reserved", {})
    config = ClientConfig(
        name=block.get("name", ""),
        datacenter=block.get("datacenter", ""),
        pool=block.get("node_pool", ""),
        node_class=block.get("node_class", ""),
        meta=dict(block.get("meta", {})),
        attributes=dict(block.get("attributes", {})),
        totals=_totals(block, problems),
        reserved={name: reserved[name] for name in BUILT_IN_UNITS if reserved.get(name)},
        reserved_cores=reserved.get("cores", Intervals()),
        reservable_cores=block.get("reservable_cores"),
        ports=block.get("ports"),
        dynamic_ports=_dynamic_ports(block, problems),
        reserved_ports=reserved.get("reserved_ports", Intervals()),
        resources=resources_of(block, problems, exported=exported),
        devices=tuple(_device(device, problems) for device in block.get("device", ())),
        networks={
            name: NetworkConfig(**_fields(network))
            for name, network in block.get("host_network", {}).items()
        },
        volumes={
            name: HostVolume(**_fields(volume))
            for name, volume in block.get("host_volume", {}).items()
        },
        place=block.place,
        servers=tuple(block.get("servers", ())),
        network_interface=block.get("network_interface", ""),
        options=dict(block.get("options", {})),
    )
    for setting, argument in (("mesos_resources", "resources"), ("mesos_attributes", "attributes")):
        if setting in block:
            with gathering(problems):
                config = with_mesos(
                    config, **{argument: block[setting]}, place=block.places[setting]
                )
    if problems:
        raise refusal(problems)
    return config


def resources_of(block: Record, problems: list[Problem], *, exported: bool) -> dict[str, Resource]:
    resources = {}
    for name, record in block.get("resource", {}).items():
        with gathering(problems):
            check_custom_name(name, record.place)
            declaration = msgspec.convert(_fields(record), Declaration)
            places = partial(place_of, record)
            resources[name] = declared(name, declaration, exported=exported, place_of=places)
    return resources


@contextmanager
def gathering(problems: list[Problem], place: Place = Place(), about: str = "") -> Iterator[None]:
    """Note a refusal and go on. A ValueError is one about `about`, at `place`."""
    try:
        yield
    except InvalidInput as refusal:
        problems += refusal.problems
    except ValueError as error:
        problems.append(Problem(f"{about}: {error}" if about else str(error), place))


def without(block: Block, names: frozenset[str]) -> Block:
    attributes = {name: value for name, value in block.attributes.items() if name not in names}
    blocks = tuple(child for child in block.blocks if child.type not in names)
    return replace(block, attributes=attributes, blocks=blocks)


def _readable_file(root: Block, problems: list[Problem], notices: list[str]) -> Block:
    for name, place in _unknown(root, syntax.CLIENT_FILE).items():
        if name != "ports" and name in (*syntax.CLIENT.attributes, *syntax.CLIENT.blocks):
            problems.append(Problem(f'"{name}" belongs inside the client block', place))
    root = _readable(root, syntax.CLIENT_FILE, notices)
    blocks = (
        _readable(block, syntax.CLIENT, notices) if block.type == "client" else block
        for block in root.blocks
    )
    return replace(root, blocks=tuple(blocks))


def _readable(block: Block, schema: Schema, notices: list[str]) -> Block:
    """`block` without the settings that are not ours. A misspelt one of ours stays."""
    known = (*schema.attributes, *schema.blocks)
    ignored = {
        name: place
        for name, place in _unknown(block, schema).items()
        if name in syntax.NOMAD_ONLY or not get_close_matches(name, known, cutoff=0.85)
    }
    for name, place in ignored.items():
        notices.append(str(Problem(f'Bayplan does not use the setting "{name}"', place)))
    return without(block, frozenset(ignored))


def _unknown(block: Block, schema: Schema) -> dict[str, Place]:
    places = {name: attribute.place for name, attribute in block.attributes.items()}
    places |= {child.type: child.place for child in block.blocks}
    return {
        name: place
        for name, place in places.items()
        if name not in schema.attributes and name not in schema.blocks
    }


def _totals(block: Record, problems: list[Problem]) -> dict[str, int]:
    totals = {}
    for resource, settings in syntax.TOTALS.items():
        # To Nomad, 0 means "as detected".
        given = [
            name for name in settings if block.get(name) or (name == resource and name in block)
        ]
        if len(given) > 1:
            message = f'"{given[0]}" and "{given[1]}" say the same thing; keep one'
            problems.append(Problem(message, place_of(block, given[1])))
        if given:
            totals[resource] = block[given[0]]
    return totals


def _dynamic_ports(block: Record, problems: list[Problem]) -> Intervals | None:
    ports: Intervals | None = block.get("dynamic_ports")
    low, high = block.get("min_dynamic_port"), block.get("max_dynamic_port")
    if low or high:
        ((usual_low, usual_high),) = DYNAMIC_PORTS.spans
        place = place_of(block, "min_dynamic_port" if low else "max_dynamic_port")
        with gathering(problems, place, "dynamic ports"):
            if ports is not None:
                raise ValueError('they are also given as "dynamic_ports"; keep one')
            ports = parse_ports(f"{low or usual_low}-{high or usual_high}")
    return ports


def _device(record: Record, problems: list[Problem]) -> DeviceGroup:
    group = msgspec.convert(record, DeviceGroup)
    with gathering(problems):
        check_group(group, record.place)
    return group


def _fields(record: Record) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key != "name"}


def _plain(value: Any) -> Any:
    """A plugin's config with each nested block as one dict."""
    match value:
        case [dict() as only]:
            return _plain(only)
        case dict():
            return {key: _plain(item) for key, item in value.items()}
    return to_json(value)
