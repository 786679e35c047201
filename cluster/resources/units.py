"""Amounts with units: "25 Gbps", "16GiB", 0.1."""

import re
from decimal import Decimal
from fractions import Fraction

from cluster.problems import did_you_mean
from cluster.value import Value

MIB = 1024**2
MAX_THOUSANDTHS = 2**62  # Leaves room for arithmetic in the engine's 64-bit columns.


class Unit(Value, frozen=True):
    dimension: str
    factor: Fraction  # Of the dimension's base unit.


def _family(dimension: str, step: int, *names: str) -> dict[str, Unit]:
    return {name: Unit(dimension, Fraction(step**power)) for power, name in enumerate(names)}


_SIZES = {
    **_family("size", 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"),
    **_family("size", 1000, "B", "kB", "MB", "GB", "TB", "PB", "EB"),
    "KB": Unit("size", Fraction(1000)),
}
UNITS: dict[str, Unit] = {
    "": Unit("count", Fraction(1)),
    **_SIZES,
    **_family("size", 1024, "B", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"),
    **{f"{name}/s": Unit("rate", 8 * unit.factor) for name, unit in _SIZES.items()},
    **_family("rate", 1000, "bps", "Kbps", "Mbps", "Gbps", "Tbps"),
    **_family("rate", 1000, "bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"),
    "kbps": Unit("rate", Fraction(1000)),
    **_family("frequency", 1000, "Hz", "kHz", "MHz", "GHz"),
    **_family("power", 1000, "W", "kW", "MW", "GW"),
    "mW": Unit("power", Fraction(1, 1000)),
}
_AMOUNT = re.compile(r"\s*([-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}))\s*([A-Za-z/]*)\s*", re.A)


class Amount(Value, frozen=True):
    value: Fraction  # In the base unit of its dimension.
    unit: str  # As it was written.

    @property
    def dimension(self) -> str:
        return UNITS[self.unit].dimension

    def thousandths(self) -> int:
        """The exact amount as Bayplan counts a custom scalar."""
        scaled = self.value * 1000
        if scaled.denominator != 1:
            raise ValueError("amounts are counted in thousandths, and this one is finer")
        if abs(scaled) > MAX_THOUSANDTHS:
            raise ValueError("the amount is too large to count")
        return int(scaled)


def parse_amount(text: str) -> Amount:
    """Read a number with an optional unit. Raises ValueError with a message for the user."""
    match = _AMOUNT.fullmatch(" ".join(text.split()))
    if not text.strip():
        raise ValueError('an amount is needed, such as 4 or "16 GiB"')
    if not match:
        raise ValueError(f'"{text}" is not a number with an optional unit, such as "16 GiB"')
    number, unit = match.groups()
    if len(unit) == 1 and f"{unit.upper()}iB" in UNITS:
        binary, decimal = (f'"{number} {unit.upper()}{ending}"' for ending in ("iB", "B"))
        raise ValueError(f'"{text}" is ambiguous; write {binary} (1024s) or {decimal} (1000s)')
    if unit not in UNITS:
        same_letters = [name for name in UNITS if name.lower() == unit.lower()]
        hint = f'; did you mean "{same_letters[0]}"?' if same_letters else did_you_mean(unit, UNITS)
        raise ValueError(f'"{unit}" in "{text}" is not a known unit{hint}')
    return Amount(Fraction(Decimal(number)) * UNITS[unit].factor, unit)


def parse_in(text: str, unit: str) -> int:
    """Read a whole number of `unit`, rounding down. A bare number is already in that unit."""
    amount = parse_amount(text)
    if not amount.unit:
        if amount.value.denominator != 1:
            raise ValueError(f'"{text}" is not a whole number of {unit}; add a unit if it has one')
        return int(amount.value)
    if amount.dimension != UNITS[unit].dimension:
        raise ValueError(f'"{text}" cannot be converted to {unit}')
    return amount.value // UNITS[unit].factor


def show_thousandths(thousandths: int, unit: str = "") -> str:
    """Write a custom scalar in `unit`, exactly where a decimal can."""
    value = Fraction(thousandths, 1000) / UNITS[unit].factor
    number = (Decimal(value.numerator) / value.denominator).normalize()
    return f"{number:f} {unit}".rstrip()


def show_mib(mib: int) -> str:
    """Write a size in the largest unit that keeps it exact."""
    for unit, size in (("TiB", 1024**2), ("GiB", 1024)):
        if mib and mib % size == 0:
            return f"{mib // size} {unit}"
    return f"{mib} MiB"
