"""Evaluates expressions on the syntax tree."""

import operator
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from cluster.hcl import values
from cluster.hcl.blocks import Record
from cluster.hcl.chance import Chance
from cluster.hcl.limits import Budget
from cluster.hcl.syntax import ParsedFile
from cluster.hcl.templates import Directive, Piece, read_template
from cluster.hcl.tree import Node, parts
from cluster.hcl.types import read_type
from cluster.hcl.values import ARITHMETIC, DIVISION, Data
from cluster.problems import InvalidInput

T = TypeVar("T")
Scope = Mapping[str, Any]
Files = Callable[[str], str | bytes | None]

_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": ARITHMETIC.add,
    "-": ARITHMETIC.subtract,
    "*": ARITHMETIC.multiply,
    "/": DIVISION.divide,
    "%": ARITHMETIC.remainder,
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRAVERSALS = (
    "get_attr_expr_term",
    "index_expr_term",
    "attr_splat_expr_term",
    "full_splat_expr_term",
)
_CONSTANT_TIME = ("length", "lookup", "element")


class Namespace:
    """`var` or `local`: names whose values are worked out when first used."""

    def __init__(self, what: str, budget: Budget) -> None:
        self.what = what
        self._budget = budget
        self.pending: dict[str, Callable[[], Data]] = {}
        self._known: dict[str, Data | InvalidInput] = {}
        self._open: set[str] = set()

    def get(self, name: str) -> Data:
        if name not in self.pending:
            hint = self._budget.hint(name, self.pending)
            raise ValueError(f'there is no {self.what} "{name[:100]}"{hint}')
        if name in self._open:
            raise ValueError(f'{self.what} "{name}" depends on itself')
        if name not in self._known:
            self._open.add(name)
            try:
                self._known[name] = self.pending[name]()
            except InvalidInput as error:
                self._known[name] = error
            self._open.remove(name)
        known = self._known[name]
        if isinstance(known, InvalidInput):
            raise InvalidInput(*known.problems)
        return known


class Evaluator:
    """Raises InvalidInput for a wrong expression, and TooLarge when the budget is spent."""

    def __init__(
        self, file: ParsedFile, budget: Budget, files: Files | None, chance: Chance
    ) -> None:
        self.file = file
        self.budget = budget
        self.files = files
        self.chance = chance
        self._templates: dict[int, list[Piece]] = {}

    def evaluate(self, node: Node, scope: Scope) -> Any:
        self.budget.spend(1 + len(node.children) // 16)
        try:
            if node.data not in _RULES:
                raise ValueError("this is not an expression; check its quotes or heredoc marker")
            return _RULES[node.data](self, node, scope)
        except ValueError as error:
            raise self.file.refusal(str(error), node) from None

    def convert(self, to: Callable[[Any], T], node: Node, scope: Scope, what: str) -> T:
        value = self.evaluate(node, scope)
        try:
            return to(value)
        except ValueError as error:
            raise self.file.refusal(f"{what} {error}", node) from None

    def whole(self, node: Node, scope: Scope) -> Any:
        """Evaluate a value of which every part is about to be visited."""
        value = self.evaluate(node, scope)
        self.budget.spend_on(value)
        return value

    def entries(self, node: Node, scope: Scope) -> list[tuple[Any, Any]]:
        found = self.convert(values.entries, node, scope, "what is looped over")
        self.budget.spend(len(found))
        return found

    def label(self, node: Node) -> str:
        if node.data != "string":
            return self.file.name(node)
        if parts(node):
            raise self.file.refusal("a label is plain text; to compute one, use dynamic", node)
        return str(self.evaluate(node, {}))

    def _inner(self, node: Node, scope: Scope) -> Any:
        return self.evaluate(parts(node)[0], scope)

    def _number(self, node: Node, scope: Scope) -> Data:
        try:
            return values.to_number(self.file.text(node))
        except ValueError as error:
            raise ValueError(f"this {error}") from None

    def _keyword(self, node: Node, scope: Scope) -> Data:
        return {"true": True, "false": False, "null": None}[str(node.children[0])]

    def _tuple(self, node: Node, scope: Scope) -> Data:
        return [self.evaluate(item, scope) for item in parts(node)]

    def _object(self, node: Node, scope: Scope) -> Data:
        record = Record(self.file.place(node))
        for element in parts(node):
            key_node, value = parts(element)
            key_node = parts(key_node)[0]
            if key_node.data in ("identifier", "keyword", "literal_value"):
                key = self.file.name(key_node)
            else:
                key = self.convert(values.to_text, key_node, scope, "a key")
            record[key], record.places[key] = self.evaluate(value, scope), self.file.place(key_node)
        return record

    def _unary(self, node: Node, scope: Scope) -> Data:
        sign, operand = node.children
        if sign == "!":
            return not self.convert(values.to_bool, operand, scope, 'what follows "!"')
        number = self.convert(values.to_number, operand, scope, 'what follows "-"')
        return values.to_number(ARITHMETIC.minus(number))

    def _binary(self, node: Node, scope: Scope) -> Data:
        left, term = parts(node)
        sign_node, right = parts(term)
        sign = str(sign_node.children[0]).strip()
        what = f'each side of "{sign}"'
        if sign in ("==", "!="):
            return values.equal(self.whole(left, scope), self.whole(right, scope)) == (sign == "==")
        if sign in ("&&", "||"):
            first: bool = self.convert(values.to_bool, left, scope, what)
            decided = first == (sign == "||")
            return first if decided else self.convert(values.to_bool, right, scope, what)
        a, b = (self.convert(values.to_number, side, scope, what) for side in (left, right))
        if sign in _COMPARISONS:
            return bool(_COMPARISONS[sign](a, b))
        if sign in "/%" and not b:
            raise ValueError("this divides by zero")
        try:
            return values.to_number(_ON_NUMBERS[sign](a, b))
        except (ArithmeticError, ValueError):
            raise ValueError(f"the result has more than {values.MAX_DIGITS} digits") from None

    def _conditional(self, node: Node, scope: Scope) -> Any:
        condition, chosen, other = parts(node)
        if not self.convert(values.to_bool, condition, scope, "a condition"):
            chosen, other = other, chosen
        value = self.evaluate(chosen, scope)
        if not isinstance(value, str | list | dict):
            # Both results take one type, but a fault in the one that is not chosen does not count.
            with suppress(InvalidInput):
                return values.unified([value, self.evaluate(other, scope)])[0]
        return value

    def _loop(self, header: list[Node], scope: Scope) -> Iterator[Scope]:
        """The scope of each turn of `for key, value in collection`."""
        *name_nodes, collection = header
        names = [self.file.name(name) for name in name_nodes]
        for entry in self.entries(collection, scope):
            yield {**scope, **dict(zip(names, entry[-len(names) :], strict=True))}

    def _turns(self, node: Node, scope: Scope) -> Iterator[Scope]:
        intro, *_, last = parts(node)
        for inner in self._loop(parts(intro), scope):
            if last.data != "for_cond" or self.convert(
                values.to_bool, parts(last)[0], inner, "a condition"
            ):
                yield inner

    def _for_tuple(self, node: Node, scope: Scope) -> Data:
        item = parts(node)[1]
        return [self.evaluate(item, inner) for inner in self._turns(node, scope)]

    def _for_object(self, node: Node, scope: Scope) -> Data:
        key_node, item = parts(node)[1:3]
        grouped = "..." in node.children
        result: dict[str, Any] = {}
        for inner in self._turns(node, scope):
            key = self.convert(values.to_text, key_node, inner, "a key")
            if grouped:
                result.setdefault(key, []).append(self.evaluate(item, inner))
            elif key in result:
                raise ValueError(f'two items have the key "{key}"; add ... to group them')
            else:
                result[key] = self.evaluate(item, inner)
        return result

    def _traversal(self, node: Node, scope: Scope) -> Any:
        root, steps = _split(node)
        if self._is_for_later(node, scope):
            return self._kept(f"${{{self.file.text(node)}}}")
        if root.data != "identifier":
            value = self.evaluate(root, scope)
        elif (name := self.file.name(root)) in scope:
            value = scope[name]
        else:
            raise ValueError(f'"{name}" is not known yet, so it cannot take a computed key')
        value = self._follow(value, steps, scope)
        if isinstance(value, Namespace):
            self.budget.spend(len(value.pending))
            return {name: value.get(name) for name in value.pending}
        return value

    def _kept(self, text: str) -> str:
        self.budget.spend_on(text)
        return text

    def _is_for_later(self, node: Node, scope: Scope) -> bool:
        """A reference such as `attr.kernel.name` stays as text, for the node to fill in."""
        root, steps = _split(node)
        self.budget.spend(len(steps) // 4)
        return (
            root.data == "identifier"
            and self.file.name(root) not in scope
            and all(map(self._is_fixed, steps))
        )

    def _is_fixed(self, step: Node) -> bool:
        if step.data != "braces_index":
            return step.data in ("get_attr", "short_index")
        key = parts(step)[0]
        return key.data == "int_lit" or (key.data == "string" and not parts(key))

    def _follow(self, value: Any, steps: list[Node], scope: Scope) -> Any:
        for index, step in enumerate(steps):
            self.budget.spend(1)
            if step.data.endswith("splat"):
                items = [] if value is None else value if isinstance(value, list) else [value]
                self.budget.spend(len(items))
                inner, rest = parts(step), steps[index + 1 :]
                # `[*]` applies all that follows to each item, and `.*` only the names.
                names = next((n for n, s in enumerate(inner) if s.data == "braces_index"), None)
                if step.data == "attr_splat" and names is not None:
                    inner, rest = inner[:names], inner[names:] + rest
                return self._follow(
                    [self._follow(item, inner, scope) for item in items], rest, scope
                )
            if step.data == "braces_index":
                value = _item(value, self._inner(step, scope), self.budget)
            else:
                key = self.file.name(parts(step)[0]) if parts(step) else step.children[-1]
                value = _item(value, str(key), self.budget)
        return value

    def _string(self, node: Node, scope: Scope) -> Any:
        start = node.start
        if start not in self._templates:
            self._templates[start] = read_template(self.file, node)
        pieces = self._templates[start]
        if len(pieces) == 1 and isinstance(pieces[0], str):
            return unicodedata.normalize("NFC", self._kept(pieces[0]))
        if len(pieces) == 1 and isinstance(pieces[0], Node):
            return self._interpolation(pieces[0], scope)
        return unicodedata.normalize("NFC", "".join(self._render(pieces, scope)))

    def _interpolation(self, node: Node, scope: Scope) -> Any:
        if "~" not in node.children and self._is_for_later(parts(node)[0], scope):
            return self._kept(self.file.text(node))
        return self._inner(node, scope)

    def _render(self, pieces: list[Piece], scope: Scope) -> Iterator[str]:
        for piece in pieces:
            if not isinstance(piece, Directive):
                value = piece if isinstance(piece, str) else self._interpolation(piece, scope)
                self.budget.spend_on(value)
                try:
                    yield values.to_text(value)
                except ValueError as error:
                    raise ValueError(f"a value inside a string {error}") from None
            elif piece.start.data == "template_for_start":
                for inner in self._loop(parts(piece.start), scope):
                    yield from self._render(piece.body, inner)
            else:
                holds = self.convert(values.to_bool, parts(piece.start)[0], scope, "a condition")
                yield from self._render(piece.body if holds else piece.otherwise, scope)

    def _call(self, node: Node, scope: Scope) -> Any:
        # Few files call a function, so the others are spared the time that these take to load.
        from cluster.hcl.functions import Context, call

        name = "::".join(self.file.name(part) for part in parts(node) if part.data == "identifier")
        listed = parts(node)[-1]
        nodes = parts(listed) if listed.data == "arguments" else []
        self.budget.spend(len(nodes))
        match name, nodes:
            case "try", [*attempts, last]:
                for attempt in attempts:
                    with suppress(InvalidInput):
                        return self.evaluate(attempt, scope)
                return self.evaluate(last, scope)
            case "can", [attempt]:
                with suppress(InvalidInput):
                    self.evaluate(attempt, scope)
                    return True
                return False
            case "convert", [subject, to]:
                self.budget.spend(len(self.file.text(to)) // 4)
                try:
                    return read_type(self.file, to)(self.whole(subject, scope))
                except ValueError as error:
                    raise ValueError(f"convert(): the value {error}") from None
            case "try" | "can" | "convert", _:
                raise ValueError(f"{name}() was given the wrong number of arguments")
        evaluate = self.evaluate if name in _CONSTANT_TIME else self.whole
        arguments = [evaluate(argument, scope) for argument in nodes]
        if "..." in listed.children:
            if not isinstance(arguments[-1], list):
                raise ValueError("only a list can be expanded with ...")
            arguments[-1:] = arguments[-1]
        result = call(name, arguments, Context(self.budget, self.files, self.chance))
        if name not in _CONSTANT_TIME:
            self.budget.spend_on(result)
        return result


def _split(node: Node) -> tuple[Node, list[Node]]:
    """`a.b[0]` as its root and its steps."""
    steps = []
    while node.data in _TRAVERSALS:
        node, step = parts(node)
        steps.append(step)
    return node, steps[::-1]


def _item(container: object, key: object, budget: Budget) -> Any:
    if isinstance(container, values.Set) or not isinstance(container, Namespace | dict | list):
        what = "a set" if isinstance(container, values.Set) else values.type_name(container)
        raise ValueError(f"{what} has no keys or positions")
    try:
        slot: Any = values.to_integer(key) if isinstance(container, list) else values.to_text(key)
    except ValueError as error:
        raise ValueError(f"the key of {values.type_name(container)} {error}") from None
    if isinstance(container, Namespace):
        return container.get(slot)
    if isinstance(container, list) and not 0 <= slot < len(container):
        raise ValueError(f"a list of {len(container)} has no item {slot}")
    if isinstance(container, dict) and slot not in container:
        raise ValueError(f'the map has no key "{slot[:100]}"{budget.hint(slot, container)}')
    return container[slot]


_RULES: dict[str, Callable[[Evaluator, Node, Scope], Any]] = {
    "expr_term": Evaluator._inner,
    "int_lit": Evaluator._number,
    "float_lit": Evaluator._number,
    "literal_value": Evaluator._keyword,
    "string": Evaluator._string,
    "tuple": Evaluator._tuple,
    "object": Evaluator._object,
    "unary_op": Evaluator._unary,
    "binary_op": Evaluator._binary,
    "conditional": Evaluator._conditional,
    "for_tuple_expr": Evaluator._for_tuple,
    "for_object_expr": Evaluator._for_object,
    "function_call": Evaluator._call,
    **dict.fromkeys(("identifier", *_TRAVERSALS), Evaluator._traversal),
}
