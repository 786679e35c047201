"""Jobs, their versions, and the evaluations that place them."""

from typing import Any

from django.db import models

from cluster.fields import SealedField, ValueField
from cluster.value import Value
from scheduling.engine.result import Unplaced
from scheduling.engine.state import Owner
from scheduling.jobspec.spec import JobKey, JobSpec, JobType
from scheduling.lifecycle.launches import Schedule
from scheduling.lifecycle.outcomes import Outcomes
from scheduling.lifecycle.rollout import Rollout
from scheduling.models.public_ids import public_id

MAX_NAME = 512


class Source(Value, frozen=True, omit_defaults=True):
    """A job as its author wrote it."""

    text: str
    file: str = ""
    variables: dict[str, str] = {}
    var_files: dict[str, str] = {}
    files: dict[str, str] = {}


class Job(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"  # This version has not been evaluated yet.
        WAITING = "waiting"  # Some of it has no room. The rest may run.
        RUNNING = "running"
        SCHEDULED = "scheduled"  # It runs through children.
        STOPPING = "stopping"
        STOPPED = "stopped"
        COMPLETE = "complete"
        FAILED = "failed"

    namespace = models.CharField(max_length=128)
    name = models.CharField(max_length=MAX_NAME, help_text="The id in its job file.")
    parent = models.CharField(max_length=MAX_NAME, blank=True, help_text="What launched it.")
    type = models.CharField(max_length=16, choices=[(t.value, t.value) for t in JobType])
    priority = models.IntegerField()
    pool = models.CharField(max_length=255)

    current = models.ForeignKey(
        "JobVersion", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    version = models.IntegerField(help_text="The number of the current version, from 0.")
    stable_version = models.IntegerField(null=True, blank=True, help_text="The last to roll out.")
    modify_index = models.BigIntegerField(help_text="The revision of its last submit or stop.")
    evaluation_id = models.BigIntegerField(help_text="The latest.")

    status = models.CharField(max_length=16, choices=Status)
    stopped = models.BooleanField(default=False)
    purged = models.BooleanField(default=False, help_text="Delete it once it has stopped.")
    error = models.TextField(blank=True, help_text="Why it could not be evaluated.")
    unplaced = ValueField[tuple[Unplaced, ...]](tuple[Unplaced, ...], default=tuple)
    deferred = models.IntegerField(default=0, help_text="Instances left to later steps.")
    outcomes = ValueField[Outcomes](Outcomes, default=Outcomes)
    moves = ValueField[dict[int, str]](dict[int, str], default=dict)  # Left of a rebalance.
    rollout = ValueField[Rollout | None](Rollout, null=True)  # Of the current version.
    schedule = ValueField[Schedule | None](Schedule, null=True)  # Of a template.

    created_at = models.DateTimeField()
    submitted_at = models.DateTimeField()
    waiting_since = models.DateTimeField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, help_text="Its next launch or deadline.")
    ended_at = models.DateTimeField(null=True, blank=True)
    revision = models.BigIntegerField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="job_key", fields=["name", "namespace"])]
        indexes = [
            models.Index(
                name="job_due", fields=["due_at"], condition=models.Q(due_at__isnull=False)
            ),
            models.Index(
                name="job_queue",
                fields=["-priority", "waiting_since"],
                condition=models.Q(waiting_since__isnull=False),
            ),
            models.Index(
                name="job_children",
                fields=["parent", "ended_at"],
                condition=models.Q(parent__gt=""),
            ),
        ]

    def __str__(self) -> str:
        return str(self.key)

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.name)


class JobVersion(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, db_index=False, related_name="versions")
    number = models.IntegerField()
    document = SealedField[dict[str, Any]](dict[str, Any])
    spec = SealedField[JobSpec](JobSpec)
    source = SealedField[Source | None](Source, null=True)
    payload = SealedField[bytes | None](bytes, null=True)
    owners = ValueField[dict[str, Owner]](dict[str, Owner])  # All that a snapshot needs of `spec`.
    privileged = models.BooleanField(help_text="It escapes isolation, and an admin submitted it.")
    note = models.CharField(max_length=512, blank=True, help_text="Such as a scale or a revert.")
    rollout = ValueField[Rollout | None](Rollout, null=True)  # Once it is no longer current.
    submitted_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(help_text="For a periodic child, when its launch was due.")

    class Meta:
        constraints = [models.UniqueConstraint(name="job_version", fields=["job", "number"])]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @property
    def public_id(self) -> str:
        """It stands for the version's rollout too."""
        return public_id(self.id)


class Result(Value, frozen=True, omit_defaults=True):
    """What an evaluation did, the last time that it ran."""

    placed: int = 0
    updated: int = 0
    stopped: int = 0
    preempted: int = 0
    deferred: int = 0
    unplaced: tuple[Unplaced, ...] = ()
    notices: tuple[str, ...] = ()
    error: str = ""


class Evaluation(models.Model):
    """A reason to plan a job again. Work is this row before it is a message."""

    class Status(models.TextChoices):
        PENDING = "pending"
        BLOCKED = "blocked"  # Something had no room. It is woken when there may be some.
        COMPLETE = "complete"
        FAILED = "failed"

    class Trigger(models.TextChoices):
        SUBMIT = "submit"
        STOP = "stop"
        NODE = "node"
        DRAIN = "drain"
        PROGRESS = "progress"  # An instance became healthy, or ended.
        FAILURE = "failure"
        PREEMPTION = "preemption"
        ROLLOUT = "rollout"
        REBALANCE = "rebalance"
        TIMER = "timer"

    job = models.ForeignKey(Job, models.CASCADE, related_name="evaluations")
    trigger = models.CharField(max_length=16, choices=Trigger)
    status = models.CharField(max_length=16, choices=Status)
    priority = models.IntegerField()
    queued_at = models.DateTimeField(help_text="The job's age in the queue counts from here.")
    result = ValueField[Result | None](Result, null=True)  # None until it has run.
    likeness = models.CharField(
        max_length=32, blank=True, help_text="Shared by blocked jobs that ask and lack the same."
    )
    created_at = models.DateTimeField()
    revision = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(
                name="evaluation_queue",
                fields=["-priority", "queued_at", "id"],
                condition=models.Q(status="pending"),
            )
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return public_id(self.id)


class Wait(models.Model):
    """One thing that a job waits for, so that an event finds just the jobs that it concerns."""

    pk = models.CompositePrimaryKey("topic", "job_id")
    topic = models.CharField(max_length=1024)
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.topic
