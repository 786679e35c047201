"""Functions that format values and times."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from cluster.hcl.functions.encoding import jsonencode
from cluster.hcl.functions.registry import Context, anything, function
from cluster.hcl.functions.text import characters
from cluster.hcl.values import to_bool, to_integer, to_nanoseconds, to_number, to_text

_VERB = re.compile(r"%([-+# 0]*+)(\d{0,4})(?:\.(\d{0,4}))?(?:\[(\d{1,4})\])?(.?)", re.A | re.S)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)", re.A)
_TIME_PART = re.compile(r"''|'(?>(?:[^']|'')*)'|([a-zA-Z])\1*|'")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


@function("format", to_text, rest=anything, context=True)
def _format(context: Context, template: str, *arguments: Any) -> str:
    position = most = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal position, most
        flags, width, precision, index, verb = match.groups()
        if match[0] == "%%":
            return "%"
        position = int(index) if index else position + 1
        most = max(most, position)
        if not 0 < position <= len(arguments):
            raise ValueError(f"there is no argument for {match[0]}")
        digits = None if precision is None else int(precision or 0)
        try:
            text = _formatted(arguments[position - 1], verb, flags, int(width or 0), digits)
        except ValueError as error:
            raise ValueError(f"the value for {match[0]} {error}") from None
        context.budget.spend_on(arguments[position - 1])
        context.budget.spend_on(text)
        return text

    context.budget.spend_on(template)
    result = _VERB.sub(fill, template)
    if most < len(arguments):
        raise ValueError(f"there are {len(arguments)} values, and the format uses {most}")
    return result


def _formatted(value: Any, verb: str, flags: str, width: int, digits: int | None) -> str:
    if verb and verb in "bdoxXeEfgG":
        sign = "+" if "+" in flags else " " if " " in flags else ""
        text = _number(value, verb, digits, "#" in flags)
        sign, text = ("-", text[1:]) if text.startswith("-") else (sign, text)
        text = sign + (text.zfill(width - len(sign)) if "0" in flags and "-" not in flags else text)
    elif verb in ("s", "q"):
        text = "".join(characters(to_text(value))[: digits or None])
        text = jsonencode(text) if verb == "q" else text
    elif verb == "t":
        return to_text(to_bool(value))
    elif verb != "v":
        raise ValueError("cannot be written, since there is no such verb")
    elif "#" in flags or not isinstance(value, str | int | Decimal) or isinstance(value, bool):
        text = jsonencode(value)
    else:
        text = value if isinstance(value, str) else _number(value, "g", None, False)
    padding = ("0" if "0" in flags else " ") * (width - len(characters(text)))
    return text + padding if "-" in flags else padding + text


def _number(value: Any, verb: str, digits: int | None, prefixed: bool) -> str:
    if verb in "bdoxX":
        text = format(to_integer(value), "#" * prefixed + verb).replace("0o", "0")
        return text.zfill((digits or 0) + text.startswith("-"))
    number = Decimal(to_number(value))
    if verb == "f":
        return format(number, f".{6 if digits is None else digits}f")
    if verb in "eE" or digits is not None:
        return format(float(number), f".{6 if digits is None else digits}{verb}")
    if -4 <= number.adjusted() < 6 or not number:
        return f"{number:f}"
    mantissa = f"{number.scaleb(-number.adjusted()):f}"
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    return f"{mantissa}{'e' if verb == 'g' else 'E'}{number.adjusted():+03}"


@function("formatlist", to_text, rest=anything, context=True)
def _formatlist(context: Context, template: str, *arguments: Any) -> list[str]:
    lengths = {len(argument) for argument in arguments if isinstance(argument, list)} or {1}
    if len(lengths) > 1:
        raise ValueError("the lists differ in length")
    return [
        _format(context, template, *(a[row] if isinstance(a, list) else a for a in arguments))
        for row in range(lengths.pop())
    ]


def _to_time(value: object) -> datetime:
    if not _TIME.fullmatch(text := to_text(value)):
        raise ValueError(f'must be a time such as "2027-01-31T02:00:00Z", not "{text[:60]}"')
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise ValueError(f"is not a real time: {error}") from None


@function("timeadd", _to_time, to_nanoseconds)
def _timeadd(time: datetime, nanoseconds: int) -> str:
    later = time + timedelta(microseconds=nanoseconds // 1000)
    return later.isoformat(timespec="seconds").replace("+00:00", "Z")


def _offset(time: datetime) -> str:
    return time.isoformat()[-6:]


_TIME_PARTS: dict[str, Callable[[datetime], str]] = {
    "YYYY": lambda time: f"{time.year:04}",
    "YY": lambda time: f"{time.year % 100:02}",
    "MMMM": lambda time: _MONTHS.split()[time.month - 1],
    "MMM": lambda time: _MONTHS.split()[time.month - 1][:3],
    "EEEE": lambda time: _DAYS.split()[time.weekday()],
    "EEE": lambda time: _DAYS.split()[time.weekday()][:3],
    "AA": lambda time: "AM" if time.hour < 12 else "PM",
    "aa": lambda time: "am" if time.hour < 12 else "pm",
    "ZZZZZ": _offset,
    "ZZZZ": lambda time: f"{time:%z}",
    "ZZZ": lambda time: f"{time:%z}" if time.utcoffset() else "UTC",
    "Z": lambda time: _offset(time) if time.utcoffset() else "Z",
}


@function("formatdate", to_text, _to_time)
def _formatdate(template: str, time: datetime) -> str:
    hour_of_12 = time.hour % 12 or 12
    numbers = dict(
        zip(
            "MDhHms",
            (time.month, time.day, time.hour, hour_of_12, time.minute, time.second),
            strict=True,
        )
    )

    def fill(match: re.Match[str]) -> str:
        part = match[0]
        if part in _TIME_PARTS:
            return _TIME_PARTS[part](time)
        if part[0] in numbers and len(part) <= 2:
            return str(numbers[part[0]]).zfill(len(part))
        if part[0] == "'" and len(part) > 1:
            return part[1:-1].replace("''", "'") or "'"
        raise ValueError(f"{part[:20]} means nothing in a date; put plain text in 'single quotes'")

    return _TIME_PART.sub(fill, template)
