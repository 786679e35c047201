"""A cluster file that is a JSON list of nodes, as an inventory script would write it."""

import re
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec.structs import replace

from cluster.hcl import refusal
from cluster.hcl.limits import MAX_PROBLEMS
from cluster.nodespec import simulated
from cluster.nodespec.config import ClientConfig
from cluster.nodespec.devices import DeviceGroup
from cluster.nodespec.mesos import with_mesos
from cluster.nodespec.names import check_label
from cluster.nodespec.roster import Roster
from cluster.nodespec.spec import ANY, ClusterSpec, NodeSpec
from cluster.problems import InvalidInput, Place, Problem, did_you_mean
from cluster.resources.declaration import MAX_BUILT_IN, Declaration, declared_all
from cluster.resources.kinds import CPU, DISK, MEMORY
from cluster.value import Value

MAX_FLEET_MIB = 128

_Total = Annotated[int, msgspec.Meta(ge=0, le=MAX_BUILT_IN)]


class _Entry(Value, frozen=True, forbid_unknown_fields=True):
    name: str
    datacenter: str = "dc1"
    node_pool: str = "default"
    node_class: str = ""
    cores: int | None = None
    cpu_mhz: _Total | None = None
    memory_mb: _Total | None = None
    disk_mb: _Total | None = None
    drivers: tuple[str, ...] = (ANY,)
    attributes: dict[str, str] = {}
    meta: dict[str, str] = {}
    devices: tuple[DeviceGroup, ...] = ()
    resources: dict[str, Declaration] = {}
    mesos_resources: str = ""
    mesos_attributes: str = ""


class _Shape(Value, frozen=True):
    """The part of an entry that is costly to read, and that most nodes share with others."""

    cores: int | None
    totals: tuple[int | None, ...]
    drivers: tuple[str, ...]
    arch: str
    mesos_resources: str


_ENTRY = msgspec.json.Decoder(_Entry, strict=False)


def read_fleet(text: str, file: str, max_nodes: int) -> ClusterSpec:
    data = text.removeprefix("\ufeff").encode(errors="surrogatepass")
    roster, problems, offset = Roster({}, max_nodes), list[Problem](), 0
    for entry in map(bytes, _entries(data, file)):
        offset = data.index(entry, offset) + len(entry)
        try:
            _add(_ENTRY.decode(entry), roster)
        except (ValueError, InvalidInput) as error:
            problems.append(Problem(_explained(error), _place(data, offset - len(entry), file)))
            if len(problems) >= MAX_PROBLEMS:
                break
    if problems:
        raise refusal(problems)
    return ClusterSpec(tuple(roster.nodes.values()), notices=roster.notices)


def _entries(data: bytes, file: str) -> list[msgspec.Raw]:
    if len(data) > MAX_FLEET_MIB * 1024**2:
        raise InvalidInput(Problem(f"the file is over {MAX_FLEET_MIB} MiB", Place(file)))
    try:
        return msgspec.json.decode(data, type=list[msgspec.Raw])
    except RecursionError:
        raise InvalidInput(Problem("the file is nested too deeply", Place(file))) from None
    except msgspec.DecodeError as error:
        cause, _, byte = str(error).removesuffix(")").partition(" (byte ")
        raise InvalidInput(Problem(cause, _place(data, int(byte or len(data)), file))) from None


def _add(entry: _Entry, roster: Roster) -> None:
    totals = (entry.cpu_mhz, entry.memory_mb, entry.disk_mb)
    arch = entry.attributes.get("cpu.arch", "amd64")
    model, config = _model(_Shape(entry.cores, totals, entry.drivers, arch, entry.mesos_resources))
    labels = (
        with_mesos(ClientConfig(), "", entry.mesos_attributes).meta
        if entry.mesos_attributes
        else {}
    )
    resources = declared_all(entry.resources, {})
    if twice := resources.keys() & config.resources:
        raise ValueError(f'resource "{min(twice)}" is also in "mesos_resources"; keep one')
    config = replace(config, resources=config.resources | resources, devices=entry.devices)
    model = replace(
        model,
        datacenter=check_label("datacenter", entry.datacenter),
        pool=check_label("pool", entry.node_pool),
        node_class=entry.node_class,
        attributes=model.attributes | entry.attributes | labels,
        meta=entry.meta | labels,
        resources=model.resources | resources if resources else model.resources,
    )
    for name, resource in config.resources.items():
        roster.agree(entry.name, name, resource)
    devices = simulated.device_groups(config)
    roster.make_room(model, 1, devices)
    roster.add(
        simulated.stamped(model, entry.name, simulated.address_at(len(roster.nodes)), devices)
    )
    roster.notice(entry.name, simulated.notices_of(config, entry.cores))


@lru_cache(maxsize=256)
def _model(shape: _Shape) -> tuple[NodeSpec, ClientConfig]:
    given = zip((CPU, MEMORY, DISK), shape.totals, strict=True)
    totals = {name: total for name, total in given if total is not None}
    config = ClientConfig(totals=totals, attributes={"cpu.arch": shape.arch})
    config = with_mesos(config, shape.mesos_resources)
    return simulated.model_of(config, shape.cores, shape.drivers, simulated.address_at(0)), config


def _explained(error: Exception) -> str:
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", str(error))
    if not unknown:
        return str(error)
    return f'a node has no field "{unknown[1]}"{did_you_mean(unknown[1], _Entry.__struct_fields__)}'


def _place(data: bytes, offset: int, file: str) -> Place:
    line = data[data.rfind(b"\n", 0, offset) + 1 : offset].decode(errors="replace")
    return Place(file, data.count(b"\n", 0, offset) + 1, len(line) + 1)
