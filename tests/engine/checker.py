"""A slow and obvious second opinion. It shares no logic with the engine."""

from collections import Counter
from itertools import combinations, product

from cluster.resources.kinds import Choice, Items, Quantity
from scheduling.engine.state import Phase


def check_nothing_is_overbooked(snapshot, allocations):
    amounts, items, cards = Counter(), Counter(), {}
    for allocation in allocations:
        for name, amount in allocation.booking.amounts.items():
            amounts[_scope(snapshot, allocation.node, name), name] += amount
        for held in allocation.booking.items:
            scope = _scope(snapshot, allocation.node, held.resource)
            items.update((scope, held.resource, item) for item in held.items)
        for held in allocation.booking.cards:
            cards.setdefault((allocation.node, held.id), []).append(held)
    for (scope, name), amount in amounts.items():
        assert amount <= _offered(snapshot, scope)[name].usable, (scope, name)
    for (scope, name, item), holders in items.items():
        assert holders == 1, (scope, name, item)
        assert item in _offered(snapshot, scope)[name].usable, (scope, name, item)
    for (node, card_id), holdings in cards.items():
        device = next(it for it in snapshot.nodes[node].spec.devices if it.id == card_id)
        parts = [(held.whole, held.memory_mib, held.thousandths) for held in holdings]
        assert _card_holds(device, parts), (node, card_id)


def fits(snapshot, job, node_name, allocations):
    """Whether one more instance fits. It knows only what the random jobs ask for."""
    group, node = job.groups[0], snapshot.nodes[node_name]
    spec, kept = node.spec, [it for it in allocations if it.phase is not Phase.STOPPING]
    here = [it for it in kept if it.node == node_name]
    mine = [it for it in here if it.owner.job == job.key and it.phase is Phase.WANTED]
    asks = [task.resources for task in group.tasks]
    if (
        node.status != "ready"
        or any(spec.meta["rack"] == rule.right for rule in group.constraints)
        or any(len(mine) >= rule.limit for rule in group.distinct)
        or any(ask.memory_max_mib > spec.resources["memory"].usable for ask in asks)
    ):
        return False

    wanted = Counter(cpu=sum(a.cpu_mhz for a in asks), memory=sum(a.memory_mib for a in asks))
    named = [("ports", port.static) for port in group.network.ports if port.static]
    for name, written in (pair for ask in asks for pair in ask.custom.items()):
        resource = (spec.resources | snapshot.resources).get(name)
        if resource is None or (isinstance(resource, Choice) and written not in resource.options):
            return False
        if isinstance(written, tuple):
            named += [(name, int(item)) for item in written]
            wanted[name] += len(written)
        elif not isinstance(resource, Choice):
            wanted[name] += round(float(written) * (1000 if isinstance(resource, Quantity) else 1))

    for name in {*wanted, *(name for name, _ in named)}:
        resource = (spec.resources | snapshot.resources)[name]
        holders = [it.booking for it in (kept if name in snapshot.resources else here)]
        if isinstance(resource, Items):
            taken = [i for b in holders for h in b.items if h.resource == name for i in h.items]
            taken += (names := [item for of, item in named if of == name])
            if len(set(taken)) < len(taken) or any(item not in resource.usable for item in names):
                return False
            if len(taken) - len(names) + wanted[name] > resource.usable.size:
                return False
        elif sum(b.amounts.get(name, 0) for b in holders) + wanted[name] > resource.usable:
            return False
    return _cards_fit(spec, [device for ask in asks for device in ask.devices], here)


def _cards_fit(spec, asks, here):
    held = [card for it in here for card in it.booking.cards]
    suitable = [[d for d in spec.devices if d.name.startswith(ask.name)] for ask in asks]
    ways = product(*(combinations(s, a.count) for s, a in zip(suitable, asks, strict=True)))

    def parts(device, way):
        old = [(it.whole, it.memory_mib, it.thousandths) for it in held if it.id == device.id]
        return old + [
            (
                not (ask.memory_mib or ask.thousandths),
                ask.memory_mib or device.memory_mib * ask.thousandths // 1000,
                ask.thousandths,
            )
            for ask, chosen in zip(asks, way, strict=True)
            if device in chosen
        ]

    return any(all(_card_holds(d, parts(d, way)) for d in spec.devices) for way in ways)


def _card_holds(device, parts):
    if any(whole for whole, _, _ in parts):
        return len(parts) == 1
    return sum(p[1] for p in parts) <= device.memory_mib and sum(p[2] for p in parts) <= 1000


def _scope(snapshot, node, name):
    return None if name in snapshot.resources else node


def _offered(snapshot, scope):
    return snapshot.resources if scope is None else snapshot.nodes[scope].spec.resources
