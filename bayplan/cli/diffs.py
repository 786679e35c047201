"""What an update changes in a job, as text."""

from collections.abc import Sequence
from difflib import unified_diff
from itertools import islice

import msgspec

from bayplan.cli.output import Cell, Tone, Toned, say, table
from scheduling.jobspec import FieldChange

_SHORT = 60  # Old and new together, beyond which they get lines of their own.
_SIGNS = {"added": "+", "removed": "-", "edited": "~"}
_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "~": "caution"}


def diff_from(reply: object) -> list[FieldChange]:
    return msgspec.convert(reply, list[FieldChange])


def show_diff(changes: Sequence[FieldChange]) -> None:
    table((_row(change, _values(change)) for change in changes if _is_short(change)), indent="  ")
    for change in changes:
        if not _is_short(change):
            table([_row(change, "")], indent="  ")
            _show_lines(change)


def _row(change: FieldChange, values: str) -> Sequence[Cell]:
    sign = _SIGNS[change.kind]
    return (
        Toned(sign, _TONES[sign]),
        "/".join(filter(None, (change.group, change.task))) or "job",
        change.field,
        values,
        Toned("forces a restart" if change.restarts else "", "caution"),
    )


def _values(change: FieldChange) -> str:
    return " → ".join(value or '""' for value in (change.old, change.new) if value is not None)


def _is_short(change: FieldChange) -> bool:
    return len(values := _values(change)) <= _SHORT and "\n" not in values


def _show_lines(change: FieldChange) -> None:
    old, new = (value.split("\n") if value else [] for value in (change.old, change.new))
    for line in islice(unified_diff(old, new, n=1), 3, None):  # Past the headers.
        sign, text = line[0], line[1:].expandtabs()
        shown = "  …" if sign == "@" else f"{sign} {text}"
        say(" " * 7, Toned(shown, _TONES.get(sign, "faint")))
