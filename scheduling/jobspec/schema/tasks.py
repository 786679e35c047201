"""`task` blocks."""

from typing import Any

from cluster.durations import SECOND
from cluster.hcl import BOOL, TEXT_MAP, TEXTS
from scheduling.jobspec.schema.fields import (
    DURATION,
    ENV,
    META,
    WHOLE,
    Part,
    inherited,
    many,
    one,
    optional,
    zeroed,
)
from scheduling.jobspec.schema.placement import AFFINITIES, CONSTRAINTS, RESOURCES
from scheduling.jobspec.schema.services import SERVICES
from scheduling.jobspec.schema.shared import (
    CHANGE_MODES,
    CONFIG,
    CONSUL,
    IDENTITY,
    LOGS,
    RESTART,
    TASK_SCALING,
    VAULT,
    VOLUME_MOUNTS,
)

_LIFECYCLE = Part(
    zeroed("hook", required=True, needed=True, choices=("prestart", "poststart", "poststop")),
    zeroed("sidecar", BOOL),
)
_ARTIFACT = Part(
    optional("source", key="GetterSource", needed=True, sensitive=True),
    optional("destination", key="RelativeDest"),
    optional("mode", key="GetterMode", default="any", choices=("any", "file", "dir")),
    optional("options", TEXT_MAP, "GetterOptions", sensitive=True),
    optional("headers", TEXT_MAP, "GetterHeaders", sensitive=True),
    optional("insecure", BOOL, "GetterInsecure"),
    zeroed("chown", BOOL),
)


def _default_arguments(script: dict[str, Any]) -> None:
    script.setdefault("Args", [])


_CHANGE_SCRIPT = Part(
    optional("command"),
    optional("args", TEXTS, sensitive=True),
    optional("timeout", DURATION, absent=5 * SECOND),
    zeroed("fail_on_error", BOOL),
    finish=_default_arguments,
)
_TEMPLATE = Part(
    optional("source", key="SourcePath"),
    optional("destination", key="DestPath", needed=True),
    optional("data", key="EmbeddedTmpl", sensitive=True),
    optional("change_mode", absent="restart", choices=CHANGE_MODES),
    optional("change_signal"),
    one("change_script", _CHANGE_SCRIPT),
    optional("once", BOOL),
    optional("splay", DURATION, absent=5 * SECOND, default=5 * SECOND),
    optional("perms", absent="0644", default="0644"),
    inherited("uid", WHOLE, least=-1),
    inherited("gid", WHOLE, least=-1),
    optional("left_delimiter", key="LeftDelim", default="{{"),
    optional("right_delimiter", key="RightDelim", default="}}"),
    optional("env", BOOL, "Envvars"),
    optional("vault_grace", DURATION),
    one("wait", Part(optional("min", DURATION), optional("max", DURATION))),
    zeroed("error_on_missing_key", BOOL, "ErrMissingKey"),
)
_CSI_PLUGIN = Part(
    zeroed("id", key="ID", needed=True),
    zeroed("type", choices=("node", "controller", "monolith")),
    zeroed("mount_dir"),
    zeroed("stage_publish_base_dir"),
    zeroed("health_timeout", DURATION),
)
_SECRET = Part(zeroed("provider"), zeroed("path"), CONFIG, ENV, label="Name")
_ACTION = Part(
    zeroed("command", required=True), optional("args", TEXTS, sensitive=True), label="Name"
)
_SCHEDULE = Part(one("cron", Part(zeroed("start"), zeroed("end"), zeroed("timezone"))))


def _set_default_identity_apart(task: dict[str, Any]) -> None:
    for identity in task.get("Identities", [])[:]:
        if identity["Name"] in ("", "default") and "Identity" not in task:
            task["Identity"] = identity
            task["Identities"].remove(identity)


TASK = Part(
    zeroed("driver", needed=True),
    zeroed("user"),
    zeroed("leader", BOOL),
    zeroed("kind"),
    zeroed("kill_signal"),
    optional("kill_timeout", DURATION, default=5 * SECOND),
    zeroed("shutdown_delay", DURATION),
    optional("time_limit", DURATION),
    one("lifecycle", _LIFECYCLE),
    CONFIG,
    ENV,
    META,
    one("resources", RESOURCES, implied=True),
    CONSTRAINTS,
    AFFINITIES,
    SERVICES,
    RESTART,
    one("logs", LOGS, "LogConfig", implied=True),
    many("artifact", _ARTIFACT),
    many("template", _TEMPLATE, named_by="DestPath"),
    one("dispatch_payload", Part(zeroed("file"))),
    VOLUME_MOUNTS,
    VAULT,
    CONSUL,
    one("csi_plugin", _CSI_PLUGIN, "CSIPluginConfig"),
    many("scaling", TASK_SCALING, "ScalingPolicies", named_by="Type"),
    many("secret", _SECRET),
    many("identity", IDENTITY, "Identities", named_by="Name"),
    many("action", _ACTION),
    one("schedule", _SCHEDULE),
    label="Name",
    stored=(one("identity", IDENTITY),),
    finish=_set_default_identity_apart,
)
