"""Reduces HCL to the outline that python-hcl2's grammar reads correctly and quickly.

That grammar takes a heredoc as one token, lets `$${` swallow what follows, knows only ASCII names
and refuses some line breaks inside brackets. So comments, literal text and line breaks that mean
nothing are blanked, and heredocs become quoted strings. Every character keeps its offset, which is
how names and literal text are later read from the source:

    data = <<EOT⏎port ${p}⏎EOT # note      becomes      data = "          ${p}"
"""

import re
from itertools import islice
from typing import NamedTuple

from cluster.hcl.limits import MAX_DEPTH, MAX_WORD
from cluster.hcl.source import Source
from cluster.problems import InvalidInput

_COMMENT = r"\#[^\n]*+|//[^\n]*+|/\*.*?\*/"
_CODE = re.compile(
    rf"{_COMMENT}|/\*|<<-?[^\W\d][\w-]*+[ \t\r]*+\n|[\"\n,()\[\]{{}}]|[^\x00-\x7f]", re.DOTALL
)
_QUOTED_TEXT = re.compile(r'(?>(?:[^"\\$%\n]++|\\.|\$\$\{|%%\{|[$%](?!\{))*)')
_HEREDOC_TEXT = re.compile(r"(?>(?:[^$%\n]++|\$\$\{|%%\{|[$%](?!\{))*)")
_FOR = re.compile(rf"(?>(?>\s|{_COMMENT})*)for\s+\w", re.DOTALL)
_QUOTED_KEY = re.compile(r'"[^"\\\n]*+"(?=[ \t]*+[={](?!=))')
_TOKEN = re.compile(r"\w+|[^ \t\r]")
_LONG_WORD = re.compile(rf"(?<![\w-])[\w-]{{{MAX_WORD}}}")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Literals(NamedTuple):
    """The text of a template: before, between and after its `${…}` and `%{…}` sequences."""

    spans: list[tuple[int, int]]
    heredoc: str  # "<<", "<<-", or nothing for a quoted string.


class Outline:
    def __init__(self, source: Source, quoted_keys: bool, max_tokens: int) -> None:
        self.templates: dict[int, Literals] = {}  # By the offset where each starts.
        self._source = source
        self._text = source.text
        self._quoted_keys = quoted_keys
        self._pieces: list[str] = []
        self._done = 0
        self._max_tokens = max_tokens
        self._seen = 0
        self._code(0, depth=0, opened_at=None, keep_lines=True)
        self.text = "".join(self._pieces) + self._text[self._done :]
        if extra := next(islice(_TOKEN.finditer(self.text), max_tokens, None), None):
            raise self._too_many_tokens(extra.start())
        if long := _LONG_WORD.search(self.text):
            raise source.refusal(f"a name has {MAX_WORD:,} characters or more", long.start())

    def _too_many_tokens(self, offset: int) -> InvalidInput:
        message = f"the file has more than {self._max_tokens:,} names, numbers, symbols and lines"
        return self._source.refusal(message, offset)

    def _replace(self, start: int, end: int, replacement: str = "") -> None:
        self._pieces += (self._text[self._done : start], replacement.ljust(end - start))
        self._done = end

    def _code(self, at: int, depth: int, opened_at: int | None, keep_lines: bool) -> int:
        """Read up to the bracket that closes the one at `opened_at`; return the offset after it."""
        refusal = self._source.refusal
        if depth > MAX_DEPTH:
            raise refusal(f"the file is nested more than {MAX_DEPTH} deep", at - 1)
        opener = "" if opened_at is None else self._text[opened_at]
        line_start = at
        while match := _CODE.search(self._text, at):
            token, (start, at) = match[0], match.span()
            self._seen += 1
            if self._seen > self._max_tokens:
                raise self._too_many_tokens(start)
            if token == "\n" or token == ",":
                line_start = at
                # HCL 1 allows a comma after an attribute.
                if not keep_lines if token == "\n" else keep_lines and self._quoted_keys:
                    self._replace(start, at)
            elif token == '"':
                may_be_key = self._quoted_keys and keep_lines
                at = self._string(start, depth, line_start if may_be_key else None)
            elif token in _CLOSERS:
                has_lines = token == "{" and not _FOR.match(self._text, at)
                at = self._code(at, depth + 1, start, has_lines)
            elif token == _CLOSERS.get(opener):
                return at
            elif token in ")]}":
                if opened_at is not None:
                    line = self._source.place(opened_at).line
                    raise refusal(f'"{token}" does not close the "{opener}" of line {line}', start)
                raise refusal(f'this "{token}" closes nothing', start)
            elif token.startswith("<<"):
                at = self._heredoc(start, at, depth)
            elif token == "/*":
                raise refusal('this comment is never closed with "*/"', start)
            elif token[0] in "#/" or token.isspace():
                self._replace(start, at)
            elif f"x{token}".isidentifier():
                self._replace(start, at, "x")
        if opened_at is not None:
            raise refusal(f'this "{opener}" is never closed', opened_at)
        return len(self._text)

    def _string(self, start: int, depth: int, line_start: int | None) -> int:
        key = None if line_start is None else _QUOTED_KEY.match(self._text, start)
        if key and not self._text[line_start:start].strip():
            self._replace(start, key.end(), "x" * len(key[0]))
            return key.end()
        spans: list[tuple[int, int]] = []
        self.templates[start] = Literals(spans, heredoc="")
        at = start + 1
        while True:
            end = self._end_of(_QUOTED_TEXT, at)
            spans.append((at, end))
            if self._text.startswith('"', end):
                self._replace(at, end + 1, '"')
                return end + 1
            if not self._text.startswith(("${", "%{"), end):
                message = "this string is not closed on its line; for several lines use <<EOT"
                raise self._source.refusal(message, start)
            at = self._sequence(at, end, depth)

    def _heredoc(self, start: int, body: int, depth: int) -> int:
        opening = self._text[start:body].rstrip()
        marker = opening.lstrip("<-")
        spans: list[tuple[int, int]] = []
        self.templates[start] = Literals(spans, heredoc=opening.removesuffix(marker))
        self._replace(start, body, '"')
        literal = at = body
        while at < len(self._text):
            end = self._end_of(_HEREDOC_TEXT, at)
            if self._text.startswith(("${", "%{"), end):
                spans.append((literal, end))
                literal = at = self._sequence(literal, end, depth)
            elif self._text[at - 1] == "\n" and self._text[at:end].strip() == marker:
                spans.append((literal, at))
                self._replace(literal, end, '"')
                return end
            else:
                at = end + 1
        raise self._source.refusal(f'this heredoc has no closing line "{marker}"', start)

    def _sequence(self, literal: int, start: int, depth: int) -> int:
        self._replace(literal, start)
        return self._code(start + 2, depth + 1, start + 1, keep_lines=False)

    def _end_of(self, pattern: re.Pattern[str], at: int) -> int:
        match = pattern.match(self._text, at)
        return match.end() if match else at
