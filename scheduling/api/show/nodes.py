"""Nodes."""

from collections import Counter

from msgspec.structs import asdict

from cluster.agent.protocol import Sample
from cluster.models import Node
from cluster.nodespec import node_form
from scheduling import actions
from scheduling.api.show import amounts
from scheduling.api.values.live import UsageSample
from scheduling.api.values.nodes import DrainState, NodeDetail, NodeSummary
from scheduling.engine import Snapshot
from scheduling.engine.state import NodeStatus


def no_such_node(name: str) -> actions.NotFound:
    return actions.NotFound(f'There is no node "{name}".')


def summary(node: Node, snapshot: Snapshot) -> NodeSummary:
    """The snapshot has the node's spec already, which saves unsealing the row's."""
    if node.name not in snapshot.nodes:
        raise no_such_node(node.name)
    spec, allocations = snapshot.nodes[node.name].spec, list(snapshot.allocations_on(node.name))
    capacity, booked = amounts.capacity(spec.resources), Counter[str]()
    for allocation in allocations:
        booked.update(amounts.booked(allocation.booking))
    return NodeSummary(
        name=node.name,
        status=NodeStatus(node.status),
        eligible=node.eligible,
        datacenter=node.datacenter,
        pool=node.pool,
        node_class=node.node_class,
        executor=node.executor,
        simulated=node.simulated,
        version=node.version,
        last_seen=node.last_seen,
        shortfalls=node.shortfalls,
        capacity=capacity,
        booked={name: booked[name] for name in capacity},
        cards=len(spec.devices),
        allocations=len(allocations),
    )


def detail(node: Node, snapshot: Snapshot) -> NodeDetail:
    """The forms come from the row, like the `version` that an edit of them must send back."""
    spec, drain = node.spec, actions.drain_progress(node)
    return NodeDetail(
        **asdict(summary(node, snapshot)),
        current=node_form(spec),
        detected=node_form(node.detected),
        address=spec.address,
        drivers=spec.drivers,
        networks=spec.networks,
        volumes=spec.volumes,
        caveats=spec.caveats,
        drain=DrainState(drain.total, drain.remaining, drain.deadline) if drain else None,
        lost_at=node.lost_at,
        set_aside_until=node.set_aside_until,
    )


def usage_sample(sample: Sample) -> UsageSample:
    return UsageSample(sample.at, sample.node, sample.allocations, sample.synthetic)
