"""The syntax tree, and parsing an outline into one with python-hcl2's grammar."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct


class Node(Struct, gc=False):
    """`data` names a rule of the grammar. `children` are nodes, and punctuation as text."""

    data: str
    start: int
    end: int
    children: Sequence[Any] = ()


class Unexpected(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


def parts(node: Node) -> list[Node]:
    """A node's children, without punctuation."""
    return [child for child in node.children if type(child) is Node]


def parse(outline: str) -> Node:
    """The body of a file."""
    # The parser takes a tenth of a second to load, which a process that never needs it is spared.
    from hcl2.parser import parser
    from lark import UnexpectedInput

    try:
        [body] = parser().parse(outline + "\n").children
    except UnexpectedInput as error:
        raise Unexpected(error.pos_in_stream or 0) from None
    # Without recursion, since a chain of operators is as deep as it is long.
    root: list[Node] = []
    pending: list[tuple[Any, list[Any]]] = [(body, root)]
    while pending:
        tree, siblings = pending.pop()
        if isinstance(tree, str):
            siblings.append(tree)
        elif tree.data == "expr_term" and len(tree.children) == 1:
            pending.append((tree.children[0], siblings))
        elif tree.data != "new_line_or_comment":
            children: list[Any] = []
            start, end = (0, 0) if tree.meta.empty else (tree.meta.start_pos, tree.meta.end_pos)
            siblings.append(Node(str(tree.data), start, end, children))
            pending += [(child, children) for child in reversed(tree.children)]
    return root[0]
