"""Nomad writes some moments as nanoseconds, and others as RFC 3339 text."""

from datetime import UTC, datetime

from cluster.durations import SECOND

NEVER = "0001-01-01T00:00:00Z"  # Go's zero time.


def nanoseconds(at: datetime | float) -> int:
    seconds = at.timestamp() if isinstance(at, datetime) else at
    return round(seconds * 1_000_000) * (SECOND // 1_000_000)


def moment(at: datetime | float | None) -> datetime | str:
    if at is None:
        return NEVER
    return at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
