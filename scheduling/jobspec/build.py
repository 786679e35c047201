"""Builds the JobSpec from a document that is filled in and checked."""

from cluster.durations import SECOND
from cluster.nodespec.spec import Algorithm
from cluster.taskspec import Artifact, Check, Lifecycle, Restart, Template, VolumeMount
from scheduling.jobspec import spec
from scheduling.jobspec.constraints import is_about_devices
from scheduling.jobspec.documents import Document
from scheduling.jobspec.hashes import group_hashes, job_hashes
from scheduling.jobspec.needs import group_needs, notices, task_needs
from scheduling.jobspec.rules import port_range, ports_of
from scheduling.jobspec.schema.placement import DISTINCT

_HOST_NETWORK = spec.Network()


def build_job(job: Document) -> spec.JobSpec:
    hashes = job_hashes(job)
    periodic, parameters = job.get("Periodic"), job.get("ParameterizedJob")
    return spec.JobSpec(
        id=job["ID"],
        groups=tuple(_group(group, job, hashes) for group in job["TaskGroups"]),
        name=job.get("Name") or job["ID"],
        namespace=job["Namespace"],
        region=job["Region"],
        type=spec.JobType(job["Type"]),
        priority=job["Priority"],
        datacenters=tuple(job["Datacenters"]),
        node_pool=job["NodePool"],
        gang="Gang" in job.get("Placement", ()),
        parent=job.get("ParentID", ""),
        periodic=_periodic(periodic) if periodic else None,
        # A dispatched job that comes from Nomad still carries its parent's block.
        parameterized=_parameters(parameters) if parameters and "Dispatched" not in job else None,
        after=tuple(dict.fromkeys(job.get("After", ()))),
        soft_error="SoftError" in job,
        notices=notices(job),
    )


def _periodic(periodic: Document) -> spec.Periodic:
    return spec.Periodic(
        crons=(periodic["Spec"],) if "Spec" in periodic else tuple(periodic.get("Specs", ())),
        repeat=periodic.get("Repeat", ""),
        time_zone=periodic["TimeZone"],
        prohibit_overlap="ProhibitOverlap" in periodic,
        enabled=periodic["Enabled"],
        epsilon_s=periodic["Epsilon"] / SECOND if "Epsilon" in periodic else None,
    )


def _parameters(block: Document) -> spec.Parameterized:
    required, optional = block.get("MetaRequired", ()), block.get("MetaOptional", ())
    return spec.Parameterized(block["Payload"], tuple(required), tuple(optional))


def _group(group: Document, job: Document, hashes: tuple[str, str]) -> spec.Group:
    kind = spec.JobType(job["Type"])
    placement = job.get("Placement", {}) | group.get("Placement", {})
    checks = _checks(group)
    needs = list(group_needs(group, checks, kind))
    tasks = []
    for task in group["Tasks"]:
        task_checks = _checks(task)
        tasks.append(_task(task, group, job, task_checks))
        needs += task_needs(task, tasks[-1], task_checks)
    runtime, digest = group_hashes(hashes, group)
    return spec.Group(
        name=group["Name"],
        tasks=tuple(tasks),
        count=group["Count"],
        runtime=runtime,
        digest=digest,
        constraints=_constraints(group),
        fixed_constraints=_constraints(job, *group["Tasks"]),
        distinct=_distinct(job, group, placement),
        affinities=_affinities(job, group, *group["Tasks"]),
        spreads=tuple(map(_spread, (*job.get("Spreads", ()), *group.get("Spreads", ())))),
        algorithm=Algorithm(placement["Algorithm"]) if "Algorithm" in placement else None,
        gang="Gang" in group.get("Placement", ()),
        fallbacks=tuple(
            spec.Fallback(fallback.get("NodePool", ""), _constraints(fallback))
            for fallback in group.get("Fallbacks", ())
        ),
        disk_mib=group["EphemeralDisk"]["SizeMB"],
        network=_network(group),
        volumes={
            name: spec.Volume(each["Source"], each["Type"], "ReadOnly" in each, "PerAlloc" in each)
            for name, each in group.get("Volumes", {}).items()
        },
        checks=tuple(check for _, check in checks),
        needs=tuple(dict.fromkeys(needs)),
        update=_update(group.get("Update")),
        migrate=_migrate(group["Migrate"]) if "Migrate" in group else None,
        reschedule=_reschedule(group.get("ReschedulePolicy")),
    )


def _rule(rule: Document) -> spec.Constraint:
    return spec.Constraint(rule.get("LTarget", ""), rule["Operand"], rule.get("RTarget", ""))


def _constraints(*holders: Document, on_devices: bool = False) -> tuple[spec.Constraint, ...]:
    return tuple(
        _rule(rule)
        for holder in holders
        for rule in holder.get("Constraints", ())
        if is_about_devices(rule) == on_devices and rule["Operand"] not in DISTINCT
    )


def _affinities(*holders: Document, on_devices: bool = False) -> tuple[spec.Affinity, ...]:
    return tuple(
        spec.Affinity(_rule(rule), rule["Weight"])
        for holder in holders
        for rule in holder.get("Affinities", ())
        if is_about_devices(rule) == on_devices
    )


def _distinct(job: Document, group: Document, placement: Document) -> tuple[spec.Distinct, ...]:
    found = []
    for holder in (job, group):
        for rule in holder.get("Constraints", ()):
            operand, value = rule["Operand"], rule.get("RTarget", "")
            if operand == "distinct_property":
                found.append(
                    spec.Distinct(rule["LTarget"], int(value or 1), holder is job, operand)
                )
            elif operand == "distinct_hosts" and value != "false":
                found.append(spec.Distinct(whole_job=holder is job))
    if "MaxPerNode" in placement:
        found.append(spec.Distinct(limit=placement["MaxPerNode"], rule="max_per_node"))
    return tuple(found)


def _spread(spread: Document) -> spec.Spread:
    targets = {each["Value"]: each.get("Percent", 0) for each in spread.get("SpreadTarget", ())}
    return spec.Spread(spread["Attribute"], spread["Weight"], targets)


def _network(holder: Document) -> spec.Network:
    if "Networks" not in holder:
        return _HOST_NETWORK
    return spec.Network(
        mode=holder["Networks"][0]["Mode"],
        mbits=sum(network.get("MBits", 0) for network in holder["Networks"]),
        ports=tuple(
            spec.Port(
                label=port["Label"],
                static=port.get("Value", 0),
                to=max(0, port.get("To", 0)),  # -1 is the host's port, as leaving it out is.
                host_network=port["HostNetwork"],
                range=port_range(port["Range"]) if "Range" in port else None,
            )
            for port in ports_of(holder)
        ),
    )


def _update(policy: Document | None) -> spec.Update | None:
    if not policy or not policy["MaxParallel"]:
        return None
    return spec.Update(
        max_parallel=policy["MaxParallel"],
        canary=policy["Canary"],
        auto_promote=policy["AutoPromote"],
        auto_revert=policy["AutoRevert"],
        health_check=policy["HealthCheck"],
        min_healthy_s=policy["MinHealthyTime"] / SECOND,
        healthy_deadline_s=policy["HealthyDeadline"] / SECOND,
        progress_deadline_s=policy["ProgressDeadline"] / SECOND,
    )


def _migrate(policy: Document) -> spec.Migrate:
    return spec.Migrate(
        max_parallel=policy["MaxParallel"],
        health_check=policy["HealthCheck"],
        min_healthy_s=policy["MinHealthyTime"] / SECOND,
        healthy_deadline_s=policy["HealthyDeadline"] / SECOND,
    )


def _reschedule(policy: Document | None) -> spec.Reschedule | None:
    if not policy or not (policy["Unlimited"] or policy["Attempts"]):
        return None
    return spec.Reschedule(
        attempts=policy["Attempts"],
        interval_s=policy["Interval"] / SECOND,
        delay_s=policy["Delay"] / SECOND,
        delay_function=policy["DelayFunction"],
        max_delay_s=policy["MaxDelay"] / SECOND,
        unlimited=policy["Unlimited"],
    )


def _task(
    task: Document, group: Document, job: Document, checks: list[tuple[Document, Check]]
) -> spec.Task:
    lifecycle, restart, logs = task.get("Lifecycle"), task["RestartPolicy"], task["LogConfig"]
    return spec.Task(
        name=task["Name"],
        driver=task["Driver"],
        resources=_resources(task["Resources"], job, group, task),
        lifecycle=Lifecycle(lifecycle["Hook"], "Sidecar" in lifecycle) if lifecycle else None,
        config=dict(task.get("Config", ())),
        env=dict(task.get("Env", ())),
        meta={**job.get("Meta", {}), **group.get("Meta", {}), **task.get("Meta", {})},
        user=task.get("User", ""),
        leader="Leader" in task,
        kill_signal=task.get("KillSignal", ""),
        kill_timeout_s=task["KillTimeout"] / SECOND,
        shutdown_delay_s=task.get("ShutdownDelay", 0) / SECOND,
        restart=Restart(
            attempts=restart["Attempts"],
            interval_s=restart["Interval"] / SECOND,
            delay_s=restart["Delay"] / SECOND,
            mode=restart["Mode"],
        ),
        checks=tuple(check for _, check in checks),
        artifacts=tuple(map(_artifact, task.get("Artifacts", ()))),
        templates=tuple(map(_template, task.get("Templates", ()))),
        volume_mounts=tuple(
            VolumeMount(mount["Volume"], mount["Destination"], "ReadOnly" in mount)
            for mount in task.get("VolumeMounts", ())
        ),
        payload_file=task.get("DispatchPayload", {}).get("File", ""),
        log_files=0 if "Disabled" in logs else logs["MaxFiles"],
        log_file_mib=logs["MaxFileSizeMB"],
        time_limit_s=task.get("TimeLimit", 0) / SECOND,
    )


def _resources(resources: Document, *around: Document) -> spec.Resources:
    return spec.Resources(
        cpu_mhz=resources["CPU"],
        cores=resources.get("Cores", 0),
        milli_cores=resources.get("MilliCores", 0),
        memory_mib=resources["MemoryMB"],
        memory_max_mib=resources.get("MemoryMaxMB", 0),
        network=_network(resources),
        devices=tuple(
            _device(device, *around) for device in resources.get("Devices", ()) if device["Count"]
        ),
        custom={
            name: ask if isinstance(ask, str) else tuple(ask)
            for name, ask in resources.get("Custom", {}).items()
        },
    )


def _device(device: Document, *around: Document) -> spec.DeviceAsk:
    return spec.DeviceAsk(
        name=device["Name"],
        count=device["Count"],
        memory_mib=device.get("MemoryMB", 0),
        thousandths=round(device.get("Share", 0) * 1000),
        constraints=_constraints(device, *around, on_devices=True) + _constraints(device),
        affinities=_affinities(device, *around, on_devices=True) + _affinities(device),
    )


def _artifact(artifact: Document) -> Artifact:
    return Artifact(
        source=artifact["GetterSource"],
        destination=artifact["RelativeDest"],
        mode=artifact["GetterMode"],
        options=dict(artifact.get("GetterOptions", ())),
        headers=dict(artifact.get("GetterHeaders", ())),
    )


def _template(template: Document) -> Template:
    return Template(
        destination=template["DestPath"],
        data=template.get("EmbeddedTmpl", ""),
        source=template.get("SourcePath", ""),
        env="Envvars" in template,
        perms=template["Perms"],
        left_delimiter=template["LeftDelim"],
        right_delimiter=template["RightDelim"],
    )


def _checks(holder: Document) -> list[tuple[Document, Check]]:
    return [
        (check, _check(check, service, holder["Name"]))
        for service in holder.get("Services", ())
        for check in service.get("Checks", ())
    ]


def _check(check: Document, service: Document, holder_name: str) -> Check:
    restart = service.get("CheckRestart", {}) | check.get("CheckRestart", {})
    return Check(
        name=check.get("Name", f'service: "{service.get("Name", holder_name)}" check'),
        type=check["Type"].lower(),
        port=check.get("PortLabel") or service.get("PortLabel", ""),
        path=check.get("Path", ""),
        protocol=check.get("Protocol", "http"),
        method=check.get("Method", "GET"),
        headers={name: tuple(lines) for name, lines in check.get("Header", {}).items()},
        tls_skip_verify="TLSSkipVerify" in check,
        interval_s=check["Interval"] / SECOND,
        timeout_s=check["Timeout"] / SECOND,
        restart_limit=restart.get("Limit", 0),
        restart_grace_s=restart.get("Grace", SECOND) / SECOND,
    )
