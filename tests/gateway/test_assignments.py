import json
from datetime import UTC, datetime

from cluster.agent.protocol import BoundPort, HealthRule, encode
from cluster.nodespec.spec import HostVolume
from scheduling import engine
from scheduling.gateway.assignments import Instance, Release, assignment
from scheduling.jobspec import read_job
from tests.gateway.support import cluster, job_text

LAUNCH = datetime(2027, 1, 31, 2, tzinfo=UTC)


def resolved(text, node="", shared="", attempt=0):
    fleet = cluster(f'{shared}\nnode "n1" {{\ncores = 4\nmemory = 8192\n{node}\n}}')
    spec = read_job(text).spec
    (plan,) = engine.simulate(fleet, [spec])
    (placed,) = plan.placed
    instance = Instance(1, "uuid", placed.group, placed.index, placed.booking, attempt)
    return assignment(instance, Release(spec, 3, LAUNCH), fleet.nodes[0], fleet.resources)


def test_a_task_gets_what_was_booked_for_it():
    sent = resolved(
        job_text(resources='cores = 2\n memory = 64\n memory_max = 128\n device "gpu" {}'),
        'device "nvidia/gpu/L4" {\n ids = ["GPU-a"]\n memory = "24 GiB"\n }',
    )
    (task,) = sent.tasks
    assert (task.cores, task.cpu_mhz) == ((0, 1), 5000)
    assert (task.memory_mib, task.memory_max_mib) == (64, 128)
    assert [card.id for card in task.cards] == ["GPU-a"]
    assert task.granted["NVIDIA_VISIBLE_DEVICES"] == "GPU-a"
    assert sent.manages_gpus


def test_a_declared_gpu_resource_leaves_the_cards_to_the_job():
    declared = 'resource "gpu" {\n type = "range"\n begin = 1\n end = 4\n }'
    text = job_text(resources="gpu = 2")
    for sent in (resolved(text, node=declared), resolved(text, shared=declared)):
        assert sent.tasks[0].granted["NOMAD_RESOURCE_gpu"] == "1,2"
        assert not sent.manages_gpus


def test_only_the_held_secret_is_revealed():
    sent = resolved(
        job_text(resources="licence = 1"),
        shared='resource "licence" {\n type = "set"\n items = ["held-one", "spare-one"]\n }',
    )
    assert sent.tasks[0].granted["NOMAD_RESOURCE_licence"] == "held-one"
    assert sent.tasks[0].secrets == ("held-one",)
    assert b"spare-one" not in encode(sent)


def test_ports_have_the_address_of_their_network():
    group = """network {
      port "http" { to = 80 }
      port "admin" {
        static       = 9000
        host_network = "private"
      }
    }"""
    node = 'address = "10.0.0.1"\n host_network "private" { cidr = "10.1.2.3/32" }'
    sent = resolved(job_text(group=group), node)
    dynamic = int(sent.tasks[0].granted["NOMAD_HOST_PORT_http"])
    assert set(sent.ports) == {
        BoundPort("http", "10.0.0.1", dynamic, to=80),
        BoundPort("admin", "10.1.2.3", 9000),
    }


def test_a_group_gets_the_volumes_that_it_asks_for():
    group = """
    volume "b" {
      source    = "open"
      read_only = true
    }
    volume "c" { source = "open" }"""
    node = 'host_volume "open" { path = "/open" }\n host_volume "unasked" { path = "/other" }'
    assert resolved(job_text(group=group), node).volumes == {
        "b": HostVolume("/open", read_only=True),
        "c": HostVolume("/open"),
    }


def test_references_are_left_for_the_executor_with_the_values_that_they_need():
    sent = resolved(job_text(task='env { RACK = "${meta.rack}" }'), 'meta { rack = "r1" }')
    assert sent.tasks[0].env == {"RACK": "${meta.rack}"}
    assert sent.variables.items() >= {
        ("meta.rack", "r1"),
        ("attr.kernel.name", "linux"),
        ("node.unique.name", "n1"),
        ("node.datacenter", "dc1"),
        ("node.class", ""),
        ("node.region", "global"),
    }


def test_health_follows_the_update_block():
    update = 'update {\n min_healthy_time = "3s"\n health_check = "task_states"\n }'
    assert resolved(job_text(group=update)).health == HealthRule(False, 3, 300)
    batch = resolved(job_text(kind="batch"))
    assert (batch.health, batch.finishes) == (HealthRule(), True)


def test_a_chronos_task_is_told_of_its_run():
    (task,) = resolved(json.dumps({"name": "nightly", "command": "true"}), attempt=2).tasks
    assert (task.env | task.granted).items() >= {
        ("CHRONOS_JOB_NAME", "nightly"),
        ("CHRONOS_JOB_RUN_TIME", "1801360800000"),
        ("CHRONOS_JOB_RUN_ATTEMPT", "${BAYPLAN_RESTARTS}"),
        ("mesos_task_id", "ct:1801360800000:2:nightly:"),
    }
