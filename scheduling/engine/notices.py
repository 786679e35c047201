"""What a person should know before applying a plan."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cluster.words import counted, listed
from scheduling.engine.result import Plan, StopCause
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import NodeStatus
from scheduling.engine.stock import staying
from scheduling.jobspec.spec import JobKey


def notices(snapshot: Snapshot, plan: Plan) -> Iterator[str]:
    if replaced := [stop for stop in plan.stopped if stop.cause is StopCause.REPLACED]:
        yield (
            f'This replaces the running job "{plan.job}": '
            f"{counted(len(replaced), 'instance')} will be stopped and started again."
        )
        olds = filter(None, (snapshot.allocation(stop.id) for stop in replaced))
        before = {(old.node, card.id) for old in olds for card in old.booking.cards}
        after = {(new.node, card.id) for new in plan.placed for card in new.booking.cards}
        if given_up := sorted(before - after):
            yield f"It gives up {listed([f'{card} on {node}' for node, card in given_up])}."
    draining = _groups_on_draining_nodes(snapshot, plan) if plan.unplaced else set()
    for left in plan.unplaced:
        if left.kept and left.group in draining:
            yield (
                f'No other node has room for {counted(left.kept, "instance")} of "{left.group}". '
                "What is still on a draining node at its deadline is stopped, and joins the queue."
            )
        elif left.kept:
            yield (
                f"The old version keeps running for {counted(left.kept, 'instance')} of "
                f'"{left.group}", since no replacement has a place.'
            )
    for tier in sorted({(it.group, it.fallback) for it in plan.placed if it.fallback}):
        number = sum((it.group, it.fallback) == tier for it in plan.placed)
        yield f'Fallback {tier[1]} is used for {counted(number, "instance")} of "{tier[0]}".'
    nodes_with = defaultdict(list)
    for name in {placement.node for placement in plan.placed}:
        for caveat in snapshot.nodes[name].spec.caveats:
            nodes_with[caveat].append(name)
    for caveat, names in sorted(nodes_with.items()):
        yield f"On {listed(sorted(names))}: {caveat}"


def held_back(plan: Plan) -> Iterator[str]:
    earlier = Counter((it.group, it.version) for it in plan.placed if it.version is not None)
    for (group, version), number in sorted(earlier.items()):
        yield (
            f'Version {version} is used for {counted(number, "instance")} of "{group}", '
            "since the rollout has failed, is paused or is not promoted yet."
        )


def _groups_on_draining_nodes(snapshot: Snapshot, plan: Plan) -> set[str]:
    stopped = {stop.id for stop in plan.stopped}
    return {
        allocation.owner.group
        for allocation in staying(snapshot.allocations_of(JobKey(plan.namespace, plan.job)))
        if allocation.id not in stopped
        and snapshot.nodes[allocation.node].status is NodeStatus.DRAINING
    }
