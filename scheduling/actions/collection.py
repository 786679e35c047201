"""Deleting finished work, a little at a time so that the lock is never held for long."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from scheduling.actions.change import changing
from scheduling.models import Allocation, Evaluation, Job, JobVersion, Receipt, Tombstone

KEEP_PURGED = timedelta(minutes=5)
KEEP_EVALUATIONS = timedelta(hours=1)
KEEP_TOMBSTONES = timedelta(hours=1)
KEEP_RECEIPTS = timedelta(days=1)
KEEP_ALLOCATIONS = timedelta(days=1)
KEEP_CHILDREN = timedelta(days=1)
KEEP_JOBS = timedelta(days=7)
KEEP_VERSIONS = 20
CHUNK = 500


def collect() -> None:
    now = timezone.now()
    _delete(Allocation.objects.filter(ended_at__lt=now - KEEP_ALLOCATIONS), unseen=True)
    _delete(Tombstone.objects.filter(created_at__lt=now - KEEP_TOMBSTONES), unseen=True)
    _delete(Receipt.objects.filter(created_at__lt=now - KEEP_RECEIPTS))
    _delete(
        Evaluation.objects.filter(
            status__in=(Evaluation.Status.COMPLETE, Evaluation.Status.FAILED),
            created_at__lt=now - KEEP_EVALUATIONS,
        ).exclude(id=F("job__evaluation_id"))
    )
    used = Allocation.objects.filter(job=OuterRef("job"), version=OuterRef("id"))
    _delete(
        JobVersion.objects.filter(
            ~Exists(used), number__lte=F("job__version") - KEEP_VERSIONS
        ).filter(Q(job__stable_version=None) | ~Q(number=F("job__stable_version")))
    )

    holding = Allocation.objects.filter(job=OuterRef("id"), ended_at=None)
    old = (
        Q(ended_at__lt=now - KEEP_JOBS)
        | Q(ended_at__lt=now - KEEP_CHILDREN, parent__gt="")
        | Q(ended_at__lt=now - KEEP_PURGED, purged=True)
    )
    for jobs in _chunks(Job.objects.filter(old, ~Exists(holding))):
        with changing() as change:
            found = dict(jobs.values_list("id", "name"))
            for key, name in found.items():
                change.bury(Tombstone.Kind.JOB, key, name)
            change.raise_horizon(_last_revision(Allocation.objects.filter(job__in=found)))
            Job.objects.filter(id__in=found).only("id").delete()


def _delete(rows: QuerySet[Any], *, unseen: bool = False) -> None:
    """With `unseen`, a reader that is yet to see these rows must start over."""
    for chunk in _chunks(rows):
        with changing() as change:
            if unseen:
                change.raise_horizon(_last_revision(chunk))
            chunk.delete()


def _chunks(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """The search runs without the lock. Each chunk repeats its conditions, for use under it."""
    keys = iter(list(rows.values_list("pk", flat=True)))
    while chunk := list(islice(keys, CHUNK)):
        yield rows.filter(pk__in=chunk)


def _last_revision(rows: QuerySet[Any]) -> int:
    return rows.aggregate(last=Max("revision"))["last"] or 0
