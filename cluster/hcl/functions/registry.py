"""How a function is declared and called."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from cluster.hcl.chance import Chance
from cluster.hcl.expressions import Files
from cluster.hcl.limits import Budget
from cluster.hcl.types import Conversion
from cluster.words import counted

F = TypeVar("F", bound=Callable[..., Any])


class Context(NamedTuple):
    budget: Budget
    files: Files | None
    chance: Chance


class Function(NamedTuple):
    run: Callable[..., Any]
    parameters: tuple[Conversion, ...]
    rest: Conversion | None
    takes_context: bool


FUNCTIONS: dict[str, Function] = {}


def anything(value: Any) -> Any:
    return value


def function(
    name: str, *parameters: Conversion, rest: Conversion | None = None, context: bool = False
) -> Callable[[F], F]:
    """Declare a function. It raises ValueError, with words for the user, when it cannot answer."""

    def declare(run: F) -> F:
        FUNCTIONS[name] = Function(run, parameters, rest, context)
        return run

    return declare


def call(name: str, arguments: list[Any], context: Context) -> Any:
    if name not in FUNCTIONS:
        raise ValueError(f'there is no function "{name}"{context.budget.hint(name, FUNCTIONS)}')
    run, parameters, rest, takes_context = FUNCTIONS[name]
    extra = len(arguments) - len(parameters)
    if extra < 0 or (extra and not rest):
        wanted = "at least " * bool(rest) + counted(len(parameters), "argument")
        raise ValueError(f"{name}() takes {wanted}, not {len(arguments)}")
    converted: list[Any] = [context] if takes_context else []
    conversions = (*parameters, *[rest or anything] * extra)
    for number, (convert, argument) in enumerate(zip(conversions, arguments, strict=True), 1):
        try:
            converted.append(convert(argument))
        except ValueError as error:
            raise ValueError(f"argument {number} of {name}() {error}") from None
    try:
        return run(*converted)
    except ValueError as error:
        raise ValueError(f"{name}(): {error}") from None
    except ArithmeticError:
        raise ValueError(f"{name}(): the result is out of range") from None
