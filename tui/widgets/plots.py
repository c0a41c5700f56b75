"""Charts in text. Points are braille dots, four high and two wide to a cell."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import median

from rich.text import Text

from perftriage.core.clock import format_date
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.series import Series
from perftriage.core.units import display_scale, format_value
from perftriage.tui import look

_GUTTER = 10
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
_BRAILLE = 0x2800
_LEVEL_STYLE = "blue"
_SPARSE = 0.6  # points to a cell, below which each is drawn two dots wide
LEGEND = Text.assemble(
    (" ┊", look.CAUTION), (" range ", look.QUIET), (" ──", _LEVEL_STYLE), (" level", look.QUIET)
)


class _Scale:
    """Values to rows of dots. A few wild points sit on the edge, so that the rest stay legible."""

    def __init__(self, values: Sequence[float], keep: Sequence[float], rows: int) -> None:
        ordered = sorted(values)
        trim = len(ordered) // 50
        low, high = min([ordered[trim], *keep]), max([ordered[-1 - trim], *keep])
        reach = (high - low) / 2
        self.low, self.high = max(ordered[0], low - reach), min(ordered[-1], high + reach)
        # Without a floor on the span, a steady test's last digit would fill the chart.
        slack = max(abs(self.high) * 0.02 - (self.high - self.low), 0) / 2
        self.low, self.high = self.low - slack, self.high + slack
        self._top = rows * 4 - 1

    def dot(self, value: float) -> int:
        """Counted from the top."""
        span = self.high - self.low
        share = (self.high - value) / span if 0 < span < math.inf else 0.5
        return round(min(max(share, 0), 1) * self._top)


def history_plot(
    series: Series,
    test: TestAssessment,
    width: int,
    height: int,
    window: range | None = None,
    cursor: int | None = None,
) -> list[Text]:
    """The points in `window`, the fitted levels, the filed range between dotted lines, an axis."""
    window = window or range(len(series.values))
    rows, columns, judgement = height - 1, width - _GUTTER, test.judgement
    if rows < 1 or columns < 2 or not window:
        return []
    ends = [
        i
        for i in (judgement.baseline_index, judgement.filed_index)
        if i in window and i is not None
    ]
    values = series.values
    scale = _Scale(values[window.start : window.stop], [values[i] for i in ends], rows)

    def across(index: int) -> int:
        return round((index - window.start) * (columns * 2 - 1) / max(len(window) - 1, 1))

    cells: dict[tuple[int, int], tuple[str, str]] = {}
    for index in ends:
        cells |= {(row, across(index) // 2): ("┊", look.CAUTION) for row in range(rows)}
    for segment in judgement.segments:
        first, last = max(segment.start, window.start), min(segment.stop, window.stop) - 1
        if first <= last:
            row = scale.dot(segment.level) // 4
            for column in range(across(first) // 2, across(last) // 2 + 1):
                cells.setdefault((row, column), ("─", _LEVEL_STYLE))
    masks: dict[tuple[int, int], int] = {}
    for index in window:
        (row, dot_row), (column, side) = (
            divmod(scale.dot(values[index]), 4),
            divmod(across(index), 2),
        )
        dots = sum(_DOTS[dot_row]) if len(window) < _SPARSE * columns else _DOTS[dot_row][side]
        mask = masks[row, column] = masks.get((row, column), 0) | dots
        is_later = judgement.filed_index is not None and index >= judgement.filed_index
        style = look.VERDICT_STYLES[test.verdict] if is_later else "none"
        cells[row, column] = chr(_BRAILLE + mask), f"bold {style}".removesuffix(" none")
    marks = dict.fromkeys((across(index) // 2 for index in ends), ("┴", look.CAUTION))
    if cursor is not None and cursor in window:
        cells[scale.dot(values[cursor]) // 4, across(cursor) // 2] = "◆", look.KEY
        marks[across(cursor) // 2] = "▲", look.KEY
    labels = _value_labels(scale, rows, series.unit)
    lines = [
        _joined(labels.get(row, ""), [cells.get((row, x)) for x in range(columns)])
        for row in range(rows)
    ]
    return [*lines, _axis(series, window, columns, marks)]


def _value_labels(scale: _Scale, rows: int, unit: str | None) -> dict[int, str]:
    levels = {rows - 1: scale.low, 0: scale.high}
    if rows >= 5:
        levels[rows // 2] = scale.high - (scale.high - scale.low) * (rows // 2 + 0.5) / rows
    return {row: _short_value(value, unit) for row, value in levels.items()}


def _short_value(value: float, unit: str | None) -> str:
    """Within the gutter: digits go first, then a long unit."""
    divisor, name = display_scale(value, unit)
    forms = (
        f"{value / divisor:.{digits}g} {shown}" for shown in (name, "") for digits in (4, 3, 2)
    )
    return next((form.rstrip() for form in forms if len(form.rstrip()) < _GUTTER), "")


def _joined(label: str, cells: Sequence[tuple[str, str] | None]) -> Text:
    line = Text.assemble((f"{label:>{_GUTTER - 1}}{'┤' if label else '│'}"[-_GUTTER:], look.QUIET))
    for style, run in groupby(cells, key=lambda cell: cell[1] if cell else ""):
        line.append("".join(cell[0] if cell else " " for cell in run), style)
    return line


def _axis(series: Series, window: range, columns: int, marks: dict[int, tuple[str, str]]) -> Text:
    first, last = (
        format_date(series.dates[index]) if series.dates else f"point {index + 1}"
        for index in (window[0], window[-1])
    )
    ruler = f"{first} ".ljust(columns - len(last) - 1, "─") + f" {last}"
    line = Text.assemble((" " * (_GUTTER - 1) + "└", look.QUIET))
    for column, letter in enumerate(ruler[:columns]):
        sign, style = marks.get(column, (letter, look.QUIET))
        line.append(*((sign, style) if letter == "─" else (letter, look.QUIET)))
    return line


def histogram(series: Series, test: TestAssessment, width: int, height: int) -> list[Text]:
    """The level before the filed point above the points since, on one scale."""
    judgement = test.judgement
    split = judgement.step_index or judgement.filed_index
    if not split or height < 5:
        return [Text("The filed point is not in this history, so there is no before and after.")]
    start = max((s.start for s in judgement.segments if s.start < split - 10), default=0)
    halves = (
        ("before", series.values[start:split], "none"),
        ("after", series.values[split:], look.VERDICT_STYLES[test.verdict]),
    )
    scale = _Scale(series.values[start:], [series.values[split]], 1)
    bins, rows = max((width - _GUTTER) // 2, 2), (height - 1) // 2
    lines = []
    for name, values, style in halves:
        counts = [0] * bins
        for value in values:
            share = (value - scale.low) / ((scale.high - scale.low) or 1)
            counts[min(max(int(share * bins), 0), bins - 1)] += 1
        labels = [name, f"n {len(values)}", _short_value(median(values), series.unit), *[""] * rows]
        for row in range(rows):
            bars = (_bar(count / max(counts) * rows - (rows - 1 - row)) * 2 for count in counts)
            gutter = f"{labels[row]:>{_GUTTER - 1}}│"[-_GUTTER:]
            lines.append(Text.assemble((gutter, look.QUIET), ("".join(bars), style)))
    low, high = format_value(scale.low, series.unit), format_value(scale.high, series.unit)
    ruler = f"{low} ".ljust(bins * 2 - len(high) - 1, "─") + f" {high}"
    return [*lines, Text(" " * (_GUTTER - 1) + "└" + ruler, look.QUIET)]


def _bar(fill: float) -> str:
    return look.BLOCKS[min(math.ceil(fill * 8), 8) - 1] if fill > 0 else " "
