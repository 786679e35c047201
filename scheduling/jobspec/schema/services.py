"""`service` blocks, with their checks and Consul Connect."""

from cluster.durations import SECOND
from cluster.hcl import BOOL, TEXT_MAP, TEXTS, list_of, map_of
from scheduling.jobspec.schema.fields import (
    DURATION,
    ENV,
    META,
    WHOLE,
    Part,
    keyed,
    many,
    one,
    optional,
    zeroed,
)
from scheduling.jobspec.schema.placement import RESOURCES
from scheduling.jobspec.schema.shared import CONFIG, IDENTITY, LOGS, VOLUME_MOUNTS

_EXPOSED_PATH = Part(
    zeroed("path"), zeroed("protocol"), zeroed("local_path_port", WHOLE), zeroed("listener_port")
)
_EXPOSE = Part(many("path", _EXPOSED_PATH), stored=(many("path", _EXPOSED_PATH, "Path"),))
_UPSTREAM = Part(
    zeroed("destination_name"),
    zeroed("destination_namespace"),
    zeroed("destination_peer"),
    zeroed("destination_partition"),
    zeroed("destination_type"),
    zeroed("local_bind_port", WHOLE),
    zeroed("datacenter"),
    zeroed("local_bind_address"),
    zeroed("local_bind_socket_path"),
    zeroed("local_bind_socket_mode"),
    one("mesh_gateway", Part(zeroed("mode"))),
    CONFIG,
)
_TRANSPARENT_PROXY = Part(
    zeroed("uid", key="UID"),
    zeroed("outbound_port", WHOLE),
    optional("exclude_inbound_ports", TEXTS),
    optional("exclude_outbound_ports", list_of(WHOLE)),
    optional("exclude_outbound_cidrs", TEXTS, "ExcludeOutboundCIDRs"),
    optional("exclude_uids", TEXTS, "ExcludeUIDs"),
    zeroed("no_dns", BOOL, "NoDNS"),
)
_SIDECAR_PROXY = Part(
    zeroed("local_service_address"),
    zeroed("local_service_port", WHOLE),
    one("expose", _EXPOSE),
    many("upstreams", _UPSTREAM, "Upstreams", named_by="DestinationName"),
    one("transparent_proxy", _TRANSPARENT_PROXY),
    CONFIG,
    stored=(one("expose", _EXPOSE, "ExposeConfig"),),
)
_SIDECAR_SERVICE = Part(
    optional("tags", TEXTS),
    zeroed("port"),
    one("proxy", _SIDECAR_PROXY),
    zeroed("disable_default_tcp_check", BOOL, "DisableDefaultTCPCheck"),
    META,
)
_SIDECAR_TASK = Part(
    zeroed("name"),
    zeroed("driver"),
    zeroed("user"),
    CONFIG,
    ENV,
    META,
    one("resources", RESOURCES),
    optional("kill_timeout", DURATION),
    one("logs", LOGS, "LogConfig"),
    optional("shutdown_delay", DURATION),
    zeroed("kill_signal"),
    VOLUME_MOUNTS,
    many("identity", IDENTITY, "Identities"),
)
_TLS = one(
    "tls",
    Part(
        zeroed("enabled", BOOL),
        zeroed("tls_min_version", key="TLSMinVersion"),
        zeroed("tls_max_version", key="TLSMaxVersion"),
        optional("cipher_suites", TEXTS),
        one("sds", Part(zeroed("cluster_name"), zeroed("cert_resource")), "SDS"),
    ),
    "TLS",
)
_HEADER_CHANGES = Part(
    optional("add", TEXT_MAP, sensitive=True),
    optional("set", TEXT_MAP, sensitive=True),
    optional("remove", TEXTS),
)
_INGRESS_SERVICE = Part(
    zeroed("name"),
    optional("hosts", TEXTS),
    _TLS,
    one("request_headers", _HEADER_CHANGES),
    one("response_headers", _HEADER_CHANGES),
    optional("max_connections", WHOLE),
    optional("max_pending_requests", WHOLE),
    optional("max_concurrent_requests", WHOLE),
)
_LISTENER = Part(zeroed("port", WHOLE), zeroed("protocol"), many("service", _INGRESS_SERVICE))
_LINKED_SERVICE = Part(
    zeroed("name"),
    zeroed("ca_file", key="CAFile"),
    zeroed("cert_file"),
    zeroed("key_file"),
    zeroed("sni", key="SNI"),
)
_GATEWAY_PROXY = Part(
    optional("connect_timeout", DURATION),
    zeroed("envoy_gateway_bind_tagged_addresses", BOOL),
    keyed(
        "envoy_gateway_bind_addresses",
        Part(zeroed("address"), zeroed("port", WHOLE), label="Name"),
        "EnvoyGatewayBindAddresses",
    ),
    zeroed("envoy_gateway_no_default_bind", BOOL),
    zeroed("envoy_dns_discovery_type", key="EnvoyDNSDiscoveryType"),
    CONFIG,
)
_GATEWAY = Part(
    one("proxy", _GATEWAY_PROXY),
    one("ingress", Part(_TLS, many("listener", _LISTENER))),
    one("terminating", Part(many("service", _LINKED_SERVICE))),
    one("mesh", Part()),
)
_CONNECT = Part(
    zeroed("native", BOOL),
    one("gateway", _GATEWAY),
    one("sidecar_service", _SIDECAR_SERVICE),
    one("sidecar_task", _SIDECAR_TASK),
)
_CHECK_RESTART = one(
    "check_restart",
    Part(
        zeroed("limit", WHOLE),
        optional("grace", DURATION, default=SECOND),
        zeroed("ignore_warnings", BOOL),
    ),
)
_ON_UPDATE = zeroed(
    "on_update",
    default="require_healthy",
    choices=("require_healthy", "ignore_warnings", "ignore"),
)
_CHECK = Part(
    zeroed("name"),
    zeroed("type", needed=True),
    zeroed("command"),
    optional("args", TEXTS, sensitive=True),
    zeroed("path"),
    zeroed("protocol"),
    zeroed("port", key="PortLabel"),
    zeroed("expose", BOOL),
    zeroed("address_mode"),
    zeroed("advertise"),
    zeroed("interval", DURATION, needed=True, least=SECOND),
    zeroed("timeout", DURATION, needed=True, least=SECOND),
    zeroed("initial_status", choices=("passing", "warning", "critical")),
    zeroed("notes"),
    zeroed("tls_server_name", key="TLSServerName"),
    zeroed("tls_skip_verify", BOOL, "TLSSkipVerify"),
    optional("header", map_of(TEXTS), sensitive=True),
    zeroed("method"),
    _CHECK_RESTART,
    zeroed("grpc_service", key="GRPCService"),
    zeroed("grpc_use_tls", BOOL, "GRPCUseTLS"),
    zeroed("task", key="TaskName"),
    zeroed("success_before_passing", WHOLE),
    zeroed("failures_before_critical", WHOLE),
    zeroed("failures_before_warning", WHOLE),
    zeroed("body", sensitive=True),
    _ON_UPDATE,
)
SERVICES = many(
    "service",
    Part(
        zeroed("name"),
        optional("tags", TEXTS, sensitive=True),
        optional("canary_tags", TEXTS, sensitive=True),
        zeroed("enable_tag_override", BOOL),
        zeroed("port", key="PortLabel"),
        zeroed("address_mode", default="auto"),
        zeroed("address"),
        many("check", _CHECK, named_by="Name"),
        _CHECK_RESTART,
        one("connect", _CONNECT),
        META,
        optional("canary_meta", TEXT_MAP, sensitive=True),
        optional("tagged_addresses", TEXT_MAP),
        zeroed("task", key="TaskName"),
        _ON_UPDATE,
        one("identity", IDENTITY),
        one("weights", Part(zeroed("passing", WHOLE), zeroed("warning", WHOLE))),
        zeroed("provider", default="consul", choices=("consul", "nomad")),
        zeroed("cluster", default="default"),
        zeroed("kind"),
        state=("Namespace",),
    ),
    named_by="Name",
)
