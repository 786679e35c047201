"""Bayplan and a real Nomad server are given the same fleets and jobs, and must agree.

Where they are meant to differ, docs/nomad.md says why, and a test here shows that they do.
BAYPLAN_FUZZ_SEED picks other inputs, and BAYPLAN_FUZZ_SCALE multiplies their number.
"""

import os
import random
from collections import Counter
from pathlib import Path

import pytest

from cluster.nodespec.spec import ClusterSpec
from cluster.problems import InvalidInput
from scheduling import engine
from scheduling.jobspec import read_job
from tests.engine.bench import block
from tests.nomad import generate
from tests.nomad.generate import OPERATORS, group_of, job_of, on

SEED = os.environ.get("BAYPLAN_FUZZ_SEED", "1")
MANUAL = Path(__file__).parents[2] / "docs" / "nomad.md"


class Both:
    def __init__(self, nomad):
        self.nomad, self.snapshot, self.next_id = nomad, engine.Snapshot(), 1

    def add(self, fleet):
        fleet.register_with(self.nomad)
        self.snapshot.put_nodes(
            engine.Snapshot.of(ClusterSpec(tuple(fleet.specs()))).nodes.values()
        )
        return [node.name for node in fleet.nodes]

    def plans(self, source):
        """Nomad's plan and Bayplan's. Each is None if the job is refused."""
        try:
            theirs = self.nomad.plan(self.nomad.parse(source))
        except RuntimeError:
            theirs = None
        try:
            ours = engine.plan(self.snapshot, read_job(source).spec)
        except InvalidInput:
            ours = None
        return theirs, ours

    def eligible(self, names, parts):
        """The nodes that each allows, found by giving every node a group of its own."""
        group = parts.get("group", "")
        groups = [group_of(name, **parts | {"group": on(name) + group}) for name in names]
        theirs, ours = self.plans(job_of("probe", groups, **parts))
        return (
            theirs and set(names) - set(theirs["FailedTGAllocs"] or ()),
            ours and {placement.node for placement in ours.placed},
        )

    def effects(self, node, before, after):
        """What each does to an instance that runs as `before`, on being given `after`."""
        first, second = (
            job_of(node, [group_of("main", **p | {"group": on(node) + p.get("group", "")})], **p)
            for p in (before, after)
        )
        evaluation = self.nomad.register(self.nomad.parse(first))["EvalID"]
        assert not self.nomad.wait_evaluation(evaluation).get("FailedTGAllocs"), first
        spec = read_job(first).spec
        placed = engine.apply(self.snapshot, spec, engine.plan(self.snapshot, spec), self.next_id)
        assert len(placed.created) == 1, first
        self.next_id += 1

        theirs, ours = self.plans(second)
        assert theirs, second
        assert ours, second
        counts = theirs["Annotations"]["DesiredTGUpdates"]["main"]
        stays = counts["InPlaceUpdate"] + counts["Ignore"], len(ours.updated) + ours.unchanged
        return tuple("in place" if count else "replaced" for count in stays)


@pytest.fixture(scope="module")
def both(nomad):
    nomad.configure(oversubscription=True)
    nomad.fetch("/v1/node/pools", {"Name": "gpu"})
    return Both(nomad)


@pytest.fixture(scope="module")
def names(both):
    return both.add(generate.random_fleet(random.Random(SEED), 16))


def anywhere(rng, rule):
    return {rng.choice(["job", "group", "task"]): rule}


def mixture(rng):
    parts = {}
    for make in rng.sample(list(KINDS.values())[:-1], 3):
        parts = {**parts, **{k: f"{parts.get(k, '')}\n{v}".strip() for k, v in make(rng).items()}}
    return parts


KINDS = {
    **{o: lambda rng, o=o: anywhere(rng, generate.node_rule(rng, o)) for o in OPERATORS},
    "datacenters": lambda rng: {"job": generate.datacenters(rng)},
    "pools": lambda rng: {"pool": rng.choice(["default", "gpu"])},
    "drivers": lambda rng: {"driver": rng.choice(generate.DRIVERS), "config": 'command = "x"'},
    "volumes": generate.volume_request,
    "devices": lambda rng: {"resources": generate.device_request(rng)},
    "device rules": lambda rng: {"resources": generate.device_request(rng, rng.choice(OPERATORS))},
    "mixtures": mixture,
}
CASES = {"device rules": 90, "mixtures": 25, "version": 25, "semver": 25}


def spans_models(both, node, parts):
    """Whether Bayplan fills the request on this node from more than one model."""
    spec = read_job(job_of("probe", [group_of("main", **parts | {"group": on(node)})])).spec
    cards = {c.id for p in engine.plan(both.snapshot, spec).placed for c in p.booking.cards}
    return len({d.name for d in both.snapshot.nodes[node].spec.devices if d.id in cards}) > 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_nodes_are_eligible(both, names, kind):
    rng, wrong, sizes = random.Random(f"{SEED} {kind}"), [], set()
    for _ in range(CASES.get(kind, 8) * int(os.environ.get("BAYPLAN_FUZZ_SCALE", 1))):
        parts = KINDS[kind](rng)
        theirs, ours = both.eligible(names, parts)
        if theirs is None or ours is None:
            # A rule that cannot be read may be refused by one, and match nothing in the other.
            if theirs or ours:
                wrong.append(f"{parts}: only {'Nomad' if ours else 'Bayplan'} refuses it")
            continue
        sizes.add(len(theirs))
        devices = {"resources": parts.get("resources", "")}
        ours -= {node for node in ours - theirs if spans_models(both, node, devices)}
        for name in sorted(theirs ^ ours)[:2]:
            spec = both.snapshot.nodes[name].spec
            has = spec.datacenter, spec.meta, spec.attributes, {d.model for d in spec.devices}
            wrong.append(f"{parts}: only {'Nomad' if name in theirs else 'Bayplan'} allows {has}")
    assert not wrong, "\n".join(wrong)
    assert sizes - {0, len(names)}, "no case told the nodes apart"


@pytest.mark.parametrize("level", ["job", "group"])
def test_as_many_instances_are_distinct(both, names, level):
    rules = [block("constraint", operator="distinct_hosts", value=v) for v in ("true", "false")]
    rules += [
        block("constraint", operator="distinct_property", attribute=attribute, value=limit)
        for attribute in ("${node.datacenter}", "${node.class}", "${meta.set}", "${meta.absent}")
        for limit in ("1", "2")
    ]
    among = block("constraint", attribute="${node.unique.name}", regexp="^node-")
    for rule in rules:
        at = {"job": "", "group": "", level: rule}
        groups = [group_of(name, group=f"count = 30\n{at['group']}") for name in "ab"]
        theirs, ours = both.plans(job_of("distinct", groups, job=among + at["job"]))
        missing = sum(1 + m["CoalescedFailures"] for m in (theirs["FailedTGAllocs"] or {}).values())
        assert len(ours.placed) == 60 - missing, rule


def two(level, text, first, second):
    return level, text % first, text % second


def optional(level, text):
    return level, "", text


# Where a setting stands, and two ways to write it.
SETTINGS = {
    "priority": two("job", "priority = %d", 40, 60),
    "datacenters": two("job", 'datacenters = ["dc1", "%s"]', "dc2", "dc3"),
    "pool": ("pool", "all", "default"),
    "job meta": two("job", 'meta { a = "%s" }', 1, 2),
    "job constraint": optional("job", block("constraint", attribute="${meta.a}", value="1")),
    "affinity": optional("job", block("affinity", attribute="${meta.a}", value="2")),
    "spread": optional("group", block("spread", attribute="${node.datacenter}")),
    "distinct_hosts": optional("group", "constraint { distinct_hosts = true }"),
    "group meta": two("group", 'meta { b = "%s" }', 1, 2),
    "restart": two("group", "restart { attempts = %d }", 1, 3),
    "reschedule": two("group", 'reschedule { delay = "%ds" }', 10, 20),
    "update": two("group", 'update { min_healthy_time = "%ds" }', 1, 2),
    "migrate": two("group", 'migrate { min_healthy_time = "%ds" }', 1, 2),
    "group shutdown_delay": two("group", 'shutdown_delay = "%ds"', 1, 2),
    "disk size": two("group", "ephemeral_disk { size = %d }", 400, 500),
    "disk sticky": optional("group", "ephemeral_disk { sticky = true }"),
    "disk default": optional("group", "ephemeral_disk { size = 300 }"),
    "network port": two("group", 'network {\nport "%s" {}\n}', "a", "b"),
    "network static": two("group", 'network {\nport "a" { static = %d }\n}', 80, 81),
    "network to": two("group", 'network {\nport "a" { to = %d }\n}', 80, 81),
    "network dns": two("group", 'network {\ndns { servers = ["10.0.0.%d"] }\n}', 1, 2),
    "network order": two(
        "group", 'network {\nport "%s" {}\nport "%s" {}\n}', ("a", "b"), ("b", "a")
    ),
    "volume": optional("group", block("volume", "it", type="host", source="data")),
    "service": two("group", 'service {\nname = "%s"\nprovider = "nomad"\n}', "a", "b"),
    "sidecar": optional("group", block("task", "side", driver="docker")),
    "driver": ("driver", "docker", "podman"),
    "config": two("config", 'image = "app:%d"', 1, 2),
    "env": two("task", 'env { A = "%s" }', 1, 2),
    "env empty": optional("task", "env {}"),
    "task meta": two("task", 'meta { c = "%s" }', 1, 2),
    "user": two("task", 'user = "%s"', "a", "b"),
    "leader": optional("task", "leader = true"),
    "kill_timeout": two("task", 'kill_timeout = "%ds"', 1, 9),
    "shutdown_delay": two("task", 'shutdown_delay = "%ds"', 1, 2),
    "logs size": two("task", "logs { max_files = %d }", 1, 2),
    "logs disabled": optional("task", "logs { disabled = true }"),
    "render_templates": optional("task", "restart { render_templates = true }"),
    "artifact": two("task", 'artifact { source = "https://example.com/%s" }', "a", "b"),
    "template": two("task", 'template {\ndata = "%s"\ndestination = "local/a"\n}', "a", "b"),
    "identity": optional("task", "identity { env = true }"),
    "action": optional("task", block("action", "look", command="ls")),
    "cpu": two("resources", "cpu = %d", 200, 300),
    "cpu cores": two("resources", "cores = %d", 1, 2),
    "cpu default": optional("resources", "cpu = 100"),
    "memory": two("resources", "memory = %d", 64, 128),
    "memory_max": two("resources", "memory_max = %d", 512, 1024),
    "device": optional("resources", 'device "gpu" {}'),
    "device count": two("resources", 'device "gpu" { count = %d }', 1, 2),
    "device name": two("resources", 'device "%s" {}', "gpu", "nvidia/gpu"),
    "device rule": two(
        "resources",
        block("device", "gpu", body=block("constraint", attribute="${device.model}", regexp="%s")),
        "L",
        "L4",
    ),
}


def written(settings):
    parts = {}
    for level, text in settings:
        parts[level] = f"{parts.get(level, '')}\n{text}".strip()
    return parts


def own_node(both, name):
    fleet = generate.Fleet()
    fleet.add(name, meta={"a": "1"}, models={"nvidia/gpu/L4": 2}, volumes={"data": False})
    return both.add(fleet)[0]


def test_the_same_updates_are_in_place(both):
    """Each setting changes in turn, in either direction, beside a few that stay as they are."""
    rng, wrong, seen = random.Random(SEED), [], Counter()
    for number, (name, (level, *ways)) in enumerate(SETTINGS.items()):
        # Settings whose names start alike are the same block, which a job has once.
        others = {n.split()[0]: SETTINGS[n] for n in rng.sample(list(SETTINGS), 5)}
        others.pop(name.split()[0], None)
        kept = [(at, rng.choice(texts)) for at, *texts in others.values()]
        rng.shuffle(ways)
        before, after = (written([*kept, (level, text)]) for text in ways)
        theirs, ours = both.effects(own_node(both, f"update-{number}"), before, after)
        seen[theirs] += 1
        if theirs != ours:
            wrong.append(f"{name}: {theirs} in Nomad, {ours} in Bayplan: {before} to {after}")
    assert not wrong, "\n".join(wrong)
    assert min(seen["in place"], seen["replaced"]) > 15


def test_an_instance_whose_node_no_longer_qualifies_is_replaced(both):
    rule = block("constraint", attribute="${meta.a}", value="2")
    changes = ({"group": rule}, {"job": 'datacenters = ["dc2"]'}, {"pool": "gpu"})
    for number, after in enumerate(changes):
        assert both.effects(own_node(both, f"moved-{number}"), {}, after) == ("replaced",) * 2


def card_where(attribute, operator, value):
    rule = block("constraint", attribute=attribute, operator=operator, value=value)
    return {"resources": block("device", "gpu", body=rule)}


GPU_RULE = block("constraint", attribute="${device.model}", value="L4")
ONE_CARD = block("device", "gpu", body=GPU_RULE)
# The manual's words for each, the job, and whether Nomad and Bayplan allow the node.
ELIGIBILITY_DIFFERENCES = {
    "A device request may span models": ({"resources": 'device "gpu" { count = 2 }'}, False, True),
    "Devices are matched for the whole group": (
        {
            "resources": block("device", "gpu", body=GPU_RULE.replace("constraint", "affinity"))
            + ONE_CARD
        },
        False,
        True,
    ),
    "`${device.*}` outside a `device` block": (
        {"group": GPU_RULE, "resources": 'device "gpu" {}'},
        False,
        True,
    ),
    "Any device attribute can be read as text": (
        card_where("${device.attr.memory}", "regexp", "^16384"),
        False,
        True,
    ),
    "Text differs from every amount": (card_where("${device.model}", "!=", "4090"), False, True),
    "Amounts compare exactly": (card_where("${device.attr.power}", "=", "0.07 kW"), False, True),
    "`memory_max` must fit": ({"resources": "memory_max = 999999"}, True, False),
}


@pytest.mark.parametrize("difference", ELIGIBILITY_DIFFERENCES)
def test_a_listed_difference_in_eligibility(both, difference):
    parts, *expected = ELIGIBILITY_DIFFERENCES[difference]
    fleet = generate.Fleet()
    fleet.add("two-models", models={"nvidia/gpu/L4": 1, "nvidia/gpu/T4": 1})
    assert list(map(bool, both.eligible(both.add(fleet), parts))) == expected
    assert difference in MANUAL.read_text()


SIDE = 'task "side" {\ndriver = "docker"\n%s\n}'
# The manual's words for each, the job before and after, and what Nomad and Bayplan do.
UPDATE_DIFFERENCES = {
    "`lifecycle`": (
        {"group": SIDE % ""},
        {"group": SIDE % 'lifecycle { hook = "prestart" }'},
        ("in place", "replaced"),
    ),
}


@pytest.mark.parametrize("difference", UPDATE_DIFFERENCES)
def test_a_listed_difference_in_updates(both, difference):
    before, after, expected = UPDATE_DIFFERENCES[difference]
    node = own_node(both, f"different-{list(UPDATE_DIFFERENCES).index(difference)}")
    assert both.effects(node, before, after) == expected
    assert difference in MANUAL.read_text()
