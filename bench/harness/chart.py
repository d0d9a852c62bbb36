"""An SVG bar chart of each engine's speed relative to LuaJIT.

The axis is logarithmic and bars start at LuaJIT's line, so twice as fast and half as
fast are equally long, in opposite directions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from math import ceil, floor, log2

from .engines import ENGINES
from .results import Results, Row

BASELINE = "luajit"
COLOURS = {"jit": "#1f6fb5", "interp": "#8fbce0", "fluffos": "#d9923b"}
INK, FAINT_INK, GRID, STRIPE = "#1f2328", "#59636e", "#d8dee4", "#f6f8fa"
WIDTH, MARGIN = 760, 16
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP = 140, 710, 84
BAR, PADDING = 11, 5


@dataclass(frozen=True)
class Axis:
    """Runs from 2**low to 2**high."""

    low: int
    high: int

    def x(self, speed: float) -> float:
        share = (log2(speed) - self.low) / (self.high - self.low)
        return PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)


def rect(x: float, y: float, width: float, height: float, fill: str) -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect x="{x:.1f}" y="{y}" {size} fill="{fill}"/>'


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def legend(engines: list[str]) -> Iterator[str]:
    x = MARGIN
    for engine in engines:
        title = ENGINES[engine].title
        yield rect(x, 40, BAR, BAR, COLOURS[engine])
        yield text(x + 16, 50, title)
        x += 40 + 6 * len(title)


def grid(axis: Axis, bottom: int) -> Iterator[str]:
    for power in range(axis.low, axis.high + 1):
        x = axis.x(2.0**power)
        label = f"{2**power}×" if power > 0 else f"1/{2**-power}" if power else "LuaJIT"
        yield rect(x - 0.5, PLOT_TOP, 1, bottom - PLOT_TOP, GRID if power else INK)
        yield text(x, PLOT_TOP - 8, label, f'text-anchor="middle" fill="{FAINT_INK}"')


def bar(axis: Axis, y: int, engine: str, speed: float) -> Iterator[str]:
    start, end = axis.x(1), axis.x(speed)
    yield rect(min(start, end), y, abs(end - start), BAR - 1, COLOURS[engine])
    x, anchor = (end + 4, "start") if speed >= 1 else (end - 4, "end")
    yield text(x, y + 9, f"{speed:.2f}×", f'text-anchor="{anchor}" font-size="10"')


def as_svg(results: Results) -> str:
    """Needs results without failures, from LuaJIT and at least one other engine."""
    engines = [engine for engine in results.engines if engine != BASELINE]
    mean = Row("geomean", results.measurements)
    rows = [*results.workloads(), mean]
    speeds = [
        {e: speed for e in engines if (speed := results.ratio(row, (BASELINE, e)))}
        for row in rows
    ]
    powers = [log2(speed) for row_speeds in speeds for speed in row_speeds.values()]
    axis = Axis(min(floor(min(powers)), -1), max(ceil(max(powers)), 1))
    row_height = BAR * len(engines) + 2 * PADDING
    bottom = PLOT_TOP + row_height * len(rows)
    height = bottom + MARGIN

    title = "Speed relative to LuaJIT (log scale; further right is faster)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
        + f' width="{WIDTH}" height="{height}" font-family="sans-serif"'
        + f' font-size="12" fill="{INK}">',
        f"<title>{title}</title>",
        rect(0, 0, WIDTH, height, "white"),
        text(MARGIN, 26, title, 'font-size="15" font-weight="bold"'),
        *legend(engines),
    ]
    tops = range(PLOT_TOP, bottom, row_height)
    parts += (rect(0, top, WIDTH, row_height, STRIPE) for top in tops[::2])
    parts += grid(axis, bottom)
    for top, row, row_speeds in zip(tops, rows, speeds):
        weight = 'font-weight="bold"' if row is mean else ""
        parts.append(text(MARGIN, top + row_height // 2 + 4, row.label, weight))
        for place, (engine, speed) in enumerate(row_speeds.items()):
            parts += bar(axis, top + PADDING + place * BAR, engine, speed)
    return "\n".join([*parts, "</svg>\n"])
