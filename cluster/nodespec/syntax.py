"""The blocks and attributes of client configs and cluster files."""

from collections.abc import Callable
from ipaddress import ip_address, ip_network
from typing import Any

from cluster.features import Feature
from cluster.hcl.schema import (
    ANY,
    BOOL,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_MAP,
    TEXTS,
    Attr,
    Kind,
    Nested,
    Schema,
    list_of,
    one_of,
)
from cluster.hcl.values import to_integer, to_text
from cluster.nodespec.names import check_label
from cluster.nodespec.spec import Algorithm
from cluster.resources.declaration import ResourceType, built_in_amount
from cluster.resources.intervals import Intervals
from cluster.resources.kinds import CPU, DISK, MBITS, MEMORY
from cluster.resources.spans import parse_ports, parse_spans


def _parsed(parse: Callable[[str], object]) -> Kind:
    """Text that `parse` reads. A list is read as its items with commas between."""

    def convert(value: object) -> object:
        text = ",".join(TEXTS.convert(value)) if isinstance(value, list) else to_text(value)
        try:
            return parse(text)
        except ValueError as error:
            raise ValueError(f"is not valid: {error}") from None

    return Kind("string", convert)


def _amount(resource: str) -> Kind:
    return _parsed(lambda text: built_in_amount(resource, text))


def _label(what: str) -> Kind:
    return _parsed(lambda text: text and check_label(what, text))


def _count(value: object) -> int:
    if (count := to_integer(value)) < 0:
        raise ValueError("cannot be negative")
    return count


def _items(value: Any) -> tuple[str, ...] | dict[str, str]:
    return dict(TEXT_MAP.convert(value)) if isinstance(value, dict) else tuple(TEXTS.convert(value))


def _cores(value: object) -> int | Intervals:
    """How many there are, or a list of their ids."""
    cores: int | Intervals = (_SPANS if isinstance(value, list) else _COUNT).convert(value)
    return cores


_COUNT = Kind("number", _count)
_SPANS = _parsed(parse_spans)
_PORTS = _parsed(parse_ports)
_CIDR = _parsed(lambda text: text and str(ip_network(text, strict=False)))
_LISTED = _parsed(str)

RESOURCE = Schema(
    Attr("type", one_of(*ResourceType), required=True),
    Attr("amount"),
    Attr("begin"),
    Attr("end"),
    Attr("items", Kind("list(string)", _items, as_block=True)),
    Attr("secret", BOOL),
    Attr("reserved", _LISTED),
    Attr("automatic", _LISTED),
    labels=("name",),
)
_DEVICE = Schema(
    Attr("count", _COUNT),
    Attr("ids", TEXTS),
    Attr("memory"),
    Attr("attributes", TEXT_MAP),
    Attr("healthy", BOOL),
    labels=("name",),
)
_RESERVED = Schema(
    *(Attr(resource, _amount(resource)) for resource in (CPU, MEMORY, DISK, MBITS)),
    Attr("cores", _SPANS),
    Attr("reserved_ports", _PORTS),
    Attr("iops", INTEGER),  # Nomad reads it, and has stopped counting it.
)
_HOST_NETWORK = Schema(
    Attr("cidr", _CIDR), Attr("interface"), Attr("reserved_ports", _PORTS), labels=("name",)
)
_HOST_VOLUME = Schema(Attr("path", required=True), Attr("read_only", BOOL), labels=("name",))

# The settings that give a total, in Nomad's words and in a `node` block's.
TOTALS = {
    CPU: ("cpu_total_compute", CPU),
    MEMORY: ("memory_total_mb", MEMORY),
    DISK: ("disk_total_mb", DISK),
    MBITS: ("network_speed",),
}
_CLIENT_FIELDS: tuple[Attr | Nested, ...] = (
    Attr("enabled", BOOL),
    Attr("datacenter", _label("datacenter")),
    Attr("node_class"),
    Attr("node_pool", _label("pool")),
    Attr("meta", TEXT_MAP),
    Attr("attributes", TEXT_MAP),
    *(Attr(names[0], _amount(resource)) for resource, names in TOTALS.items()),
    Attr("reservable_cores", _SPANS),
    Attr("min_dynamic_port", INTEGER),
    Attr("max_dynamic_port", INTEGER),
    Attr("ports", _PORTS),
    Attr("dynamic_ports", _PORTS),
    Attr("mesos_resources"),
    Attr("mesos_attributes"),
    Attr("servers", TEXTS),
    Attr("network_interface"),
    Attr("options", TEXT_MAP),
    Nested("reserved", _RESERVED),
    Nested("host_network", _HOST_NETWORK, keyed=True),
    Nested("host_volume", _HOST_VOLUME, keyed=True),
    Nested("resource", RESOURCE, keyed=True),
    Nested("device", _DEVICE, many=True),
)
CLIENT = Schema(*_CLIENT_FIELDS, Attr("name", _label("node")))
_PLUGIN = Schema(
    Attr("config", Kind("any", ANY.convert, as_block=True)), labels=("name",), lenient=True
)
CLIENT_FILE = Schema(
    Attr("name", _label("node")),
    Attr("datacenter", _label("datacenter")),
    Attr("data_dir"),
    Nested("client", CLIENT),
    Nested("plugin", _PLUGIN, keyed=True),
)

_HELD_DEVICE = Schema(
    Attr("count", _COUNT),
    Attr("ids", TEXTS),
    Attr("memory", _amount(MEMORY)),
    Attr("share", NUMBER),
    labels=("name",),
)
_HELD = Schema(
    Attr("memory_max", _amount(MEMORY)), Nested("device", _HELD_DEVICE, many=True), others="named"
)
_ALLOCATION = Schema(
    Attr("namespace", absent="default"),
    Attr("group", absent="main"),
    Attr("index", _COUNT),
    Nested("resources", _HELD),
    labels=("job",),
)
NODE = Schema(
    *_CLIENT_FIELDS,
    Attr("count", _COUNT),
    Attr("cores", Kind("number", _cores)),
    *(Attr(resource, _amount(resource)) for resource in (CPU, MEMORY, DISK)),
    Attr("drivers", TEXTS),
    Attr("address", _parsed(ip_address)),
    Attr("id", TEXT),
    Attr("lacks", list_of(one_of(*Feature))),
    Attr("caveats", TEXTS),
    Attr("eligible", BOOL),
    Attr("default_attributes", BOOL),
    Nested("allocation", _ALLOCATION, many=True),
    labels=("name",),
)
_POLICY_FIELDS = (Attr("algorithm", one_of(*Algorithm)), Attr("preemption", BOOL))
_POLICY = Schema(*_POLICY_FIELDS, labels=("name",))
_SCHEDULER = Schema(
    *_POLICY_FIELDS,
    Nested("node_class", _POLICY, keyed=True),
    Nested("node_pool", _POLICY, keyed=True),
)
CLUSTER_FILE = Schema(
    Nested("scheduler", _SCHEDULER),
    Nested("resource", RESOURCE, keyed=True),
    Nested("node", NODE, many=True),
)

# Settings of a Nomad client that mean nothing to Bayplan. They are passed over with a notice.
NOMAD_ONLY = frozenset(
    [
        "alloc_dir",
        "alloc_mounts_dir",
        "artifact",
        "bind_wildcard_default_host_network",
        "bridge_network_hairpin_mode",
        "bridge_network_name",
        "bridge_network_subnet",
        "bridge_network_subnet_ipv6",
        "cgroup_parent",
        "chroot_env",
        "client_max_port",
        "client_min_port",
        "cni_config_dir",
        "cni_path",
        "cpu_disable_dmidecode",
        "default_ineligible",
        "disable_remote_exec",
        "disk_free_mb",
        "drain_on_shutdown",
        "fingerprint",
        "gc_disk_usage_threshold",
        "gc_inode_usage_threshold",
        "gc_interval",
        "gc_max_allocs",
        "gc_parallel_destroys",
        "gc_volumes_on_node_gc",
        "host_volume_plugin_dir",
        "host_volumes_dir",
        "intro_token",
        "log_file",
        "max_kill_timeout",
        "no_host_uuid",
        "node_max_allocs",
        "preferred_address_family",
        "server_join",
        "state_dir",
        "stats",
        "template",
        "users",
    ]
)
