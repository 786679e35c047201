"""Telling a broken node from a broken job, when work fails to start."""

from collections.abc import Mapping
from datetime import datetime, timedelta

LIMIT = 3  # Unrelated jobs.
WINDOW = timedelta(minutes=10)
SET_ASIDE = timedelta(minutes=5)


def current(strikes: Mapping[str, datetime], now: datetime) -> dict[str, datetime]:
    return {family: at for family, at in strikes.items() if now < at + WINDOW}


def strike(
    strikes: Mapping[str, datetime], family: str, now: datetime
) -> tuple[dict[str, datetime], datetime | None]:
    """Count a failure to start. Returns the strikes, and until when to set the node aside."""
    counted = {**current(strikes, now), family: now}
    return counted, now + SET_ASIDE if len(counted) >= LIMIT else None
