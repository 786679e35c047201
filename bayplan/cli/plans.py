"""A plan as text: what changes, where each instance goes, and why the rest cannot."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec

from bayplan.cli.diffs import show_diff
from bayplan.cli.output import (
    SHORT_LIST,
    Cell,
    Tone,
    Toned,
    heading,
    notices,
    paragraph,
    say,
    status,
    table,
    tally,
)
from cluster.resources.booking import HeldCard
from cluster.resources.kinds import CORES
from cluster.resources.spans import show_spans
from cluster.resources.units import show_mib
from cluster.words import MAX_LISTED, counted, instance_name
from scheduling.engine.result import (
    Existing,
    Placement,
    Plan,
    Reason,
    Stop,
    StopCause,
    Unplaced,
    Verdict,
)
from scheduling.jobspec import FieldChange
from scheduling.jobspec.spec import JobKey

T = TypeVar("T", Placement, Existing, Stop)

_RESOURCE_VARIABLE = "NOMAD_RESOURCE_"
_CAUSES = {
    StopCause.REMOVED: "no longer wanted",
    StopCause.REPLACED: "replaced",
    StopCause.MOVED: "moved",
    StopCause.PREEMPTED: "preempted",
}
_VERDICTS = {
    Verdict.WAITING: "starts by itself when there is room",
    Verdict.NEVER: "would not fit even in an empty cluster",
}


def plan_from(reply: object) -> Plan:
    return msgspec.convert(reply, Plan)


def show_plan(
    plan: Plan, *, about: str = "", diff: Sequence[FieldChange] = (), verbose: bool = False
) -> None:
    name = Toned(f'Job "{JobKey(plan.namespace, plan.job)}"', "strong")
    say(name, Toned(f" ({about})" if about else "", "faint"), ": ", summary(plan))
    if diff:
        heading("Changes")
        show_diff(diff)
    _section("Place", plan.placed, lambda each: _placed(each, verbose), verbose)
    _section("Update in place", plan.updated, _updated, verbose)
    _section("Stop", plan.stopped, _stopped, verbose)
    _section("Preempt", plan.preempted, _preempted, verbose)
    show_unplaced(plan.unplaced)
    if plan.notices:
        say()
        notices(plan.notices)


def summary(plan: Plan) -> str:
    counts = {
        "to place": len(plan.placed),
        "to update in place": len(plan.updated),
        "to stop": len(plan.stopped),
        "to preempt": len(plan.preempted),
        "left for later steps": plan.deferred,
        "unchanged": plan.unchanged,
        "not placed": sum(group.count for group in plan.unplaced),
    }
    return tally(counts) or "nothing to do"


def show_unplaced(unplaced: Sequence[Unplaced]) -> None:
    if unplaced:
        say()
        say(Toned("Warning: not everything can be placed", "caution"))
    for group in unplaced:
        what = f"  {counted(group.count, 'instance')} of {group.group}: "
        say(what, status(group.verdict), Toned(f" ({_VERDICTS[group.verdict]})", "faint"))
        if group.kept:
            say(f"    Meanwhile {group.kept:,} will run on unchanged.")
        for reason in group.reasons:
            paragraph(f"{reason.message}{_nodes_of(reason)}", "    · ")


def _nodes_of(reason: Reason) -> str:
    if set(reason.examples[:MAX_LISTED]) <= set(re.split(r"[\s,;]+", reason.message)):
        return ""  # The message names them.
    more = ", …" if reason.nodes > len(reason.examples) else ""
    return f" ({counted(reason.nodes, 'node')}: {', '.join(reason.examples)}{more})"


def _section(
    title: str, items: Sequence[T], row: Callable[[T], Sequence[Cell]], verbose: bool
) -> None:
    if not items:
        return
    heading(title)
    shown = items if verbose or len(items) <= SHORT_LIST + 1 else items[:SHORT_LIST]
    table(map(row, shown), indent="  ")
    if rest := len(items) - len(shown):
        nodes = counted(len({item.node for item in items}), "node")
        say(Toned(f"  and {rest:,} more, on {nodes} in all (--verbose lists them)", "faint"))


def _placed(placement: Placement, verbose: bool) -> Sequence[Cell]:
    remarks = {
        "canary": placement.canary,
        f"by fallback {placement.fallback}": placement.fallback,
        "as a replacement": placement.replaces is not None,
        "once 1 allocation has ended": len(placement.after) == 1,
        f"once {len(placement.after)} allocations have ended": len(placement.after) > 1,
    }
    return (
        Toned("+", "good"),
        instance_name(placement.group, placement.index),
        placement.node,
        "  ".join(_granted(placement, verbose)),
        Toned(", ".join(remark for remark, holds in remarks.items() if holds), "faint"),
    )


def _granted(placement: Placement, verbose: bool) -> Iterator[str]:
    """What the instance holds that has a name of its own."""
    cards = placement.booking.cards
    if verbose or len(cards) <= 2:
        yield from map(_card, cards)
    else:
        yield f"{_card(cards[0])} and {len(cards) - 1} more"
    for held in placement.booking.items:
        if held.label or held.resource == CORES:
            yield f"{held.label or CORES}={show_spans(held.items)}"
    for task in placement.tasks.values():
        for name, value in task.env.items():
            if name.startswith(_RESOURCE_VARIABLE):
                yield f"{name.removeprefix(_RESOURCE_VARIABLE)}={value}"


def _card(card: HeldCard) -> str:
    name = f"{card.id[:12]}…" if len(card.id) > 24 else card.id
    if card.whole:
        return name
    share = f"{card.thousandths / 10:g}%, " if card.thousandths else ""
    return f"{name} ({share}{show_mib(card.memory_mib)})"


def _existing(sign: str, tone: Tone, allocation: Existing, remark: str) -> Sequence[Cell]:
    name = instance_name(allocation.group, allocation.index)
    return Toned(sign, tone), name, allocation.node, Toned(remark, "faint")


def _updated(allocation: Existing) -> Sequence[Cell]:
    return _existing("~", "caution", allocation, "")


def _stopped(stop: Stop) -> Sequence[Cell]:
    return _existing("-", "bad", stop, _CAUSES[stop.cause])


def _preempted(stop: Stop) -> Sequence[Cell]:
    name = instance_name(stop.group, stop.index, JobKey(stop.namespace, stop.job))
    return Toned("-", "bad"), name, stop.node
