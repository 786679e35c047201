"""Which changes replace a running instance, and the hashes that notice them."""

from hashlib import blake2b

import msgspec

from scheduling.jobspec.constraints import is_about_devices
from scheduling.jobspec.documents import Document

# Within a block of each type, a change beneath one of these keys forces a restart.
RESTARTS = {
    "job": ("Type", "Meta"),
    "group": ("Meta", "Networks", "EphemeralDisk", "Volumes", "Consul"),
    "task": (
        *("Driver", "User", "Config", "Env", "Meta", "Resources", "Lifecycle", "Artifacts"),
        *("Templates", "VolumeMounts", "Vault", "Consul", "Secrets", "Identity", "Identities"),
        "CSIPluginConfig",
    ),
    "service": ("Connect",),
    "logs": ("Disabled",),
    "restart": ("RenderTemplates",),
}
_ENCODER = msgspec.json.Encoder(order="sorted")


def group_hashes(job_hashes: tuple[str, str], group: Document) -> tuple[str, str]:
    """The group's `runtime` and `digest`. Neither depends on the order of its tasks."""
    tasks = {task["Name"]: task for task in group["Tasks"]}
    running = {
        name: (
            _running("task", task),
            _running("logs", task["LogConfig"]),
            _running("restart", task["RestartPolicy"]),
        )
        for name, task in tasks.items()
    }
    return (
        _hash(job_hashes[0], _running("group", group), running),
        _hash(job_hashes[1], {**group, "Tasks": tasks, "Count": None, "Scaling": None}),
    )


def job_hashes(job: Document) -> tuple[str, str]:
    """What the job as a whole adds to the hashes of each of its groups."""
    return _hash(_running("job", job)), _hash({**job, "TaskGroups": None})


def _running(level: str, record: Document) -> Document:
    running = {key: record[key] for key in filter(record.__contains__, RESTARTS[level])}
    for key in ("Constraints", "Affinities"):
        if key in record and (rules := list(filter(is_about_devices, record[key]))):
            running[key] = sorted(map(_ENCODER.encode, rules))
    if "Services" in record and (
        connects := [each["Connect"] for each in record["Services"] if "Connect" in each]
    ):
        running["Connect"] = sorted(map(_ENCODER.encode, connects))
    return running


def _hash(*parts: object) -> str:
    return blake2b(_ENCODER.encode(parts), digest_size=12).hexdigest()
