import json

import pytest

from cluster.nodespec import ClientConfig, books_cards, configured, read_client, with_mesos
from cluster.nodespec.spec import HostNetwork, HostVolume
from cluster.problems import InvalidInput
from cluster.resources.kinds import Quantity
from tests.nodespec.machines import INTERFACES, MACHINE

NOMAD = """
name       = "worker-1"
datacenter = "fra"
data_dir   = "/var/lib/nomad"
ports { http = 4646 }
client {
  enabled           = true
  node_class        = "ml"
  cpu_total_compute = 20000
  memory_total_mb   = 0
  gc_interval       = "1m"
  meta { "rack.row" = "r1" }
  reserved {
    memory         = 512
    reserved_ports = "22"
  }
  host_network "public" { interface = "eth1" }
  host_network "inside" { cidr = "10.0.0.0/8" }
  host_volume "data" {
    path      = "/srv"
    read_only = true
  }
}
plugin "docker" {
  config {
    volumes { enabled = true }
  }
}
"""


def offered(text="", resources="", attributes=""):
    config = with_mesos(read_client(text) if text else ClientConfig(), resources, attributes)
    return configured(MACHINE, config, INTERFACES)


def test_a_nomad_config_is_laid_over_what_was_detected():
    spec = offered(NOMAD)
    assert (spec.name, spec.datacenter, spec.node_class) == ("worker-1", "fra", "ml")
    assert spec.resources["cpu"] == Quantity(20000)
    assert spec.resources["memory"] == Quantity(32768, reserved=512)
    assert spec.meta == {"rack.row": "r1"}
    assert spec.volumes == {"data": HostVolume("/srv", read_only=True)}
    assert spec.networks == {
        "public": HostNetwork("203.0.113.7", "ports:public"),
        "inside": HostNetwork("10.0.0.5", "ports"),
    }
    assert spec.attributes["cpu.totalcompute"] == "20000"
    assert spec.attributes["driver.docker"] == "1"
    assert spec.devices == MACHINE.devices


def test_settings_that_only_nomad_uses_are_passed_over_with_a_notice():
    config = read_client(NOMAD, "client.hcl")
    assert config.notices == (
        'client.hcl:5:1: Bayplan does not use the setting "ports"',
        'client.hcl:11:3: Bayplan does not use the setting "gc_interval"',
    )
    assert config.plugins == {"docker": {"volumes": {"enabled": True}}}


def test_a_config_in_json():
    client = {"meta": [{"rack": "r1"}], "host_volume": [{"data": [{"path": "/srv"}]}]}
    plugins = {"raw_exec": {"config": {"enabled": True}}}
    config = read_client(json.dumps({"name": "w", "client": [client], "plugin": plugins}))
    assert (config.name, config.meta) == ("w", {"rack": "r1"})
    assert config.volumes == {"data": HostVolume("/srv")}
    assert config.plugins == {"raw_exec": {"enabled": True}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('client {\nresources "x" {}\n}', 'did you mean "resource"'),
        ('resource "x" {}', "belongs inside the client block"),
        ("client { min_dynamic_port = 40000 }", "reversed"),
        ('client {\nreserved { reserved_ports = "70000" }\n}', "1 to 65535"),
    ],
)
def test_a_slip_in_a_setting_of_ours_is_refused(text, words):
    with pytest.raises(InvalidInput, match=words):
        read_client(text)


def test_a_network_that_is_not_there_is_not_offered():
    spec = offered('client {\nhost_network "vpn" { interface = "wg0" }\n}')
    assert spec.networks == {}
    assert 'host_network "vpn"' in spec.caveats[0]


def test_a_gpu_resource_leaves_the_cards_unbooked():
    spec = offered(resources="gpu:[0-1]")
    assert spec.devices == ()
    assert not books_cards(spec)


def test_mesos_entries_with_one_name_add_up_across_roles():
    text = "cpus(*):1;cpus(web):1;mem:2048;ports(web):[80-80, 8080-8080];ports(*):[31000-31009]"
    spec = offered(resources=text)
    assert spec.resources["cpu"].amount == 6000
    assert spec.resources["cores"].values.size == 2
    assert spec.resources["ports"].values.size == 12
    assert spec.resources["ports"].automatic is None
    assert "roles are merged (web)" in with_mesos(ClientConfig(), text).notices[0]


SAME_AS_PLAIN = [
    " cpus : 0.5 ; mem: 2 048; ports:[ 1000 - 2000 ]; bays:{a, b} ;\r\n",
    "cpus:.5;mem:2GiB;ports:[1000-1500,1400-2000];bays:{a};bays:{b}",
    json.dumps(
        [
            {"name": "cpus", "type": "SCALAR", "scalar": {"value": 0.5}},
            {"name": "mem", "type": "SCALAR", "scalar": {"value": 2048}},
            {
                "name": "ports",
                "type": "RANGES",
                "ranges": {"range": [{"begin": 1000, "end": 2000}]},
            },
            {"name": "bays", "type": "SET", "set": {"item": ["a", "b"]}},
        ]
    ),
]


@pytest.mark.parametrize("text", SAME_AS_PLAIN)
def test_mesos_strings_as_people_type_them(text):
    spec = offered(resources=text)
    assert spec == offered(resources="cpus:0.5;mem:2048;ports:[1000-2000];bays:{a,b}")
    assert (spec.resources["cpu"].amount, spec.attributes["cpu.frequency"]) == (1500, "3000")
    assert not spec.resources["bays"].secret


def test_mesos_gpus_limit_the_cards_on_offer():
    assert offered(resources="gpus:1").devices == MACHINE.devices[:1]


def test_mesos_attributes():
    spec = offered(attributes="rack: r2;url:http://a\nlevel:10;")
    assert spec.meta == {"rack": "r2", "url": "http://a", "level": "10"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cpus:2,mem:2048", 'separated by ";"'),
        ("cpus:-1", "a number of 0 or more"),
        ("cpus:nan", "a number of 0 or more"),
        ("cpus:1,5", "a number of 0 or more"),
        ("ports:[2000-1000]", "reversed"),
        ("ports:[1000-]", "both of its ends"),
        ("ports:80", "must be ranges"),
        ("x:1;x:[1-2]", "two kinds"),
        ("x:{a};x:{a}", "overlap"),
        ("gpus:0.5", "whole number"),
        ("gpus:3", "only 2 were detected"),
        ("memory:2048", 'Mesos calls it "mem"'),
        ("CPUS:2", 'Mesos calls it "cpus"'),
    ],
)
def test_bad_mesos_resources(text, words):
    with pytest.raises(InvalidInput, match=words):
        offered(resources=text)
