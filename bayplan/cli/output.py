"""Printing. Whatever users wrote is shown as text, and never obeyed by the terminal."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from textwrap import TextWrapper
from typing import Literal, NamedTuple

import msgspec
import typer

Tone = Literal["plain", "strong", "faint", "good", "caution", "bad"]

SHORT_LIST = 12  # How many instances are listed without --verbose.
_RAW_IN_JSON = re.compile("[\x7f-\x9f]")  # Control codes that JSON leaves as they are.
_COLOURS = {"good": "green", "caution": "yellow", "bad": "red"}


class Toned(NamedTuple):
    text: str
    tone: Tone = "plain"


Cell = Toned | str | int

_STATUS_TONES: dict[str, Tone] = {
    **dict.fromkeys(("ready", "running", "successful"), "good"),
    **dict.fromkeys(
        ("waiting", "blocked", "pending", "draining", "paused", "set_aside"), "caution"
    ),
    **dict.fromkeys(("failed", "lost", "never"), "bad"),
    **dict.fromkeys(("stopped", "complete", "ineligible", "cancelled"), "faint"),
}


class NotAllPlaced(Exception):
    """The command worked, and has said what it could not place. It exits with 2."""


def inert(text: str) -> str:
    """`text` on one line, with control characters written out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(*cells: Cell, err: bool = False) -> None:
    typer.echo("".join(_painted(_toned(cell)) for cell in cells), err=err)


def heading(text: str) -> None:
    say()
    say(Toned(text, "strong"))


def paragraph(text: str, lead: str) -> None:
    """It is wrapped on a terminal, and left on one line for a pipe to search."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    wrapper = TextWrapper(
        width, lead, " " * len(lead), break_on_hyphens=False, break_long_words=False
    )
    typer.echo(wrapper.fill(inert(text)))


def table(rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), indent: str = "") -> None:
    """Columns that are empty in every row are left out."""
    body = [[_toned(cell) for cell in row] for row in rows]
    used = [any(cell.text for cell in column) for column in zip(*body, strict=True)]
    if header and body:
        body.insert(0, [Toned(title, "faint") for title in header])
    body = [[cell for cell, keep in zip(row, used, strict=True) if keep] for row in body]
    widths = [max(len(cell.text) for cell in column) for column in zip(*body, strict=True)]
    for row in body:
        cells = (
            _painted(cell) + " " * (width - len(cell.text))
            for cell, width in zip(row, widths, strict=True)
        )
        typer.echo((indent + "  ".join(cells)).rstrip())


def facts(entries: Mapping[str, Cell], indent: str = "") -> None:
    table(
        ((Toned(name, "faint"), value) for name, value in entries.items() if value != ""),
        indent=indent,
    )


def notices(messages: Iterable[str], *, err: bool = False) -> None:
    for message in messages:
        say(Toned("Note: ", "caution"), message, err=err)


def print_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value).decode(), indent=2)
    typer.echo(_RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def status(name: str) -> Toned:
    return Toned(name.replace("_", " "), _STATUS_TONES.get(name, "plain"))


def moment(timestamp: str | float | None) -> str:
    """An ISO 8601 or Unix time, in the local zone."""
    if timestamp is None:
        return ""
    when = (
        datetime.fromisoformat(timestamp)
        if isinstance(timestamp, str)
        else datetime.fromtimestamp(timestamp)
    )
    return f"{when.astimezone():%Y-%m-%d %H:%M:%S}"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _toned(cell: Cell) -> Toned:
    return (
        Toned(inert(cell.text), cell.tone) if isinstance(cell, Toned) else Toned(inert(str(cell)))
    )


def _painted(cell: Toned) -> str:
    if cell.tone == "plain" or not cell.text or os.environ.get("NO_COLOR"):
        return cell.text
    bold, dim = cell.tone == "strong", cell.tone == "faint"
    return typer.style(cell.text, fg=_COLOURS.get(cell.tone), bold=bold or None, dim=dim or None)
