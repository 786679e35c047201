"""The blocks that say where work goes and what it books."""

from typing import Any

from cluster.hcl import BOOL, TEXT_MAP, TEXTS, Kind, map_of, values
from cluster.nodespec.spec import Algorithm
from scheduling.jobspec.operators import CONTAINS_ALL, EQUAL, ORDERINGS, PATTERNS, UNEQUAL, VERSIONS
from scheduling.jobspec.schema.fields import (
    FRACTION,
    MAX_AMOUNT,
    MBPS,
    MHZ,
    MIB,
    WHOLE,
    Part,
    inherited,
    many,
    one,
    optional,
    zeroed,
)

MAX_PORT = 65535
COMPARISONS = (
    *(*EQUAL, *UNEQUAL, *ORDERINGS, *PATTERNS, *VERSIONS, *CONTAINS_ALL),
    *("set_contains_any", "is_set", "is_not_set"),
)
DISTINCT = ("distinct_hosts", "distinct_property")

# `regexp = "…"` is short for that operator and value.
_SHORTHANDS = ("version", "semver", "regexp", *CONTAINS_ALL, "set_contains_any")


def _expand_shorthand(rule: dict[str, Any]) -> None:
    for name in _SHORTHANDS:
        if name in rule:
            rule.update(Operand=name, RTarget=rule.pop(name))
    if "distinct_hosts" in rule:
        rule.update(Operand="distinct_hosts", RTarget=values.to_text(rule.pop("distinct_hosts")))
    if "distinct_property" in rule:
        rule.update(Operand="distinct_property", LTarget=rule.pop("distinct_property"))
    rule["Operand"] = rule["Operand"] or "="


_SIDES = (
    zeroed("attribute", key="LTarget"),
    zeroed("value", key="RTarget"),
    *(optional(name, key=name) for name in _SHORTHANDS),
)
CONSTRAINT = Part(
    *_SIDES,
    zeroed("operator", key="Operand", choices=(*COMPARISONS, *DISTINCT)),
    optional("distinct_hosts", BOOL, "distinct_hosts"),
    optional("distinct_property", key="distinct_property"),
    finish=_expand_shorthand,
)
AFFINITY = Part(
    *_SIDES,
    zeroed("operator", key="Operand", choices=COMPARISONS),
    optional("weight", WHOLE, default=50, least=-100, most=100),
    finish=_expand_shorthand,
)
CONSTRAINTS = many("constraint", CONSTRAINT)
AFFINITIES = many("affinity", AFFINITY, "Affinities")
SPREADS = many(
    "spread",
    Part(
        zeroed("attribute", needed=True),
        optional("weight", WHOLE, default=50, least=1, most=100),
        many("target", Part(zeroed("percent", WHOLE, most=100), label="Value"), "SpreadTarget"),
    ),
    named_by="Attribute",
)
PLACEMENT = Part(
    inherited("algorithm", choices=tuple(map(str, Algorithm))),
    inherited("max_per_node", WHOLE, least=1, most=MAX_AMOUNT),
    optional("gang", BOOL),
)
FALLBACK = Part(optional("node_pool"), CONSTRAINTS)

PORT = Part(
    zeroed("static", WHOLE, "Value", most=MAX_PORT),
    zeroed("to", WHOLE, least=-1, most=MAX_PORT),
    zeroed("host_network", default="default"),
    zeroed("ignore_collision", BOOL),
    optional("range"),
    label="Label",
)


def _part_ports(network: dict[str, Any]) -> None:
    for port in network.pop("DynamicPorts", ()):
        network.setdefault("ReservedPorts" if port["Value"] > 0 else "DynamicPorts", []).append(
            port
        )


NETWORKS = many(
    "network",
    Part(
        zeroed("mode", default="host"),
        zeroed("device"),
        zeroed("cidr", key="CIDR"),
        zeroed("ip", key="IP"),
        zeroed("hostname"),
        optional("mbits", MBPS, "MBits", most=MAX_AMOUNT),
        many("port", PORT, "DynamicPorts"),
        one("dns", Part(*(optional(n, TEXTS) for n in ("servers", "searches", "options"))), "DNS"),
        one("cni", Part(optional("args", Kind(TEXT_MAP.name, TEXT_MAP.convert))), "CNI"),
        stored=(many("port", PORT, "ReservedPorts"),),
        finish=_part_ports,
    ),
)
DEVICE = Part(
    optional("count", WHOLE, default=1, most=4096),
    optional("memory", MIB, "MemoryMB", least=1, most=MAX_AMOUNT, keeps_zero=True),
    optional("share", FRACTION, least=0.001, most=1, keeps_zero=True),
    CONSTRAINTS,
    AFFINITIES,
    label="Name",
)


def _request(value: object) -> str | list[str]:
    return TEXTS.convert(value) if isinstance(value, list) else values.to_text(value)


CUSTOM = optional("custom", map_of(Kind("any", _request)))


def _convert_custom(resources: dict[str, Any]) -> None:
    if "Custom" in resources:
        resources["Custom"] = CUSTOM.kind.convert(resources["Custom"])


RESOURCES = Part(
    inherited("cpu", MHZ, "CPU", most=MAX_AMOUNT),
    optional("cores", WHOLE, most=2**16),
    optional("milli_cores", WHOLE, most=2**26),
    optional("memory", MIB, "MemoryMB", default=300, least=10, most=MAX_AMOUNT),
    optional("memory_max", MIB, "MemoryMaxMB", least=-1, most=MAX_AMOUNT),
    optional("disk", MIB, "DiskMB"),
    optional("secrets", MIB, "SecretsMB"),
    optional("iops", WHOLE, "IOPS"),
    NETWORKS,
    many("device", DEVICE),
    one(
        "numa",
        Part(zeroed("affinity", choices=("none", "prefer", "require")), optional("devices", TEXTS)),
        "NUMA",
    ),
    others="Custom",
    stored=(CUSTOM,),
    finish=_convert_custom,
)
