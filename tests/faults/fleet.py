"""A fleet in which everything is scarce, and the rule that nothing may be held beyond its limit."""

from collections import defaultdict

from cluster.nodespec import read_cluster
from cluster.resources.kinds import WHOLE_CARD

POOL = "scarce"
CLUSTER = ""  # In place of a node's name, for what the whole cluster shares.

NODES = read_cluster(f"""
node "box" {{
  count     = 4
  node_pool = "{POOL}"
  cores     = 4
  memory    = 4096
  device "nvidia/gpu/L4" {{
    count  = 2
    memory = "24 GiB"
  }}
  resource "slot" {{
    type  = "range"
    begin = 1
    end   = 2
  }}
}}""").nodes
SHARED = {
    "licence": {"type": "scalar", "amount": 5},
    "address": {"type": "range", "begin": 1, "end": 5},
}
_AMOUNTS = {"licence": 5000, "memory": 4096, "gpu": WHOLE_CARD}  # Anything else has one holder.


def equip(server):
    server.http.put("/api/cluster/resources", json={"resources": SHARED}).raise_for_status()
    scheduler = {"scheduler": {"preemption": True}}
    server.http.put("/api/cluster/scheduler", json=scheduler).raise_for_status()


def thing(node, resource, item=""):
    return (CLUSTER if resource in SHARED else node, resource, str(item))


class Tally:
    """Who holds what, at one moment. A claim is a dict from things to amounts."""

    def __init__(self):
        self.full = set()  # The resources that have been used up at some time.
        self._claims = {}
        self._holders = defaultdict(dict)

    def hold(self, holder, claim):
        self.release(holder)
        self._claims[holder] = claim
        for held, amount in claim.items():
            self._holders[held][holder] = amount

    def release(self, holder):
        for held in self._claims.pop(holder, ()):
            del self._holders[held][holder]

    def excesses(self, holders):
        """Words for each thing of these holders that is beyond its limit."""
        for held in sorted({held for holder in holders for held in self._claims.get(holder, ())}):
            _, resource, item = held
            total, limit = sum(self._holders[held].values()), _AMOUNTS.get(resource, 1)
            if total >= limit:
                self.full.add(resource)
            if total > limit:
                fault = "held twice" if item else "overbooked"
                yield f"{' '.join(filter(None, held))} is {fault}: {self._holders[held]}"
