"""The cluster as the engine sees it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from copy import copy
from typing import Self

from cluster.nodespec.spec import ClusterSpec, SchedulerSpec
from cluster.resources.booking import Booking, HeldCard
from cluster.resources.kinds import CPU, DISK, MEMORY, WHOLE_CARD, Quantity, Resource, is_built_in
from scheduling.engine.buckets import Buckets
from scheduling.engine.columns import Tally
from scheduling.engine.demand import Demand
from scheduling.engine.fleet import Fleet
from scheduling.engine.state import Allocation, Node, NodeStatus, Owner, Phase, Reservation
from scheduling.jobspec.spec import JobKey

BURST = "#burst"  # A column of `Snapshot.used`.
MIB, THOUSANDTHS = "mib", "thousandths"  # The columns of `Snapshot.card_load`.
_ALL_MEMORY = 2**40  # What a whole card counts as, so that no share fits beside it.
_ID_BUCKET_BITS = 6
_FORKED = (Buckets, Tally)
_COMMON = {CPU, MEMORY, DISK}


class Snapshot:
    """Mutable and not thread-safe. A fork costs microseconds, and another thread may use it.

    The columns leave out allocations that are stopping, since a successor may reserve their room.
    """

    def __init__(self) -> None:
        self.fleet = Fleet()
        self.resources: dict[str, Resource] = {}  # Cluster-wide.
        self.scheduler = SchedulerSpec()
        self.reservations: tuple[Reservation, ...] = ()
        self.demand = Demand()
        self._clear()

    def _clear(self) -> None:
        self.used = Tally(len(self.fleet))  # Amounts and numbers of items, by resource.
        self.card_load = Tally(len(self.fleet.cards))
        self._by_id, self._by_node, self._by_job = Buckets(), Buckets(), Buckets()
        self._children, self._stopping, self._by_resource = Buckets(), Buckets(), Buckets()

    @classmethod
    def of(cls, cluster: ClusterSpec) -> Self:
        snapshot = cls()
        snapshot.scheduler = cluster.scheduler
        snapshot.set_resources(cluster.resources)
        snapshot.put_nodes(
            Node(spec, NodeStatus.READY if spec.eligible else NodeStatus.INELIGIBLE)
            for spec in cluster.nodes
        )
        for number, found in enumerate(cluster.allocations, 1):
            key = JobKey(found.namespace, found.job)
            owner = Owner(key, key, found.group, foreign=True)
            snapshot.put_allocations(
                [Allocation(number, owner, found.index, found.node, found.booking, healthy=True)]
            )
        return snapshot

    def fork(self) -> "Snapshot":
        fork = Snapshot.__new__(Snapshot)
        fork.__dict__ = {
            name: part.fork() if type(part) in _FORKED else part
            for name, part in vars(self).items()
        }
        return fork

    def emptied(self) -> "Snapshot":
        """The same cluster with nothing running or reserved."""
        empty = copy(self)
        empty.reservations, empty.demand = (), Demand()
        empty._clear()
        return empty

    # Reading

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self.fleet.by_name

    def allocation(self, allocation_id: int) -> Allocation | None:
        return self._by_id[allocation_id >> _ID_BUCKET_BITS].get(allocation_id)

    def allocations(self) -> Iterator[Allocation]:
        return iter(self._by_id)

    def allocations_on(self, node: str) -> Collection[Allocation]:
        return self._by_node[node].values()

    def allocations_of(self, job: JobKey) -> Collection[Allocation]:
        return self._by_job[job].values()

    def allocations_of_family(self, family: JobKey) -> Collection[Allocation]:
        return [*self._by_job[family].values(), *self._children[family].values()]

    def stopping_on(self, node: str) -> Collection[Allocation]:
        return self._stopping[node].values()

    def holders_of(self, resource: str) -> Collection[Allocation]:
        """Who holds some of a custom resource, on any node."""
        return self._by_resource[resource].values()

    def booked(self, node: str) -> dict[str, int]:
        """How much of each of its quantities a node has given out, stopping work included."""
        resources = self.nodes[node].spec.resources
        return {
            name: sum(held.booking.amounts.get(name, 0) for held in self.allocations_on(node))
            for name, resource in resources.items()
            if isinstance(resource, Quantity)
        }

    def next_id(self) -> int:
        return 1 + max((allocation.id for allocation in self.allocations()), default=0)

    # Writing

    def set_resources(self, resources: Mapping[str, Resource]) -> None:
        self.resources = dict(resources)

    def put_nodes(self, nodes: Iterable[Node]) -> None:
        put = {node.spec.name: node for node in nodes}
        self._rearrange({n: node for n, node in put.items() if node != self.nodes.get(n)}, set())

    def remove_nodes(self, names: Iterable[str]) -> None:
        self._rearrange({}, {name for name in names if name in self.nodes})

    def put_allocations(self, allocations: Iterable[Allocation]) -> None:
        for allocation in allocations:
            old = self.allocation(allocation.id)
            if old is None:
                self.add(allocation)
            elif _footprint(old) == _footprint(allocation):
                self._file(allocation)
            else:
                self._drop(old)
                self.add(allocation)

    def remove_allocations(self, ids: Iterable[int]) -> None:
        for old in filter(None, map(self.allocation, ids)):
            self._drop(old)

    def add(self, allocation: Allocation) -> None:
        """Put in an allocation that is known to be new."""
        self._file(allocation)
        self._count(allocation, 1)

    def _file(self, allocation: Allocation) -> None:
        for buckets, key in self._filed_under(allocation):
            buckets.writable(key)[allocation.id] = allocation

    def _drop(self, allocation: Allocation) -> None:
        for buckets, key in self._filed_under(allocation):
            del buckets.writable(key)[allocation.id]
        self._count(allocation, -1)

    def _filed_under(self, allocation: Allocation) -> list[tuple[Buckets, Hashable]]:
        owner = allocation.owner
        places: list[tuple[Buckets, Hashable]] = [
            (self._by_id, allocation.id >> _ID_BUCKET_BITS),
            (self._by_node, allocation.node),
            (self._by_job, owner.job),
        ]
        if owner.family != owner.job:
            places.append((self._children, owner.family))
        if allocation.phase is Phase.STOPPING:
            places.append((self._stopping, allocation.node))
        booking = allocation.booking
        if booking.items or not _COMMON.issuperset(booking.amounts):
            places += [(self._by_resource, name) for name in _custom_names(booking)]
        return places

    def _count(self, allocation: Allocation, sign: int) -> None:
        row = self.fleet.row.get(allocation.node)
        if row is None or allocation.phase is Phase.STOPPING:
            return
        booking = allocation.booking
        self.used.add(row, booking.amounts, sign)
        for held in booking.items:
            self.used.add(row, {held.resource: held.items.size}, sign)
        if booking.burst_mib:
            self.used.add(row, {BURST: booking.burst_mib}, sign)
        if booking.cards:
            devices = enumerate(self.fleet.nodes[row].spec.devices, self.fleet.card_start.item(row))
            positions = {device.id: position for position, device in devices}
            for card in booking.cards:
                if card.id in positions:
                    mib, thousandths = load_of(card)
                    self.card_load.add(
                        positions[card.id], {MIB: mib, THOUSANDTHS: thousandths}, sign
                    )

    def _rearrange(self, put: Mapping[str, Node], removed: set[str]) -> None:
        if not put and not removed:
            return
        self.fleet, node_source, card_source = self.fleet.changed(put, removed)
        self.used = self.used.rearranged(node_source)
        self.card_load = self.card_load.rearranged(card_source)
        for name in put:
            for allocation in self.allocations_on(name):
                self._count(allocation, 1)


def load_of(card: HeldCard) -> tuple[int, int]:
    """The MiB and thousandths that a holding adds to its card."""
    return (_ALL_MEMORY, WHOLE_CARD) if card.whole else (card.memory_mib, card.thousandths)


def _footprint(allocation: Allocation) -> tuple[object, ...]:
    return allocation.node, allocation.phase, allocation.owner, allocation.booking


def _custom_names(booking: Booking) -> list[str]:
    names = {*booking.amounts, *(held.resource for held in booking.items)}
    return [name for name in names if not is_built_in(name)]
