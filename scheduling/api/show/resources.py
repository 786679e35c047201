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
from scheduling.engine.state import Allocation, Phase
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
    cards: dict[tuple[str, str], Device] = {}
    for name, resource in snapshot.resources.items():
        _add(stocks, name, resource).cluster_wide = True
    for node, entry in snapshot.nodes.items():
        for name, resource in entry.spec.resources.items():
            if not is_built_in(name):
                _add(stocks, name, resource).nodes.add(node)
        for device in entry.spec.devices:
            _add(stocks, device.name, device).nodes.add(node)
            cards[node, device.id] = device

    for allocation in snapshot.allocations():
        taken = [(n, a) for n, a in amounts.booked(allocation.booking).items() if n in stocks]
        for held in allocation.booking.cards:
            if card := cards.get((allocation.node, held.id)):
                by_memory = held.memory_mib * WHOLE_CARD // max(card.memory_mib, 1)
                taken.append(
                    (card.name, WHOLE_CARD if held.whole else held.thousandths or by_memory)
                )
        for name, amount in taken:
            stocks[name].holders[allocation.id] = allocation
            # What is stopping counts as free, as it does in a plan: a successor may have booked it.
            stocks[name].booked += amount if allocation.phase is not Phase.STOPPING else 0

    for name, waiter in _waiters(snapshot, stocks.keys()):
        stocks[name].waiters.append(waiter)
    return stocks


def _add(stocks: dict[str, _Stock], name: str, offer: Resource | Device) -> _Stock:
    stock = stocks[name] = stocks.get(name) or _Stock(offer)
    match offer:
        case Device():
            stock.total += WHOLE_CARD if offer.healthy else 0
        case Choice():
            stock.options.update(offer.options)
        case _:
            stock.total += amounts.capacity({name: offer})[name]
    return stock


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
        free=words(max(0, stock.total - stock.booked)),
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
    job, group = allocation.owner.job, allocation.owner.group
    return Holder(
        allocation.id, job.namespace, job.id, group, allocation.index, spec.name, ", ".join(what)
    )
