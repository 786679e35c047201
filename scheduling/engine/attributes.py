"""What the `${…}` references in a constraint stand for."""

from collections.abc import Callable
from typing import TypeVar

from cluster.nodespec.spec import ANY, NodeSpec
from cluster.resources.kinds import Device
from scheduling.engine.columns import Interned, Mask, Table
from scheduling.jobspec.spec import Constraint

T = TypeVar("T")
Read = Callable[[T, str], str | None]

DEVICE_IDS = "${device.ids}"
_NODE_FIELDS = {
    "unique.id": "unique_id",
    "unique.name": "name",
    "datacenter": "datacenter",
    "class": "node_class",
    "pool": "pool",
}


def is_reference(text: str) -> bool:
    return text.startswith("${")


def attribute_column(table: Table[T], read: Read[T], reference: str) -> Interned:
    key = "attribute", reference  # A job chooses the text, so it must not name another column.
    return table.interned(key, lambda record: read(record, reference))


def rows_passing(
    table: Table[T],
    read: Read[T],
    holds: Callable[[str | None, str, str | None], bool],
    rule: Constraint,
) -> Mask:
    """The rule is tested once for each distinct value, or pair of values, that it compares."""
    left, operator, right = rule.left, rule.operator, rule.right
    if not is_reference(right):
        return attribute_column(table, read, left).where(lambda it: holds(it, operator, right))
    pairs = table.interned(("pair", left, right), lambda it: (read(it, left), read(it, right)))
    return pairs.where(lambda pair: holds(pair[0], operator, pair[1]))


def node_attribute(spec: NodeSpec, text: str) -> str | None:
    """A literal stands for itself. None means that the node has no such attribute."""
    if not is_reference(text):
        return text
    scope, _, key = text[2:-1].partition(".")
    if scope == "meta":
        return spec.meta.get(key)
    if scope == "attr":
        is_driver = key.startswith("driver.") and key.count(".") == 1
        return spec.attributes.get(key, "1" if is_driver and has_driver(spec, key[7:]) else None)
    if scope == "node" and key in _NODE_FIELDS:
        value: str = getattr(spec, _NODE_FIELDS[key])
        return value
    return None


def has_driver(spec: NodeSpec, driver: str) -> bool:
    return driver in spec.drivers or ANY in spec.drivers


def device_attribute(device: Device, text: str) -> str | None:
    if not is_reference(text):
        return text
    match text[2:-1].split(".", 2):
        case ["device", "ids"]:
            return device.id
        case ["device", "vendor"]:
            return device.vendor
        case ["device", "type"]:
            return device.type
        case ["device", "model"]:
            return device.model
        case ["device", "attr", "memory"] if device.memory_mib:
            return device.attributes.get("memory", f"{device.memory_mib} MiB")
        case ["device", "attr", key]:
            return device.attributes.get(key)
    return None
