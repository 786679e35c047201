"""Parses a file with python-hcl2, and reads its tree."""

import gc
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from cluster.hcl.limits import MAX_TOKENS
from cluster.hcl.outline import Outline
from cluster.hcl.source import Source
from cluster.problems import InvalidInput, Place, Problem

if TYPE_CHECKING:
    from lark import Tree

Node: TypeAlias = "Tree[Any]"
_WORD = re.compile(r'[\w-]{1,40}|"[^"\n]{0,40}"?|.', re.DOTALL)
# In `memory = 16GB`, the grammar reads GB as the next name, and stumbles only further on.
_BARE_AMOUNT = re.compile(r"=[ \t]*(\d[\d.]*+ ?(?![eE]\d)[A-Za-z][\w/]*+)[ \t]*+[\r\n}]")
_LOOK_BACK = 500


def parts(node: Node) -> list[Node]:
    """A node's children, without punctuation and line breaks."""
    return [
        child
        for child in node.children
        if not isinstance(child, str) and child.data != "new_line_or_comment"
    ]


def unwrapped(node: Node) -> Node:
    while node.data == "expr_term" and len(node.children) == 1:
        node = node.children[0]
    return node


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
        # The parser takes a tenth of a second to load, which a process that reads no HCL is spared.
        from hcl2.parser import parser
        from lark import UnexpectedInput

        self.source = Source(text, file, scale)
        outline = Outline(self.source, quoted_keys, MAX_TOKENS * scale)
        self.templates = outline.templates
        try:
            with _collector_paused():
                self.body: Node = parts(parser().parse(outline.text + "\n"))[0]
        except UnexpectedInput as error:
            raise self._unexpected(outline.text, error.pos_in_stream or 0) from None

    def text(self, node: Node) -> str:
        return self.source.text[node.meta.start_pos : node.meta.end_pos]

    def name(self, node: Node) -> str:
        """An identifier, or a key that HCL 1 allows in quotes."""
        return unicodedata.normalize("NFC", self.text(node).strip('"'))

    def place(self, node: Node) -> Place:
        return self.source.place(node.meta.start_pos)

    def refusal(self, message: str, node: Node) -> InvalidInput:
        return InvalidInput(Problem(message, self.place(node)))

    def attributes(self, body: Node) -> Iterator[tuple[str, Node, Node]]:
        """Each name, with its node and its expression."""
        for item in parts(body):
            if item.data == "attribute":
                name, expression = parts(item)
                yield self.name(name), name, expression

    def blocks(self, body: Node) -> Iterator[tuple[str, Node, list[Node], Node]]:
        """Each type, with its node, its labels and its body."""
        for item in parts(body):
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
