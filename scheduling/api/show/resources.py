"""Custom resources and models of device, across the cluster: who holds them and who waits."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import asdict

from cluster.resources.declaration import type_of
from cluster.resources.kinds import (
    WHOLE_CARD,
    Choice,
    Device,
    Items,
    Quantity,
    Resource,
    is_built_in,
)
from cluster.resources.units import show_thousandths
from scheduling import actions
from scheduling.api.show import amounts
from scheduling.api.values.common import PageQuery
from scheduling.api.values.nodes import Holder, ResourceDetail, ResourceSummary, Waiter
from scheduling.engine import Snapshot
from scheduling.engine.cards import usable
from scheduling.engine.result import DEVICES
from scheduling.engine.state import Allocation, NodeStatus, Phase
from scheduling.jobspec.spec import JobSpec
from scheduling.models import JobVersion


@dataclass
class _Stock:
    """Devices are counted in thousandths of a card."""

    example: Resource | Device
    cluster_wide: bool = False
    nodes: set[str] = field(default_factory=set)
    total: int = 0
    booked: int = 0
    free: int = 0
    options: set[str] = field(default_factory=set)
    holders: dict[int, Allocation] = field(default_factory=dict)
    waiters: list[Waiter] = field(default_factory=list)


def summaries(snapshot: Snapshot) -> list[ResourceSummary]:
    return [_summary(name, stock) for name, stock in sorted(_take_stock(snapshot).items())]


def detail(snapshot: Snapshot, name: str, query: PageQuery) -> ResourceDetail:
    stock = _take_stock(snapshot).get(name)
    if stock is None:
        raise actions.NotFound(f'There is no custom resource or model of device "{name}".')
    holders = sorted(stock.holders.values(), key=lambda held: (held.node, held.id))
    return ResourceDetail(
        **asdict(_summary(name, stock)),
        holders=[_holder(snapshot, name, a) for a in holders[query.offset :][: query.limit]],
        waiters=stock.waiters,
    )


def _take_stock(snapshot: Snapshot) -> dict[str, _Stock]:
    stocks: dict[str, _Stock] = {}
    for name, resource in snapshot.resources.items():
        _add(stocks, name, resource, in_service=True).cluster_wide = True
    for node in snapshot.nodes.values():
        spec, ready = node.spec, node.status is NodeStatus.READY
        for name, resource in spec.resources.items():
            if not is_built_in(name):
                _add(stocks, name, resource, in_service=ready).nodes.add(spec.name)
        for device in spec.devices:
            _add(stocks, device.name, device, in_service=ready and device.healthy).nodes.add(
                spec.name
            )

    for allocation in snapshot.allocations():
        for name, amount, in_service in _taken(snapshot, allocation):
            if stock := stocks.get(name):
                stock.holders[allocation.id] = allocation
                # What is stopping is free, as it is in a plan: a successor may have booked it.
                if allocation.phase is not Phase.STOPPING:
                    stock.booked += amount
                    stock.free -= amount if in_service or stock.cluster_wide else 0

    for name, waiter in _waiters(snapshot, stocks.keys()):
        stocks[name].waiters.append(waiter)
    return stocks


def _add(
    stocks: dict[str, _Stock], name: str, offer: Resource | Device, *, in_service: bool
) -> _Stock:
    stock = stocks[name] = stocks.get(name) or _Stock(offer)
    if isinstance(offer, Choice):
        stock.options.update(offer.options)
    else:
        amount = WHOLE_CARD if isinstance(offer, Device) else amounts.capacity({name: offer})[name]
        stock.total += amount
        stock.free += amount if in_service else 0
    return stock


def _taken(snapshot: Snapshot, allocation: Allocation) -> Iterator[tuple[str, int, bool]]:
    """Each name that it holds some of, how much, and whether new work could have had that."""
    node = snapshot.nodes[allocation.node]
    ready = node.status is NodeStatus.READY
    for name, amount in amounts.booked(allocation.booking).items():
        yield name, amount, ready
    for held in allocation.booking.cards:
        for card in node.spec.devices:
            if card.id == held.id:
                by_memory = held.memory_mib * WHOLE_CARD // max(card.memory_mib, 1)
                part = WHOLE_CARD if held.whole else max(held.thousandths, by_memory)
                yield card.name, part, ready and card.healthy


def _waiters(snapshot: Snapshot, known: Set[str]) -> Iterator[tuple[str, Waiter]]:
    queue = list(actions.queue())
    wanting = [j.current_id for j in queue if any(DEVICES in u.short_of for u in j.unplaced)]
    versions = JobVersion.objects.only("spec").in_bulk(wanting)
    for job in queue:
        for left in job.unplaced:
            names = {name for name in left.short_of if name in known}
            if DEVICES in left.short_of and (version := versions.get(job.current_id)):
                names |= _models_asked(snapshot, version.spec, left.group)
            waiter = Waiter(
                job.namespace, job.name, left.group, left.count, left.verdict, job.waiting_since
            )
            yield from ((name, waiter) for name in names)


def _models_asked(snapshot: Snapshot, spec: JobSpec, group: str) -> set[str]:
    tasks = [task for each in spec.groups if each.name == group for task in each.tasks]
    fleet = snapshot.fleet
    codes, models = fleet.cards.interned("name", lambda card: card.name)
    asks = [ask for task in tasks for ask in task.resources.devices]
    asked = {code for ask in asks for code in np.unique(codes[usable(fleet, ask)]).tolist()}
    return {model for model, code in models.items() if code in asked}


def _summary(name: str, stock: _Stock) -> ResourceSummary:
    example = stock.example

    def words(amount: int) -> str:
        match example:
            case Quantity():
                return example.show(name, amount)
            case Device():
                return show_thousandths(amount)
        return str(amount) if isinstance(example, Items) else ""

    return ResourceSummary(
        name=name,
        type="device" if isinstance(example, Device) else type_of(example),
        cluster_wide=stock.cluster_wide,
        secret=isinstance(example, Items) and example.secret,
        nodes=len(stock.nodes),
        total=words(stock.total),
        booked=words(stock.booked),
        free=words(max(0, stock.free)),
        booked_fraction=min(1, stock.booked / stock.total) if stock.total else 0,
        options=sorted(stock.options),
        holder_count=len(stock.holders),
        waiting_count=sum(waiter.count for waiter in stock.waiters),
    )


def _holder(snapshot: Snapshot, name: str, allocation: Allocation) -> Holder:
    spec, booking = snapshot.nodes[allocation.node].spec, allocation.booking
    ids = {device.id for device in spec.devices if device.name == name}
    held = amounts.holds(booking, {**spec.resources, **snapshot.resources})
    if ids:
        what = [amounts.card_in_words(card) for card in booking.cards if card.id in ids]
    else:
        what = [each.what for each in held if each.resource == name]
    tally = f"{len(what)} cards: " if ids and len(what) > 1 else ""
    job, group, words = allocation.owner.job, allocation.owner.group, tally + ", ".join(what)
    return Holder(allocation.id, job.namespace, job.id, group, allocation.index, spec.name, words)
