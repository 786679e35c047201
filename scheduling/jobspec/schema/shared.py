"""Blocks that tasks, groups and sidecars have in common."""

from typing import Any

from msgspec.structs import replace

from cluster.hcl import BOOL, TEXTS
from scheduling.jobspec.schema.fields import (
    DURATION,
    FREE_FORM,
    MIB,
    WHOLE,
    Part,
    inherited,
    many,
    one,
    optional,
    zeroed,
)

CHANGE_MODES = ("noop", "restart", "signal", "script")

OPTIONS = replace(FREE_FORM, maps_as_blocks=True)
CONFIG = optional("config", OPTIONS, sensitive=True)

IDENTITY = Part(
    zeroed("name"),
    optional("aud", TEXTS, "Audience"),
    zeroed("change_mode", choices=CHANGE_MODES),
    zeroed("change_signal"),
    zeroed("env", BOOL),
    zeroed("file", BOOL),
    zeroed("filepath"),
    zeroed("service_name"),
    zeroed("ttl", DURATION, "TTL"),
)
LOGS = Part(
    optional("max_files", WHOLE, default=10, least=1, most=1000),
    optional("max_file_size", MIB, "MaxFileSizeMB", default=10, least=1, most=10_240),
    optional("disabled", BOOL),
    optional("enabled", BOOL),
)
VOLUME_MOUNTS = many(
    "volume_mount",
    Part(
        optional("volume", needed=True),
        optional("destination", needed=True),
        optional("read_only", BOOL),
        optional(
            "propagation_mode",
            default="private",
            choices=("private", "host-to-task", "bidirectional"),
        ),
        optional("selinux_label", key="SELinuxLabel", choices=("z", "Z")),
    ),
    named_by="Destination",
)
RESTART = one(
    "restart",
    Part(
        inherited("attempts", WHOLE),
        inherited("interval", DURATION),
        inherited("delay", DURATION),
        inherited("mode", choices=("fail", "delay")),
        inherited("render_templates", BOOL),
    ),
    "RestartPolicy",
)
CONSUL = one("consul", Part(zeroed("namespace"), zeroed("cluster"), zeroed("partition")))
VAULT = one(
    "vault",
    Part(
        optional("policies", TEXTS),
        zeroed("role"),
        optional("namespace"),
        zeroed("cluster", default="default"),
        optional("env", BOOL, absent=True, default=True),
        zeroed("disable_file", BOOL),
        optional("change_mode", absent="restart", choices=CHANGE_MODES),
        optional("change_signal", default="SIGHUP"),
        optional("allow_token_expiration", BOOL),
    ),
)
_SCALING = (
    inherited("min", WHOLE),
    inherited("max", WHOLE, needed=True),
    optional("enabled", BOOL, default=True),
    optional("policy", OPTIONS, sensitive=True),
    zeroed("type"),
)
_SCALING_STORED = (
    zeroed("id", key="ID"),
    zeroed("namespace"),
    zeroed("create_index", WHOLE),
    zeroed("modify_index", WHOLE),
)


def _name_horizontal(policy: dict[str, Any]) -> None:
    policy["Type"] = policy["Type"] or "horizontal"


def _name_vertical(policy: dict[str, Any]) -> None:
    resource = policy.pop("Resource", "").lower()
    if resource not in ("", "cpu", "mem"):
        raise ValueError('must be labelled "cpu" or "mem"')
    if resource:
        policy["Type"] = f"vertical_{resource}"


GROUP_SCALING = Part(*_SCALING, stored=_SCALING_STORED, state=("Target",), finish=_name_horizontal)
TASK_SCALING = Part(
    *_SCALING,
    label="Resource",
    optional_label=True,
    stored=_SCALING_STORED,
    state=("Target",),
    finish=_name_vertical,
)
