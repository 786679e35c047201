"""`variable`, `variables` and `locals` blocks, and the values that a user gives for them."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from cluster.hcl import values
from cluster.hcl.blocks import place_of
from cluster.hcl.expressions import Evaluator, Namespace, Scope
from cluster.hcl.json import is_json, read_json
from cluster.hcl.syntax import ParsedFile
from cluster.hcl.tree import Node
from cluster.hcl.types import PRIMITIVES, Conversion, read_type
from cluster.problems import InvalidInput, Place, Problem

DECLARATIONS = ("variable", "variables", "locals")
_SETTINGS = ("type", "default", "description", "sensitive")


class Declarations:
    """Builds the scope of a file. A later var file beats an earlier one, and `variables` all."""

    def __init__(
        self, evaluator: Evaluator, variables: Mapping[str, str], var_files: Mapping[str, str]
    ) -> None:
        self._evaluator = evaluator
        self._file = evaluator.file
        self._typed = variables
        self._given = {
            name: (value, place)
            for file, text in var_files.items()
            for name, value, place in self._read_var_file(text, file)
        }
        self._var, self._local = (
            Namespace(what, evaluator.budget) for what in ("variable", "local")
        )
        self.scope: Scope = {"var": self._var, "local": self._local}

    def read(self, problems: list[Problem]) -> None:
        """Declare every name, then work each out, so that one that is never used is checked too."""
        for namespace, name, node, work_out in self._declared(problems):
            if name in namespace.pending:
                message = f'{namespace.what} "{name}" is declared twice'
                problems.append(Problem(message, self._file.place(node)))
            namespace.pending[name] = work_out
        places = {name: place for name, (_, place) in self._given.items()}
        for name in sorted({*self._typed, *places} - self._var.pending.keys()):
            hint = self._evaluator.budget.hint(name, self._var.pending)
            message = f'a value is given for "{name}", but no such variable is declared{hint}'
            problems.append(Problem(message, places.get(name, Place(self._file.source.file))))
        for namespace in (self._var, self._local):
            for name in namespace.pending:
                try:
                    namespace.get(name)
                except InvalidInput as error:
                    problems += error.problems

    def _declared(
        self, problems: list[Problem]
    ) -> Iterator[tuple[Namespace, str, Node, Callable[[], Any]]]:
        file = self._file
        for kind, node, labels, body in file.blocks(file.body):
            if kind not in DECLARATIONS:
                continue
            allowed = ["validation"] if kind == "variable" else []
            problems += (
                Problem(f'{kind} has no block "{name}"', file.place(inner))
                for name, inner, _, _ in file.blocks(body)
                if name not in allowed
            )
            if len(labels) != len(allowed):
                form = 'variable "NAME"' if allowed else kind
                problems.append(Problem(f"this block is written {form} {{ … }}", file.place(node)))
            elif kind == "variable":
                name = self._evaluator.label(labels[0])
                yield self._var, name, node, partial(self._declared_value, name, node, body)
            else:
                for name, at, value in file.attributes(body):
                    if kind == "locals":
                        yield (
                            self._local,
                            name,
                            at,
                            partial(self._evaluator.whole, value, self.scope),
                        )
                    else:
                        yield (
                            self._var,
                            name,
                            at,
                            partial(self._value, name, at, {"default": value}),
                        )

    def _declared_value(self, name: str, node: Node, body: Node) -> Any:
        value = self._value(name, node, self._settings("variable", body, _SETTINGS))
        scope = {**self.scope, "var": {name: value}}
        for _, rule, _, inner in self._file.blocks(body):
            settings = self._settings("validation", inner, ("condition", "error_message"))
            if len(settings) != 2:
                raise self._file.refusal('validation needs "condition" and "error_message"', rule)
            convert = self._evaluator.convert
            if not convert(values.to_bool, settings["condition"], scope, "a condition"):
                why = convert(values.to_text, settings["error_message"], scope, "a message")
                raise self._file.refusal(f'variable "{name}" is not valid: {why}', rule)
        return value

    def _settings(self, kind: str, body: Node, known: tuple[str, ...]) -> dict[str, Node]:
        settings = {}
        for name, node, expression in self._file.attributes(body):
            if name in settings:
                raise self._file.refusal(f'"{name}" is set twice', node)
            if name not in known:
                hint = self._evaluator.budget.hint(name, known)
                raise self._file.refusal(f'{kind} has no attribute "{name}"{hint}', node)
            settings[name] = expression
        return settings

    def _value(self, name: str, node: Node, settings: dict[str, Node]) -> Any:
        place, value = self._file.place(node), None
        if "default" in settings:
            value = self._evaluator.whole(settings["default"], {})
        elif name not in self._typed and name not in self._given:
            message = f'variable "{name}" has no default; give it a value with -var {name}=…'
            raise InvalidInput(Problem(message, place))
        if "type" in settings:
            convert = read_type(self._file, settings["type"])
            is_collection = self._file.text(settings["type"]) not in PRIMITIVES
        else:
            convert, is_collection = _same_type_as(value), isinstance(value, list | dict)
        if name in self._typed:
            value = self._typed[name]
            if is_collection:
                [(_, value, _), *_] = self._read_var_file(f"{name}={value}", f"-var {name}")
        elif name in self._given:
            value, place = self._given[name]
        try:
            return convert(value)
        except ValueError as error:
            raise InvalidInput(Problem(f'variable "{name}" {error}', place)) from None

    def _read_var_file(self, text: str, name: str) -> Iterator[tuple[str, Any, Place]]:
        if is_json(text):
            record = read_json(text, name, parse_float=values.to_number)
            if not isinstance(record, dict):
                raise InvalidInput(Problem("a variable file holds one object", Place(name)))
            yield from ((key, value, place_of(record, key)) for key, value in record.items())
            return
        file = ParsedFile(text, name)
        for kind, node, _, _ in file.blocks(file.body):
            raise file.refusal(
                f'a variable file holds only NAME = VALUE, not a "{kind}" block', node
            )
        main = self._evaluator
        evaluator = Evaluator(file, main.budget, main.files, main.chance)
        for key, node, expression in file.attributes(file.body):
            yield key, evaluator.whole(expression, {}), file.place(node)


def _same_type_as(default: object) -> Conversion:
    match default:
        case bool():
            return values.to_bool
        case int() | Decimal():
            return values.to_number
        case str():
            return values.to_text
    return PRIMITIVES["any"]
