"""Reading a cluster file: simulated nodes, cluster-wide resources and scheduler settings."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from cluster.features import Feature
from cluster.hcl import refusal
from cluster.hcl.blocks import Block, Record, place_of
from cluster.hcl.limits import MAX_PROBLEMS
from cluster.hcl.schema import as_map, decode
from cluster.hcl.values import to_json
from cluster.nodespec import simulated, syntax
from cluster.nodespec.client import config_of, gathering, resources_of, without
from cluster.nodespec.config import ClientConfig
from cluster.nodespec.fleet import read_fleet
from cluster.nodespec.roster import MAX_NODES, Roster
from cluster.nodespec.running import Ledger
from cluster.nodespec.source import is_json_list, read_blocks
from cluster.nodespec.spec import ANY, Algorithm, ClusterSpec, NodeSpec, Policy, SchedulerSpec
from cluster.problems import Problem
from cluster.resources.intervals import Intervals

_SCALE = 20  # An export of a large cluster is this many times what a job file may be.


def read_cluster(text: str, file: str = "", *, max_nodes: int = MAX_NODES) -> ClusterSpec:
    """Read HCL, its JSON form, or a JSON list of nodes."""
    if is_json_list(text):
        return read_fleet(text, file, max_nodes)
    root = read_blocks(text, file, syntax.CLUSTER_FILE, scale=_SCALE)
    problems: list[Problem] = []
    ours = tuple(without(b, syntax.NOMAD_ONLY) if b.type == "node" else b for b in root.blocks)
    top = decode(replace(root, blocks=ours), syntax.CLUSTER_FILE, problems)
    if problems:
        raise refusal(problems)

    resources = resources_of(top, problems, exported=True)
    roster, ledger = Roster(resources, max_nodes), Ledger(resources)
    blocks = (block for block in root.blocks if block.type == "node")
    for block, record in zip(blocks, top.get("node", ()), strict=True):
        with gathering(problems, record.place, str(block)):
            nodes = _add_nodes(record, roster, problems)
            roster.notice(record["name"], _unused_settings(block))
            _book(record, nodes, ledger, problems)
        if len(problems) >= MAX_PROBLEMS:
            break
    if problems:
        raise refusal(problems)
    return ClusterSpec(
        nodes=tuple(roster.nodes.values()),
        resources=resources,
        scheduler=_scheduler(top.get("scheduler", {})),
        allocations=tuple(ledger.allocations),
        notices=(*roster.notices, *ledger.notices),
    )


def json_form(text: str) -> Any:
    """The same cluster file in HCL's JSON form, which is several times quicker to read."""
    return to_json(as_map(read_blocks(text, "", syntax.CLUSTER_FILE, scale=_SCALE)))


def _add_nodes(record: Record, roster: Roster, problems: list[Problem]) -> list[NodeSpec]:
    config, cores = config_of(record, exported=True), record.get("cores")
    if isinstance(cores, Intervals):
        config, cores = replace(config, cores=cores), cores.size
    for name, resource in config.resources.items():
        block = record.get("resource", {}).get(name)
        with gathering(problems, block.place if block else place_of(record, "mesos_resources")):
            roster.agree(config.name, name, resource)
    count, devices = record.get("count", 1), simulated.device_groups(config)
    if count > 1 and "id" in record:
        raise ValueError(f'{count} nodes cannot have one "id"')
    first: Any = record.get("address") or simulated.address_at(len(roster.nodes))
    model = _model(record, config, cores, str(first))
    roster.make_room(model, count, devices)
    roster.notice(config.name, simulated.notices_of(config, cores))

    nodes = []
    for number in range(count):
        name = f"{config.name}-{number}" if "count" in record else config.name
        address = (
            str(first + number) if "address" in record else simulated.address_at(len(roster.nodes))
        )
        node = simulated.stamped(model, name, address, devices)
        if record.get("default_attributes") is False:
            node = replace(node, attributes=config.attributes)
        roster.add(node)
        nodes.append(node)
    return nodes


def _model(record: Record, config: ClientConfig, cores: int | None, address: str) -> NodeSpec:
    model = simulated.model_of(config, cores, tuple(record.get("drivers", [ANY])), address)
    return replace(
        model,
        id=record.get("id", ""),
        lacks=tuple(map(Feature, record.get("lacks", ()))),
        caveats=tuple(record.get("caveats", ())),
        eligible=record.get("eligible", True),
    )


def _book(record: Record, nodes: list[NodeSpec], ledger: Ledger, problems: list[Problem]) -> None:
    for allocation in record.get("allocation", ()):
        with gathering(problems, allocation.place, f'allocation "{allocation["job"]}"'):
            for node in nodes:
                ledger.book(node, allocation)


def _unused_settings(block: Block) -> list[str]:
    written = {*block.attributes, *(child.type for child in block.blocks)}
    unused = sorted(written & syntax.NOMAD_ONLY)
    return [f'Bayplan does not use the setting "{name}"' for name in unused]


def _scheduler(record: Mapping[str, Any]) -> SchedulerSpec:
    overall = _policy(record)
    return SchedulerSpec(
        algorithm=overall.algorithm or Algorithm.BINPACK,
        preemption=bool(overall.preemption),
        pools={name: _policy(pool) for name, pool in record.get("node_pool", {}).items()},
        classes={name: _policy(kind) for name, kind in record.get("node_class", {}).items()},
    )


def _policy(record: Mapping[str, Any]) -> Policy:
    algorithm = Algorithm(record["algorithm"]) if "algorithm" in record else None
    return Policy(algorithm, record.get("preemption"))
