from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from scheduling.models import Evaluation
from tests.api.cluster import obey


def test_metrics_show_what_runs_what_waits_and_that_workers_are_behind(api, viewer):
    api.run("fits", asks="matlab = 1", count=2)
    api.run("waits", asks="matlab = 1")
    obey()
    Evaluation.objects.filter(job__name="waits").update(
        status="pending", result=None, created_at=timezone.now() - timedelta(hours=1)
    )
    families = text_string_to_metric_families(viewer.client.get("/metrics").content.decode())
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert found["bayplan_evaluation_wait_seconds",] >= 3600
    assert found.items() >= {
        ("bayplan_evaluations_pending",): 1,
        ("bayplan_nodes", "ready"): 3,
        ("bayplan_jobs", "running"): 1,
        ("bayplan_jobs", "waiting"): 1,
        ("bayplan_allocations", "running"): 2,
    }.items()  # fmt: skip
