"""Functions of strings."""

import re
from functools import partial
from typing import Any

import regex

from cluster.hcl.functions.registry import Context, function
from cluster.hcl.limits import check_length
from cluster.hcl.patterns import compile_pattern
from cluster.hcl.values import to_integer, to_list, to_text

_GROUP = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})", re.A)
_RE2_WORK_PER_STEP = 256


def characters(text: str) -> list[str]:
    """What a reader would count: a letter with its accents, or a whole emoji, is one."""
    return list(text) if text.isascii() and "\r" not in text else regex.findall(r"\X", text)


def _each_letter(change: Any, text: str) -> str:
    """Unlike Python, Go never turns one letter into two, as "ß" into "SS"."""
    if text.isascii():
        return str(change(text))
    return "".join(changed if len(changed := change(letter)) == 1 else letter for letter in text)


function("upper", to_text)(partial(_each_letter, str.upper))
function("lower", to_text)(partial(_each_letter, str.lower))
function("title", to_text)(
    partial(re.sub, r"\b\w", lambda first: _each_letter(str.title, first[0]))
)
function("chomp", to_text)(lambda text: text.rstrip("\r\n"))
function("trim", to_text, to_text)(lambda text, cut: text.strip("".join(set(cut))))
function("trimspace", to_text)(str.strip)
function("trimprefix", to_text, to_text)(str.removeprefix)
function("trimsuffix", to_text, to_text)(str.removesuffix)
function("strlen", to_text)(lambda text: len(characters(text)))
function("strrev", to_text)(lambda text: "".join(reversed(characters(text))))


@function("substr", to_text, to_integer, to_integer)
def _substr(text: str, offset: int, length: int) -> str:
    rest = characters(text)[offset:]
    return "".join(rest if length < 0 else rest[:length])


@function("split", to_text, to_text, context=True)
def _split(context: Context, separator: str, text: str) -> list[str]:
    context.budget.spend(text.count(separator))
    return text.split(separator) if separator else list(text)


@function("join", to_text, to_list, rest=to_list)
def _join(separator: str, *lists: list[Any]) -> str:
    check_length(len(separator) * sum(map(len, lists)))
    try:
        return separator.join(to_text(item) for items in lists for item in items)
    except ValueError as error:
        raise ValueError(f"each item {error}") from None


@function("indent", to_integer, to_text)
def _indent(spaces: int, text: str) -> str:
    if spaces < 0:
        raise ValueError("the number of spaces cannot be negative")
    check_length(spaces)
    return _replace(text, "\n", "\n" + " " * spaces)


@function("replace", to_text, to_text, to_text)
def _replace(text: str, old: str, new: str) -> str:
    check_length(text.count(old) * len(new))
    return text.replace(old, new)


@function("regex_replace", to_text, to_text, to_text, context=True)
def _regex_replace(context: Context, text: str, pattern: str, replacement: str) -> str:
    compiled = compile_pattern(pattern)
    # A search is linear in the text and in the pattern, and one is made for each match.
    search_steps = 5 + len(text) // _RE2_WORK_PER_STEP
    context.budget.spend(
        compiled.programsize + len(text) * compiled.programsize // _RE2_WORK_PER_STEP
    )
    pieces: list[str] = []
    done = None
    for match in compiled.finditer(text):
        context.budget.spend(search_steps)
        if match.end() != done:  # Go passes over an empty match that touches the last one.
            expanded = _GROUP.sub(partial(_group, context, match), replacement)
            context.budget.spend_on(expanded)
            pieces += (text[done or 0 : match.start()], expanded)
            done = match.end()
    return "".join(pieces) + text[done or 0 :]


def _group(context: Context, match: Any, reference: re.Match[str]) -> str:
    name = reference[1] or reference[2]
    if not name:
        return "$"
    number = int(name[:9]) if name.isdigit() else match.re.groupindex.get(name, -1)
    found: str = match[number] or "" if 0 <= number <= match.re.groups else ""
    context.budget.spend_on(found)
    return found
