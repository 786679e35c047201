"""Checks that involve more than one field. They read a document whose defaults are filled in."""

import posixpath
import re
from collections.abc import Iterable
from itertools import islice

import msgspec

from cluster.durations import SECOND, show_duration
from cluster.problems import did_you_mean
from cluster.resources.kinds import is_built_in
from scheduling.jobspec.constraints import check_constraints, devices_of
from scheduling.jobspec.defaults import POLICIES
from scheduling.jobspec.documents import Document, Problems, problem_at
from scheduling.jobspec.schedule import check_cron, parse_repeat, time_zone
from scheduling.jobspec.schema.jobs import MAX_INSTANCES
from scheduling.jobspec.schema.placement import MAX_PORT
from scheduling.jobspec.spec import UNLIMITED, JobType

MAX_NAME = 250
MAX_TASKS = 2000
MAX_SYSTEM_GROUPS = 50
MAX_CRONS = 100
MAX_FALLBACKS = 15  # A node's rank has room for no more.
MAX_INHERITED = 16 * 1024**2
_INHERITED = ("Meta", "Constraints", "Affinities", "Spreads")
_PORT_RANGE = re.compile(r"\s*(\d{1,5})\s*-\s*(\d{1,5})\s*", re.A)
_NAMESPACE = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_PERMS = re.compile(r"0*[0-7]{1,4}")
_DEADLINES = {
    "MinHealthyTime": "min_healthy_time",
    "HealthyDeadline": "healthy_deadline",
    "ProgressDeadline": "progress_deadline",
}
_POLICY_NAMES = {"Update": "update", "ReschedulePolicy": "reschedule", "Migrate": "migrate"}


def check_job(job: Document) -> Problems:
    if job["Type"] not in POLICIES:
        return  # That is reported already, and most rules depend on it.
    kind, groups = JobType(job["Type"]), job.get("TaskGroups", ())
    yield from _check_name(job, "ID", "a job's id", forbidden=" ")
    if "Name" in job:
        yield from _check_name(job, "Name", "a job's name")
    if not _NAMESPACE.fullmatch(job["Namespace"]):
        yield problem_at(job, "Namespace", "a namespace is 1 to 128 letters, digits, dashes or _")
    if "" in job["Datacenters"]:
        yield problem_at(job, "Datacenters", "a datacenter's name cannot be empty")
    if not groups:
        yield problem_at(job, "", "the job needs a group")
    if len(groups) > 1 and sum(group["Count"] for group in groups) > MAX_INSTANCES:
        yield problem_at(job, "", f"the job has more than {MAX_INSTANCES:,} instances")
    if kind.on_every_node and len(groups) > MAX_SYSTEM_GROUPS:
        yield problem_at(job, "", f"a {kind} job has at most {MAX_SYSTEM_GROUPS} groups")
    if sum(len(group.get("Tasks", ())) for group in groups) > MAX_TASKS:
        yield problem_at(job, "", f"the job has more than {MAX_TASKS:,} task blocks")
        return
    if _inherited_bytes(job) > MAX_INHERITED:
        message = (
            f"its groups and tasks inherit more than {MAX_INHERITED:,} bytes of meta and rules"
        )
        yield problem_at(job, "", f"the job is too large: {message}")
        return
    yield from _check_launches(job, kind)
    yield from _repeats(groups, "Name", "group")
    yield from check_constraints(job)
    for group in groups:
        yield from _check_group(group, kind)


def _inherited_bytes(job: Document) -> int:
    """What is written once is copied to every task and device request beneath it."""

    def size(holder: Document) -> int:
        return sum(len(msgspec.json.encode(holder[key])) for key in _INHERITED if key in holder)

    total, of_job = 0, size(job)
    for group in job.get("TaskGroups", ()):
        of_group = of_job + size(group)
        for task in group.get("Tasks", ()):
            total += (of_group + size(task)) * (1 + len(devices_of(task)))
    return total


def _check_name(record: Document, key: str, what: str, forbidden: str = "") -> Problems:
    name = record[key]
    if len(name) > MAX_NAME or not name.isprintable():
        yield problem_at(record, key, f"{what} is at most {MAX_NAME} printable characters")
    for character in forbidden:
        if character in name:
            yield problem_at(record, key, f'{what} cannot contain "{character}"')


def _repeats(records: Iterable[Document], key: str, what: str) -> Problems:
    seen = set()
    for record in records:
        if record[key] in seen:
            yield problem_at(record, key, f'there is more than one {what} "{record[key]}"')
        seen.add(record[key])


def _check_launches(job: Document, kind: JobType) -> Problems:
    for key, name in (
        ("Periodic", "periodic"),
        ("ParameterizedJob", "parameterized"),
        ("After", "after"),
    ):
        if key in job and not kind.finishes:
            yield problem_at(job, key, f'"{name}" needs type = "batch" or "sysbatch"')
    parameters = job.get("ParameterizedJob", {})
    for name in sorted(
        {*parameters.get("MetaRequired", ())} & {*parameters.get("MetaOptional", ())}
    ):
        yield problem_at(parameters, "MetaOptional", f'"{name}" is both required and optional')
    if periodic := job.get("Periodic"):
        yield from _check_periodic(periodic, has_parents="After" in job)


def _check_periodic(periodic: Document, has_parents: bool) -> Problems:
    """Beside `after`, the block has no times: it only says whether launches happen and overlap."""
    times = sum(key in periodic for key in ("Spec", "Specs", "Repeat"))
    if has_parents and times:
        yield problem_at(periodic, "", 'a job runs "after" others or at set times, not both')
    elif not has_parents and times != 1:
        yield problem_at(periodic, "", 'periodic needs exactly one of "cron", "crons" and "repeat"')
    checks = [
        (time_zone, "TimeZone", periodic["TimeZone"]),
        *((check_cron, "Specs", cron) for cron in periodic.get("Specs", ())),
        (check_cron, "Spec", periodic.get("Spec")),
        (parse_repeat, "Repeat", periodic.get("Repeat")),
    ]
    if len(periodic.get("Specs", ())) > MAX_CRONS:
        yield problem_at(periodic, "Specs", f"a job has at most {MAX_CRONS} cron expressions")
        return
    for check, key, text in checks:
        try:
            if text is not None:
                check(text)
        except ValueError as error:
            yield problem_at(periodic, key, str(error))


def _check_group(group: Document, kind: JobType) -> Problems:
    tasks, count = group.get("Tasks", ()), group["Count"]
    yield from _check_name(group, "Name", "a group's name")
    if not tasks:
        yield problem_at(group, "", f'group "{group["Name"]}" needs a task')
    elif all("Lifecycle" in task for task in tasks):
        yield problem_at(
            group, "", f'group "{group["Name"]}" needs a main task, with no lifecycle block'
        )
    if kind.on_every_node and count > 1:
        yield problem_at(
            group, "Count", f"a {kind} job runs once on each node, so count is at most 1"
        )
    scaling = group.get("Scaling")
    if scaling and not scaling.get("Min", 0) <= count <= scaling["Max"]:
        bounds = f"{scaling.get('Min', 0)} to {scaling['Max']}"
        yield problem_at(scaling, "Max", f"count {count} is outside the scaling block's {bounds}")
    if len(group.get("Fallbacks", ())) > MAX_FALLBACKS:
        yield problem_at(group, "Fallbacks", f"a group has at most {MAX_FALLBACKS} fallback blocks")
    for leader in [task for task in tasks if "Leader" in task][1:]:
        yield problem_at(leader, "Leader", "only one task of a group can be its leader")
    yield from _repeats(tasks, "Name", "task")
    yield from _check_policies(group, kind)
    yield from _check_ports(group)
    yield from _check_services(group)
    for task in tasks:
        yield from _check_task(task, group)


def _check_policies(group: Document, kind: JobType) -> Problems:
    for key, name in _POLICY_NAMES.items():
        if key in group and key not in POLICIES[kind]:
            yield problem_at(group[key], "", f'a {kind} job cannot have the "{name}" block')
            return
    if (update := group.get("Update")) and update["MaxParallel"]:
        yield from _ordered(update, "MinHealthyTime", "HealthyDeadline")
        if update["ProgressDeadline"]:
            yield from _ordered(update, "HealthyDeadline", "ProgressDeadline")
        if update["AutoPromote"] and not update["Canary"]:
            yield problem_at(update, "AutoPromote", "auto_promote needs canary to be at least 1")
    if kind is JobType.SERVICE and group["Migrate"]["MaxParallel"]:
        yield from _ordered(group["Migrate"], "MinHealthyTime", "HealthyDeadline")
    policy = group.get("ReschedulePolicy")
    if policy and (policy["Unlimited"] or policy["Attempts"]):
        if policy["Unlimited"] and policy["Attempts"]:
            yield problem_at(
                policy, "Attempts", "reschedule has attempts, so it needs unlimited = false"
            )
        elif policy["Attempts"] and policy["Interval"] < 15 * SECOND:
            yield problem_at(
                policy, "Interval", "reschedule attempts need an interval of at least 15s"
            )
        if policy["Delay"] < 5 * SECOND:
            yield problem_at(policy, "Delay", "a reschedule delay is at least 5s")
        if policy["DelayFunction"] != "constant" and policy["MaxDelay"] < policy["Delay"]:
            yield problem_at(policy, "MaxDelay", "max_delay cannot be shorter than delay")


def _ordered(policy: Document, shorter: str, longer: str) -> Problems:
    if policy[shorter] >= policy[longer]:
        first, second = (
            f"{_DEADLINES[key]} ({show_duration(policy[key])})" for key in (shorter, longer)
        )
        yield problem_at(policy, shorter, f"{first} must be shorter than {second}")


def ports_of(holder: Document) -> list[Document]:
    """Of a group, or of a task's resources."""
    return [
        port
        for network in holder.get("Networks", ())
        for port in (*network.get("ReservedPorts", ()), *network.get("DynamicPorts", ()))
    ]


def port_range(text: str) -> tuple[int, int] | None:
    match = _PORT_RANGE.fullmatch(text)
    if match and 0 < int(match[1]) <= int(match[2]) <= MAX_PORT:
        return int(match[1]), int(match[2])
    return None


def _check_ports(group: Document) -> Problems:
    taken: dict[tuple[str, int], str] = {}
    for holder in (group, *(task["Resources"] for task in group.get("Tasks", ()))):
        if "Networks" not in holder:
            continue
        for network in holder["Networks"]:
            if network["Mode"] not in ("host", "bridge", "none") and network["Mode"][:4] != "cni/":
                yield problem_at(network, "Mode", '"mode" must be host, bridge, none or cni/NAME')
        yield from _repeats(ports := ports_of(holder), "Label", "port")
        for port in ports:
            if "Range" in port and ("Value" in port or not port_range(port["Range"])):
                message = (
                    f'"range" must rise within 1-{MAX_PORT}, as in "1000-2000", with no "static"'
                )
                yield problem_at(port, "Range", message)
            if "Value" in port:
                slot = port["HostNetwork"], port["Value"]
                if slot in taken:
                    yield problem_at(
                        port, "Value", f'port {slot[1]} is already taken by "{taken[slot]}"'
                    )
                taken[slot] = port["Label"]


def _check_services(holder: Document) -> Problems:
    for service in holder.get("Services", ()):
        for check in service.get("Checks", ()):
            kind = check["Type"].lower()
            if kind not in ("http", "tcp", "grpc", "script"):
                yield problem_at(check, "Type", "a check's type is http, tcp, grpc or script")
            elif kind == "http" and "Path" not in check:
                yield problem_at(check, "", 'an http check needs "path"')
            elif kind != "script" and "PortLabel" not in check and "PortLabel" not in service:
                yield problem_at(check, "", f'a {kind} check, or its service, needs "port"')
            elif kind == "script" and "Command" not in check:
                yield problem_at(check, "", 'a script check needs "command"')


def _check_task(task: Document, group: Document) -> Problems:
    yield from _check_name(task, "Name", "a task's name", forbidden="/\\*")
    if task["Name"] in ("alloc", ".", ".."):
        yield problem_at(
            task, "Name", f'a task cannot be named "{task["Name"]}", as its folder would be'
        )
    restart = task["RestartPolicy"]
    if restart["Interval"] < 5 * SECOND:
        yield problem_at(restart, "Interval", "a restart interval is at least 5s")
    elif restart["Attempts"] * restart["Delay"] > restart["Interval"]:
        yield problem_at(
            restart, "Attempts", "the restart attempts and their delays outlast the interval"
        )
    elif restart["Mode"] == "delay" and not restart["Attempts"]:
        yield problem_at(restart, "Mode", 'restart with no attempts needs mode = "fail"')
    volumes = group.get("Volumes", ())
    for mount in task.get("VolumeMounts", ()):
        if (name := mount["Volume"]) not in volumes:
            hint = did_you_mean(name[:100], islice(volumes, 20))
            yield problem_at(mount, "Volume", f'the group has no volume "{name}"{hint}')
    yield from _check_resources(task["Resources"])
    yield from _check_services(task)
    yield from _check_files(task)


def _check_resources(resources: Document) -> Problems:
    given = [key for key in ("CPU", "Cores", "MilliCores") if resources.get(key)]
    if len(given) != 1:
        message = (
            'a task asks for "cpu" or for "cores", not both' if given else '"cpu" is at least 1'
        )
        yield problem_at(resources, "CPU", message)
    memory, limit = resources["MemoryMB"], resources.get("MemoryMaxMB", UNLIMITED)
    if limit != UNLIMITED and limit < memory:
        yield problem_at(
            resources, "MemoryMaxMB", f"memory_max ({limit}) is less than memory ({memory})"
        )
    for device in resources.get("Devices", ()):
        if "" in device["Name"].split("/", 2):
            yield problem_at(
                device, "", 'a device is named "TYPE", "VENDOR/TYPE" or "VENDOR/TYPE/MODEL"'
            )
        if "Share" in device and "MemoryMB" in device:
            yield problem_at(device, "Share", 'a device takes "memory" or "share", not both')
        if (share := device.get("Share", 1)) != round(share, 3):
            yield problem_at(
                device, "Share", '"share" is counted in thousandths, and this one is finer'
            )
    for name in resources.get("Custom", ()):
        if is_built_in(name):
            yield problem_at(
                resources["Custom"], name, f'"{name}" is built in, and is not asked for here'
            )


def _check_files(task: Document) -> Problems:
    templates = task.get("Templates", ())
    yield from _repeats(templates, "DestPath", "template for")
    for template in templates:
        if "EmbeddedTmpl" not in template and "SourcePath" not in template:
            yield problem_at(template, "", 'template needs "data" or "source"')
        if not _PERMS.fullmatch(template["Perms"]):
            yield problem_at(template, "Perms", '"perms" must be octal, such as "0644"')
    for key, records in (
        ("DestPath", templates),
        ("RelativeDest", task.get("Artifacts", ())),
        ("File", [task.get("DispatchPayload", {})]),
    ):
        for record in records:
            if key in record and posixpath.normpath(f"task/{record[key]}").split("/")[0] == "..":
                yield problem_at(
                    record, key, f'"{record[key]}" is outside the allocation\'s folder'
                )
