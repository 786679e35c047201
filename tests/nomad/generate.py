"""Seeded fleets and jobs in Nomad's own syntax, for both schedulers."""

from msgspec.structs import replace

from benchmarks import nomad_peer
from cluster.nodespec import read_cluster
from cluster.nodespec.spec import HostVolume
from cluster.resources.kinds import Device
from tests.engine.bench import block

WORDS = ["a", "b", "A", "ab", "rack-1", "rack-10", "rack-2", "é", "a b", "true"]
NUMBERS = [
    "0",
    "1",
    "2",
    "10",
    "007",
    "-3",
    "+2",
    "2.0",
    "2.5",
    ".5",
    "1e1",
    "0x10",
    "1_0",
    "9" * 20,
]
NUMBERS += ["inf", "NaN", " 2"]
VERSIONS = ["1", "1.2", "1.2.0", "1.2.3", "v1.2.3", "1.10.0", "2.0.0", "1.2.3.4", "0.9", "01.2.3"]
VERSIONS += ["1.2.3-beta", "1.2.3-beta.2", "1.2.3-beta.10", "1.2.3-rc1", "1.2.3rc1", "1.2.3+build"]
VERSIONS += ["5.15.0-91-generic", "1.3.0-1"]
SETS = ["a", "a,b", "b, a", "a,b,c", "c", " a ", "a,", "ab"]
PATTERNS = ["^a", "b$", "rack-\\\\d$", "(?i)^A$", "[0-9]+", "a|c", "^.$", "\\\\.", "[[:alpha:]]{2}"]
VALUES = {"word": WORDS, "number": NUMBERS, "version": VERSIONS, "set": SETS}

DATACENTERS = ["dc1", "dc2", "eu-west", "eu-east", "DC1"]
POOLS = ["default", "default", "default", "gpu"]
DRIVERS = ["docker", "exec", "podman", "raw_exec"]
VOLUMES = ["data", "certs"]
MODELS = {
    "nvidia/gpu/L4": (23_034, {"power": "72 W", "driver_version": "550.54.15", "links": 0}),
    "nvidia/gpu/A100": (81_920, {"power": "400 W", "clock": "1410 MHz", "links": 12}),
    "nvidia/gpu/T4": (16_384, {"power": "70 W", "driver_version": "470.82.01", "mode": "Enabled"}),
    "amd/gpu/MI250": (65_536, {"clock": "1700 MHz", "links": 8, "mode": "a,b"}),
    "xilinx/fpga/U250": (65_536, {}),
}
DEVICE_VALUES = {
    "attr.memory": [
        "16 GiB",
        "16384 MiB",
        "17000 MB",
        "64GiB",
        "80 GB",
        "16384",
        "1 W",
        "22.5 GiB",
    ],
    "attr.power": ["72 W", "0.25 kW", "70000 mW", "72", "100 W"],
    "attr.clock": ["1.5 GHz", "1410 MHz", "1410"],
    "attr.links": ["0", "8", "10", "8.0", "8 W"],
    "attr.driver_version": ["550.54.15", "500.0.0"],
    "attr.mode": ["Enabled", "enabled", "a"],
    "model": ["L4", "A100", "M"],
    "vendor": ["nvidia", "amd"],
    "type": ["gpu", "fpga"],
}
TEXT_ATTRIBUTES = ["attr.driver_version", "attr.mode", "model", "vendor", "type"]
COMPARISONS = ["=", "==", "is", "!=", "not", "<", "<=", ">", ">="]
CONTAINS = ["set_contains", "set_contains_all", "set_contains_any"]
PRESENCE = ["is_set", "is_not_set"]
OPERATORS = [*COMPARISONS, *CONTAINS, *PRESENCE, "regexp", "version", "semver"]


class Fleet:
    """The same machines as Nomad's nodes and as Bayplan's."""

    def __init__(self):
        self.nodes, self.volumes = [], {}

    def add(self, name, *, models=(), volumes=(), **fields):
        devices = [
            {
                "name": model,
                "ids": [f"{name}-{model.rpartition('/')[2]}-{n}" for n in range(count)],
                "attributes": {"memory": f"{MODELS[model][0]} MiB", **MODELS[model][1]},
            }
            for model, count in dict(models).items()
        ]
        self.nodes.append(nomad_peer.Node(name, devices=devices, **fields))
        self.volumes[name] = dict(volumes)

    def register_with(self, nomad):
        version, requests = nomad.version(), []
        for node in self.nodes:
            volumes = self.volumes[node.name].items()
            offered = {n: {"Name": n, "Path": f"/{n}", "ReadOnly": only} for n, only in volumes}
            requests.append(
                {"Node": nomad_peer._wire_node(node, version) | {"HostVolumes": offered}}
            )
        nomad._rpc("Node.Register", requests)

    def specs(self):
        [plain] = read_cluster(block("node", "plain", cores=8, cpu=20_000, memory=32_768)).nodes
        return [
            replace(
                plain,
                name=node.name,
                datacenter=node.datacenter,
                pool=node.pool,
                node_class=node.node_class,
                attributes=dict(node.attributes),
                meta=dict(node.meta),
                drivers=tuple(node.drivers),
                devices=tuple(card for model in node.devices for card in _cards(model)),
                volumes={
                    n: HostVolume(f"/{n}", only) for n, only in self.volumes[node.name].items()
                },
            )
            for node in self.nodes
        ]


def _cards(model):
    memory_mib, attributes = MODELS[model["name"]]
    attributes = {name: str(value) for name, value in attributes.items()}
    return [Device(id, *model["name"].split("/"), memory_mib, attributes) for id in model["ids"]]


def random_fleet(rng, size):
    def values():
        return {key: rng.choice([*pool, ""]) for key, pool in VALUES.items() if rng.random() < 0.9}

    fleet = Fleet()
    for number in range(size):
        fleet.add(
            f"node-{number}",
            datacenter=rng.choice(DATACENTERS),
            pool=rng.choice(POOLS),
            node_class=rng.choice(["", "a", "b"]),
            meta=values(),
            attributes=values(),
            drivers=["docker", *rng.sample(DRIVERS[1:], rng.randint(0, 3))],
            models={
                model: rng.randint(1, 3) for model in rng.sample(list(MODELS), rng.randint(0, 2))
            },
            volumes={name: rng.random() < 0.5 for name in VOLUMES if rng.random() < 0.6},
        )
    return fleet


def _clauses(rng, operator):
    signs = ["", "=", "!=", "<", "<=", ">", ">=", *["~>"] * 3 * (operator == "version")]
    clauses = (f"{rng.choice(signs)} {rng.choice(VERSIONS)}" for _ in range(rng.choice([1, 1, 2])))
    return ", ".join(clause.strip() for clause in clauses)


def _rule(rng, attribute, operator, values):
    if operator in PRESENCE:
        return block("constraint", attribute=attribute, operator=operator)
    value = rng.choice(PATTERNS if operator == "regexp" else values)
    if operator in ("version", "semver"):
        value = _clauses(rng, operator)
    return block("constraint", attribute=attribute, operator=operator, value=value)


def node_rule(rng, operator):
    suited = {"version": "version", "semver": "version", **dict.fromkeys(CONTAINS, "set")}
    key = rng.choice([*VALUES, *[suited.get(operator, "number")] * 8])
    attribute, values = f"${{{rng.choice(['meta', 'attr'])}.{key}}}", [*VALUES[key]]
    if rng.random() < 0.2:
        fixed = ["node.class", "node.datacenter", "node.pool", "node.unique.name", "meta.absent"]
        attribute = f"${{{rng.choice([*fixed, 'attr.driver.podman'])}}}"
        values = ["a", "dc1", "gpu", "node-2", "1"]
    return _rule(rng, attribute, operator, [*values, f"${{attr.{key}}}", "${meta.absent}"])


def device_request(rng, operator=None):
    name = rng.choice(["gpu", "gpu", "nvidia/gpu", "nvidia/gpu", "fpga", "GPU", *MODELS])
    rule = ""
    if operator:
        name = "gpu"
        keys = list(DEVICE_VALUES) if operator in (*COMPARISONS, *PRESENCE) else TEXT_ATTRIBUTES
        key = "attr.driver_version" if operator in ("version", "semver") else rng.choice(keys)
        rule = _rule(rng, f"${{device.{key}}}", operator, DEVICE_VALUES[key])
    return block("device", name, count=rng.choice([1, 1, 1, 2, 3]), body=rule)


def volume_request(rng):
    source, read_only = rng.choice(VOLUMES), rng.random() < 0.5
    return {
        "group": block("volume", "it", type="host", source=source, read_only=read_only),
        "task": block("volume_mount", volume="it", destination="/it", read_only=rng.random() < 0.5),
    }


def datacenters(rng):
    patterns = rng.sample([*DATACENTERS, "*", "dc*", "eu-*", "*st", "*-*", "dc?", "dc[12]"], 2)
    return f'datacenters = ["{patterns[0]}", "{patterns[1]}"]'


def on(name):
    return block("constraint", attribute="${node.unique.name}", value=name)


def group_of(name, *, group="", task="", resources="", driver="docker", config="", **_):
    config = block("config", body=config or 'image = "app:1"')
    body = f'driver = "{driver}"\n{config}{task}\n' + block("resources", body=resources)
    return block("group", name, body=f"{group}\n" + block("task", "main", body=body))


def job_of(name, groups, *, job="", pool="all", **_):
    return block("job", name, node_pool=pool, body=f"{job}\n{''.join(groups)}")
