"""Reads a Chronos job as the batch job that does the same."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cluster.durations import HOUR, MINUTE, SECOND
from cluster.hcl import (
    ANY,
    BOOL,
    NUMBER,
    TEXT,
    TEXTS,
    Attr,
    Attribute,
    Block,
    Kind,
    Record,
    Schema,
    decode,
    list_of,
    one_of,
    place_of,
    values,
)
from cluster.problems import InvalidInput, Place, Problem, did_you_mean
from scheduling.jobspec.documents import Document, problem_at
from scheduling.jobspec.schedule import parse_period
from scheduling.jobspec.schema.fields import WHOLE
from scheduling.jobspec.spec import JobSpec

HIGH_PRIORITY = 75
_OPERATORS = {"EQUALS": "=", "LIKE": "regexp", "UNLIKE": "not_regexp"}
_STATE = ("successCount", "errorCount", "lastSuccess", "lastError", "errorsSinceLastSuccess")
_ABOUT = ("owner", "ownerName", "description")
_UNSUPPORTED = ("async", "executor", "executorFlags", "taskInfoData", "dataProcessingJobType")


def _decoded(data: object, schema: Schema, what: str, problems: list[Problem]) -> Record:
    attributes = {
        key: Attribute(key, value, place_of(data, key))
        for key, value in values.to_map(data).items()
    }
    return decode(Block(what, attributes=attributes, place=place_of(data)), schema, problems)


def _object(*fields: Attr) -> Kind:
    def convert(value: object) -> Record:
        problems: list[Problem] = []
        record = _decoded(value, Schema(*fields), "it", problems)
        if problems:
            raise ValueError(f"is not valid: {'; '.join(p.message for p in problems)}")
        return record

    return Kind("object", convert)


def _upper(*choices: str) -> Kind:
    return Kind("string", lambda value: one_of(*choices).convert(values.to_text(value).upper()))


def _constraint(value: object) -> Document:
    words = TEXTS.convert(value)
    if len(words) != 3:
        raise ValueError("must each be [attribute, operator, value]")
    attribute, operator, right = words
    operand = _OPERATORS[_upper(*_OPERATORS).convert(operator)]
    return {
        "LTarget": "${attr.unique.hostname}"
        if attribute == "hostname"
        else f"${{meta.{attribute}}}",
        "Operand": operand,
        "RTarget": right if operand == "=" else f"^(?:{right})$",
    }


def _epsilon(value: object) -> int:
    if not isinstance(value, str) or value.isdigit():
        return values.to_integer(value) * SECOND
    try:
        calendar, clock = parse_period(value)
    except ValueError as error:
        raise ValueError(f"is not valid: {error}") from None
    if getattr(calendar, "months", 0) or getattr(calendar, "years", 0):
        raise ValueError("cannot be in months or years; for minutes write PT1M")
    return int((calendar + clock).total_seconds() * SECOND)


_VOLUME = _object(
    Attr("containerPath", required=True), Attr("hostPath"), Attr("mode", _upper("RO", "RW"))
)
_CONTAINER = _object(
    Attr("image", required=True),
    Attr("type", _upper("DOCKER", "MESOS")),
    Attr("network", _upper("HOST", "BRIDGE", "USER"), absent="HOST"),
    Attr("networkName"),
    Attr("networkInfos", ANY),
    Attr("forcePullImage", BOOL),
    Attr("volumes", list_of(_VOLUME), absent=()),
    Attr(
        "parameters",
        list_of(_object(Attr("key", required=True), Attr("value", absent=""))),
        absent=(),
    ),
)
_FETCH = _object(
    Attr("uri", required=True),
    Attr("extract", BOOL, absent=True),
    Attr("executable", BOOL),
    Attr("cache", BOOL),
    Attr("destPath"),
)
_VARIABLE = _object(Attr("name", required=True), Attr("value", absent=""))
_JOB = Schema(
    Attr("name", required=True),
    Attr("command", absent=""),
    Attr("shell", BOOL, absent=True),
    Attr("arguments", TEXTS, absent=()),
    *(Attr(name, NUMBER) for name in ("cpus", "mem", "disk")),
    Attr("gpus", WHOLE),
    Attr("retries", WHOLE, absent=2),
    Attr("maxCompletionTime", WHOLE, absent=0),
    Attr("environmentVariables", list_of(_VARIABLE), absent=()),
    *(Attr(name, BOOL) for name in ("disabled", "concurrent", "highPriority", "softError")),
    *(Attr(name, TEXT) for name in ("runAsUser", "schedule", "scheduleTimeZone", *_ABOUT)),
    Attr("epsilon", Kind("string", _epsilon)),
    Attr("parents", TEXTS),
    Attr("uris", TEXTS, absent=()),
    Attr("fetch", list_of(_FETCH), absent=()),
    Attr("constraints", list_of(Kind("list", _constraint)), absent=()),
    Attr("container", _CONTAINER),
    *(Attr(name, ANY) for name in (*_STATE, *_UNSUPPORTED)),
)


def is_chronos(data: Document) -> bool:
    return not data.keys().isdisjoint(("name", "command", "schedule", "parents")) and not any(
        key.lower() in ("job", "id", "taskgroups") for key in data
    )


def from_chronos(data: Document, problems: list[Problem]) -> Document:
    """Nomad's JSON for the job, in which each field has the place of the one that it came from."""
    job = _decoded(data, _JOB, "a Chronos job", problems)
    _check(job, problems)
    if problems:
        return {}

    def block(**fields: Any) -> Record:
        """A field given as (value, name) takes the place of that Chronos field."""
        record = Record(job.place)
        for key, value in fields.items():
            if isinstance(value, tuple):
                value, record.places[key] = value[0], place_of(job, value[1])
            record[key] = value
        return record

    name, parents = job["name"], job.get("parents")
    cpus, mem, disk = (
        job.get("cpus") or NUMBER.convert("0.1"),
        job.get("mem") or 128,
        job.get("disk") or 256,
    )
    is_template = bool(job.get("schedule") or parents)
    task = block(
        Name=(name, "name"),
        Driver=("docker" if "container" in job else "exec", "container"),
        User=(job.get("runAsUser"), "runAsUser"),
        Config=block(**{key: (value, "container") for key, value in _config(job).items()}),
        Env={
            "mesos_task_id": "${NOMAD_ALLOC_ID}",
            "HOST": "${attr.unique.hostname}",
            "CHRONOS_JOB_NAME": name,
            "CHRONOS_JOB_RUN_ATTEMPT": "${BAYPLAN_RESTARTS}",
            "CHRONOS_JOB_OWNER": job.get("owner", ""),
            "CHRONOS_RESOURCE_CPU": str(float(cpus)),
            "CHRONOS_RESOURCE_MEM": str(float(mem)),
            "CHRONOS_RESOURCE_DISK": str(float(disk)),
            **{each["name"]: each["value"] for each in job["environmentVariables"]},
        },
        Resources=block(
            MilliCores=(math.ceil(cpus * 1000), "cpus"),
            MemoryMB=(math.ceil(mem), "mem"),
            Devices=[block(Name="nvidia/gpu", Count=(job["gpus"], "gpus"))]
            if job.get("gpus")
            else None,
        ),
        Artifacts=[
            _artifact(each) for each in (*({"uri": uri} for uri in job["uris"]), *job["fetch"])
        ],
        TimeLimit=(job["maxCompletionTime"] * SECOND or None, "maxCompletionTime"),
    )
    group = block(
        Name=(name, "name"),
        Count=0 if job.get("disabled") and not is_template else 1,
        Tasks=[task],
        EphemeralDisk=block(SizeMB=(math.ceil(disk), "disk")),
        # Chronos counts attempts for a whole run, so the interval must never come round.
        RestartPolicy=block(
            Attempts=(job["retries"], "retries"), Delay=MINUTE, Interval=10**6 * HOUR
        ),
        ReschedulePolicy=block(Attempts=0),
    )
    periodic = block(
        Repeat=(None if parents else job.get("schedule"), "schedule"),
        TimeZone=(job.get("scheduleTimeZone") or None, "scheduleTimeZone"),
        Epsilon=(job.get("epsilon"), "epsilon"),
        ProhibitOverlap=not job.get("concurrent"),
        Enabled=not job.get("disabled"),
    )
    return block(
        ID=(name.replace(" ", "-"), "name"),
        Name=(name, "name"),
        Type="batch",
        Priority=HIGH_PRIORITY if job.get("highPriority") else None,
        Meta={key: job[key] for key in _ABOUT if job.get(key)} or None,
        Constraints=[
            block(**{key: (value, "constraints") for key, value in rule.items()})
            for rule in job["constraints"]
        ],
        Periodic=periodic if is_template else None,
        After=[parent.replace(" ", "-") for parent in parents] if parents else None,
        SoftError=job.get("softError") or None,
        TaskGroups=[group],
    )


def _check(job: Record, problems: list[Problem]) -> None:
    faults = {
        "name": not re.fullmatch(r"[\w.# -]+", job.get("name", "-"))
        and '"name" may hold only letters, digits, spaces and _ . # -',
        "command": not (job["command"] or "container" in job.places)
        and 'a Chronos job needs "command" or "container"',
        "fetch": job["uris"] and job["fetch"] and 'a job has "uris" or "fetch", not both',
        "container": job.get("container", {}).get("networkInfos")
        and '"networkInfos" is not supported',
        **{key: job.get(key) and f'"{key}" is not supported' for key in _UNSUPPORTED},
    }
    problems += (problem_at(job, key, message) for key, message in faults.items() if message)


def _config(job: Record) -> Document:
    config: Document = {}
    if job["shell"] and job["command"]:
        config = {"command": "/bin/sh", "args": ["-c", job["command"]]}
    elif job["command"] or job["arguments"]:
        config = {"command": job["command"], "args": list(job["arguments"])}
    if container := job.get("container"):
        network = container["network"].lower()
        config |= {
            "image": container["image"],
            "network_mode": container.get("networkName", network) if network == "user" else network,
            "force_pull": container.get("forcePullImage"),
            "volumes": list(map(_volume, container["volumes"])),
            # No driver reads these, so a plan refuses them by name rather than run without them.
            "parameters": [dict(parameter) for parameter in container["parameters"]],
        }
    return {key: value for key, value in config.items() if value}


def _volume(volume: Document) -> str:
    """One with no path on the host is scratch space, which the task's own folder gives."""
    mode = volume.get("mode", "RW").lower()
    return f"{volume.get('hostPath', 'local')}:{volume['containerPath']}:{mode}"


def _artifact(fetch: Document) -> Document:
    options = {} if fetch.get("extract", True) else {"archive": "false"}
    return {
        "GetterSource": fetch["uri"],
        "RelativeDest": fetch.get("destPath") or ".",
        "GetterOptions": options | ({"executable": "true"} if fetch.get("executable") else {}),
    }


def check_parents(job: JobSpec, known: Mapping[str, Sequence[str]], file: str = "") -> None:
    """Refuse a parent that is missing or waits for this job. `known` has each job's parents."""
    problems = [
        Problem(
            f'the parent job "{parent}" does not exist{did_you_mean(parent, known)}', Place(file)
        )
        for parent in job.after
        if parent not in known and parent != job.id
    ]
    ancestors, frontier = set(job.after), list(job.after)
    while frontier:
        found = set(known.get(frontier.pop(), ())) - ancestors
        ancestors |= found
        frontier += found
    if job.id in ancestors:
        problems.append(
            Problem(f'"{job.id}" would wait for itself, through its parents', Place(file))
        )
    if problems:
        raise InvalidInput(*problems)
