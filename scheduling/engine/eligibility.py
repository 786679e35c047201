"""Where a group may run, whether or not there is room for it now."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from cluster.features import Feature
from cluster.nodespec.spec import ANY
from cluster.resources.kinds import MEMORY, Choice, Device, Items
from cluster.resources.units import show_mib
from cluster.value import Value
from cluster.words import listed
from scheduling.engine.asks import DEFAULT_NETWORK, Ask, CardAsk, kind_of
from scheduling.engine.attributes import is_reference, node_attribute
from scheduling.engine.cards import matching
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.findings import Finding
from scheduling.engine.fleet import Fleet, capacity_of
from scheduling.engine.state import Node, NodeStatus
from scheduling.jobspec.spec import Constraint, DeviceAsk, Fallback, Group, JobSpec, Need

ALL_POOLS = "all"
_ONLY_STARS = str.maketrans({"?": "[?]", "[": "[[]"})  # Nomad's patterns have no other wildcard.


class Check(NamedTuple):
    """One rule, and who passes it."""

    passed: Mask  # (nodes,)
    rule: str
    found: Callable[[Node], Finding]  # What a node that fails has instead.
    nearness: Ints | None = None  # (nodes,) higher is a nearer miss


class _Terms(Value, frozen=True):
    """All that the checks read of a group, so groups that agree on it can share their answer."""

    datacenters: tuple[str, ...]
    tiers: tuple[Fallback, ...]
    constraints: tuple[Constraint, ...]  # In every tier.
    drivers: tuple[str, ...]
    needs: tuple[Need, ...]
    volumes: tuple[tuple[str, bool], ...]  # (source, whether read-only will do)
    networks: tuple[str, ...]
    kinds: tuple[tuple[str, str], ...]
    options: tuple[tuple[str, str], ...]
    cards: tuple[CardAsk, ...]
    memory_max_mib: int
    maybe_secret: tuple[tuple[str, bool], ...]


class Eligibility:
    """Tier 0 is the group as written, and each `fallback` block is a later tier."""

    def __init__(self, fleet: Fleet, job: JobSpec, group: Group, ask: Ask, index: int = 0) -> None:
        volumes = group.volumes.values()
        self._fleet = fleet
        self._terms = _Terms(
            job.datacenters,
            (Fallback(job.node_pool, group.constraints), *group.fallbacks),
            group.fixed_constraints,
            tuple([task.driver for task in group.tasks]),
            group.needs,
            tuple([(v.source_for(index), v.read_only) for v in volumes if v.type == "host"]),
            tuple([item.network for item in ask.on_node.items]),
            tuple(ask.kinds.items()),
            ask.options,
            ask.on_node.cards,
            ask.memory_max_mib,
            ask.maybe_secret,
        )
        self.masks: list[Mask] = fleet.nodes.derived(self._terms, self._masks)
        self.qualified = reduce(or_, self.masks)

    def tiers(self) -> list[list[Check]]:
        fleet, terms = self._fleet, self._terms
        common = [
            *(_constraint(fleet, rule) for rule in terms.constraints),
            *(_driver(fleet, name) for name in dict.fromkeys(terms.drivers)),
            *(_feature(fleet, need) for need in terms.needs),
            *(_volume(fleet, *volume) for volume in terms.volumes),
            *_offers(fleet, terms),
            *(_secret(fleet, name, is_shared) for name, is_shared in terms.maybe_secret),
        ]
        return [
            [
                _datacenter(fleet, terms.datacenters),
                _pool(fleet, tier.node_pool or terms.tiers[0].node_pool),
                *(_constraint(fleet, rule) for rule in tier.constraints),
                *common,
            ]
            for tier in terms.tiers
        ]

    def tier_of(self, row: int) -> int:
        return next(tier for tier, mask in enumerate(self.masks) if mask[row])

    def _masks(self) -> list[Mask]:
        return [reduce(and_, (check.passed for check in checks)) for checks in self.tiers()]


def in_service(fleet: Fleet, statuses: tuple[NodeStatus, ...] = (NodeStatus.READY,)) -> Check:
    return Check(
        fleet.where("status", lambda node: node.status, statuses, statuses.__contains__),
        "the node takes no new work",
        lambda node: Finding(verb="is", after=node.status.replace("_", " ")),
    )


def _has(what: str | None) -> Finding:
    return Finding(verb="has", after="none" if what is None else f'"{what}"')


def _lacks(_node: Node) -> Finding:
    return Finding("not on")


def _cannot(_node: Node) -> Finding:
    return Finding("not possible on")


def _datacenter(fleet: Fleet, patterns: tuple[str, ...]) -> Check:
    def test(name: str) -> bool:
        return any(fnmatchcase(name, pattern.translate(_ONLY_STARS)) for pattern in patterns)

    return Check(
        fleet.where("datacenter", lambda node: node.spec.datacenter, patterns, test),
        f"needs datacenter {' or '.join(patterns)}",
        lambda node: Finding(verb="is", after=f"in {node.spec.datacenter}"),
    )


def _pool(fleet: Fleet, pool: str) -> Check:
    return Check(
        fleet.where("pool", lambda node: node.spec.pool, pool, lambda it: pool in (it, ALL_POOLS)),
        f'needs node pool "{pool}"',
        lambda node: Finding(verb="is", after=f'in "{node.spec.pool}"'),
    )


def _constraint(fleet: Fleet, rule: Constraint) -> Check:
    reference = rule.left if is_reference(rule.left) else rule.right
    return Check(
        fleet.passing(rule),
        f"constraint {rule}",
        lambda node: _has(node_attribute(node.spec, reference)),
    )


def _driver(fleet: Fleet, name: str) -> Check:
    passed = fleet.where(
        "drivers", lambda node: node.spec.drivers, name, lambda has: name in has or ANY in has
    )
    return Check(passed, f'needs the "{name}" driver', _lacks)


def _feature(fleet: Fleet, need: Need) -> Check:
    feature = need.feature
    return Check(
        fleet.where("lacks", lambda node: node.spec.lacks, feature, lambda it: feature not in it),
        f"{need.what} ({need.place})" if str(need.place) else need.what,
        _cannot,
    )


def _volume(fleet: Fleet, source: str, read_only: bool) -> Check:
    def read(node: Node) -> frozenset[tuple[str, bool]]:
        return frozenset((name, it.read_only) for name, it in node.spec.volumes.items())

    def test(offered: frozenset[tuple[str, bool]]) -> bool:
        return (source, False) in offered or (source, read_only) in offered

    return Check(
        fleet.where("volumes", read, (source, read_only), test),
        f'needs host volume "{source}"',
        lambda node: Finding("read-only on") if source in node.spec.volumes else _lacks(node),
    )


def _offers(fleet: Fleet, terms: _Terms) -> Iterator[Check]:
    """The node has the things asked for, though they may be in use."""
    yield from (_network(fleet, name) for name in sorted({*terms.networks} - {DEFAULT_NETWORK}))
    yield from (_resource(fleet, name, kind) for name, kind in terms.kinds)
    yield from (_option(fleet, name, option) for name, option in terms.options)
    yield from (_cards(fleet, device) for _, device in terms.cards)
    if terms.memory_max_mib > 0:
        yield _memory_max(fleet, terms.memory_max_mib)


def _network(fleet: Fleet, name: str) -> Check:
    passed = fleet.where("networks", lambda n: tuple(n.spec.networks), name, lambda it: name in it)
    return Check(passed, f'needs host network "{name}"', _lacks)


def _resource(fleet: Fleet, name: str, kind: str) -> Check:
    def read(node: Node) -> str:
        return kind_of(node.spec.resources.get(name))

    return Check(
        fleet.where(("kind", name), read, kind, lambda it: it == kind),
        f'needs resource "{name}"',
        lambda node: Finding("of another kind on") if read(node) else _lacks(node),
    )


def _secret(fleet: Fleet, name: str, is_shared: bool) -> Check:
    def is_refused(node: Node) -> bool:
        own = node.spec.resources.get(name)
        is_secret = is_shared or (isinstance(own, Items) and own.secret)
        return is_secret and Feature.SECRET_ITEMS in node.spec.lacks

    return Check(
        fleet.nodes.numbers(("secret", name, is_shared), is_refused) == 0,
        f'the secret items of "{name}"',
        _cannot,
    )


def _option(fleet: Fleet, name: str, option: str) -> Check:
    def read(node: Node) -> tuple[str, ...]:
        resource = node.spec.resources.get(name)
        return tuple(resource.options) if isinstance(resource, Choice) else ()

    return Check(
        fleet.where(("options", name), read, option, lambda options: option in options),
        f'needs {name} = "{option}"',
        lambda node: Finding(verb="offers", after=listed(read(node))),
    )


def _cards(fleet: Fleet, ask: DeviceAsk) -> Check:
    counts = fleet.nodes.derived(
        ("cards", ask.name, ask.constraints),
        lambda: fleet.count_cards(matching(fleet, ask.name, ask.constraints), fleet.everything),
    )
    narrowed = f" with {' and '.join(map(str, ask.constraints))}" if ask.constraints else ""
    hint = "" if ask.constraints or counts.any() else _model_meant(fleet, ask.name)

    def found(node: Node) -> Finding:
        count = counts[fleet.row[node.spec.name]]
        others = "" if count else listed(list(dict.fromkeys(map(_described, node.spec.devices))))
        tally = f"{ask.count} wanted, {count} matching on"
        return Finding(tally, "(it has", f"{others})") if others else Finding(tally)

    return Check(counts >= ask.count, f'device "{ask.name}"{narrowed}{hint}', found, counts)


def _model_meant(fleet: Fleet, name: str) -> str:
    """People write "H100" for the driver's "NVIDIA H100 80GB HBM3"."""
    _, models = fleet.cards.interned("name", lambda card: card.name)
    part = name.rpartition("/")[2].casefold()
    meant = sorted(f'"{model}"' for model in models if model != name and part in model.casefold())
    return f" (did you mean {listed(meant, separator=' or ')}?)" if meant else ""


def _described(device: Device) -> str:
    return device.name + f" of {show_mib(device.memory_mib)}" * bool(device.memory_mib)


def _memory_max(fleet: Fleet, mib: int) -> Check:
    memory = fleet.capacity(MEMORY)
    return Check(
        np.greater_equal(memory, min(mib, np.iinfo(np.int64).max)),
        f"memory_max of {show_mib(mib)} is more than the node's memory, largest first",
        lambda node: Finding(verb="has", after=show_mib(capacity_of(node.spec, MEMORY))),
        memory,
    )
