"""Turns a file into blocks of plain values."""

from collections.abc import Iterator, Mapping

from cluster.hcl import values
from cluster.hcl.blocks import Attribute, Block
from cluster.hcl.chance import chance
from cluster.hcl.expressions import Evaluator, Files, Scope
from cluster.hcl.limits import MAX_PROBLEMS, MAX_STEPS, Budget, TooLarge
from cluster.hcl.syntax import ParsedFile
from cluster.hcl.tree import Node
from cluster.hcl.variables import DECLARATIONS, Declarations
from cluster.problems import InvalidInput, Place, Problem

_STEPS_PER_BLOCK = 10


def read_hcl(
    text: str,
    file: str = "",
    *,
    quoted_keys: bool = False,
    variables: Mapping[str, str] = {},
    var_files: Mapping[str, str] = {},
    files: Files | None = None,
    seed: str = "",
    scale: int = 1,
    problems: list[Problem] | None = None,
) -> Block:
    """Evaluate a file. Nothing is read from outside it, except through `files`.

    Given `problems`, wrong expressions are added there and read as null, so that the caller can
    report them together with what it finds itself. `scale` multiplies the limits on size and work.
    With a `seed`, random values such as `uuidv4()` come out the same each time.
    """
    parsed = ParsedFile(text, file, quoted_keys, scale)
    reader = _Reader(Evaluator(parsed, Budget(MAX_STEPS * scale), files, chance(seed)))
    try:
        declarations = Declarations(reader.evaluator, variables, var_files)
        declarations.read(reader.problems)
        root = reader.block("", (), Place(file, 1, 1), parsed.body, declarations.scope)
    except TooLarge as error:
        raise refusal([*reader.problems, Problem(str(error), reader.place)]) from None
    except RecursionError:
        raise InvalidInput(Problem("an expression is nested too deeply", reader.place)) from None
    if problems is not None:
        problems += reader.problems
    elif reader.problems:
        raise refusal(reader.problems)
    return root


def refusal(problems: list[Problem]) -> InvalidInput:
    """Each problem once, in the order of the file."""
    distinct = sorted(dict.fromkeys(problems), key=lambda p: (p.place.file, p.place.line))
    if len(distinct) > MAX_PROBLEMS:
        distinct[MAX_PROBLEMS:] = [Problem(f"and {len(distinct) - MAX_PROBLEMS} more problems")]
    return InvalidInput(*distinct)


class _Reader:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.file = evaluator.file
        self.problems: list[Problem] = []
        self.place = Place(self.file.source.file)  # Of what is being read.

    def _note(self, error: InvalidInput) -> None:
        self.problems += error.problems
        self.evaluator.budget.spend(_STEPS_PER_BLOCK)

    def block(
        self, kind: str, labels: tuple[str, ...], place: Place, body: Node, scope: Scope
    ) -> Block:
        self.evaluator.budget.spend(_STEPS_PER_BLOCK)
        attributes: dict[str, Attribute] = {}
        for name, node, expression in self.file.attributes(body):
            self.place = self.file.place(node)
            try:
                if name in attributes:
                    first = attributes[name].place.line
                    raise self.file.refusal(f'"{name}" is already set on line {first}', node)
                attributes[name] = Attribute(
                    name, self.evaluator.whole(expression, scope), self.place
                )
            except InvalidInput as error:
                self._note(error)
        blocks: list[Block] = []
        for name, node, label_nodes, inner in self.file.blocks(body):
            self.place = self.file.place(node)
            try:
                inner_labels = tuple(map(self.evaluator.label, label_nodes))
                if name == "dynamic":
                    blocks += self._dynamic(inner_labels, node, inner, scope)
                elif kind or name not in DECLARATIONS:
                    blocks.append(self.block(name, inner_labels, self.place, inner, scope))
            except InvalidInput as error:
                self._note(error)
        return Block(kind, labels, attributes, tuple(blocks), place)

    def _dynamic(
        self, names: tuple[str, ...], node: Node, body: Node, scope: Scope
    ) -> Iterator[Block]:
        settings = {name: expression for name, _, expression in self.file.attributes(body)}
        contents = list(self.file.blocks(body))
        if (
            len(names) != 1
            or [content[0] for content in contents] != ["content"]
            or settings.keys() - {"iterator", "labels"} != {"for_each"}
        ):
            form = (
                'dynamic "TYPE" { for_each = …  content { … } }, with iterator and labels if needed'
            )
            raise self.file.refusal(f"this block is written {form}", node)
        _, content_node, _, content = contents[0]
        iterator = self.file.name(settings["iterator"]) if "iterator" in settings else names[0]
        for key, value in self.evaluator.entries(settings["for_each"], scope):
            inner = {**scope, iterator: {"key": key, "value": value}}
            labels: tuple[str, ...] = ()
            if "labels" in settings:
                labels = self.evaluator.convert(_to_labels, settings["labels"], inner, '"labels"')
                self.evaluator.budget.spend_on(list(labels))
            yield self.block(names[0], labels, self.file.place(content_node), content, inner)


def _to_labels(value: object) -> tuple[str, ...]:
    return tuple(map(values.to_text, values.to_list(value)))
