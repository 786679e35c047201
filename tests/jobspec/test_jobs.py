"""From a job's text to its JobSpec."""

import copy
import json

import msgspec
import pytest

from cluster.features import Feature
from cluster.nodespec.spec import Algorithm
from scheduling.jobspec import child, job_from_document, placed_by, read_job, scaled, write_job
from scheduling.jobspec.spec import (
    Constraint,
    DeviceAsk,
    Distinct,
    Fallback,
    JobSpec,
    Port,
    Resources,
)
from tests.jobspec.support import block, group_of, problems, read, rule

GPU = 'device "nvidia/gpu" {}'
BATCH = 'type = "batch"\n'


def test_defaults_of_a_service():
    spec = read().spec
    [group] = spec.groups
    assert (spec.type, spec.priority, spec.datacenters) == ("service", 50, ("*",))
    assert (group.count, group.disk_mib, group.tasks[0].resources) == (1, 300, Resources())
    assert (group.update.max_parallel, group.reschedule.unlimited) == (1, True)
    assert (group.needs, spec.notices) == ((), ())


def test_inner_blocks_inherit_field_by_field():
    group = group_of(
        job='meta = { a = "job", b = "job" }\nupdate { max_parallel = 3 }',
        group='meta { b = "group" }\nupdate { canary = 1 }\nrestart { attempts = 5 }',
        task='restart { delay = "1s" }',
    )
    [task] = group.tasks
    assert (group.update.max_parallel, group.update.canary) == (3, 1)
    assert (task.restart.attempts, task.restart.delay_s, task.restart.interval_s) == (5, 1, 1800)
    assert task.meta == {"a": "job", "b": "group"}


def test_zero_is_not_taken_for_a_default():
    group = group_of(group="count = 0\nupdate { max_parallel = 0 }\nrestart { attempts = 0 }")
    assert (group.count, group.update, group.tasks[0].restart.attempts) == (0, None, 0)


@pytest.mark.parametrize(
    ("written", "mib"), [("512", 512), ('"16 GiB"', 16384), ('"16Gi"', 16384), ('"16GB"', 15258)]
)
def test_sizes_may_have_units(written, mib):
    assert group_of(resources=f"memory = {written}").tasks[0].resources.memory_mib == mib


IN_BLOCKS = {
    "job": "placement { gang = true }",
    "group": "\n".join(
        [
            block("placement", 'algorithm = "least_instances"', "max_per_node = 2"),
            block("network", 'port "http" { range = "1000-2000" }'),
            block("fallback", 'node_pool = "cloud"', rule("${meta.zone}", "=", "eu west")),
            'fallback { node_pool = "spot" }',
        ]
    ),
    "resources": 'gpu = [3, 4]\nnetwork = "private"\nlicence = 0.1\n'
    'device "gpu" { memory = "8 GiB" }',
}
IN_META = {
    "job": "meta { bayplan_gang = true }",
    "group": block(
        "meta",
        'bayplan_algorithm = "least_instances"',
        "bayplan_max_per_node = 2",
        'bayplan_port_range_http = "1000-2000"',
        'bayplan_fallback_10 = "spot"',
        'bayplan_fallback_2 = "cloud"',
        'bayplan_fallback_2_constraint = "${meta.zone} = eu west"',
    )
    + '\nnetwork {\n port "http" {}\n}',
    "task": block(
        "meta",
        'bayplan_resource_gpu = "[3, 4]"',
        'bayplan_resource_network = "private"',
        "bayplan_resource_licence = 0.1",
        'bayplan_device_memory = "8 GiB"',
    ),
    "resources": 'device "gpu" {}',
}


def test_additions():
    spec = read(**IN_BLOCKS).spec
    [group] = spec.groups
    assert (spec.gang, group.gang, group.algorithm) == (True, False, Algorithm.LEAST_INSTANCES)
    assert group.distinct == (Distinct(limit=2, rule="max_per_node"),)
    assert group.network.ports == (Port("http", range=(1000, 2000)),)
    zone = Constraint("${meta.zone}", "=", "eu west")
    assert group.fallbacks == (Fallback("cloud", (zone,)), Fallback("spot"))
    resources = group.tasks[0].resources
    assert resources.custom == {"gpu": ("3", "4"), "network": "private", "licence": "0.1"}
    assert resources.devices == (DeviceAsk("gpu", memory_mib=8192),)


def without_places(spec):
    groups = tuple(msgspec.structs.replace(group, needs=()) for group in spec.groups)
    return msgspec.structs.replace(spec, groups=groups)


def test_additions_in_meta_give_the_same_job():
    assert without_places(read(**IN_META).spec) == without_places(read(**IN_BLOCKS).spec)


@pytest.mark.parametrize("parts", [IN_BLOCKS, IN_META], ids=["blocks", "meta"])
def test_a_job_survives_storage_and_writing(parts):
    job = read(**parts)
    stored = json.loads(json.dumps(job.document))
    untouched = copy.deepcopy(stored)
    assert without_places(job_from_document(stored).spec) == without_places(job.spec)
    assert stored == untouched
    assert read_job(write_job(stored)).document == stored
    assert msgspec.json.decode(msgspec.json.encode(job.spec), type=JobSpec) == job.spec


def test_a_device_constraint_further_out_reaches_the_request():
    model = rule("${device.model}", "=", "L4")
    group = group_of(task=model, resources=f"cpu = 3200*4\n{GPU}", driver="podman")
    resources = group.tasks[0].resources
    assert resources.devices[0].constraints == (Constraint("${device.model}", "=", "L4"),)
    assert (resources.cpu_mhz, group.fixed_constraints) == (12800, ())


def test_distinct_counts_the_whole_job_only_when_written_there():
    group = group_of(
        job="constraint { distinct_hosts = true }",
        group=rule("${meta.rack}", "distinct_property", "2")
        + "\nconstraint { distinct_hosts = false }",
    )
    assert group.distinct == (
        Distinct(whole_job=True),
        Distinct("${meta.rack}", 2, False, "distinct_property"),
    )
    assert group.constraints == group.fixed_constraints == ()


NEEDS = {
    "raw_exec": ({"driver": "raw_exec", "config": 'command = "x"'}, Feature.RAW_EXEC, 6),
    "a privileged container": ({"config": "privileged = true"}, Feature.PRIVILEGED, 7),
    "a host mount": ({"config": 'volumes = ["/:/host"]'}, Feature.HOST_MOUNTS, 7),
    "an unknown option is not trusted": ({"config": 'userns_mode = "host"'}, Feature.PRIVILEGED, 7),
    "or read": ({"config": 'userns_mode = "host"'}, Feature.OTHER_DRIVER_OPTIONS, 7),
    "vault for the whole job": ({"job": "vault {}"}, Feature.VAULT, 2),
    "bridge mode": ({"group": 'network { mode = "bridge" }'}, Feature.CNI, 4),
    "connect": ({"group": "service {\n connect {}\n}"}, Feature.CONNECT, 5),
    "CSI": ({"group": block('volume "v"', 'type = "csi"', 'source = "s"')}, Feature.CSI, 4),
    "an identity": ({"task": "identity { env = true }"}, Feature.IDENTITY, 8),
    "a Consul key": (
        {"task": block("template", 'destination = "x"', 'data = "{{key `a`}}"')},
        Feature.TEMPLATE_FUNCTIONS,
        10,
    ),
    "git": ({"task": 'artifact { source = "git::x" }'}, Feature.OTHER_ARTIFACTS, 8),
    "a share": ({"resources": 'device "gpu" { share = 0.25 }'}, Feature.GPU_SHARES, 10),
}


@pytest.mark.parametrize(("parts", "feature", "line"), NEEDS.values(), ids=NEEDS.keys())
def test_needs_name_their_line(parts, feature, line):
    assert (feature, line) in [(need.feature, need.place.line) for need in group_of(**parts).needs]


@pytest.mark.parametrize(
    ("parts", "notice"),
    [
        ({"group": 'service { name = "api" }'}, 'group "main": service "api" is not registered'),
        ({"resources": "memory_max = -1"}, 'task "app": memory_max = -1 is unlimited'),
        (
            {"resources": "memroy = 512"},
            'task "app": "memroy" is read as a custom resource; did you mean "memory"?',
        ),
        ({"group": "ephemeral_disk { sticky = true }"}, 'group "main": sticky has no effect'),
        ({"job": "multiregion {}"}, "the multiregion block has no effect"),
    ],
)
def test_notices(parts, notice):
    [found] = read(**parts).spec.notices
    assert found.startswith(notice)


WRONG = [
    ({"group": "count = 1000000"}, 'f:4:5: "count" must be at most 100,000'),
    ({"task": 'kill_timeout = "1d"'}, 'f:8:5: "kill_timeout" must be a duration'),
    ({"resources": 'memory = "1 Gbps"'}, 'f:10:5: "memory" must be an amount in MiB'),
    ({"resources": "memory_max = 100"}, "f:10:5: memory_max (100) is less than memory (300)"),
    ({"resources": 'device "gpu" { share = 0 }'}, 'f:10:20: "share" must be at least 0.001'),
    ({"resources": "ports = 2"}, 'f:10:5: "ports" is built in'),
    ({"task": rule("${device.model}", "=", "L4")}, "f:8:5: this rule is about a device"),
    (
        {"job": rule("${node.clas}", "=", "a")},
        'f:3:1: "${node.clas}" is not an attribute; did you mean "${node.class}"?',
    ),
    ({"job": rule("${meta.a}", "regex", "a")}, 'f:4:1: "operator" must be one of'),
    ({"group": 'network {\nport "a" { range = "9-1" }\n}'}, 'f:5:12: "range" must rise'),
    (
        {"job": "meta { bayplan_algoritm = 1 }"},
        'f:2:12: "bayplan_algoritm" is not known; did you mean "bayplan_algorithm"?',
    ),
    (
        {"job": "meta { bayplan_resource_gpu = 1 }"},
        'f:2:12: "bayplan_resource_gpu" belongs in the meta of a task',
    ),
    ({"task": 'env { A = "\\u0000" }'}, "f:1:1: a string holds NUL"),
]


@pytest.mark.parametrize(("parts", "start"), WRONG)
def test_a_wrong_job(parts, start):
    [problem] = problems(**parts)
    assert problem.startswith(start)


def test_every_kind_of_problem_is_reported_at_once():
    found = problems(
        job='type = "servce"', group="cuont = 2", task="user = var.who", resources="memory = 5"
    )
    assert found == [
        'f:2:5: "type" must be one of service, batch, system, sysbatch, not "servce"; '
        'did you mean "service"?',
        'f:4:5: group "main" takes no attribute "cuont"; did you mean "count"?',
        'f:8:12: there is no variable "who"',
        'f:10:5: "memory" must be at least 10, not 5',
    ]


def test_what_is_inherited_is_limited():
    each = ("for_each = range(1000)", "labels = [task.key]", 'content { driver = "exec" }')
    tasks = block('dynamic "task"', *each)
    [problem] = problems(job=f'meta {{ a = "{"x" * 100_000}" }}', group=tasks)
    assert "the job is too large" in problem


@pytest.mark.parametrize(
    ("count", "operator", "cause"),
    [(101, "regexp", "100 regular expressions"), (1001, "=", "1,000 constraints")],
)
def test_rules_are_limited(count, operator, cause):
    [problem] = problems(job="\n".join(rule("${meta.a}", operator, n) for n in range(count)))
    assert cause in problem


JSON = {"ID": "a", "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "exec"}]}]}


def test_json_as_people_write_it():
    loose = {"job": {"Id": "a", "Status": "running", "taskGroups": JSON["TaskGroups"], "New": None}}
    assert read_job("\ufeff" + json.dumps(loose, indent="\t")) == job_from_document(JSON)


def test_a_fault_in_json_has_a_line_or_a_path():
    wrong = {**JSON, "TaskGroups": [{**JSON["TaskGroups"][0], "Cuont": 2}]}
    message = '"Cuont" is not a known field; did you mean "Count"?'
    assert problems(job_from_document, wrong) == [f"TaskGroups[0].Cuont: {message}"]
    assert problems(read_job, json.dumps(wrong, indent=1), file="f") == [f"f:12:13: {message}"]


def test_scaling_changes_only_the_count():
    job = read(group="scaling { max = 5 }")
    [group] = scaled(job, "main", 5).spec.groups
    assert group == msgspec.structs.replace(job.spec.groups[0], count=5)
    assert "outside the scaling block's 0 to 5" in problems(scaled, job, "main", 6)[0]
    assert 'did you mean "main"' in problems(scaled, job, "mian", 1)[0]


@pytest.mark.parametrize("parts", [{}, IN_BLOCKS, IN_META], ids=["plain", "blocks", "meta"])
def test_another_algorithm_restarts_nothing(parts):
    job = read(**parts)
    [group] = placed_by(job, Algorithm.SPREAD).spec.groups
    assert (group.algorithm, group.runtime) == (Algorithm.SPREAD, job.spec.groups[0].runtime)


PARAMETERS = block(
    "parameterized", 'payload = "required"', 'meta_required = ["a"]', 'meta_optional = ["size"]'
)


def test_dispatch():
    template = read(job=f'{BATCH}{PARAMETERS}\nmeta {{ size = "small" }}')
    spec = child(template, "web/dispatch-1", {"a": "${x}"}, b"data").spec
    assert (spec.id, spec.parent, spec.is_template) == ("web/dispatch-1", "web", False)
    assert spec.groups[0].tasks[0].meta == {"a": "${x}", "size": "small"}
    assert problems(child, template, "x", {"szie": "1"}) == [
        'the meta key "a" is required',
        'the job does not take the meta key "szie"; did you mean "size"?',
        "a payload is required for this job",
    ]
    assert "the limit is 16,384" in problems(child, template, "x", {"a": ""}, bytes(16385))[0]


def test_a_periodic_launch_is_an_ordinary_job():
    template = read(job=BATCH + 'periodic { cron = "@daily" }')
    assert template.spec.is_template
    assert not child(template, "web/periodic-1").spec.is_template
