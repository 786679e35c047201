"""How scheduling is going, for Prometheus."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cluster.models import Node
from scheduling.models import Allocation, Evaluation, Job


class SchedulingCollector(Collector):
    """It reads the database, so every web process reports the same figures."""

    def describe(self) -> list[GaugeMetricFamily]:
        return []  # Or registering would collect, before there is a database.

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(OperationalError, InterfaceError):
            pending = Evaluation.objects.filter(status=Evaluation.Status.PENDING)
            yield GaugeMetricFamily(
                "bayplan_evaluations_pending", "Jobs that wait for a worker.", pending.count()
            )
            # One that has run before was woken at a time that is not kept.
            oldest = pending.filter(result=None).aggregate(at=Min("created_at"))["at"]
            yield GaugeMetricFamily(
                "bayplan_evaluation_wait_seconds",
                "The age of the oldest evaluation that no worker has run.",
                (timezone.now() - oldest).total_seconds() if oldest else 0,
            )
            yield _by_status("nodes", "Nodes.", Node.objects.all())
            yield _by_status("jobs", "Jobs that have not ended.", Job.objects.filter(ended_at=None))
            live = Allocation.objects.exclude(phase=Allocation.Phase.ENDED)
            yield _by_status("allocations", "Allocations that have not ended.", live)


def _by_status(name: str, meaning: str, rows: QuerySet[Any]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"bayplan_{name}", meaning, labels=["status"])
    for status, count in rows.order_by().values_list("status").annotate(Count("pk")):
        gauge.add_metric([status], count)
    return gauge
