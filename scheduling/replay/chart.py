"""Draws replays as one SVG line chart."""

from collections.abc import Iterator, Mapping

from scheduling.replay.protocol import FINAL_PERCENT, Outcome

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 30, 520, 300
_FIRST_PERCENT = 60  # Below this every algorithm places everything.
_LINES = (("#2563eb", "none"), ("#d97706", "7 4"), ("#059669", "2 3"))


def chart(outcomes: Mapping[str, Outcome]) -> str:
    """One line for each algorithm, by its name."""
    lowest = min(outcome.gpu_allocated_percent for outcome in outcomes.values())
    floor = min(50, int(lowest // 10) * 10)
    parts = "\n".join([*_axes(floor), *_lines(outcomes, floor)])
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 385" role="img" '
        'font-family="sans-serif" font-size="13">\n<title>GPUs allocated as demand grows</title>\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{parts}\n</svg>\n'
    )


def _x(asked: float) -> float:
    return round(_LEFT + _WIDTH * (asked - _FIRST_PERCENT) / (FINAL_PERCENT - _FIRST_PERCENT), 1)


def _y(allocated: float, floor: int) -> float:
    return round(_TOP + _HEIGHT * (100 - max(allocated, floor)) / (100 - floor), 1)


def _axes(floor: int) -> Iterator[str]:
    for percent in range(floor, 101, 10):
        y = _y(percent, floor)
        yield f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="#e5e7eb"/>'
        yield f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{percent}%</text>'
    for percent in range(_FIRST_PERCENT, FINAL_PERCENT + 1, 10):
        y = _TOP + _HEIGHT + 20
        yield f'<text x="{_x(percent)}" y="{y}" text-anchor="middle">{percent}%</text>'
    yield f'<text x="{_LEFT}" y="18">GPUs allocated</text>'
    yield f'<text x="{_LEFT}" y="{_TOP + _HEIGHT + 44}">GPUs asked for, of capacity</text>'


def _lines(outcomes: Mapping[str, Outcome], floor: int) -> Iterator[str]:
    for i, ((name, outcome), (colour, dashes)) in enumerate(
        zip(outcomes.items(), _LINES, strict=False)
    ):
        points = " ".join(
            f"{_x(asked)},{_y(allocated, floor)}"
            for asked, allocated in outcome.curve.items()
            if _FIRST_PERCENT <= asked <= FINAL_PERCENT
        )
        style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        x, y = _LEFT + _WIDTH + 10, _TOP + 20 * (i + 1)
        yield f'<polyline points="{points}" {style}/><path d="M{x} {y - 4}h20" {style}/>'
        yield f'<text x="{x + 26}" y="{y}">{name} {outcome.gpu_allocated_percent:.1f}%</text>'
