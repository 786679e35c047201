"""Form fields in the admin's style."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from django import forms
from unfold import widgets

_PAIR = re.compile(r'(?P<name>"(?:[^"\\]|\\.)*"\s*|[^=]+)(?:=(?P<value>.*))?')


def text(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    widget = widgets.UnfoldAdminTextInputWidget()
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


def choice(
    label: str, options: Iterable[tuple[str, str]], help_text: str = ""
) -> forms.ChoiceField:
    choices = list(options)
    return forms.ChoiceField(
        label=label,
        help_text=help_text,
        choices=choices,
        required="" not in dict(choices),
        widget=widgets.UnfoldAdminSelectWidget(),
    )


def flag(label: str, help_text: str = "", *, initial: bool = False) -> forms.BooleanField:
    widget = widgets.UnfoldBooleanWidget()
    return forms.BooleanField(
        label=label, help_text=help_text, required=False, initial=initial, widget=widget
    )


def version() -> forms.IntegerField:
    """The version that the page was opened at. An edit is refused if there is a later one."""
    return forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**31 - 1)


class Lines(forms.Field):
    """A list, typed one item to a line."""

    def __init__(self, label: str, help_text: str = "") -> None:
        widget = widgets.UnfoldAdminTextareaWidget({"rows": 1, "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else "\n".join(value or ())

    def to_python(self, value: str | None) -> Any:
        if value and "\0" in value:
            raise forms.ValidationError("Text cannot hold a NUL character.")
        return _lines(value or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _lines(self.prepare_value(initial)) != _lines(data or "")


class Pairs(Lines):
    """A mapping, typed as one `name = value` to a line."""

    def prepare_value(self, value: Any) -> str:
        return super().prepare_value(pair_lines(value) if isinstance(value, Mapping) else value)

    def to_python(self, value: str | None) -> Any:
        return read_pairs(super().to_python(value))


def pair_lines(pairs: Mapping[str, str]) -> list[str]:
    return [f"{spelt(name, ends='=')} = {spelt(value)}" for name, value in pairs.items()]


def read_pairs(lines: Iterable[str], *, bare_names: bool = False) -> dict[str, str]:
    """With `bare_names`, a name alone is its own value."""
    pairs = {}
    for number, line in enumerate(lines, start=1):
        found = _PAIR.fullmatch(line)
        if not found or (found["value"] is None and not bare_names):
            raise forms.ValidationError(f"Write line {number} as name = value.")
        name = meant(found["name"].strip())
        if name in pairs:
            raise forms.ValidationError(f'"{name}" is there twice.')
        pairs[name] = name if found["value"] is None else meant(found["value"].strip())
    return pairs


def spelt(text: str, ends: str = '"') -> str:
    """Text on one line: as it is or, if it would not be read back the same, as a JSON string."""
    plain = text.isprintable() and text == text.strip() and '"' not in text and ends not in text
    return text if plain else json.dumps(text, ensure_ascii=False)


def meant(typed: str) -> str:
    """The inverse of `spelt`."""
    try:
        return msgspec.json.decode(typed, type=str)
    except msgspec.DecodeError:
        return typed


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.split("\n") if line.strip()]
