"""Quoted strings and heredocs: escapes, `~` markers, indentation and `%{…}` directives."""

import re
from typing import NamedTuple, TypeAlias

from cluster.hcl.syntax import ParsedFile
from cluster.hcl.tree import Node, parts

_ESCAPE = re.compile(r"\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_ESCAPES = {
    "$${": "${",
    "%%{": "%{",
    r"\n": "\n",
    r"\r": "\r",
    r"\t": "\t",
    r"\"": '"',
    r"\\": "\\",
}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ENDS = {"template_if_start": "template_endif", "template_for_start": "template_endfor"}


class Directive(NamedTuple):
    """An `if` or a `for`."""

    start: Node
    body: list["Piece"]
    otherwise: list["Piece"]


Piece: TypeAlias = "str | Node | Directive"


def read_template(file: ParsedFile, string: Node) -> list[Piece]:
    spans, heredoc = file.templates[string.start]
    if len(spans) == 1 and not heredoc:
        return [_unescaped(file, *spans[0])]
    if heredoc:
        # As in Nomad, each line is a literal of its own, so a `~` reaches no further than one.
        # Unlike Nomad, CRLF is read as LF, so that a script does not depend on who saved the job.
        raw = (file.source.text[start:end].replace("\r\n", "\n") for start, end in spans)
        literals = [_LINE.findall(text.replace("$${", "${").replace("%%{", "%{")) for text in raw]
    else:
        literals = [[_unescaped(file, start, end)] if end > start else [] for start, end in spans]
    sequences = [node for part in parts(string) for node in parts(part)]
    for sequence, before, after in zip(sequences, literals, literals[1:], strict=False):
        if before and sequence.children[1] == "~":
            before[-1] = before[-1].rstrip()
        if after and sequence.children[-2] == "~":
            after[0] = after[0].lstrip()
    flat: list[str | Node] = [*literals[0]]
    for sequence, after in zip(sequences, literals[1:], strict=True):
        flat += (sequence, *after)
    if heredoc == "<<-":
        _flush_left(flat)
    return _nested(file, flat)


def _unescaped(file: ParsedFile, start: int, end: int) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[0] in _ESCAPES:
            return _ESCAPES[match[0]]
        code = int(match[0][2:] or "110000", 16)
        if code < 0xD800 or 0xDFFF < code < 0x110000:
            return chr(code)
        message = rf"{match[0]} is not an escape; write \\ for a backslash"
        raise file.source.refusal(message, start + match.start())

    return _ESCAPE.sub(replace, file.source.text[start:end])


def _flush_left(flat: list["str | Node"]) -> None:
    """Remove the indentation that all lines share, blank lines aside."""
    lines: dict[int, str] = {}
    for index, (before, piece) in enumerate(zip(["\n", *flat], flat, strict=False)):
        if isinstance(before, str) and before.endswith("\n"):
            if not isinstance(piece, str):
                return
            if piece.strip() or not piece.endswith("\n"):
                lines[index] = piece
    shared = min((len(line) - len(line.lstrip()) for line in lines.values()), default=0)
    for index, line in lines.items():
        flat[index] = line[shared:]


def _nested(file: ParsedFile, flat: list["str | Node"]) -> list[Piece]:
    top: list[Piece] = []
    current = top
    opened: list[tuple[Directive, list[Piece]]] = []
    for piece in flat:
        if isinstance(piece, str) or piece.data == "interpolation":
            current.append(piece)
        elif piece.data in _ENDS:
            directive = Directive(piece, [], [])
            current.append(directive)
            opened.append((directive, current))
            current = directive.body
        elif opened and piece.data == _ENDS[opened[-1][0].start.data]:
            current = opened.pop()[1]
        elif (
            opened
            and (piece.data, opened[-1][0].start.data) == ("template_else", "template_if_start")
            and current is opened[-1][0].body
        ):
            current = opened[-1][0].otherwise
        else:
            raise file.refusal(f"{file.text(piece)} has no matching start", piece)
    if opened:
        raise file.refusal("this directive has no %{ endif } or %{ endfor }", opened[-1][0].start)
    return top
