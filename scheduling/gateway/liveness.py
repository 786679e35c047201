"""Noticing that a node has gone silent, and not mistaking our own outage for that."""

import logging
import time
from collections.abc import Callable, Collection
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from cluster.agent.protocol import HEARTBEAT_S
from cluster.models import SIMULATED, Node
from scheduling import actions
from scheduling.gateway.rings import rings

logger = logging.getLogger(__name__)


def heartbeat_s() -> float:
    return min(HEARTBEAT_S, float(settings.NODE_GRACE_S) / 6)


def touch(nodes: Collection[str]) -> None:
    """Record that these were heard from, in one statement and without the cluster lock."""
    with transaction.atomic():
        # Waiting for a row that an action is writing could deadlock with that action.
        free = Node.objects.filter(name__in=list(nodes)).select_for_update(skip_locked=True)
        keys = list(free.values_list("pk", flat=True))
        Node.objects.filter(pk__in=keys).update(last_seen=timezone.now())


class Liveness:
    """A node is lost once it has been silent for a grace period that we were listening through.

    Listening is shown by checks that succeed and follow each other closely. It is measured on the
    wall clock, like last-seen times, so a suspended machine or a changed clock also restarts it.
    """

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.grace_s: float = settings.NODE_GRACE_S
        self.check_every_s = min(1.0, self.grace_s / 12)
        self._clock = clock
        self._checked_at = self._listening_since = self._written_at = float("-inf")
        self._unwritten: set[str] = set()
        self._recording_at = clock()

    @property
    def is_cut_off(self) -> bool:
        """Whether what we hear has gone unrecorded for so long that others may soon act on it.

        Our last write came at most a quarter of the grace period before the trouble began, so
        half of it is still left when this turns true.
        """
        return self._clock() - self._recording_at > self.grace_s / 4

    def check(self, heard: Collection[str]) -> set[str]:
        """Take the nodes heard from since the last call. Now and then, return all the lost ones."""
        self._unwritten.update(heard)
        try:
            return self._check()
        except Exception:
            self._checked_at = float("-inf")
            raise

    def _check(self) -> set[str]:
        actions.position()
        due = abs(self._clock() - self._written_at) >= self.grace_s / 4
        if due and self._unwritten:
            touch(self._unwritten)
            self._unwritten.clear()
        self._recording_at = self._clock()
        rings().check()
        now = self._clock()
        if not 0 <= now - self._checked_at <= self.grace_s / 3:
            self._listening_since = now
        self._checked_at = now
        if not due:
            return set()
        self._written_at = now
        if now - self._listening_since >= self.grace_s:
            self._lose_the_silent()
        return set(Node.objects.exclude(lost_at=None).values_list("name", flat=True))

    def _lose_the_silent(self) -> None:
        cutoff = timezone.now() - timedelta(seconds=self.grace_s)
        nodes = Node.objects.filter(lost_at=None, created_at__lt=cutoff).exclude(executor=SIMULATED)
        if silent := list(nodes.exclude(last_seen__gte=cutoff).values_list("name", flat=True)):
            logger.warning("%d silent nodes are lost: %s", len(silent), ", ".join(silent[:20]))
            actions.mark_lost(silent)
