"""The variables that tell a task what it was given."""

import re
from collections.abc import Iterator, Mapping

from cluster.nodespec.spec import NodeSpec
from cluster.resources.booking import Booking
from cluster.resources.kinds import CORES, Choice, Items, Quantity, Resource
from cluster.resources.units import parse_amount
from cluster.taskspec import CONTAINER_DRIVERS
from scheduling.engine.fleet import core_mhz
from scheduling.jobspec.spec import Group, Network, Task

_UNSAFE = re.compile(r"[^A-Za-z0-9_.]")


def task_env(
    spec: NodeSpec,
    cluster_resources: Mapping[str, Resource],
    group: Group,
    booking: Booking,
    *,
    reveal: bool = False,
) -> dict[str, dict[str, str]]:
    """By task name. Secret items are masked unless `reveal` is set, for the task itself."""
    envs = {}
    for task in group.tasks:
        env = envs[task.name] = dict(_limits(spec, task, booking))
        if booking.items:
            env.update(_ports(spec, group.network, "", booking))
            env.update(_ports(spec, task.resources.network, task.name, booking))
        if task.resources.custom:
            env.update(_custom({**spec.resources, **cluster_resources}, task, booking, reveal))
        if booking.cards:
            env.update(_cards(spec, task, booking))
    return envs


def _limits(spec: NodeSpec, task: Task, booking: Booking) -> Iterator[tuple[str, str]]:
    asked = task.resources
    milli_cores = asked.cores * 1000 + asked.milli_cores
    yield "NOMAD_CPU_LIMIT", str(asked.cpu_mhz or -(-milli_cores * core_mhz(spec) // 1000))
    yield "NOMAD_MEMORY_LIMIT", str(asked.memory_mib)
    if asked.memory_max_mib:
        yield "NOMAD_MEMORY_MAX_LIMIT", str(asked.memory_max_mib)
    for held in booking.items:
        if (held.resource, held.task) == (CORES, task.name):
            spans = (f"{a}-{b}" if a < b else str(a) for a, b in held.items.spans)
            yield "NOMAD_CPU_CORES", ",".join(spans)


def _ports(
    spec: NodeSpec, network: Network, task: str, booking: Booking
) -> Iterator[tuple[str, str]]:
    numbers = {h.label: h.items.spans[0][0] for h in booking.items if h.label and h.task == task}
    for port in network.ports:
        number, label = numbers[port.label], _UNSAFE.sub("_", port.label)
        host_network = spec.networks.get(port.host_network)
        ip = host_network.address if host_network else spec.address
        address = f"[{ip}]:{number}" if ":" in ip else f"{ip}:{number}"
        inside = str(port.to if port.to > 0 else number)
        yield f"NOMAD_PORT_{label}", inside
        yield f"NOMAD_ALLOC_PORT_{port.label}", inside
        yield f"NOMAD_HOST_PORT_{label}", str(number)
        yield f"NOMAD_IP_{label}", ip
        yield f"NOMAD_HOST_IP_{port.label}", ip
        yield f"NOMAD_ADDR_{label}", address
        yield f"NOMAD_HOST_ADDR_{port.label}", address


def _custom(
    resources: Mapping[str, Resource], task: Task, booking: Booking, reveal: bool
) -> Iterator[tuple[str, str]]:
    held = {h.resource: h.items for h in booking.items if h.task == task.name}
    for name, written in task.resources.custom.items():
        resource, variable = resources.get(name), f"NOMAD_RESOURCE_{name}"
        if isinstance(resource, Items):
            show = resource.reveal if reveal else resource.show
            yield variable, ",".join(map(show, held.get(name, ())))
        elif isinstance(resource, Choice) and written in resource.options:
            yield variable, resource.options[str(written)]
        elif isinstance(resource, Quantity) and name in booking.amounts:
            yield variable, resource.show(name, parse_amount(str(written)).thousandths())


def _cards(spec: NodeSpec, task: Task, booking: Booking) -> Iterator[tuple[str, str]]:
    cards = [card for card in booking.cards if card.task == task.name]
    for kind in dict.fromkeys(card.type for card in cards):
        ids = dict.fromkeys(card.id for card in cards if card.type == kind)
        yield f"NOMAD_DEVICE_IDS_{_UNSAFE.sub('_', kind)}", ",".join(ids)
    gpus = [card for card in cards if card.type == "gpu"]
    if not gpus:
        return
    mib = dict.fromkeys((card.id for card in gpus), 0)
    for card in gpus:
        mib[card.id] += card.memory_mib
    other_vendors = {card.id for card in spec.devices if card.vendor != "nvidia"}
    if visible := ",".join(card_id for card_id in mib if card_id not in other_vendors):
        yield "NVIDIA_VISIBLE_DEVICES", visible
        if task.driver not in CONTAINER_DRIVERS:
            yield "CUDA_VISIBLE_DEVICES", visible
    if any(card.memory_mib and not card.whole for card in gpus):
        limits = list(map(str, mib.values()))
        yield "BAYPLAN_GPU_MEMORY_LIMIT", limits[0] if len({*limits}) == 1 else ",".join(limits)
