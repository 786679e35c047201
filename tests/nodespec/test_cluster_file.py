import json

import pytest
from msgspec.structs import replace

from cluster.nodespec import json_form, read_cluster, write_cluster
from cluster.nodespec.spec import Algorithm, Policy
from cluster.problems import InvalidInput
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Choice, Quantity

EVERYTHING = """
scheduler {
  algorithm = "binpack"
  node_class "app" { algorithm = "spread" }
  node_pool "batch" { preemption = true }
}
resource "matlab" {
  type   = "scalar"
  amount = 5
}
node "gpu" {
  count      = 2
  node_class = "ml"
  cores      = 32
  cpu        = 96000
  memory     = "256 GiB"
  disk       = "2000 GiB"
  meta { rack = "r1" }
  device "nvidia/gpu/NVIDIA L4" {
    count  = 2
    memory = "24 GiB"
  }
  device "nvidia/gpu/A100" {
    ids        = ["GPU-a"]
    memory     = "80 GB"
    attributes = { power = "300 W" }
  }
  allocation "train" {
    resources {
      cores      = 2
      memory     = "4 GiB"
      memory_max = "6 GiB"
      ports      = [8080]
      matlab     = 1
      device "nvidia/gpu" {}
      device "gpu" { share = 0.25 }
      device "nvidia/gpu/A100" { memory = "8 GiB" }
    }
  }
}
node "custom" {
  cores            = 4
  memory           = 8000
  network_speed    = 25000
  min_dynamic_port = 30000
  drivers          = ["docker"]
  lacks            = ["vault"]
  attributes       = { "cpu.arch" = "arm64" }
  meta             = { "a.b" = "$${not} \\"a\\" template" }
  reserved {
    cpu            = 500
    memory         = 2000
    cores          = "0"
    reserved_ports = "22,8000-8100"
  }
  host_network "public" {
    cidr           = "203.0.113.0/24"
    reserved_ports = "80"
  }
  host_volume "data" { path = "/srv/data" }
  resource "gpu" {
    type  = "range"
    begin = 1
    end   = 4
  }
  resource "ip" {
    type  = "ip-range"
    begin = "2001:db8::"
    end   = "2001:db8::ffff:ffff:ffff:ffff"
  }
  resource "radio" {
    type   = "set"
    items  = ["left", "right"]
    secret = false
  }
  resource "network" {
    type = "enum"
    items { private = "eth2" }
  }
  resource "bandwidth" {
    type   = "scalar"
    amount = "25 Gbps"
  }
  device "acme/dongle/v1" { count = 2 }
  allocation "render" {
    namespace = "film"
    resources {
      gpu            = [2, 3]
      ip             = 2
      radio          = ["right"]
      bandwidth      = "10 Gbps"
      "ports:public" = [443]
    }
  }
}
node "old" {
  mesos_resources  = "mem:2048;cpus:0.5;gpus:1;ports:[1000-2000];lanes:[1-2,5-6]"
  mesos_attributes = "rack:r2;lib:hadoop"
}
"""


def node(body):
    return f'node "a" {{\n  cores = 2\n  memory = 1024\n{body}\n}}\n'


def resource(name, *lines):
    return "\n".join((f'resource "{name}" {{', *lines, "}"))


def nodes_of(text):
    return {spec.name: spec for spec in read_cluster(text).nodes}


def test_a_count_makes_numbered_nodes_with_cards_of_their_own():
    nodes = nodes_of(EVERYTHING)
    assert list(nodes) == ["gpu-0", "gpu-1", "custom", "old"]
    first, second = nodes["gpu-0"], nodes["gpu-1"]
    assert [(card.model, card.memory_mib) for card in first.devices] == [
        ("NVIDIA L4", 24576),
        ("NVIDIA L4", 24576),
        ("A100", 76293),
    ]
    assert first.devices[0].id != second.devices[0].id
    assert first.address != second.address
    assert second.attributes["unique.hostname"] == "gpu-1"
    assert first.attributes["cpu.frequency"] == "3000"
    assert first.attributes["memory.totalbytes"] == str(256 * 1024**3)


def test_scheduler_and_cluster_wide_resources():
    cluster = read_cluster(EVERYTHING)
    assert cluster.resources == {"matlab": Quantity(5000)}
    assert cluster.scheduler.classes == {"app": Policy(Algorithm.SPREAD)}
    assert cluster.scheduler.pools == {"batch": Policy(preemption=True)}


def test_a_simulated_node_has_defaults():
    spec = nodes_of(node(""))["a"]
    assert spec.resources["cpu"] == Quantity(5000)
    assert spec.resources["disk"] == Quantity(102400)
    assert spec.resources["ports"].automatic == Intervals(((20000, 32000),))
    assert (spec.attributes["kernel.name"], spec.attributes["cpu.arch"]) == ("linux", "amd64")
    assert (spec.datacenter, spec.pool, spec.drivers) == ("dc1", "default", ("*",))


def test_a_size_that_is_assumed_is_pointed_out():
    assert read_cluster('node "a" { cores = 1 }').notices == (
        'node "a": no memory is stated, so 32 GiB is assumed',
    )


def test_reserved_cores_take_their_mhz_with_them():
    offered = nodes_of(EVERYTHING)["custom"].resources
    assert offered["cpu"].usable == 10000 - 500 - 2500
    assert list(offered["cores"].usable) == [1, 2, 3]
    assert offered["memory"].usable == 6000


def test_each_address_has_ports_of_its_own():
    spec = nodes_of(EVERYTHING)["custom"]
    public = spec.resources[spec.networks["public"].ports]
    assert spec.networks["public"].address == "203.0.113.1"
    assert list(public.reserved) == [80]
    assert 22 in spec.resources["ports"].reserved
    assert public.automatic == Intervals(((30000, 32000),))


def test_custom_resources():
    offered = nodes_of(EVERYTHING)["custom"].resources
    assert list(offered["gpu"].values) == [1, 2, 3, 4]
    assert offered["ip"].values.size == 2**64
    assert offered["network"] == Choice({"private": "eth2"})
    assert offered["bandwidth"].amount == 25 * 10**12
    assert offered["mbits"].amount == 25000


def test_running_work_is_booked():
    first, second, render = read_cluster(EVERYTHING).allocations
    assert [(first.node, first.index), (second.node, second.index)] == [("gpu-0", 0), ("gpu-1", 1)]
    assert first.booking.amounts == {"cpu": 6000, "memory": 4096, "matlab": 1000}
    assert first.booking.burst_mib == 2048
    assert [(card.whole, card.memory_mib, card.thousandths) for card in first.booking.cards] == [
        (True, 24576, 1000),
        (False, 6144, 250),
        (False, 8192, 0),
    ]
    assert len({card.id for card in first.booking.cards}) == 3
    assert list(render.booking.items[0].items) == [2, 3]


def test_an_export_reads_back_the_same():
    cluster = read_cluster(EVERYTHING)
    assert read_cluster(write_cluster(cluster)) == cluster
    assert read_cluster(json.dumps(json_form(write_cluster(cluster)))) == cluster


def test_an_export_of_a_real_node_gains_no_made_up_attributes():
    cluster = read_cluster(node(""))
    real = replace(cluster.nodes[0], attributes={"kernel.name": "linux"}, id="7f", caveats=("x",))
    assert read_cluster(write_cluster(replace(cluster, nodes=(real,)))).nodes == (real,)


def test_an_export_has_ids_in_place_of_secrets():
    tokens = resource("token", 'type = "set"', 'items = ["hunter2", "swordfish"]')
    held = 'allocation "ci" {\nresources { token = ["swordfish"] }\n}'
    cluster = read_cluster(node(f"{tokens}\n{held}"))
    text = write_cluster(cluster)
    assert "hunter2" not in text
    assert "swordfish" not in text
    again = read_cluster(text)
    assert again.allocations == cluster.allocations
    assert list(again.nodes[0].resources["token"].values) == [1, 2]


def test_a_gpu_resource_stands_in_for_the_cards():
    gpu = resource("gpu", 'type = "range"', "begin = 0", "end = 1")
    cluster = read_cluster(node(f'{gpu}\ndevice "nvidia/gpu/L4" {{}}\ndevice "a/fpga/b" {{}}'))
    assert [device.type for device in cluster.nodes[0].devices] == ["fpga"]
    assert "GPU devices are not booked" in cluster.notices[0]


@pytest.mark.parametrize(
    ("written", "mib"),
    [
        ('"16GB"', 15258),
        ('"16 GiB"', 16384),
        ('"16Gi"', 16384),
        ("16384", 16384),
        ('"1.5GiB"', 1536),
    ],
)
def test_sizes(written, mib):
    assert nodes_of(f'node "a" {{ memory = {written} }}')["a"].resources["memory"].amount == mib


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert read_cluster("\ufeff" + EVERYTHING.replace("\n", "\r\n")) == read_cluster(EVERYTHING)


def test_the_json_form_of_hcl():
    gpus = {"nvidia/gpu/L4": {"count": 2}}
    text = json.dumps({"node": {"a": {"cores": 2, "memory": 1024, "device": gpus}}})
    assert read_cluster(text) == read_cluster(node('device "nvidia/gpu/L4" { count = 2 }'))


SLOTS = resource("x", 'type = "scalar"', 'amount = "1 Gbps"')
OTHER = 'node "b" {{\n{}\n}}'.format
HOLDS = 'allocation "j" {{\nresources {{\n{}\n}}\n}}\n'.format
REFUSED = {
    "a reversed range": (
        node(resource("x", 'type = "range"', "begin = 4", "end = 1")),
        6,
        "reversed",
    ),
    "overlapping ranges": (
        node(resource("x", 'type = "range"', 'items = ["1-5", 5]')),
        6,
        "1-5 and 5 overlap",
    ),
    "a repeated member": (
        node(resource("x", 'type = "set"', 'items = ["s", "s"]')),
        6,
        "items 1 and 2",
    ),
    "two families of address": (
        node(resource("x", 'type = "ip-range"', 'begin = "10.0.0.1"', 'end = "::1"')),
        6,
        "mixes IPv4 and IPv6",
    ),
    "mixed units": (
        node(SLOTS) + OTHER(resource("x", 'type = "scalar"', "amount = 4")),
        10,
        "mixed units",
    ),
    "two kinds": (
        node(SLOTS) + OTHER(resource("x", 'type = "set"', 'items = ["s"]')),
        10,
        "one name has one kind",
    ),
    "a name both on a node and cluster-wide": (node(SLOTS) + SLOTS, 4, "whole cluster"),
    "a name twice on a node": (node(f"{SLOTS}\n{SLOTS}"), 8, "more than one"),
    "a built-in name": (node(resource("memory", 'type = "scalar"', "amount = 4")), 4, "built in"),
    "a field of another type": (
        node(resource("x", 'type = "set"', "amount = 4")),
        6,
        'takes no "amount"',
    ),
    "a misspelt setting": (node("node_clas = 1"), 4, 'did you mean "node_class"'),
    "an ambiguous unit": ('node "a" {\nmemory = "16G"\n}', 2, "is ambiguous"),
    "a reserve above the total": (node("reserved { memory = 2048 }"), 1, "has only 1 GiB"),
    "memory in two places": (node('mesos_resources = "mem:5"'), 4, "declared twice"),
    "two nodes with one name": (node("") + node(""), 6, 'two nodes are named "a"'),
    "two cards with one id": (node('device "a/gpu/b" { ids = ["x", "x"] }'), 1, 'the id "x"'),
    "too many nodes": (node("count = 1000000000"), 1, "at most 100,000 nodes"),
    "too many devices": (node('device "a/b/c" { count = 1000000000 }'), 4, "0 to 1,024"),
    "a port held twice": (node(HOLDS("ports = [80]") * 2), 9, "80 is held twice"),
    "a card that is not there": (node(HOLDS('device "gpu" {}')), 4, "with 0 free"),
    "an unknown resource held": (node(HOLDS("memry = 5")), 4, 'did you mean "memory"'),
}


@pytest.mark.parametrize(("text", "line", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refusals_name_their_place(text, line, words):
    with pytest.raises(InvalidInput) as refusal:
        read_cluster(text, "lab.hcl")
    (problem,) = refusal.value.problems
    assert words in problem.message
    assert (problem.place.file, problem.place.line) == ("lab.hcl", line)


ENTRY = {
    "name": "a",
    "datacenter": "dc2",
    "cores": 2,
    "cpu_mhz": 6000,
    "memory_mb": 1024,
    "drivers": ["docker"],
    "attributes": {"kernel.version": "6.8.0"},
    "meta": {"rack": "r1"},
    "devices": [{"name": "nvidia/gpu/L4", "ids": ["GPU-1"], "attributes": {"memory": "24 GiB"}}],
    "resources": {"x": {"type": "scalar", "amount": "1 Gbps"}},
}


def test_a_json_list_gives_the_same_node_as_a_block():
    block = node(f"""
        datacenter = "dc2"
        cpu = 6000
        drivers = ["docker"]
        attributes {{ "kernel.version" = "6.8.0" }}
        meta {{ rack = "r1" }}
        device "nvidia/gpu/L4" {{
          ids = ["GPU-1"]
          memory = "24 GiB"
        }}
        {SLOTS}
    """)
    assert read_cluster("\ufeff" + json.dumps([ENTRY])) == read_cluster(block)


@pytest.mark.parametrize(
    ("second", "refusal"),
    [
        (
            '{"name": "b", "memory": 5}',
            'f.json:2:2: a node has no field "memory"; did you mean "memory_mb"?',
        ),
        ('{"name": "a"}', 'f.json:2:2: two nodes are named "a"'),
        ('{"name": "b",}', "f.json:2:15: JSON is malformed: trailing comma in object"),
    ],
)
def test_a_json_list_is_refused_with_a_place(second, refusal):
    with pytest.raises(InvalidInput) as caught:
        read_cluster(f"[{json.dumps(ENTRY)},\n {second}]", "f.json")
    assert str(caught.value) == refusal
