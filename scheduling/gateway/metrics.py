"""Nodes' measured usage, for Prometheus."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cluster.resources.units import MIB
from scheduling.gateway.hub import Hub
from scheduling.gateway.usage import fleet_usage


class UsageCollector(Collector):
    """Every web process reports the whole fleet's usage, and its own sockets."""

    def describe(self) -> list[GaugeMetricFamily]:
        return []  # Or registering would collect, before there is a database.

    def collect(self) -> Iterator[GaugeMetricFamily]:
        connected = len(Hub.current.links) if Hub.current else 0
        yield GaugeMetricFamily("bayplan_agents_connected", "Agents on this process.", connected)
        fleet = fleet_usage()
        synthetic = str(fleet.synthetic).lower()
        for name, meaning, column, scale in (
            ("cpu_used_hertz", "CPU in use.", fleet.cpu_mhz, 1e6),
            ("memory_used_bytes", "Memory in use.", fleet.memory_mib, MIB),
            ("gpu_load_ratio", "The mean load of its GPUs.", fleet.gpu_percent, 0.01),
            ("gpu_memory_used_bytes", "GPU memory in use.", fleet.gpu_memory_mib, MIB),
        ):
            gauge = GaugeMetricFamily(f"bayplan_node_{name}", meaning, labels=["node", "synthetic"])
            for node, value in zip(fleet.nodes, column, strict=True):
                if value is not None:
                    gauge.add_metric([node, synthetic], value * scale)
            yield gauge
