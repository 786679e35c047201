"""Whether a scheduler's placements are right, judged from the fleet and the jobs alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from benchmarks.client import Json
from benchmarks.workloads import Job

DISK_MB = 300  # What an instance takes when its job does not say.


class Placed(NamedTuple):
    job: str
    instance: int
    node: str
    cards: Sequence[str]


def faults(
    fleet: Sequence[Json],
    jobs: Sequence[Job],
    placements: Sequence[Placed],
    unfinished: Collection[str] = (),
) -> Iterator[str]:
    """Every broken promise. The `unfinished` jobs ran out of time, and may lack instances."""
    nodes, asked = {node["name"]: node for node in fleet}, {job.name: job for job in jobs}
    instances: defaultdict[str, list[int]] = defaultdict(list)
    booked: Counter[tuple[str, str]] = Counter()
    for placed in placements:
        job = asked[placed.job]
        instances[job.name].append(placed.instance)
        booked[placed.node, "cpu_mhz"] += job.cpu_mhz
        booked[placed.node, "memory_mb"] += job.memory_mb
        booked[placed.node, "disk_mb"] += DISK_MB
        yield from _misplaced(job, placed, nodes[placed.node])

    for job in jobs:
        found = sorted(instances[job.name])
        if len(found) != len(set(found)):
            yield f"{job.name} has an instance twice"
        elif job.name not in unfinished and found != list(range(job.instances)):
            yield f"{job.name} has {len(found)} instances of {job.instances}"
    for (node, resource), amount in booked.items():
        if amount > nodes[node][resource]:
            yield f"{node} has {amount} {resource} booked of {nodes[node][resource]}"
    for card, holders in Counter(card for placed in placements for card in placed.cards).items():
        if holders > 1:
            yield f"{card} is held {holders} times"


def _misplaced(job: Job, placed: Placed, node: Json) -> Iterator[str]:
    name = f"{job.name}[{placed.instance}]"
    if not job.node_rule.holds(node):
        yield f"{name} breaks its constraint on {placed.node}"
    allowed = {id for cards in node["devices"] if job.card_rule.holds(cards) for id in cards["ids"]}
    if len(placed.cards) != job.cards or not allowed.issuperset(placed.cards):
        yield f"{name} has the wrong cards on {placed.node}"
