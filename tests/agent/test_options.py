import pytest
from msgspec.structs import replace

from cluster.agent.options import escapes, render, unread_options, unsupported_action
from cluster.agent.settings import Permissions
from cluster.nodespec import read_client, read_cluster
from cluster.nodespec.spec import ClusterSpec
from cluster.taskspec import Template
from scheduling.engine import simulate
from scheduling.jobspec import read_job
from tests.jobspec.support import hcl

CONTAINERS = {
    "the task's own files": ({"volumes": ["local/a:/a:ro"], "cap_add": ["chown"]}, []),
    "a tmpfs": ({"mount": [{"type": "tmpfs", "target": "/t"}], "network_mode": "host"}, []),
    "a host path": ({"volumes": ["/etc:/a"]}, ["volumes"]),
    "a path that climbs": ({"volumes": ["local/../../x:/a"]}, ["volumes"]),
    "a part of the shared folder": ({"volumes": ["alloc/data:/a"]}, ["volumes"]),
    "a path from a variable": ({"volumes": ["${meta.dir}:/a"]}, ["volumes"]),
    "a named volume": ({"mount": [{"source": "db", "target": "/a"}]}, ["mount"]),
    "another container's network": ({"network_mode": "container:db"}, ["network_mode"]),
    "more power": ({"privileged": "true", "cap_add": ["NET_ADMIN"]}, ["cap_add", "privileged"]),
    "power turned off": ({"privileged": False}, []),
    "a device": ({"devices": [{"host_path": "/dev/nvidia0"}]}, ["devices"]),
    "an option that is not known": ({"userns_mode": "host"}, ["userns_mode"]),
}


@pytest.mark.parametrize(("config", "keys"), CONTAINERS.values(), ids=CONTAINERS)
def test_what_escapes_a_container(config, keys):
    assert list(escapes("docker", {"image": "a"} | config)) == keys


@pytest.mark.parametrize(
    ("driver", "user", "escaping"),
    [("exec", "", False), ("exec", "0:0", True), ("raw_exec", "nobody", True), ("java", "", True)],
)
def test_what_escapes_otherwise(driver, user, escaping):
    assert bool(escapes(driver, {"command": "a"}, user)) == escaping


def test_an_option_of_the_wrong_shape_is_named():
    assert list(unread_options("exec", {"command": "a", "args": "-v"})) == ["args"]


TEMPLATES = {
    '{{env "A"}}-{{ env `A` }}-{{ env "none" }}': "1-1-",
    'a \n{{- env "A" -}}\n b': "a1b",
    '{{/* note */}}{{ "{{" }} ${A} }}': "{{ ${A} }}",
}


@pytest.mark.parametrize(("source", "text"), TEMPLATES.items())
def test_a_template_is_rendered(source, text):
    assert render(Template("x"), source, {"A": "1"}) == text


def test_an_action_beyond_env_is_named():
    assert unsupported_action(Template("x", 'a {{ key "b" }}')) == '{{ key "b" }}'
    assert unsupported_action(Template("x", '{{ env "A" | toUpper }}'))
    assert not unsupported_action(
        Template("x", "{{ .x }}", left_delimiter="[[", right_delimiter="]]")
    )


@pytest.mark.parametrize(
    ("config", "allowed"),
    [
        ("client {}", Permissions()),
        ('plugin "raw_exec" {\n config { enabled = true }\n}', Permissions(raw_exec=True)),
        ('client {\n options = { "driver.raw_exec.enable" = "1" }\n}', Permissions(raw_exec=True)),
        ('plugin "docker" {\n config { allow_privileged = true }\n}', Permissions(containers=True)),
    ],
)
def test_nomads_own_settings_open_a_node(config, allowed):
    assert Permissions.of(read_client(config)) == allowed


def test_a_plan_knows_which_ways_out_a_node_allows():
    config = read_client('plugin "docker" {\n config {\n volumes { enabled = true }\n }\n}')
    [node] = read_cluster('node "n" {}').nodes
    cluster = ClusterSpec((replace(node, lacks=Permissions.of(config).refused),))
    texts = [
        hcl(config='volumes = ["/srv:/srv"]'),
        hcl(config="privileged = true"),
        hcl(driver="exec", config='command = "id"', task='user = "root"'),
    ]
    plans = [next(simulate(cluster, [read_job(text).spec])) for text in texts]
    assert [len(plan.placed) for plan in plans] == [1, 0, 0]
