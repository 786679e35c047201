"""The rows that keep processes in step."""

from django.db import models

from cluster.fields import ValueField
from scheduling.engine.state import Reservation


class Ledger(models.Model):
    """The one row whose lock covers the cluster."""

    epoch = models.CharField(max_length=32, help_text="Tells this installation from any other.")
    revision = models.BigIntegerField(default=0)
    horizon = models.BigIntegerField(default=0, help_text="A reader behind this must start over.")
    next_id = models.BigIntegerField(help_text="All tables draw their keys from it.")
    summoned = models.BooleanField(default=False, help_text="A worker has been sent for.")
    demand = models.TextField(blank=True)
    reservations = ValueField[tuple[Reservation, ...]](tuple[Reservation, ...], default=tuple)

    def __str__(self) -> str:
        return f"Revision {self.revision}"


class Tombstone(models.Model):
    """Tells a reader that catches up by revision what was deleted.

    Allocations need none: they end at one revision, and are deleted only behind the horizon.
    """

    class Kind(models.TextChoices):
        NODE = "node"
        JOB = "job"

    kind = models.CharField(max_length=8, choices=Kind)
    key = models.BigIntegerField()
    name = models.CharField(max_length=1024)
    revision = models.BigIntegerField(db_index=True)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Receipt(models.Model):
    """The answer to a request with an idempotency key, given again if the request is repeated."""

    key = models.CharField(max_length=64, primary_key=True)
    request = models.CharField(max_length=64, help_text="A keyed hash of what was asked.")
    answer = models.TextField()
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key
