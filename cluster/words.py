"""Small pieces of sentences."""

from collections.abc import Sequence

MAX_LISTED = 3


def listed(
    names: Sequence[str], total: int | None = None, separator: str = ", ", most: int = MAX_LISTED
) -> str:
    """Gives "a, b, c and 2 more". `total` is for when `names` holds only the first few."""
    shown = names[:most]
    more = (len(names) if total is None else total) - len(shown)
    return separator.join(shown) + (f" and {more:,} more" if more else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def instance_name(group: str, index: int, job: object = "") -> str:
    """Gives "web/main[0]", or "main[0]" where the job goes without saying."""
    return f"{job}/{group}[{index}]" if job else f"{group}[{index}]"
