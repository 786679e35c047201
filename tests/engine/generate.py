"""Seeded clusters and jobs that use every kind of resource, and are tight enough to collide."""

from tests.engine.bench import block, card, gpus, job, node, task


def some(rng, chance, text):
    return text if rng.random() < chance else ""


def random_node(rng, name):
    cards = [f"{name}-{i}" for i in range(rng.randint(2, 3))]
    parts = [
        block("meta", rack=rng.choice("abc")),
        f'node_class = "{rng.choice(["plain", "even"])}"\n',
        some(
            rng, 0.6, gpus(cards[0], model="A", memory="8 GiB") + gpus(*cards[1:], memory="12 GiB")
        ),
        some(rng, 0.7, block("resource", "slots", type="scalar", amount=rng.choice([1.5, 4]))),
        some(rng, 0.7, block("resource", "lane", type="range", begin=1, end=rng.randint(2, 5))),
        some(rng, 0.7, block("resource", "lib", type="enum", body=block("items", blas="/blas"))),
    ]
    return node(name, "".join(parts), cores=rng.choice([2, 4]), memory=f"{rng.choice([4, 8])} GiB")


def random_cluster(rng):
    classes = block("node_class", "even", algorithm=rng.choice(["spread", "least_instances"]))
    return [
        block("scheduler", preemption=rng.random() < 0.5, body=some(rng, 0.5, classes)),
        block("resource", "licence", type="scalar", amount=4),
        block("resource", "token", type="set", body='items = ["a", "b", "c", "d", "e"]'),
        *(random_node(rng, f"n{i}") for i in range(4)),
    ]


def random_task(rng, name):
    share = rng.choice([{}, {}, {"share": 0.4}, {"memory": "5 GiB"}])
    asks = [
        some(rng, 0.25, card(rng.choice(["nvidia/gpu", "nvidia/gpu/A"]), count=1, **share)),
        some(rng, 0.1, card(count=2, **share)),
        some(rng, 0.15, f"slots = {rng.choice([0.5, 1, 2])}\n"),
        some(rng, 0.15, f"lane = {rng.choice([1, 2, [1], [3]])}\n"),
        some(rng, 0.1, 'lib = "blas"\n'),
        some(rng, 0.15, "licence = 1\n"),
        some(rng, 0.15, "token = 1\n"),
        some(rng, 0.1, "memory_max = 6000\n"),
    ]
    cpu, memory = rng.choice([200, 1000, 2500]), rng.choice([256, 1024, 2048])
    return task(name, asks="".join(asks), cpu=cpu, memory=memory)


def random_job(rng, name, kind):
    port = block("port", "http", **rng.choice([{}, {"static": 80}]))
    rules = [
        some(rng, 0.3, block("network", body=port)),
        some(rng, 0.2, block("constraint", attribute="${meta.rack}", operator="!=", value="a")),
    ]
    if kind != "system":
        placement = rng.choice([{"max_per_node": 1}, {"gang": True}, {"algorithm": "spread"}])
        rules.append(some(rng, 0.3, block("placement", **placement)))
        rules.append(some(rng, 0.2, block("spread", attribute="${meta.rack}")))
    if kind == "service":
        rules.append(block("update", max_parallel=rng.randint(1, 3), canary=rng.choice([0, 0, 1])))
    return job(
        name,
        type=kind,
        count=1 if kind == "system" else rng.randint(1, 5),
        top=f"priority = {rng.choice([20, 50, 80])}",
        group="".join(rules),
        tasks=random_task(rng, "a") + some(rng, 0.3, random_task(rng, "b")),
    )
