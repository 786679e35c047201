"""A file's text, and the line and column of each offset in it."""

import re
from bisect import bisect_right

from cluster.hcl.limits import MAX_CHARACTERS
from cluster.problems import InvalidInput, Place, Problem

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LONE_CR = re.compile(r"\r(?!\n)")  # Unless it ends its line, a comment swallows the whole file.


class Source:
    def __init__(self, text: str, file: str, scale: int = 1) -> None:
        if len(text) > MAX_CHARACTERS * scale:
            message = f"the file is longer than {MAX_CHARACTERS * scale:,} characters"
            raise InvalidInput(Problem(message, Place(file)))
        self.text = _LONE_CR.sub("\n", text.removeprefix("\ufeff"))
        self.file = file
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        if found := _NOT_TEXT.search(self.text):
            raise self.refusal("this is not UTF-8 text; save the file as UTF-8", found.start())

    def place(self, offset: int) -> Place:
        line = bisect_right(self._line_starts, offset)
        return Place(self.file, line, offset - self._line_starts[line - 1] + 1)

    def stray(self, offset: int) -> str | None:
        """Why the character at `offset` can stand nowhere, if that is so."""
        character = self.text[offset : offset + 1]
        if character in {*"'`“”‘’„«»"}:  # noqa: RUF001
            return f'{character} cannot stand here; strings are written in plain double quotes (")'
        if not character.isprintable() and character not in "\t\r\n":
            return f"the invisible character U+{ord(character):04X} cannot stand here"
        return None

    def refusal(self, message: str, offset: int) -> InvalidInput:
        return InvalidInput(Problem(message, self.place(offset)))
