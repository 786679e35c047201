"""What one instance of a group needs, in the terms that this cluster counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cluster.nodespec.spec import NodeSpec
from cluster.problems import did_you_mean
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import (
    CORES,
    CPU,
    DISK,
    MBITS,
    MEMORY,
    PORTS,
    Choice,
    Items,
    Quantity,
    Resource,
    is_built_in,
)
from cluster.resources.units import MAX_THOUSANDTHS, UNITS, parse_amount
from cluster.value import Value
from scheduling.engine.fleet import core_mhz
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Node
from scheduling.jobspec.spec import DeviceAsk, Group, Network, Task

MAX_ITEMS = 4096  # In one request. Each is written into the task's environment.
DEFAULT_NETWORK = "default"
_HUGE = 2**40  # More MHz or MiB than a node has, and small enough to add up in a column.


class ItemAsk(Value, frozen=True):
    resource: str
    task: str
    count: int = 1
    named: tuple[str, ...] = ()
    within: Intervals | None = None
    label: str = ""  # Of a port.
    network: str = DEFAULT_NETWORK

    def resource_on(self, spec: NodeSpec | None) -> str:
        if spec is None or self.network == DEFAULT_NETWORK:
            return self.resource
        return spec.networks[self.network].ports


class CardAsk(NamedTuple):
    task: str
    device: DeviceAsk


class Wants(Value, frozen=True):
    """What is asked of one node, or of the cluster."""

    amounts: dict[str, int] = {}
    items: tuple[ItemAsk, ...] = ()
    cards: tuple[CardAsk, ...] = ()
    # (MHz, thousandths of a core) in each phase, when CPU depends on the speed of a node's cores.
    cpu_phases: tuple[tuple[int, int], ...] = ()

    @property
    def names(self) -> set[str]:
        return self.amounts.keys() | {ask.resource for ask in self.items}

    def cpu_mhz(self, per_core: Any) -> Any:
        """`per_core` is one node's MHz, or a column of them."""
        phases = [mhz + (milli * per_core + 999) // 1000 for mhz, milli in self.cpu_phases]
        return np.max(phases, axis=0)

    def amounts_on(self, spec: NodeSpec | None) -> dict[str, int]:
        if spec is None or not self.cpu_phases:
            return self.amounts
        return {CPU: int(self.cpu_mhz(core_mhz(spec))), **self.amounts}


class Ask(Value, frozen=True):
    on_node: Wants = Wants()
    shared: Wants = Wants()  # Cluster-wide.
    kinds: dict[str, str] = {}  # The custom resources that the node must offer: see `kind_of`.
    options: tuple[tuple[str, str], ...] = ()  # (choice, option) that the node must offer.
    maybe_secret: tuple[tuple[str, bool], ...] = ()  # (items, whether they are cluster-wide)
    memory_max_mib: int = 0  # The largest of any task.
    burst_mib: int = 0
    problems: tuple[str, ...] = ()  # Requests that no node could ever meet.
    size: int = 1  # Its tasks, devices and items, with a group's ports counted for each task.


def kind_of(resource: Resource | None) -> str:
    """Two nodes offer the same thing under one name only if this agrees."""
    if isinstance(resource, Quantity):
        return UNITS[resource.unit].dimension
    return "" if resource is None else "items" if isinstance(resource, Items) else "choice"


def resolve(snapshot: Snapshot, group: Group) -> Ask:
    custom = _CustomAsks(snapshot, group)
    phases = _phases(group)
    peak = _peak(group, phases, custom.amounts)
    items = [*_ports(group.network, ""), *custom.items]
    cards: list[CardAsk] = []
    memory_max_mib = burst_mib = 0
    for task in group.tasks:
        asked = task.resources
        items += _ports(asked.network, task.name)
        if asked.cores:
            items.append(ItemAsk(CORES, task.name, asked.cores))
        cards += [CardAsk(task.name, device) for device in asked.devices]
        if asked.memory_max_mib > 0:
            memory_max_mib = max(memory_max_mib, asked.memory_max_mib)
            burst_mib += max(0, asked.memory_max_mib - asked.memory_mib)

    cpu_phases: tuple[tuple[int, int], ...] = ()
    if any(map(_milli_cores, group.tasks)):
        peak.pop(CPU, None)
        cpu_phases = tuple(
            (sum(_built_in(task)[CPU] for task in phase), sum(map(_milli_cores, phase)))
            for phase in phases
        )
    size = len(group.tasks) * (1 + len(group.network.ports))
    if items or cards:
        size += sum(ask.count for ask in items if ask.task) + sum(ask.count for _, ask in cards)

    shared, cluster_wide = Wants(), snapshot.resources
    if cluster_wide:
        shared = Wants(
            {name: peak.pop(name) for name in list(peak) if name in cluster_wide},
            tuple(ask for ask in items if ask.resource in cluster_wide),
        )
        items = [ask for ask in items if ask.resource not in cluster_wide]
    amounts = {name: min(amount, MAX_THOUSANDTHS + 1) for name, amount in peak.items()}
    return Ask(
        on_node=Wants(amounts, tuple(items), tuple(cards), cpu_phases),
        shared=shared,
        kinds=custom.kinds,
        options=tuple(custom.options),
        maybe_secret=tuple(custom.maybe_secret),
        memory_max_mib=memory_max_mib,
        burst_mib=min(burst_mib, _HUGE),
        problems=tuple(custom.problems),
        size=size,
    )


def _peak(
    group: Group, phases: list[list[Task]], custom: Mapping[str, dict[str, int]]
) -> dict[str, int]:
    """The most of each quantity that any phase needs. `custom` is by task."""
    peak: dict[str, int] = {}
    for phase in phases:
        total = {DISK: min(group.disk_mib, _HUGE), MBITS: group.network.mbits}
        for task in phase:
            for name, amount in (_built_in(task) | custom[task.name]).items():
                total[name] = total.get(name, 0) + amount
        for name, amount in total.items():
            if amount > peak.get(name, 0):
                peak[name] = amount
    return peak


def _built_in(task: Task) -> dict[str, int]:
    asked = task.resources
    return {CPU: min(asked.cpu_mhz, _HUGE), MEMORY: asked.memory_mib, MBITS: asked.network.mbits}


def _milli_cores(task: Task) -> int:
    return min(task.resources.cores * 1000 + task.resources.milli_cores, 2**30)


def _phases(group: Group) -> list[list[Task]]:
    """The sets of tasks that can run at once. A group books its busiest."""
    phases: dict[str, list[Task]] = {"main": []}
    throughout = []
    for task in group.tasks:
        hook = task.lifecycle.hook if task.lifecycle else "main"
        if task.lifecycle and task.lifecycle.sidecar and hook == "prestart":
            throughout.append(task)
        else:
            phases.setdefault("main" if hook == "poststart" else hook, []).append(task)
    return [tasks + throughout for tasks in phases.values()]


def _ports(network: Network, task: str) -> Iterator[ItemAsk]:
    for port in network.ports:
        yield ItemAsk(
            PORTS,
            task,
            named=(str(port.static),) if port.static else (),
            within=Intervals((port.range,)) if port.range else None,
            label=port.label,
            network=port.host_network or DEFAULT_NETWORK,
        )


class _CustomAsks:
    """Reads each custom request by the kind that the cluster declares under its name."""

    def __init__(self, snapshot: Snapshot, group: Group) -> None:
        self._snapshot = snapshot
        self.amounts: dict[str, dict[str, int]] = {task.name: {} for task in group.tasks}
        self.items: list[ItemAsk] = []
        self.options: list[tuple[str, str]] = []
        self.maybe_secret: list[tuple[str, bool]] = []
        self.kinds: dict[str, str] = {}
        self.problems: list[str] = []
        for task in group.tasks:
            for name, written in task.resources.custom.items():
                try:
                    self._read(task.name, name, written)
                except ValueError as error:
                    self.problems.append(f'resource "{name}": {error}')

    def _read(self, task: str, name: str, written: str | tuple[str, ...]) -> None:
        resource = self._declaration(name)
        is_shared = name in self._snapshot.resources
        if isinstance(resource, Items):
            ask = _item_ask(task, name, written, resource)
            if not ask.count:
                return
            self.items.append(ask)
            if resource.secret or not is_shared:  # Each node says for its own.
                self.maybe_secret.append((name, is_shared))
        elif not isinstance(written, str):
            raise ValueError("only a range or a set takes a list")
        elif isinstance(resource, Choice):
            if not is_shared:
                self.options.append((name, written))
            elif written not in resource.options:
                hint = did_you_mean(written, resource.options)
                raise ValueError(f'it has no option "{written}"{hint}')
        else:
            self.amounts[task][name] = _thousandths(written, resource)
            if not self.amounts[task][name]:
                return
        if not is_shared:
            self.kinds[name] = kind_of(resource)

    def _declaration(self, name: str) -> Resource:
        """The cluster's, or else one of the kind that most nodes declare."""
        if name in self._snapshot.resources:
            return self._snapshot.resources[name]
        fleet = self._snapshot.fleet
        offers: list[Resource] = fleet.nodes.derived(
            ("offers", name), lambda: _commonest(self._snapshot.nodes, name)
        )
        if offers:
            return offers[0]
        names = fleet.nodes.interned("resources", lambda node: tuple(node.spec.resources))
        known = {known for each in names.values for known in each if not is_built_in(known)}
        hint = did_you_mean(name, known | self._snapshot.resources.keys() | {CPU, MEMORY, CORES})
        raise ValueError(f"no node declares it{hint}")


def _commonest(nodes: Mapping[str, Node], name: str) -> list[Resource]:
    offers = [node.spec.resources[name] for node in nodes.values() if name in node.spec.resources]
    counts = Counter(map(kind_of, offers))
    return sorted(offers, key=lambda offer: (-counts[kind_of(offer)], kind_of(offer)))[:1]


def _item_ask(task: str, name: str, written: str | tuple[str, ...], resource: Items) -> ItemAsk:
    if isinstance(written, tuple):
        if resource.secret:
            raise ValueError("its items are secret, so ask for a number of them, not by name")
        named = tuple(dict.fromkeys(written))
        return ItemAsk(name, task, len(named), named)
    if not written.isdecimal():
        raise ValueError("ask for a whole number of items, or name them in a list")
    if len(written) > 9 or int(written) > MAX_ITEMS:
        raise ValueError(f"one task may ask for at most {MAX_ITEMS} items")
    return ItemAsk(name, task, int(written))


def _thousandths(written: str, resource: Quantity) -> int:
    amount = parse_amount(written)
    if amount.value < 0:
        raise ValueError(f'"{written}" is negative')
    if amount.value and amount.dimension != kind_of(resource):
        counted = f"counted in {resource.unit}" if resource.unit else "a plain number"
        raise ValueError(f'it is {counted}, which "{written}" cannot be converted to')
    return amount.thousandths()
