"""Says why a placer found no node, with numbers and holders."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cluster.words import MAX_LISTED, counted
from scheduling.engine.attributes import node_attribute
from scheduling.engine.columns import Ints, Mask
from scheduling.engine.eligibility import Check
from scheduling.engine.findings import Finding
from scheduling.engine.placer import MAX_PLAN_SIZE, Placer
from scheduling.engine.result import DEVICES, INSTANCES, RESERVATION, Reason
from scheduling.engine.snapshot import MIB
from scheduling.engine.spreading import Cap
from scheduling.engine.state import Node

_MAX_EXAMPLES = 5


class Cause(NamedTuple):
    reason: Reason
    short_of: str = ""  # What would have to be freed.


def causes(placer: Placer, among: Mask | None = None) -> list[Cause]:
    """The nearest misses first. A node is counted under the first rule that excludes it or,
    if none does, under each resource that it is short of."""
    fleet = placer.fleet
    if not len(fleet):
        return [Cause(Reason(0, "the cluster has no nodes"))]
    if placer.ask.problems:
        return [Cause(Reason(len(fleet), problem)) for problem in placer.ask.problems]
    left = np.ones(len(fleet), np.bool_) if among is None else among
    far: list[Cause] = []
    for tier, checks in enumerate(placer.eligibility.tiers()):
        excluded = left & ~placer.eligibility.qualified
        for check in checks:
            if (failed := excluded & ~check.passed).any():
                far.insert(
                    0, Cause(_failing(placer, check, failed, f"fallback {tier}: " * (tier > 0)))
                )
                excluded &= check.passed
    left = left & placer.eligibility.qualified
    for check, short_of in _passing_checks(placer):
        if (failed := left & ~check.passed).any():
            far.insert(0, Cause(_failing(placer, check, failed), short_of))
            left &= check.passed
    return [*_cluster_wide(placer, int(left.sum())), *_shortages(placer, left), *far]


def reasons_on(placer: Placer, row: int) -> list[str]:
    """Everything that keeps one more instance off this node."""
    if placer.ask.problems:
        return list(placer.ask.problems)
    node, eligibility = placer.fleet.nodes[row], placer.eligibility
    checks = [check for check, _ in _passing_checks(placer)]
    if not eligibility.qualified[row]:
        checks = [check for tier in eligibility.tiers() for check in tier] + checks
    failed = [check for check in checks if not check.passed[row]]
    found = [f"{check.rule}: {check.found(node).about(node.spec.name)}" for check in failed]
    if eligibility.qualified[row]:
        found += [shortage.message for shortage in placer.fit.shortages(row)]
    found += [cause.reason.message for cause in _cluster_wide(placer, 1)]
    return list(dict.fromkeys(found))


def _passing_checks(placer: Placer) -> Iterator[tuple[Check, str]]:
    """The rules that hold only for now, and what ends each."""
    yield placer.service, ""
    for cap in placer.spreading.caps:
        yield _cap_check(placer, cap), INSTANCES
    if placer.reservation:
        yield placer.reservation, RESERVATION


def _cap_check(placer: Placer, cap: Cap) -> Check:
    rule, rows = cap.rule, placer.fleet.row
    per = rule.attribute if rule.rule == "distinct_property" else "node"

    def found(node: Node) -> Finding:
        name, value = node.spec.name, node_attribute(node.spec, rule.attribute)
        if value is None:
            return Finding(verb="has", after="no such attribute")
        count = cap.counts[cap.codes[rows[name]]]
        if per == "node":
            return Finding(verb="has", after=str(count))
        return Finding(verb="is", after=f'in "{value}", which has {count}')

    return Check(
        ~cap.full, f"{rule.rule} allows {counted(rule.limit, 'instance')} per {per}", found
    )


def _failing(placer: Placer, check: Check, failed: Mask, prefix: str = "") -> Reason:
    fleet = placer.fleet
    rows, total = _nearest(failed, check.nearness), int(failed.sum())
    alike: dict[Finding, list[str]] = {}
    for row in rows[:MAX_LISTED]:
        alike.setdefault(check.found(fleet.nodes[row]), []).append(fleet.names[row])
    found = "; ".join(finding.about(*names) for finding, names in alike.items())
    if total > MAX_LISTED:
        found += f"; this rules out {counted(total - MAX_LISTED, 'more node')}"
    return Reason(total, f"{prefix}{check.rule}: {found}", tuple(fleet.names[row] for row in rows))


def _cluster_wide(placer: Placer, nodes: int) -> Iterator[Cause]:
    if placer.is_plan_full:
        limit = f"one plan holds at most {MAX_PLAN_SIZE:,} tasks, ports, devices and items"
        yield Cause(Reason(nodes, f"{limit}, and each instance has {placer.ask.size:,}"), INSTANCES)
    for message in placer.blocked:
        yield Cause(Reason(nodes, message), RESERVATION)
    grant = placer.shared.grant() if placer.shared else None
    for shortage in grant if isinstance(grant, list) else ():
        yield Cause(Reason(nodes, shortage.message), shortage.resource)


def _shortages(placer: Placer, among: Mask) -> list[Cause]:
    fleet = placer.fleet
    short = placer.room.shortfalls(fleet.everything)
    failed = {name: among & (column > 0) for name, column in short.items()}
    for row, shortages in placer.refused.items():
        for shortage in shortages:
            failed.setdefault(shortage.resource, np.zeros_like(among))[row] = among[row]
    found = []
    for name, mask in failed.items():
        if not mask.any():
            continue
        nearness = -short[name] if name in short else None
        rows = _nearest(mask, _card_nearness(placer, short[name]) if name == DEVICES else nearness)
        messages = [it.message for it in placer.fit.shortages(rows[0]) if it.resource == name]
        message = "; ".join(dict.fromkeys(messages)) or f"{name}: more is held than is declared"
        examples = tuple(fleet.names[row] for row in rows)
        found.append(Cause(Reason(int(mask.sum()), message, examples), name))
    return sorted(found, key=lambda cause: -cause.reason.nodes)


def _card_nearness(placer: Placer, cards_short: Ints) -> Ints:
    """Fewest cards short, and then the largest gap on one card."""
    fleet, load = placer.fleet, placer.draft.snapshot.card_load
    gaps = np.zeros(len(fleet), np.int64)
    np.maximum.at(gaps, fleet.card_node, fleet.card_memory() - load[MIB])
    return gaps - (cards_short << 32)


def _nearest(mask: Mask, nearness: Ints | None) -> list[int]:
    rows = np.flatnonzero(mask)
    if nearness is not None:
        rows = rows[np.argsort(-nearness[rows], kind="stable")]
    first: list[int] = rows[:_MAX_EXAMPLES].tolist()
    return first
