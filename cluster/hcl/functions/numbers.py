"""Functions of numbers."""

import math
import re

from cluster.hcl.functions.registry import function
from cluster.hcl.values import ARITHMETIC, MAX_DIGITS, Number, to_integer, to_number, to_text

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

function("abs", to_number)(lambda number: to_number(ARITHMETIC.abs(number)))
function("ceil", to_number)(math.ceil)
function("floor", to_number)(math.floor)
function("signum", to_integer)(lambda number: (number > 0) - (number < 0))
function("max", to_number, rest=to_number)(lambda *numbers: max(numbers))
function("min", to_number, rest=to_number)(lambda *numbers: min(numbers))
function("log", to_number, to_number)(lambda number, base: to_number(math.log(number, base)))
function("pow", to_number, to_number)(lambda number, power: to_number(math.pow(number, power)))


@function("parseint", to_text, to_integer)
def _parseint(text: str, base: int) -> Number:
    if not 2 <= base <= len(_DIGITS):
        raise ValueError(f"the base must be from 2 to {len(_DIGITS)}")
    written = text if base > 36 else text.lower()
    match = re.fullmatch(f"([-+]?)([{_DIGITS[:base]}]{{1,{MAX_DIGITS}}})", written)
    if not match:
        raise ValueError(f'"{text[:60]}" is not a whole number in base {base}')
    number = sum(_DIGITS.index(digit) * base**power for power, digit in enumerate(match[2][::-1]))
    return to_number(-number if match[1] == "-" else number)
