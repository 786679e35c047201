"""What exists: the nodes, and what belongs to the whole cluster.

Only `scheduling.actions` writes these, since every change must be checked against what is held.
"""

from datetime import datetime

from django.db import models

from cluster.fields import SealedField, ValueField
from cluster.nodespec import NodeEdits
from cluster.nodespec.spec import NodeSpec, SchedulerSpec
from cluster.resources.kinds import Resource
from cluster.value import Value

SIMULATED = "simulated"  # As a node's executor.


class Cluster(models.Model):
    """The one row of settings."""

    sandbox = models.BooleanField(help_text="It has simulated nodes, and no others.")
    resources = SealedField[dict[str, Resource]](dict[str, Resource], default=dict)
    scheduler = ValueField[SchedulerSpec](SchedulerSpec, default=SchedulerSpec)
    version = models.IntegerField(default=1, help_text="Rises with each edit.")
    revision = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "resources and scheduler"

    def __str__(self) -> str:
        return "Sandbox" if self.sandbox else "Cluster"


class Drain(Value, frozen=True):
    started_at: datetime
    deadline: datetime | None  # Whatever is left then is stopped, replaced or not.
    total: int  # How many allocations had to leave when it began.
    keep_system_jobs: bool = False


class Node(models.Model):
    name = models.CharField(max_length=255, unique=True)
    executor = models.CharField(max_length=32, help_text="What runs its work.")
    instance = models.CharField(max_length=128, blank=True, help_text="Which agent joined as it.")

    detected = SealedField[NodeSpec](NodeSpec)
    edits = SealedField[NodeEdits](NodeEdits, default=NodeEdits)
    spec = SealedField[NodeSpec](NodeSpec)  # `detected` under `edits`: what placement sees.
    version = models.IntegerField(default=1, help_text="Rises when its description changes.")
    shortfalls = ValueField[tuple[str, ...]](tuple[str, ...], default=tuple)  # Held, yet not there.

    # Copied from `spec`, which the database cannot search.
    datacenter = models.CharField(max_length=255)
    pool = models.CharField(max_length=255)
    node_class = models.CharField(max_length=255, blank=True)

    status = models.CharField(max_length=16, help_text="Follows from the next four.")
    lost_at = models.DateTimeField(null=True, blank=True)
    drain = ValueField[Drain | None](Drain, null=True)
    eligible = models.BooleanField(default=True)
    set_aside_until = models.DateTimeField(null=True, blank=True)
    # When each job last failed to start here, since anything did start.
    strikes = ValueField[dict[str, datetime]](dict[str, datetime], default=dict)
    due_at = models.DateTimeField(null=True, blank=True, help_text="Its next deadline.")

    last_seen = models.DateTimeField(null=True, blank=True)  # Written without the cluster lock.
    created_at = models.DateTimeField()
    revision = models.BigIntegerField(db_index=True)

    class Meta:
        indexes = [
            models.Index(
                name="node_due", fields=["due_at"], condition=models.Q(due_at__isnull=False)
            ),
            models.Index(name="node_flagged", fields=["name"], condition=~models.Q(shortfalls=())),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def simulated(self) -> bool:
        return self.executor == SIMULATED
