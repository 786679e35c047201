"""The map, and the deltas that keep a copy of it current."""

import gzip
import json
import random

import msgspec

from scheduling import actions
from scheduling.api.live import map as live_map
from scheduling.api.values.live import ReloadFrame
from scheduling.models import Ledger
from tests.api.cluster import FLEET, ONE_CARD, hcl, obey
from tests.api.replica import Replica


def changes_since(revision):
    return json.loads(msgspec.json.encode(live_map.changes_since(revision)))


def test_the_map_has_capacities_bookings_and_cards(api):
    api.run(asks='slot = 2\nbandwidth = "10 Gbps"\ndevice "nvidia/gpu" { memory = "8 GiB" }')
    whole = api.get("map")
    replica = Replica(whole)
    node, [allocation] = replica.nodes["gpu"], replica.allocations.values()

    assert node["cards"][0] == ["GPU-a", "nvidia/gpu/L4", 24576, True]
    assert (node["capacity"]["slot"], node["capacity"]["memory"]) == (2, 32768)
    assert (allocation["job"], allocation["node"], allocation["state"]) == ("web", "gpu", "pending")
    assert allocation["cards"] == [["GPU-a", False, 8192, 0]]
    assert whole["allocations"]["cards"][0][0][0] == 0  # The id is not sent twice.
    unit = whole["resources"]["bandwidth"]
    assert (allocation["amounts"]["bandwidth"] / unit["scale"], unit["unit"]) == (10, "Gbps")
    assert whole["capacity"]["matlab"] / whole["resources"]["matlab"]["scale"] == 2

    packed = api.client.get("/api/map", headers={"Accept-Encoding": "gzip"})
    assert json.loads(gzip.decompress(packed.content)) == whole


def test_deltas_from_any_revision_lead_to_the_map(api):
    chance = random.Random(7)

    def node():
        return chance.choice(["cpu-0", "cpu-1", "gpu"])

    def job():
        return chance.choice("abc")

    def post(path, **body):
        assert api.client.post(f"/api/{path}", body).status_code in (200, 404, 409)

    steps = [
        lambda: post("jobs", source=hcl(job(), count=chance.randint(1, 4))),
        lambda: post("jobs", source=hcl(job(), count=2, asks=ONE_CARD)),
        lambda: post(f"jobs/{job()}/-/stop", purge=chance.random() < 0.5),
        lambda: post("fleet/drain", nodes=[node()], deadline_s=0),
        lambda: post("fleet/remove", nodes=[node()], force=True),
        lambda: post("nodes", source=FLEET),
        lambda: actions.mark_lost([node()]),
        obey,
        obey,
    ]
    replicas = [Replica(api.get("map")) for _ in range(3)]
    for _ in range(60):
        chance.choice(steps)()
        whole = Replica(api.get("map"))
        for replica, eagerness in zip(replicas, (1, 0.5, 0.1), strict=True):
            if chance.random() < eagerness:
                replica.take(changes_since(replica.revision))
                assert replica == whole


def test_a_client_that_a_delta_cannot_serve_is_told_to_reload(api, monkeypatch):
    start = api.get("map")["revision"]
    api.run(count=3)
    assert changes_since(start)["jobs"] == [["default", "web"]]
    assert live_map.changes_since(start + 100) == ReloadFrame()

    with monkeypatch.context() as patch:
        patch.setattr(live_map, "MAX_CHANGES", 2)
        assert live_map.changes_since(start) == ReloadFrame()

    Ledger.objects.update(horizon=start + 1)
    assert live_map.changes_since(start) == ReloadFrame()
