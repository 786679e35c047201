"""What a job needs of its executor, and what a plan should point out about it."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from cluster.agent.options import (
    can_check,
    can_download,
    escape_feature,
    escapes,
    unread_options,
    unsupported_action,
)
from cluster.features import Feature
from cluster.hcl import place_of
from cluster.taskspec import Check
from scheduling.jobspec.constraints import is_about_devices
from scheduling.jobspec.documents import Document
from scheduling.jobspec.operators import ORDERINGS
from scheduling.jobspec.spec import UNLIMITED, JobType, Need, Task

_FUNCTION = re.compile(r"(?<=\s)[$.a-zA-Z]\w{0,30}")
_SIZE = re.compile(r"[\d.]+ ?[KMGT](?:i?B|i)?", re.IGNORECASE)
_BLOCKS = {
    "Vault": (Feature.VAULT, "vault"),
    "Consul": (Feature.CONSUL, "consul"),
    "CSIPluginConfig": (Feature.CSI, "csi_plugin"),
    "Secrets": (Feature.SECRET_BLOCKS, "secret"),
    "Identity": (Feature.IDENTITY, "identity"),
    "Identities": (Feature.IDENTITY, "identity"),
}

# Settings that are read and kept, but that Bayplan does not act on.
_IGNORED = {
    "AllAtOnce": "all_at_once has no effect; placement { gang = true } starts all or none",
    "Multiregion": "the multiregion block has no effect, since Bayplan runs one region",
    "Disconnect": "the disconnect block has no effect: work on a lost node is replaced",
    "StopAfterClientDisconnect": "stop_after_client_disconnect has no effect",
    "MaxClientDisconnect": "max_client_disconnect has no effect",
    "PreventRescheduleOnLost": "prevent_reschedule_on_lost has no effect",
    "ScalingPolicies": "a task's scaling block has no effect",
    "Actions": "action blocks cannot be run from Bayplan",
    "Schedule": "a task's schedule block has no effect",
    "Policy": "no autoscaler reads the scaling policy; its min and max are enforced",
    "Sticky": "sticky has no effect: a replacement may go to another node",
    "Migrate": "the ephemeral disk is not migrated: a replacement starts with an empty one",
    "NUMA": "the numa block has no effect",
    "DiskMB": "a task's disk is not booked; set ephemeral_disk { size = … } in the group",
    "IOPS": "iops is not booked; declare it as a custom resource under another name",
    "SecretsMB": "the size of the secrets folder has no effect",
    "DNS": "a network's dns block has no effect",
    "Hostname": "a network's hostname has no effect",
    "IgnoreCollision": "ignore_collision has no effect: a port has one holder",
    "Uid": "a template's uid has no effect",
    "Gid": "a template's gid has no effect",
    "GetterInsecure": "an artifact's insecure has no effect: certificates are always checked",
    "SELinuxLabel": "selinux_label has no effect",
    "Body": "a check's body is not sent",
}
_IGNORED_KEYS = frozenset(_IGNORED)


def group_needs(
    group: Document, checks: list[tuple[Document, Check]], kind: JobType
) -> Iterator[Need]:
    if kind.on_every_node:
        yield Need(Feature.SYSTEM_JOBS, f"a {kind} job", place_of(group))
    if group.get("Update", {}).get("Canary"):
        yield Need(Feature.CANARIES, "canaries", place_of(group["Update"], "Canary"))
    for name, volume in group.get("Volumes", {}).items():
        if volume["Type"] == "csi":
            yield Need(Feature.CSI, f'the CSI volume "{name}"', place_of(volume))
    yield from _shared_needs(group, group, checks)


def task_needs(task: Document, spec: Task, checks: list[tuple[Document, Check]]) -> Iterator[Need]:
    config = task.get("Config")
    escaping = escapes(spec.driver, spec.config, spec.user)
    for key, what in escaping.items():
        place = place_of(config, key) if key else place_of(task, "Driver")
        yield Need(escape_feature(key), what, place)
    for key, what in unread_options(spec.driver, spec.config).items() if escaping else ():
        yield Need(Feature.OTHER_DRIVER_OPTIONS, what, place_of(config, key))
    for record, template in zip(task.get("Templates", ()), spec.templates, strict=True):
        if action := unsupported_action(template):
            # Only its first word is shown, since viewers may not see a template's text.
            word = _FUNCTION.search(action)
            first = word[0] if word else template.left_delimiter
            what = f'"{first}" in the template for "{template.destination}"'
            yield Need(Feature.TEMPLATE_FUNCTIONS, what, place_of(record, "EmbeddedTmpl"))
    for record, artifact in zip(task.get("Artifacts", ()), spec.artifacts, strict=True):
        if not can_download(artifact):
            what = "an artifact that is not a plain HTTP download"
            yield Need(Feature.OTHER_ARTIFACTS, what, place_of(record))
    for device in task["Resources"].get("Devices", ()):
        if "Share" in device or "MemoryMB" in device:
            yield Need(Feature.GPU_SHARES, f'a share of a "{device["Name"]}"', place_of(device))
    yield from _shared_needs(task, task["Resources"], checks)


def _shared_needs(
    holder: Document, resources: Document, checks: list[tuple[Document, Check]]
) -> Iterator[Need]:
    for key in filter(holder.__contains__, _BLOCKS):
        feature, name = _BLOCKS[key]
        block = holder[key][0] if isinstance(holder[key], list) else holder[key]
        yield Need(feature, f'the "{name}" block', place_of(block))
    for network in resources.get("Networks", ()):
        if network["Mode"] != "host":
            what = f'the network mode "{network["Mode"]}"'
            yield Need(Feature.CNI, what, place_of(network, "Mode"))
    for service in holder.get("Services", ()):
        if "Connect" in service:
            yield Need(Feature.CONNECT, 'the "connect" block', place_of(service, "Connect"))
    for record, check in checks:
        if not can_check(check):
            yield Need(Feature.OTHER_CHECKS, f"a {check.type} check", place_of(record))


def notices(job: Document) -> tuple[str, ...]:
    found = [*_ignored(job), *_sizes_as_text(job)]
    for group in job["TaskGroups"]:
        found += (f'group "{group["Name"]}": {words}' for words in _group_notices(group))
        for task in group["Tasks"]:
            found += (f'task "{task["Name"]}": {words}' for words in _task_notices(task))
    return tuple(dict.fromkeys(found))


def _ignored(*records: Document, but: str = "") -> Iterator[str]:
    for record in records:
        if not _IGNORED_KEYS.isdisjoint(record):
            yield from (_IGNORED[key] for key in record if key in _IGNORED and key != but)


def _sizes_as_text(holder: Document) -> Iterator[str]:
    for rule in holder.get("Constraints", ()):
        value = rule.get("RTarget", "")
        if rule["Operand"] in ORDERINGS and _SIZE.fullmatch(value) and not is_about_devices(rule):
            yield f'"{value}" is compared as text: only a device\'s attributes have units'


def _group_notices(group: Document) -> Iterator[str]:
    yield from _ignored(group, but="Migrate")
    volumes = group.get("Volumes", {}).values()
    yield from _ignored(group["EphemeralDisk"], group.get("Scaling", {}), *volumes)
    if "ShutdownDelay" in group:
        yield "a group's shutdown_delay has no effect; set it on the tasks"
    yield from _sizes_as_text(group)
    yield from _shared_notices(group, group)


def _task_notices(task: Document) -> Iterator[str]:
    resources = task["Resources"]
    files = (*task.get("Templates", ()), *task.get("Artifacts", ()), *task.get("VolumeMounts", ()))
    yield from _ignored(task, resources, *files)
    if resources.get("MemoryMaxMB") == UNLIMITED:
        yield "memory_max = -1 is unlimited, so it may use all of a node's memory"
    for name in resources.get("Custom", ()):
        for near in get_close_matches(
            name.lower(), ("memory", "memory_max", "cores", "cpu"), 1, 0.8
        ):
            yield f'"{name}" is read as a custom resource; did you mean "{near}"?'
    if any(mount["PropagationMode"] != "private" for mount in task.get("VolumeMounts", ())):
        yield "propagation_mode has no effect: mounts are private"
    yield from _sizes_as_text(task)
    yield from _shared_notices(task, resources)


def _shared_notices(holder: Document, resources: Document) -> Iterator[str]:
    for network in resources.get("Networks", ()):
        yield from _ignored(network, *network.get("ReservedPorts", ()))
    for service in holder.get("Services", ()):
        name = f'service "{service["Name"]}"' if "Name" in service else "its service"
        yield f"{name} is not registered anywhere" + ("; its checks run" * ("Checks" in service))
        yield from _ignored(*service.get("Checks", ()))
