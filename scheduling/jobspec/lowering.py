"""A job for Nomad's own tools, which drop the fields that they do not know.

Bayplan's additions become the `meta` keys that stand for them. Those that have no such key are
named in one, so that a copy which has lost them can be refused.
"""

from collections.abc import Iterator
from copy import deepcopy

from cluster.hcl.values import to_text
from cluster.problems import InvalidInput, Problem
from scheduling.jobspec.defaults import with_defaults
from scheduling.jobspec.documents import Document
from scheduling.jobspec.meta import PREFIX, holders
from scheduling.jobspec.redaction import redacted
from scheduling.jobspec.schema.placement import DEVICE, PLACEMENT

OMITTED = f"{PREFIX}omitted"


def for_nomad(document: Document, *, masked: bool = False) -> Document:
    """The job with its defaults filled in. `masked` is for viewers."""
    job = with_defaults(document, [])
    job = deepcopy(redacted(job) if masked else job)
    for _, holder in holders(job):
        if keys := {PREFIX + name: text for name, text in _lowered(holder)}:
            holder["Meta"] = holder.get("Meta", {}) | keys
    if left := sorted({name for _, holder in holders(job) for name in _unsayable(holder)}):
        job["Meta"] = job.get("Meta", {}) | {OMITTED: ", ".join(left)}
    return job


def check_complete(document: Document) -> None:
    """Refuse a copy of a job that could not be written in Nomad's terms."""
    if left := document.get("Meta", {}).get(OMITTED):
        message = f"This copy of the job lacks {left}, which Nomad's format cannot hold"
        raise InvalidInput(Problem(f"{message}. Submit its own file with `bayplan job run`"))


def _lowered(holder: Document) -> Iterator[tuple[str, str]]:
    """Take each addition out of a job, a group or a task, and give its key and value."""
    placement, resources = holder.pop("Placement", {}), holder.get("Resources", {})
    for name, field in PLACEMENT.attributes.items():
        if field.key in placement:
            yield name, to_text(placement[field.key])
    for number, fallback in enumerate(holder.pop("Fallbacks", ()), 1):
        yield f"fallback_{number}", fallback.get("NodePool", "")
        for position, rule in enumerate(fallback.get("Constraints", ()), 1):
            words = (rule[key] for key in ("LTarget", "Operand", "RTarget") if key in rule)
            yield f"fallback_{number}_constraint_{position:03}", " ".join(words)
    for network in holder.get("Networks") or resources.get("Networks", ()):
        for port in network.get("DynamicPorts", ()):
            if "Range" in port:
                yield f"port_range_{port['Label']}", port.pop("Range")
    for name, ask in resources.pop("Custom", {}).items():
        yield f"resource_{name}", ask if isinstance(ask, str) else f"[{', '.join(ask)}]"
    devices = resources.get("Devices", ())
    for name in ("memory", "share"):
        key = DEVICE.attributes[name].key
        if len(parts := {device.get(key) for device in devices}) == 1 and None not in parts:
            yield f"device_{name}", str(parts.pop())
            for device in devices:
                del device[key]


def _unsayable(holder: Document) -> Iterator[str]:
    resources, periodic = holder.get("Resources", {}), holder.get("Periodic", {})
    found = {
        "after": "After" in holder,
        "soft_error": "SoftError" in holder,
        "time_limit": "TimeLimit" in holder,
        "repeat": "Repeat" in periodic,
        "epsilon": "Epsilon" in periodic,
        "milli_cores": "MilliCores" in resources,
        "device shares that differ": any(
            "MemoryMB" in device or "Share" in device for device in resources.get("Devices", ())
        ),
    }
    return (name for name, is_there in found.items() if is_there)
