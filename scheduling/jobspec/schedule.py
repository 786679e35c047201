"""When a periodic job launches: cron expressions, and Chronos's repeating intervals."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import isodate  # type: ignore[import-untyped]
from cronsim import CronSim, CronSimError

from scheduling.jobspec.spec import Periodic

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_YEARS = range(1970, 2100)
_YEAR_TERM = re.compile(r"(?:\*|(\d{4})(?:-(\d{4}))?)(?:/([1-9]\d?))?", re.A)
_REPEAT = re.compile(r"R(\d{0,9})/([^/]{0,40})/(P[^/]{0,40})", re.A)
_MINUTE = timedelta(minutes=1)
_NEVER = datetime.max.replace(tzinfo=UTC)


def next_launch(
    periodic: Periodic, after: datetime | None, since: datetime | None = None
) -> datetime | None:
    """The first launch strictly later than `after`, which is None when there has been none yet.

    `since` is when the job was registered, and so the start of a Chronos schedule that names none.
    A time that a clock change skips runs as soon as the clock has jumped, and a time that comes
    twice runs once.
    """
    moment = after or since
    if moment is None:
        raise TypeError("next_launch needs `after` or `since`")
    if not periodic.enabled:
        return None
    zone = time_zone(periodic.time_zone)
    if periodic.repeat:
        return _next_repeat(parse_repeat(periodic.repeat), zone, after, since or moment)
    launches = (next(_cron_launches(cron, zone, moment), None) for cron in periodic.crons)
    return min(filter(None, launches), default=None)


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'"{name[:60]}" is not a time zone, such as "Europe/Berlin"') from None


class _Cron(NamedTuple):
    seconds: list[int]
    minutes: str  # The five classic fields.
    years: list[int] | None


def check_cron(text: str) -> None:
    _parse_cron(text)


def _parse_cron(text: str) -> _Cron:
    """As in Nomad, a sixth field is the year, and with seven the first is the second."""
    fields = _MACROS.get(text.strip(), text).replace("?", "*").split()
    if len(fields) not in (5, 6, 7) or len(text) > 500:
        raise ValueError(f'the cron expression "{text[:60]}" must have 5, 6 or 7 fields')
    second = fields.pop(0) if len(fields) == 7 else "0"
    minute, hour, day, month, weekday, year = [*fields, "*"][:6]
    # In Nomad "*/2" restricts a day as a list would, so that either kind of day may match.
    day, weekday = day.replace("*/", "1-31/"), weekday.replace("*/", "0-6/")
    minutes = f"{minute} {hour} {day} {month} {weekday}"
    try:
        seconds = CronSim(f"{second} {minutes}", _NEVER).seconds
        return _Cron(sorted(seconds), minutes, None if year == "*" else _parse_years(year))
    except CronSimError as error:
        raise ValueError(f'the cron expression "{text}" has a {str(error).lower()}') from None


def _parse_years(text: str) -> list[int]:
    years: set[int] = set()
    for term in text.split(","):
        match = _YEAR_TERM.fullmatch(term)
        if not match or any(year and int(year) not in _YEARS for year in match.group(1, 2)):
            raise CronSimError("bad year (a sixth field is the year; seconds need seven fields)")
        first, last, step = match.groups()
        last = last or (first if first and not step else _YEARS[-1])
        years.update(range(int(first or _YEARS[0]), int(last) + 1, int(step or 1)))
    return sorted(years)


def _cron_launches(text: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    cron = _parse_cron(text)
    after = after.astimezone(UTC)
    for year in cron.years or [0]:
        start = max(after, datetime(year, 1, 1, tzinfo=zone)) if year else after
        for minute in CronSim(cron.minutes, (start.astimezone(UTC) - _MINUTE).astimezone(zone)):
            if year and minute.year != year:
                break
            launches = (minute.astimezone(UTC) + timedelta(seconds=s) for s in cron.seconds)
            yield from (launch for launch in launches if launch > after)


class Repeat(NamedTuple):
    """`R[n]/[start]/period`. Days and months follow the calendar, and hours the clock."""

    runs: int | None
    start: datetime | None
    calendar: Any  # A timedelta, or isodate's Duration when there are months or years.
    clock: timedelta


def parse_period(text: str) -> tuple[Any, timedelta]:
    """An ISO 8601 period, as its part before the T and its part after."""
    calendar, _, clock = text.removeprefix("P").partition("T")
    try:
        if not re.fullmatch(r"P(\d{1,6}[YMWD])*(T([\d.]{1,12}[HMS])+)?", text, re.A):
            raise ValueError
        return isodate.parse_duration(f"P{calendar or '0D'}"), isodate.parse_duration(
            f"PT{clock or '0S'}"
        )
    except (ValueError, OverflowError):
        misplaced = re.fullmatch(r"P((?:\d+[YWD])*)((?:\d+[HMS])+)", text)
        hint = f"; write P{misplaced[1]}T{misplaced[2]}" if misplaced else ", such as PT6H or P1D"
        raise ValueError(f'"{text[:60]}" is not an ISO 8601 period{hint}') from None


def parse_repeat(text: str) -> Repeat:
    match = _REPEAT.fullmatch(text.strip())
    if not match:
        example = "R10/2027-01-31T02:00:00Z/PT6H"
        raise ValueError(
            f'the schedule "{text[:100]}" must be R[n]/[start]/period, as in {example}'
        )
    count = int(match[1]) if match[1] else None
    try:
        start = datetime.fromisoformat(match[2]) if match[2] else None
        if start and not 1 < start.year < MAXYEAR:
            raise ValueError
    except ValueError:
        raise ValueError(f'"{match[2]}" is not a time, such as 2027-01-31T02:00:00Z') from None
    calendar, clock = parse_period(match[3])
    if (
        not re.search("[1-9]", match[3].partition("T")[0])
        and clock < timedelta(seconds=1)
        and count not in (0, 1)
    ):
        raise ValueError(f'the schedule "{text}" repeats, so it needs a period of at least PT1S')
    return Repeat(count, start, calendar, clock)


def _next_repeat(
    repeat: Repeat, zone: ZoneInfo, after: datetime | None, since: datetime
) -> datetime | None:
    if repeat.start is None:
        start = since.astimezone(zone)
    elif zone.key != "UTC" or repeat.start.tzinfo is None:
        start = repeat.start.replace(tzinfo=zone)
    else:
        start = repeat.start

    def launch(number: int) -> datetime:
        with suppress(OverflowError, ValueError):
            day = start + repeat.calendar * number if number and repeat.calendar else start
            return day.astimezone(UTC) + repeat.clock * number
        return _NEVER

    numbers = range(2**40 if repeat.runs is None else repeat.runs)
    number = 0 if after is None else bisect_right(numbers, after, key=launch)
    return launch(number) if number in numbers and launch(number) != _NEVER else None
