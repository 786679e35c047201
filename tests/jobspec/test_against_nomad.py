"""Bayplan reads, checks and fills in a job as Nomad does."""

import json
import subprocess

import pytest

from cluster.problems import InvalidInput
from scheduling.jobspec import describe, diff, job_from_document, read_document, write_job
from scheduling.jobspec.documents import from_json
from tests.jobspec.support import block, hcl, rule
from tests.support.needs import shared

# Bayplan's additions, and two attributes that cannot take any value in any place.
LEFT_OUT = {
    *("scaling.type", "port.static"),
    *("job.placement", "job.after", "job.soft_error", "periodic.repeat", "periodic.epsilon"),
    *("group.placement", "group.fallback", "task.time_limit", "resources.milli_cores"),
    *("device.memory", "device.share", "port.range"),
}
SHORTHANDS = ("version", "semver", "regexp", "set_contains", "distinct_")
SAMPLES = {
    "string": '"cpu"',
    "bool": "true",
    "number": "7",
    "duration": '"1m30s"',
    "list(string)": '["a"]',
    "list(number)": "[1]",
    "map(string)": "{ a = 1 }",
}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def nomad_reading(nomad_binary, text):
    command = [nomad_binary, "job", "run", "-output", "-"]
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def everything(description, filled):
    """A block that holds every block of Nomad's, with every attribute or only the needed ones."""

    def is_nomads(part):
        return f"{description.name}.{part.name}" not in LEFT_OUT

    attributes = [
        f"{each.name} = {SAMPLES[each.type.partition(' ')[0]]}"
        for each in filter(is_nomads, description.attributes)
        if (filled or each.name in ("hook", "command", "max"))
        and not each.name.startswith(SHORTHANDS)
    ]
    if description.open and not description.blocks and filled:
        attributes.append('a = ["b"]' if description.name in ("header", "config") else "a = 1")
    blocks = [everything(each, filled) for each in filter(is_nomads, description.blocks)]
    return block(description.name + ' "cpu"' * len(description.labels), *attributes, *blocks)


@pytest.fixture(scope="module")
def corpus():
    paths = sorted(shared("jobspecs").glob("*/*.hcl"))
    assert paths
    return [
        (
            path,
            read_document(path.read_bytes().decode()),
            json.loads(path.with_suffix(".json").read_bytes()),
        )
        for path in paths
    ]


def test_real_files_read_as_nomad_reads_them(corpus):
    for path, document, nomads in corpus:
        assert document == nomads["Job"], path


def test_real_files_are_written_back(corpus):
    for path, document, _ in corpus:
        assert read_document(write_job(document)) == document, path


@pytest.mark.parametrize("filled", [True, False], ids=["filled", "empty"])
def test_the_whole_specification(nomad_binary, filled):
    text = everything(describe(), filled)
    nomads = nomad_reading(nomad_binary, text)
    document = read_document(text)
    assert document == without_nulls(nomads["Job"])
    assert read_document(json.dumps(nomads)) == document
    assert read_document(write_job(document)) == document


def test_no_field_of_nomads_is_unknown(nomad_binary):
    def all_set(value):
        if isinstance(value, dict):
            return {key: all_set(item) for key, item in value.items()}
        return list(map(all_set, value)) if isinstance(value, list) else "1"

    found = []
    from_json(all_set(nomad_reading(nomad_binary, everything(describe(), filled=False))), found)
    assert [p.message for p in found if "not a known field" in p.message] == []


def test_shorthands_and_driver_options(nomad_binary):
    rules = [
        block("constraint", 'attribute = "${attr.a}"', f'{name} = "1"')
        for name in ("version", "semver", "regexp", "set_contains")
    ]
    nested = block('d "g"', "h = {}", "i { j = 1 }")
    options = f'a = {{ b = {{ c = 1.5 }} }}\n d "e" {{ f = [{{}}] }}\n{nested}\n k = null\n'
    text = hcl(
        job="\n".join([*rules, "constraint { distinct_hosts = true }"]),
        group='constraint { distinct_property = "${meta.rack}" }\nvault { role = "r" }',
        task='identity { env = true }\nenv = { "a.b" = 1 }',
        config=f"\n{options}",
    )
    assert read_document(text) == without_nulls(nomad_reading(nomad_binary, text)["Job"])


BATCH, SYSTEM = 'type = "batch"\n', 'type = "system"\n'
CHECK = block("check", 'type = "tcp"', 'interval = "10s"', 'timeout = "2s"')
JOBS = [
    {},
    *({"job": kind} for kind in (BATCH, SYSTEM, 'type = "sysbatch"', 'type = "daemon"')),
    *({"job": f"priority = {priority}"} for priority in (-1, 0, 100, 101)),
    {"job": BATCH + "update { max_parallel = 2 }"},
    {"job": BATCH + 'update { stagger = "10s" }'},
    {"job": BATCH, "group": "update { max_parallel = 2 }"},
    {"job": BATCH, "group": "migrate { max_parallel = 2 }"},
    {"job": BATCH + 'periodic { crons = ["@daily", "0 5 * * * *"] }'},
    {"job": BATCH + 'periodic { cron = "61 * * * *" }'},
    {"job": BATCH + 'parameterized { meta_required = ["a"] }'},
    {"job": 'periodic { cron = "@daily" }'},
    {"job": SYSTEM, "group": "count = 2"},
    {"job": SYSTEM, "group": "reschedule { attempts = 1 }"},
    {"job": SYSTEM + 'spread { attribute = "${meta.a}" }'},
    {"job": "update { canary = 1 }", "group": "update { auto_promote = true }"},
    {"job": "update { max_parallel = 0 }"},
    {"group": "update { auto_promote = true }"},
    {"group": 'update { healthy_deadline = "20m" }'},
    {"group": 'migrate { min_healthy_time = "20m" }'},
    {"group": "reschedule { attempts = 3 }"},
    {"group": block("reschedule", "attempts = 3", 'interval = "1h"')},
    {"group": block("reschedule", "attempts = 3", 'interval = "1h"', "unlimited = false")},
    {"group": 'reschedule { delay = "1s" }'},
    {"group": "restart { attempts = 5 }", "task": 'restart { mode = "delay" }'},
    {"group": "restart { attempts = 500 }"},
    {"group": block("scaling", "min = 2", "max = 3")},
    {"group": "count = 5\nscaling { max = 3 }"},
    {"group": block("network", 'port "a" { static = 80 }', 'port "b" { static = 80 }')},
    {"group": block("network", 'port "a" {}', 'port "b" { static = 80 }', 'port "c" { to = 1 }')},
    {
        "group": block("network", 'port "a" {}')
        + "\n"
        + block("service", 'name = "a"', 'provider = "nomad"', 'port = "a"', CHECK)
    },
    {"group": block("service", 'name = "a"', CHECK)},
    {"group": rule("${node.nope}", "=", "a")},
    {"group": rule("${meta.a}", "=", "")},
    {"group": rule("${meta.a}", "regexp", "(")},
    {"group": rule("${meta.a}", "version", "~> 1.2")},
    {"group": rule("${meta.a}", "is_set", "a")},
    {"task": "constraint { distinct_hosts = true }"},
    {"task": block("template", 'data = "x"', 'destination = "local/x"')},
    {"task": block("template", 'data = "x"', 'destination = "../../../x"')},
    {"task": 'artifact { source = "https://example.com/a" }'},
    {"task": block("volume_mount", 'volume = "v"', 'destination = "/v"')},
    *({"resources": ask} for ask in ("cores = 2", "cpu = 0", "memory = 9", "memory_max = -1")),
    {"resources": "cores = 2\ncpu = 100"},
    {"resources": "memory_max = 100"},
    {"resources": 'device "nvidia/gpu" {}'},
]


SERVER_FILLS_IN = ("constraint", "service", "scaling.min")


def is_accepted(document):
    try:
        return bool(job_from_document(document))
    except InvalidInput:
        return False


def nomad_accepts(nomad, document):
    return not nomad.api("/v1/validate/job", {"Job": document})["Error"]


@pytest.mark.parametrize(
    "parts", JOBS, ids=lambda parts: " ".join(" ".join(parts.values()).split())
)
def test_checks_and_defaults(nomad, parts):
    """What Nomad's server makes of a job reads as the same job."""
    document = read_document(hcl(**parts)) | {"ID": f"job-{JOBS.index(parts)}"}
    assert is_accepted(document) == nomad_accepts(nomad, document)
    if is_accepted(document):
        nomad.register(document)
        stored = job_from_document(nomad.api(f"/v1/job/{document['ID']}"))
        changes = [(c.field, c.old, c.new) for c in diff(document, stored.document)]
        assert [change for change in changes if not change[0].startswith(SERVER_FILLS_IN)] == []


def test_a_real_file_that_nomad_accepts_is_accepted(nomad, corpus):
    for path, document, _ in corpus:
        assert is_accepted(document) or not nomad_accepts(nomad, document), path
