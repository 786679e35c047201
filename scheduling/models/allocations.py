"""Allocations, and what they hold and wait for."""

from django.db import models

from cluster.agent.protocol import CheckResult, TaskStatus
from cluster.fields import SealedField, SealedTextField, ValueField
from cluster.resources.booking import Booking
from cluster.value import Value
from scheduling.engine.state import Owner
from scheduling.models.jobs import Job, JobVersion
from scheduling.models.public_ids import public_id


class TaskDetail(Value, frozen=True, omit_defaults=True):
    tasks: dict[str, TaskStatus] = {}
    checks: tuple[CheckResult, ...] = ()


STARTING = models.Q(status="blocked") | models.Q(status="pending")


class Allocation(models.Model):
    """One instance of a group on one node. `phase` is our wish, and `status` is what happened."""

    class Phase(models.TextChoices):
        WANTED = "wanted"
        STOPPING = "stopping"
        LOST = "lost"
        ENDED = "ended"  # It holds nothing.

    class Status(models.TextChoices):
        BLOCKED = "blocked"  # It waits for others to end. Its executor is not told of it yet.
        PENDING = "pending"
        RUNNING = "running"
        COMPLETE = "complete"
        FAILED = "failed"
        STOPPED = "stopped"
        LOST = "lost"  # Its holdings were released with no word from its executor.

    # Foreign work has neither a job nor a version, and `foreign` says whose it is.
    job = models.ForeignKey(
        Job, models.CASCADE, null=True, db_constraint=False, related_name="allocations"
    )
    version = models.ForeignKey(
        JobVersion,
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    foreign = ValueField[Owner | None](Owner, null=True)
    evaluation_id = models.BigIntegerField(null=True, help_text="The one that placed it.")
    group = models.CharField(max_length=255)
    index = models.IntegerField()
    node = models.CharField(max_length=255)
    booking = ValueField[Booking](Booking)
    canary = models.BooleanField(db_default=False)
    attempt = models.IntegerField(db_default=0, help_text="Failures of this instance before it.")
    replaces = models.BigIntegerField(null=True)

    phase = models.CharField(max_length=8, choices=Phase)
    stop_reason = models.TextField(blank=True, db_default="")
    status = models.CharField(max_length=8, choices=Status)
    healthy = models.BooleanField(null=True)
    # What an executor writes can quote a variable or a URL.
    message = SealedTextField(blank=True, db_default="", help_text="From its executor.")
    detail = SealedField[TaskDetail | None](TaskDetail, null=True)
    sequence = models.BigIntegerField(db_default=-1, help_text="Of the last report.")

    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    revision = models.BigIntegerField(db_index=True)

    class Meta:
        indexes = [
            models.Index(name="allocation_node", fields=["node"]),
            models.Index(name="allocation_starting", fields=["id"], condition=STARTING),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return public_id(self.id)


class Holding(models.Model):
    """One exclusive thing and its holder. The key is the last guard against holding it twice."""

    pk = models.CompositePrimaryKey("node", "resource", "item")
    node = models.CharField(max_length=255, help_text="Empty for a cluster-wide resource.")
    resource = models.CharField(max_length=255)
    item = models.CharField(max_length=255, help_text="A card's id, or an item's number.")
    allocation = models.ForeignKey(
        Allocation, models.DO_NOTHING, db_constraint=False, related_name="+"
    )

    def __str__(self) -> str:
        return f"{self.resource} {self.item}"


class Succession(models.Model):
    """`successor` may not start until `predecessor` has ended. Then the row is deleted."""

    pk = models.CompositePrimaryKey("predecessor_id", "successor_id")
    predecessor = models.ForeignKey(
        Allocation, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    successor = models.ForeignKey(
        Allocation, models.DO_NOTHING, db_constraint=False, related_name="blockers"
    )

    def __str__(self) -> str:
        return f"{self.successor_id} after {self.predecessor_id}"
