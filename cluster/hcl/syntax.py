"""Parses a file, and reads its tree."""

import gc
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from cluster.hcl.limits import MAX_TOKENS
from cluster.hcl.outline import Outline
from cluster.hcl.source import Source
from cluster.hcl.tree import Node, Unexpected, parse, parts
from cluster.problems import InvalidInput, Place, Problem

_WORD = re.compile(r'[\w-]{1,40}|"[^"\n]{0,40}"?|.', re.DOTALL)
# In `memory = 16GB`, the grammar reads GB as the next name, and stumbles only further on.
_BARE_AMOUNT = re.compile(r"=[ \t]*(\d[\d.]*+ ?(?![eE]\d)[A-Za-z][\w/]*+)[ \t]*+[\r\n}]")
_LOOK_BACK = 500


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A growing tree holds no garbage, and searching it for some doubles the time to parse."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class ParsedFile:
    def __init__(self, text: str, file: str, quoted_keys: bool = False, scale: int = 1) -> None:
        self.source = Source(text, file, scale)
        outline = Outline(self.source, quoted_keys, MAX_TOKENS * scale)
        self.templates = outline.templates
        try:
            with _collector_paused():
                self.body = parse(outline.text)
        except Unexpected as error:
            raise self._unexpected(outline.text, error.offset) from None

    def text(self, node: Node) -> str:
        return self.source.text[node.start : node.end]

    def name(self, node: Node) -> str:
        """An identifier, or a key that HCL 1 allows in quotes."""
        return unicodedata.normalize("NFC", self.text(node).strip('"'))

    def place(self, node: Node) -> Place:
        return self.source.place(node.start)

    def refusal(self, message: str, node: Node) -> InvalidInput:
        return InvalidInput(Problem(message, self.place(node)))

    def attributes(self, body: Node) -> Iterator[tuple[str, Node, Node]]:
        """Each name, with its node and its expression."""
        for item in body.children:
            if item.data == "attribute":
                name, *_, expression = item.children
                yield self.name(name), name, expression

    def blocks(self, body: Node) -> Iterator[tuple[str, Node, list[Node], Node]]:
        """Each type, with its node, its labels and its body."""
        for item in body.children:
            if item.data == "block":
                name, *labels, inner = parts(item)
                yield self.name(name), name, labels, inner

    def _unexpected(self, outline: str, offset: int) -> InvalidInput:
        offset = min(offset, len(outline))
        offset = len(outline) - len(outline[offset:].lstrip(" \t\r"))
        if amount := _BARE_AMOUNT.search(outline, max(0, offset - _LOOK_BACK), offset + 1):
            message = f'an amount with a unit is written in quotes: "{amount[1]}"'
            return self.source.refusal(message, amount.start(1))
        word = _WORD.match(self.source.text, offset)
        found = word[0] if word else "\n"
        if found == "\n":
            message = "the line ends too soon: a value, an = or a { is missing"
        elif stray := self.source.stray(offset):
            message = stray
        elif found in "[{" and not outline[:offset].strip():
            message = "JSON cannot have comments; remove the one above"
        elif found[0] == '"' and outline[offset:].lstrip('" ').startswith("="):
            message = f"a name cannot be quoted in a block; write a map: NAME = {{ {found} = … }}"
        else:
            message = f"{found} was not expected here"
        if any(spans[0][0] <= offset < spans[-1][1] for spans, _ in self.templates.values()):
            message += "; to keep ${ or %{ as text, write $${ or %%{"
        return self.source.refusal(message, offset)
