"""What must hold after every commit, worked out slowly and plainly from the rows alone."""

from collections import Counter, defaultdict

from cluster.models import Node
from cluster.resources.kinds import WHOLE_CARD
from scheduling import actions
from scheduling.actions import warm
from scheduling.models import Allocation, Holding, Succession


def check():
    live = list(Allocation.objects.exclude(phase="ended").exclude(job=None))
    # What may be running now must fit, and so must what will run once the stops are confirmed.
    started = [a for a in live if a.status != "blocked"]
    held = check_fit(started)
    check_fit([a for a in live if a.phase != "stopping"])
    assert set(Holding.objects.values_list("node", "resource", "item", "allocation")) == held
    check_successions(live)
    check_warm_snapshot()


def check_fit(allocations):
    """Returns each exclusive thing with its holder."""
    cluster_wide = actions.cluster_settings().resources
    nodes = {node.name: node for node in Node.objects.all()}
    amounts, holders, cards = Counter(), defaultdict(set), defaultdict(list)
    for allocation in allocations:
        for name, amount in allocation.booking.amounts.items():
            amounts["" if name in cluster_wide else allocation.node, name] += amount
        for items in allocation.booking.items:
            scope = "" if items.resource in cluster_wide else allocation.node
            for item in items.items:
                holders[scope, items.resource, str(item)].add(allocation.id)
        for card in allocation.booking.cards:
            cards[allocation.node, card.id].append(card)
            if card.whole:
                holders[allocation.node, "#devices", card.id].add(allocation.id)

    for (scope, name), amount in amounts.items():
        if amount and not (scope and nodes[scope].shortfalls):
            offered = nodes[scope].spec.resources if scope else cluster_wide
            assert amount <= offered[name].usable, f"{name} is overbooked on {scope!r}"
    for (node, card), users in cards.items():
        assert len(users) == 1 or not any(user.whole for user in users), f"{card} is mixed"
        assert sum(user.thousandths for user in users) <= WHOLE_CARD
        for device in nodes[node].spec.devices:
            assert device.id != card or sum(user.memory_mib for user in users) <= device.memory_mib
    assert all(len(ids) == 1 for ids in holders.values()), "Something is held twice"
    return {(*thing, *ids) for thing, ids in holders.items()}


def check_successions(live):
    phases = {allocation.id: allocation.phase for allocation in live}
    pairs = list(Succession.objects.values_list("predecessor", "successor"))
    assert {a.id for a in live if a.status == "blocked"} == {successor for _, successor in pairs}
    assert all(phases.get(predecessor) == "stopping" for predecessor, _ in pairs)


def contents(snapshot):
    allocations = {allocation.id: allocation for allocation in snapshot.allocations()}
    settings = dict(snapshot.resources), snapshot.scheduler, snapshot.demand
    return dict(snapshot.nodes), allocations, settings, snapshot.reservations


def check_warm_snapshot():
    """What this process remembers is what another would load."""
    assert contents(actions.view().snapshot) == contents(warm._catch_up(None).snapshot)
