"""Reads the two CSV files of a trace, in the format of Alibaba's openb traces."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cluster.problems import InvalidInput, Place, Problem, did_you_mean
from cluster.resources.kinds import WHOLE_CARD

MAX_ROWS = 1_000_000
MAX_CARDS = 256  # On a node, or in a request.
_MAX_AMOUNT = 10**12
_SHARED_COLUMN = re.compile(r"cpu[_ ]milli|memory[_ ]mib", re.IGNORECASE)
_TOTALS = ("total", "totals", "grand total", "sum")


class Machine(NamedTuple):
    cpu_milli: int
    memory_mib: int
    cards: int
    model: str


class Pod(NamedTuple):
    cpu_milli: int
    memory_mib: int
    cards: int
    thousandths: int  # Of each card.
    models: tuple[str, ...]  # Empty allows any.

    @property
    def demand(self) -> int:
        """In thousandths of a card."""
        return self.cards * self.thousandths


class _Row(NamedTuple):
    cells: dict[str, str]
    place: Place

    def number(self, column: str, most: int = _MAX_AMOUNT, least: int = 0) -> int:
        text = self.cells[column].removesuffix(".0")
        if not (
            text.isascii() and text.isdecimal() and len(text) < 15 and least <= int(text) <= most
        ):
            message = f'{column} must be a whole number from {least} to {most:,}, not "{text}"'
            raise InvalidInput(Problem(message, self.place))
        return int(text)


def read_machines(text: str, file: str = "") -> list[Machine]:
    machines = [
        Machine(
            row.number("cpu_milli"),
            row.number("memory_mib"),
            row.number("gpu", MAX_CARDS),
            row.cells["model"],
        )
        for row in _rows(text, file, ("cpu_milli", "memory_mib", "gpu", "model"))
    ]
    if not any(machine.cards for machine in machines):
        raise InvalidInput(Problem("no node has a GPU", Place(file)))
    return machines


def read_pods(text: str, file: str = "") -> list[Pod]:
    pods = []
    for row in _rows(text, file, ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")):
        cards = row.number("num_gpu", MAX_CARDS)
        thousandths = row.number("gpu_milli", WHOLE_CARD, least=1) if cards else 0
        models = {model.strip() for model in row.cells.get("gpu_spec", "").split("|")} - {""}
        amounts = row.number("cpu_milli"), row.number("memory_mib")
        pods.append(Pod(*amounts, cards, thousandths, tuple(sorted(models))))
    if not any(pod.cards for pod in pods):
        raise InvalidInput(Problem("no pod asks for a GPU", Place(file)))
    return pods


def _rows(text: str, file: str, required: tuple[str, ...]) -> Iterator[_Row]:
    start, separator = _find_header(text, file)
    stream = io.StringIO(text, newline="")
    reader = csv.reader(islice(stream, start, None), delimiter=separator, strict=True)
    try:
        lines = (cells for cells in reader if any(cell.strip() for cell in cells))
        header = ["_".join(name.lower().split()) for name in next(lines, [])]
        _check_header(header, required, Place(file, start + 1))
        for number, cells in enumerate(lines, 1):
            place = Place(file, start + reader.line_num)
            if cells[0].strip(" :").lower() in _TOTALS:
                raise InvalidInput(Problem("this is a row of totals; remove it", place))
            if number > MAX_ROWS:
                raise InvalidInput(Problem(f"a trace has at most {MAX_ROWS:,} rows", place))
            if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
                message = f"this row has {len(cells)} columns, and the header has {len(header)}"
                raise InvalidInput(Problem(message, place))
            yield _Row(dict(zip(header, map(str.strip, cells), strict=False)), place)
    except csv.Error as error:
        place = Place(file, start + reader.line_num)
        raise InvalidInput(Problem(f"not valid CSV: {error}", place)) from None


def _find_header(text: str, file: str) -> tuple[int, str]:
    """Its line, counting from 0, and what separates its columns. A title may stand above it."""
    for number, line in enumerate(io.StringIO(text, newline="")):
        if _SHARED_COLUMN.search(line):
            return number, max(",;\t", key=line.count)
    raise InvalidInput(Problem('no row names the columns, such as "cpu_milli"', Place(file)))


def _check_header(header: list[str], required: tuple[str, ...], place: Place) -> None:
    problems = [
        Problem(
            f'the column "{name}" is missing{did_you_mean(name, {*header} - {*required})}', place
        )
        for name in required
        if name not in header
    ]
    repeated = [name for name in required if header.count(name) > 1]
    problems += [Problem(f'the column "{name}" appears twice', place) for name in repeated]
    if problems:
        raise InvalidInput(*problems)
