"""Nodes, resources, settings and what-if."""

from cluster.nodespec import read_cluster
from scheduling import actions
from tests.api.cluster import ONE_CARD, obey, on_node

DISKS = {"type": "scalar", "amount": 4}


def test_nodes_are_listed_with_what_is_booked(api):
    api.run(asks="slot = 1", memory=1024)
    assert [node["name"] for node in api.get("nodes", search="cpu")["items"]] == ["cpu-0", "cpu-1"]
    [node] = api.get("nodes", node_class="ml")["items"]
    assert (node["capacity"]["slot"], node["booked"]["slot"], node["booked"]["memory"]) == (
        2,
        1,
        1024,
    )
    assert (node["cards"], node["allocations"]) == (2, 1)


def test_an_edit_is_previewed_and_then_wakes_a_waiting_job(api):
    api.run(asks="disks = 3", count=2)
    edit = {"nodes": {"cpu-0": None, "cpu-1": None}, "resources": {"disks": DISKS}}

    [plan] = api.patch("nodes", **edit, dry_run=True)["plans"]
    assert (len(plan["placed"]), api.live()) == (2, [])
    api.patch("nodes", **edit)

    assert len(api.live()) == 2
    node = api.get("nodes/cpu-0")
    assert node["current"]["resources"].keys() - node["detected"]["resources"].keys() == {"disks"}


def test_a_patch_leaves_each_nodes_other_entries(api):
    api.patch(
        "nodes", nodes={"cpu-0": None, "gpu": None}, meta={"zone": "a"}, resources={"slot": None}
    )
    assert api.get("nodes/cpu-0")["current"]["meta"] == {"rack": "r1", "zone": "a"}
    resources = api.get("nodes/gpu")["current"]["resources"]
    assert ("slot" in resources, "bandwidth" in resources) == (False, True)


def test_what_is_held_cannot_be_removed(api):
    api.run(asks="slot = 1")
    edit = {"nodes": {"gpu": None}, "resources": {"slot": None}}
    [conflict] = api.patch("nodes", **edit, dry_run=True)["conflicts"]
    assert "web/main[0]" in conflict
    assert api.patch("nodes", 409, **edit)["message"] == conflict


def test_two_admins_cannot_overwrite_each_other(api):
    opened = {"gpu": api.get("nodes/gpu")["version"]}
    api.patch("nodes", nodes=opened, form={"node_class": "first"})
    api.patch("nodes", 409, nodes={"cpu-0": None, **opened}, form={"node_class": "second"})
    assert [node["node_class"] for node in api.get("nodes")["items"]] == ["", "", "first"]

    opened = api.get("cluster")["version"]
    assert api.put("cluster/scheduler", scheduler={"algorithm": "spread"}, version=opened)
    api.put("cluster/resources", 409, resources={}, version=opened)
    cluster = api.get("cluster")
    assert (cluster["scheduler"]["algorithm"], list(cluster["resources"])) == ("spread", ["matlab"])


def test_a_drain_is_previewed_and_tracked(api):
    api.run("pinned", group=on_node("gpu"))
    obey()
    [plan] = api.post("fleet/drain", nodes=["gpu"], dry_run=True)["plans"]
    assert (plan["job"], plan["unplaced"][0]["count"]) == ("pinned", 1)
    assert api.get("nodes/gpu")["status"] == "ready"

    api.post("fleet/drain", nodes=["gpu"])
    assert api.get("nodes/gpu")["drain"]["remaining"] == 1
    api.post("fleet/cancel-drain", nodes=["gpu"], eligible=False)
    assert api.get("nodes/gpu")["status"] == "ineligible"
    api.post("fleet/eligibility", nodes=["gpu"], eligible=True)
    assert api.get("nodes/gpu")["status"] == "ready"


def test_a_node_is_removed_only_when_it_holds_nothing(api):
    api.run(asks="matlab = 2", group=on_node("cpu-0"))
    api.post("fleet/remove", 409, nodes=["cpu-0"])
    actions.mark_lost(["cpu-0"])
    assert api.get("resources/matlab")["free"] == "0"
    assert api.post("nodes/cpu-0/release") == {"released": 1}
    api.post("fleet/remove", nodes=["cpu-0"])
    api.get("nodes/cpu-0", 404)


def test_resources_show_holders_and_waiters(api):
    api.run("render", asks='slot = 1\ndevice "nvidia/gpu" { share = 0.5 }')
    api.run("train", asks='device "nvidia/gpu" { count = 2 }')
    api.run("late", asks="slot = 2")

    figures = {r["name"]: (r["total"], r["free"]) for r in api.get("resources")["items"]}
    assert figures == {
        "bandwidth": ("25 Gbps", "25 Gbps"),
        "matlab": ("2", "2"),
        "nvidia/gpu/L4": ("2", "1.5"),
        "slot": ("2", "1"),
    }
    for name, what, waiter in (
        ("slot", "1", "late"),
        ("nvidia/gpu/L4", "50% and 12 GiB of GPU-a", "train"),
    ):
        resource = api.get(f"resources/{name}")
        assert [(h["job"], h["what"]) for h in resource["holders"]] == [("render", what)]
        assert [w["job"] for w in resource["waiters"]] == [waiter]

    api.post("fleet/eligibility", nodes=["gpu"], eligible=False)
    slot = api.get("resources/slot")
    assert (slot["total"], slot["booked"], slot["free"]) == ("2", "1", "0")


def test_more_licences_start_what_waited(api):
    api.run(asks="matlab = 1", count=3)
    more = {"matlab": {"type": "scalar", "amount": 3}}
    assert (
        len(api.put("cluster/resources", resources=more, dry_run=True)["plans"][0]["placed"]) == 1
    )
    assert effects(api, add='resource "matlab" {\n type = "scalar"\n amount = 3\n}') == {
        "web": (1, 0, 0)
    }
    api.put("cluster/resources", resources=more)
    assert len(api.live()) == 3
    assert "web/main" in api.put("cluster/resources", 409, resources={})["message"]


def effects(api, **change):
    before = api.get("map")
    reply = api.post("what-if", **change)
    assert api.get("map") == before
    return {e["job"]: (e["started"], e["moved"], e["stranded"]) for e in reply["effects"]}


def test_what_if_says_what_would_start_move_or_be_stranded(api):
    api.run("train", asks=ONE_CARD, count=3)
    api.run("web", memory=7000, count=3, group="constraint { distinct_hosts = true }")
    api.run("logs", job='type = "system"')
    one_card = {
        "form": {"devices": [{"name": "nvidia/gpu/L4", "ids": ["GPU-a"], "memory": "24 GiB"}]}
    }
    spare = 'node "spare" {\n cores = 4\n memory = "8 GiB"\n}'

    assert effects(api) == {}
    assert effects(api, copies={"gpu": 1}) == {"train": (1, 0, 0), "logs": (1, 0, 0)}
    assert effects(api, remove=["cpu-0"]) == {"web": (0, 0, 1)}
    assert effects(api, remove=["cpu-0"], add=spare) == {"web": (0, 1, 0), "logs": (1, 0, 0)}
    assert effects(api, resize={"gpu": one_card}) == {"train": (0, 0, 1)}
    api.post("what-if", 400, resize={"cpu-0": {"resources": {"slot": DISKS}}})
    crowd = spare.replace("cores", "count = 5001\n cores")
    assert "at most 5,000 nodes" in api.post("what-if", 400, add=crowd)["message"]
    api.post("what-if", 404, remove=["nowhere"])
    api.post("what-if", 400, add=spare.replace("spare", "gpu"))


def test_what_if_lists_what_would_still_wait(api, monkeypatch):
    api.run("train", asks=ONE_CARD, count=5)
    api.run("huge", memory=10**7)

    def waiting(**change):
        reply = api.post("what-if", **change)
        assert all(each["reason"] for each in reply["waiting"])
        return [(w["job"], w["count"], w["verdict"]) for w in reply["waiting"]], reply["untried"]

    huge = ("huge", 1, "never")
    assert waiting() == ([("train", 3, "waiting"), huge], 0)
    assert waiting(copies={"gpu": 1}) == ([("train", 1, "waiting"), huge], 0)
    assert waiting(copies={"gpu": 2}) == ([huge], 0)
    assert waiting(remove=["gpu"]) == ([("train", 3, "never"), huge], 0)  # Two more are stranded.
    monkeypatch.setattr("scheduling.actions.rehearsals.QUEUE_REHEARSED", 1)
    assert waiting() == ([("train", 3, "waiting")], 1)


def test_an_export_is_a_cluster_file_with_the_running_work(api):
    api.run(asks=ONE_CARD)
    cluster = read_cluster(api.get("cluster/export"))
    assert [node.name for node in cluster.nodes] == ["cpu-0", "cpu-1", "gpu"]
    assert list(cluster.resources) == ["matlab"]
    [held] = cluster.allocations
    assert (held.job, [card.id for card in held.booking.cards]) == ("web", ["GPU-a"])

    scratch = read_cluster(api.post("what-if/export", remove=["gpu"], copies={"cpu-0": 1}))
    assert [node.name for node in scratch.nodes] == ["cpu-0", "cpu-0-copy-1", "cpu-1"]
    assert not scratch.allocations
