"""`job` and `group` blocks."""

from typing import Any

from cluster.durations import SECOND
from cluster.hcl import BOOL, TEXTS, Record, place_of
from scheduling.jobspec.schema.fields import (
    DURATION,
    MAX_AMOUNT,
    META,
    MIB,
    WHOLE,
    Part,
    inherited,
    keyed,
    many,
    one,
    optional,
    zeroed,
)
from scheduling.jobspec.schema.placement import (
    AFFINITIES,
    CONSTRAINTS,
    FALLBACK,
    NETWORKS,
    PLACEMENT,
    SPREADS,
)
from scheduling.jobspec.schema.services import SERVICES
from scheduling.jobspec.schema.shared import CONSUL, GROUP_SCALING, RESTART, VAULT
from scheduling.jobspec.schema.tasks import TASK
from scheduling.jobspec.spec import JobType

MAX_INSTANCES = 100_000
_MAX_SHARED_VAULT = 4096  # It is copied into every task.

_HEALTH = (
    inherited("max_parallel", WHOLE),
    inherited("health_check", choices=("checks", "task_states", "manual")),
    inherited("min_healthy_time", DURATION),
    inherited("healthy_deadline", DURATION),
)
_UPDATE = Part(
    *_HEALTH,
    inherited("stagger", DURATION),
    inherited("progress_deadline", DURATION),
    inherited("canary", WHOLE, most=MAX_INSTANCES),
    inherited("auto_revert", BOOL),
    inherited("auto_promote", BOOL),
)
_RESCHEDULE = Part(
    inherited("attempts", WHOLE),
    inherited("interval", DURATION),
    inherited("delay", DURATION),
    inherited("delay_function", choices=("constant", "exponential", "fibonacci")),
    inherited("max_delay", DURATION),
    inherited("unlimited", BOOL),
)
_POLICIES = (one("update", _UPDATE), one("migrate", Part(*_HEALTH)), one("placement", PLACEMENT))
_VOLUME = Part(
    zeroed("type", default="host", choices=("host", "csi")),
    zeroed("source", needed=True),
    zeroed("read_only", BOOL),
    zeroed("sticky", BOOL),
    zeroed("access_mode"),
    zeroed("attachment_mode"),
    one(
        "mount_options",
        Part(zeroed("fs_type", key="FSType"), optional("mount_flags", TEXTS, sensitive=True)),
    ),
    zeroed("per_alloc", BOOL),
    label="Name",
)
_DISCONNECT = Part(
    optional("lost_after", DURATION),
    optional("stop_on_client_after", DURATION),
    optional("replace", BOOL, default=True),
    optional(
        "reconcile", choices=("keep_original", "keep_replacement", "best_score", "longest_running")
    ),
)
_EPHEMERAL_DISK = Part(
    optional("size", MIB, "SizeMB", default=300, least=10, most=MAX_AMOUNT),
    optional("sticky", BOOL),
    optional("migrate", BOOL),
)


def _hand_down_vault(holder: dict[str, Any], groups: list[dict[str, Any]]) -> None:
    if vault := holder.pop("Vault", None):
        if len(str(vault)) > _MAX_SHARED_VAULT:
            raise ValueError(f"has a vault block of more than {_MAX_SHARED_VAULT:,} characters")
        for task in (task for group in groups for task in group.get("Tasks", ())):
            task.setdefault("Vault", vault)


GROUP = Part(
    inherited("count", WHOLE, most=MAX_INSTANCES),
    optional("shutdown_delay", DURATION),
    optional("stop_after_client_disconnect", DURATION),
    optional("max_client_disconnect", DURATION),
    optional("prevent_reschedule_on_lost", BOOL),
    META,
    CONSTRAINTS,
    AFFINITIES,
    SPREADS,
    *_POLICIES,
    many("fallback", FALLBACK),
    NETWORKS,
    keyed("volume", _VOLUME, "Volumes"),
    one("ephemeral_disk", _EPHEMERAL_DISK, implied=True),
    RESTART,
    one("reschedule", _RESCHEDULE, "ReschedulePolicy"),
    one("disconnect", _DISCONNECT),
    one("scaling", GROUP_SCALING),
    SERVICES,
    CONSUL,
    VAULT,
    many("task", TASK),
    label="Name",
    finish=lambda group: _hand_down_vault(group, [group]),
)


def _name_cron(periodic: dict[str, Any]) -> None:
    if "Spec" in periodic or "Specs" in periodic:
        periodic.setdefault("SpecType", "cron")


_PERIODIC = Part(
    optional("cron", key="Spec"),
    optional("crons", TEXTS, "Specs"),
    optional("repeat"),
    optional("time_zone", default="UTC"),
    optional("prohibit_overlap", BOOL),
    optional("enabled", BOOL, default=True),
    optional("epsilon", DURATION, least=SECOND),
    stored=(optional("spec_type", choices=("cron",)),),
    finish=_name_cron,
)
_PARAMETERIZED = Part(
    zeroed("payload", default="optional", choices=("optional", "required", "forbidden")),
    optional("meta_required", TEXTS),
    optional("meta_optional", TEXTS),
)
_REGION = Part(
    optional("count", WHOLE),
    optional("datacenters", TEXTS),
    zeroed("node_pool"),
    META,
    label="Name",
)
_MULTIREGION = Part(
    one("strategy", Part(optional("max_parallel", WHOLE), optional("on_failure"))),
    many("region", _REGION),
)
_UI = Part(zeroed("description"), many("link", Part(zeroed("label"), zeroed("url", key="URL"))))


def _finish_job(job: dict[str, Any]) -> None:
    label = job.pop("Job", None) or job.get("ID") or job.get("Name", "")
    job.setdefault("ID", label)
    job.setdefault("Name", label)
    for task in reversed(job.pop("Tasks", ())):
        group = Record(place_of(task))
        group.update(Name=task.get("Name", ""), Tasks=[task])
        job.setdefault("TaskGroups", []).insert(0, group)
    _hand_down_vault(job, job.get("TaskGroups", []))


JOB = Part(
    optional("id", key="ID", needed=True),
    optional("name"),
    optional("type", default="service", choices=tuple(map(str, JobType))),
    optional("region", default="global"),
    optional("namespace", default="default"),
    optional("datacenters", TEXTS, default=["*"]),
    optional("node_pool", default="default"),
    optional("priority", WHOLE, default=50, least=1, most=100, keeps_zero=False),
    optional("all_at_once", BOOL),
    optional("after", TEXTS),
    optional("soft_error", BOOL),
    META,
    CONSTRAINTS,
    AFFINITIES,
    SPREADS,
    *_POLICIES,
    one("reschedule", _RESCHEDULE),
    one("periodic", _PERIODIC),
    one("parameterized", _PARAMETERIZED, "ParameterizedJob"),
    one("multiregion", _MULTIREGION),
    one("ui", _UI, "UI"),
    VAULT,
    many("group", GROUP, "TaskGroups"),
    many("task", TASK),
    label="Job",
    optional_label=True,
    stored=(optional("parent", key="ParentID"), zeroed("dispatched", BOOL)),
    state=(
        *("Stop", "Status", "StatusDescription", "Stable", "Version", "VersionTag", "SubmitTime"),
        *("CreateIndex", "ModifyIndex", "JobModifyIndex", "Payload", "DispatchIdempotencyToken"),
        *("ConsulNamespace", "VaultNamespace", "ConsulToken", "VaultToken", "NomadTokenID"),
    ),
    finish=_finish_job,
)
