"""Reading a Nomad cluster. Nothing here changes it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from cluster.nodespec.spec import Algorithm, ClusterSpec, SchedulerSpec
from cluster.words import listed
from scheduling.nomad import fleet, replies
from scheduling.nomad.client import Denied, Nomad, NomadError, NotFound
from scheduling.nomad.replies import Allocation, Node, NodeStub, SchedulerConfig

EVERY_NAMESPACE = "*"
_LIVE = " or ".join(f'ClientStatus == "{it}"' for it in ("pending", "running", "unknown"))
_NAMED = 5


async def read_cluster(nomad: Nomad, namespace: str = EVERY_NAMESPACE) -> ClusterSpec:
    stubs = await nomad.listed("nodes", NodeStub)
    names = fleet.name_nodes(stubs)
    nodes = await read_nodes(nomad, names)
    running = by_node(await live_allocations(nomad, namespace))
    config = await scheduler_config(nomad)
    specs = sorted((fleet.node_spec(n, names[n.id]) for n in nodes), key=lambda spec: spec.name)

    notices = await blind_spots(nomad, namespace)
    if down := sorted(stub.name for stub in stubs if stub.id not in names):
        notices.append(f"left out, since Nomad does not have them ready: {_some(down)}")
    if renamed := sorted(names[node.id] for node in nodes if names[node.id] != node.name):
        notices.append(f"renamed, since a name must be unique and fit in a URL: {_some(renamed)}")
    if config is None:
        notices.append("the scheduler's settings were not read, which takes operator:read")
    config = config or SchedulerConfig()
    return ClusterSpec(
        nodes=tuple(specs),
        scheduler=SchedulerSpec(
            Algorithm(config.scheduler_algorithm or "binpack"), config.preempts
        ),
        allocations=tuple(a for spec in specs for a in fleet.foreign_work(spec, running[spec.id])),
        notices=tuple(notices),
    )


async def read_nodes(nomad: Nomad, ids: Iterable[str]) -> list[Node]:
    """The list of nodes has no meta and no attributes, so each takes a request."""
    nodes = []

    async def read(id: str) -> None:
        with suppress(NotFound):  # Collected since it was listed.
            nodes.append(await nomad.get(f"node/{id}", Node))

    try:
        async with asyncio.TaskGroup() as group:
            for id in ids:
                group.create_task(read(id))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return nodes


async def live_allocations(nomad: Nomad, namespace: str = EVERY_NAMESPACE) -> list[Allocation]:
    query = {"resources": True, "task_states": False, "filter": _LIVE}
    listed = await nomad.listed("allocations", Allocation, namespace=namespace, **query)
    return list({each.id: each for each in listed if each.is_live}.values())


def by_node(allocations: Iterable[Allocation]) -> defaultdict[str, list[Allocation]]:
    found = defaultdict(list)
    for allocation in allocations:
        found[allocation.node_id].append(allocation)
    return found


async def scheduler_config(nomad: Nomad) -> SchedulerConfig | None:
    with suppress(Denied):
        reply = await nomad.get("operator/scheduler/configuration", replies.SchedulerReply)
        return reply.scheduler_config
    return None


async def blind_spots(nomad: Nomad, namespace: str = EVERY_NAMESPACE) -> list[str]:
    """Nomad leaves out of a list, without a word, what a token may not read."""
    consequence = "nodes may look emptier than they are"
    known = [each.name for each in await nomad.listed("namespaces", replies.Namespace)]
    if namespace != EVERY_NAMESPACE:
        if namespace not in known:
            raise NomadError(f'Nomad has no namespace "{namespace}" that this token may read')
        return [f'only work in the namespace "{namespace}" is counted, so {consequence}']
    with suppress(NotFound):
        token = await nomad.get("acl/token/self", replies.Token)
        if token.is_limited:
            readable = f"the namespaces that this token may read ({_some(known)})"
            return [f"only work in {readable} is counted; with others in use, {consequence}"]
    return []


def _some(names: list[str]) -> str:
    return listed(names, most=_NAMED)
