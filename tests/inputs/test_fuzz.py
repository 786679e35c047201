"""Whatever the readers accept can be planned and shown. BAYPLAN_FUZZ_SEED chooses other inputs."""

import os
import random
import re
from contextlib import suppress

import msgspec
import pytest

from cluster.nodespec import read_cluster
from cluster.nodespec.spec import Algorithm
from cluster.problems import InvalidInput
from scheduling import engine
from scheduling.jobspec import read_job
from scheduling.jobspec.operators import holds, holds_for_device
from scheduling.replay.cluster import TraceCluster
from scheduling.replay.trace import read_machines, read_pods
from tests.cli.test_replay import NODES, PODS
from tests.jobspec.support import block, hcl, rule
from tests.jobspec.test_fuzz import mutated
from tests.nodespec.test_cluster_file import EVERYTHING

ROUNDS = 300
NUMBERS = ["0", "1", "2", "-1", "100", "65535", "0.5", "0.001", "1e9", "1e12", "9e18"]
TEXTS = ['""', '"x"', '"*"', '"1-2"', '"1 B"', '"1 EiB"', '"1 bps"', '"${meta.rack}"', "[]", "[1]"]
SPREAD = block("spread", 'attribute = "${meta.rack}"', block('target "r1"', "percent = 50"))
PORTS = block('port "a"', "static = 1500"), block('port "b"', 'range = "1000-40000"', "to = 80")
JOBS = [
    hcl(
        "priority = 90",
        f"count = 2\n{SPREAD}\n{rule('${attr.cpu.numcores}', '>=', '2', 'affinity')}",
        resources="cpu = 100\nmemory = 100\nmemory_max = 200\nmatlab = 1",
    ),
    hcl(
        group=block("placement", "gang = true", "max_per_node = 2") + "\ncount = 2",
        resources=block('device "gpu"', "count = 1", "share = 0.5")
        + "\n"
        + block('device "gpu"', "memory = 100", rule("${device.attr.memory}", ">", "1 GiB")),
    ),
    hcl(resources='gpu = 1\nip = 2\nradio = ["left"]\nnetwork = "private"\nbandwidth = "1 Gbps"'),
    hcl('type = "system"', block("network", "mbits = 10", *PORTS), resources="cores = 1"),
    hcl(
        'node_pool = "a"',
        block("fallback", 'node_pool = "default"') + "\n" + block("ephemeral_disk", "size = 10"),
        resources="milli_cores = 100\n" + block('device "acme/dongle"', "count = 0"),
    ),
]


@pytest.fixture
def rng():
    return random.Random(os.environ.get("BAYPLAN_FUZZ_SEED", "0"))


def with_other_value(text, rng):
    value = rng.choice(list(re.finditer(r"(?m)^ *\w+ *= (.*)$", text)))
    other = rng.choice(NUMBERS if value[1][0].isdigit() else NUMBERS + TEXTS)
    return text[: value.start(1)] + other + text[value.end(1) :]


def readable(read, texts, rng):
    for _ in range(ROUNDS):
        with suppress(InvalidInput):
            yield read(with_other_value(rng.choice(texts), rng))


def check_plans(cluster, jobs):
    for job, plan in zip(jobs, engine.simulate(cluster, jobs), strict=True):
        msgspec.json.encode(plan)
        assert all(left.reasons for left in plan.unplaced)
        if not job.type.on_every_node:
            settled = len(plan.placed) + len(plan.updated) + plan.unchanged
            assert settled + sum(left.count for left in plan.unplaced) == job.groups[0].count


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_jobs(rng):
    cluster = read_cluster(EVERYTHING.replace('"batch"', '"default"'))
    jobs = [job.spec for job in readable(read_job, JOBS, rng)]
    assert len(jobs) > ROUNDS / 4
    for job in jobs:
        other = rng.choice(jobs)
        other = msgspec.structs.replace(other, id=job.id if other.type == job.type else "other")
        check_plans(cluster, [other, job])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_clusters(rng):
    jobs = [read_job(text.replace('"web"', f'"{n}"')).spec for n, text in enumerate(JOBS)]
    clusters = [it for it in readable(read_cluster, [EVERYTHING], rng) if len(it.nodes) < 200]
    assert len(clusters) > ROUNDS / 10
    for cluster in clusters:
        check_plans(cluster, jobs)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_traces(rng):
    for _ in range(ROUNDS):
        texts = [NODES, PODS]
        damaged = rng.randrange(2)
        texts[damaged] = rng.choice(
            [mutated(texts[damaged], rng), texts[damaged].replace("1", rng.choice(NUMBERS))]
        )
        try:
            machines, pods = read_machines(texts[0]), read_pods(texts[1])
        except InvalidInput:
            continue
        cluster = TraceCluster(machines, Algorithm.BINPACK)
        for pod in pods:
            cluster.start(pod)


def test_versions_and_units(rng):
    words = [*"0123.,-+~>=<! veé٣²", "9" * 5000, "rc", "GiB", "MB/s", "nan", "1e999"]
    for _ in range(10 * ROUNDS):
        left, right = ("".join(rng.choices(words, k=rng.randint(0, 6))) for _ in range(2))
        operand = rng.choice(["version", "semver", "<", "=", "regexp"])
        assert {holds(left, operand, right), holds_for_device(left, operand, right)} <= {
            True,
            False,
        }
