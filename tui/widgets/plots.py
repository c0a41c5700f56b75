"""Charts of a history: a joined line, and its distribution. Every screen draws them here."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import median

from rich.cells import cell_len
from rich.text import Text

from perftriage.core.analysis.recent import earlier_level
from perftriage.core.clock import format_date
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.series import Series
from perftriage.core.text import counted
from perftriage.core.units import display_scale, format_value
from perftriage.tui import look

_ROUND = (1, 2, 5)
_LONGEST_LABEL = 9
# Without a floor on the span, a steady test's last digit would fill the chart.
_LEAST_SPAN = 0.04
_LARGEST = 1e300  # so that a span is finite
LEGEND = Text(" ┊ filed  ┄ earlier level", look.QUIET)
MOST_ROWS = 18  # a taller chart only stretches the jitter
_USUAL_GUTTER = 9
_SINCE_SHARE = 0.4  # of the width, for the points from the filed one on
_WIDEST_POINT = 8
_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_JOINTS = "────╵╯╰┴╷╮╭┬│┤├┼"  # by the sum of the sides that a cell joins

Cells = dict[tuple[int, int], tuple[str, str]]  # (row, column): (sign, style)
_HISTOGRAM_GUTTER = 10


def extent(values: Sequence[float], keep: Sequence[float]) -> tuple[float, float]:
    """The values to span. A few wild points are left out, so that the rest stay legible."""
    ordered = sorted(values)
    trim = len(ordered) // 30
    low, high = min([ordered[trim], *keep]), max([ordered[-1 - trim], *keep])
    reach = (high - low) / 3
    low, high = min(low, max(ordered[0], low - reach)), max(high, min(ordered[-1], high + reach))
    low, high = (min(max(end, -_LARGEST), _LARGEST) for end in (low, high))
    slack = max(abs(high) * _LEAST_SPAN - (high - low), 0) / 2
    return (low - slack, high + slack) if high - low + slack > 1 / _LARGEST else (low, low + 1)


class ValueAxis:
    """The tightest scale from `low` to `high` on which evenly spaced rows are round values."""

    def __init__(self, low: float, high: float, rows: int, unit: str | None) -> None:
        self._rows = rows
        self._divisor, self._unit = display_scale(max(abs(low), abs(high)), unit)
        low, high = low / self._divisor, high / self._divisor
        spacings = (1, 2) if rows < 6 else (2, 3, 4) if rows < 12 else (3, 4, 5)
        twice = (every for every in spacings if every * 2 <= rows)  # two labels make a scale
        fits = ((_round_step(low, high, rows, every), every) for every in twice)
        self._step, self._every = min(fits, key=lambda fit: fit[0] / fit[1])
        self._per_row = self._step / self._every
        bottom, top = round(low / self._per_row), round(high / self._per_row)
        self._top = top + (rows - 1 - (top - bottom)) // 2
        if low >= 0:
            self._top = max(self._top, rows - 1)

    def row(self, value: float) -> int:
        """Counted from the top. A value that is off the scale gives -1, or the number of rows."""
        exact = self._top - value / self._divisor / self._per_row
        return round(min(max(exact, -1), self._rows))

    def labels(self) -> dict[int, str]:
        """By row. If they would be too long, the unit goes first, and then digits."""
        ticks = {
            row: (self._top - row) // self._every * self._step
            for row in range(self._rows)
            if (self._top - row) % self._every == 0
        }
        decimals = next((n for n in range(7) if math.isclose(round(self._step, n), self._step)), 9)
        for form, unit in ((f".{decimals}f", self._unit), (f".{decimals}f", ""), (".3g", "")):
            labels = {row: f"{value:{form}} {unit}".rstrip() for row, value in ticks.items()}
            if decimals < 9 and all(len(label) <= _LONGEST_LABEL for label in labels.values()):
                break
        return labels


def _round_step(low: float, high: float, rows: int, every: int) -> float:
    """The least round step from label to label, `every` rows apart, with which the values fit."""
    first = math.floor(math.log10((high - low) / rows * every))
    steps = (digits * 10.0**power for power in itertools.count(first) for digits in _ROUND)
    return next(s for s in steps if round(high / s * every) - round(low / s * every) < rows)


def recent_window(series: Series, test: TestAssessment, width: int) -> range:
    """The points since the filed one, and as many before it as can have a column each."""
    count, columns = len(series.values), max(width - _USUAL_GUTTER, 2)
    filed = test.judgement.filed_index
    if filed is None:
        return range(max(count - columns, 0), count)
    return range(max(filed - (columns - _since_columns(count - filed, columns)), 0), count)


def history_plot(
    series: Series,
    test: TestAssessment,
    width: int,
    height: int,
    *,
    window: range | None = None,
    cursor: int | None = None,
    dated: bool = True,
) -> list[Text]:
    """Draw the points in `window`, or the recent ones. With `dated`, the last line is an axis."""
    window = window or recent_window(series, test, width)
    rows, values, filed = min(height - dated, MOST_ROWS), series.values, test.judgement.filed_index
    if rows < 2 or width < 2 * _USUAL_GUTTER or not window:
        return []
    if filed is not None and filed not in window[1:]:
        split = window.start if filed <= window.start else window.stop
    else:
        split = window.stop if filed is None else filed
    level = earlier_level(series, test.judgement) if split < window.stop else None
    keep = [values[at] for at in (split, window[-1]) if at in window]
    low, high = extent(values[window.start : window.stop], keep + [level] if level else keep)
    axis = ValueAxis(low, high, rows, series.unit)
    labels = axis.labels()
    gutter = max(map(cell_len, labels.values()), default=0) + 2
    columns = width - gutter
    starts = _starts(window, split, columns)
    since = starts[split - window.start] if split in window else columns
    cells: Cells = {}
    if level is not None and 0 <= axis.row(level) < rows:
        cells |= {(axis.row(level), x): ("┄", look.QUIET) for x in range(since, columns)}
    if split == filed and split in window:
        cells |= {(row, since): ("┊", look.QUIET) for row in range(rows)}
    heights = [axis.row(values[at]) for at in window]
    for (row, x), sign in _line(heights, starts, rows, columns).items():
        cells[row, x] = sign, look.VERDICT_STYLES[test.verdict] if x >= since else look.QUIET
    ticks = {
        starts[at - window.start]: ("┴", look.CAUTION)
        for at in (test.judgement.baseline_index, filed)
        if at is not None and at in window
    }
    if cursor is not None and cursor in window:
        at = cursor - window.start
        cells[min(max(heights[at], 0), rows - 1), starts[at]] = "◆", look.KEY
        ticks[starts[at]] = "▲", look.KEY
    lines = [
        _joined(
            f"{labels[row]} ┤".rjust(gutter) if row in labels else "│".rjust(gutter),
            [cells.get((row, x), (" ", "")) for x in range(columns)],
        )
        for row in range(rows)
    ]
    if dated:
        later = counted(len(values) - split, "point") if split == filed else ""
        ruler = _ruler(series, window, columns, since, later, ticks)
        lines.append(_joined("└".rjust(gutter), ruler))
    return lines


def _since_columns(points: int, columns: int) -> int:
    """A few points are stretched, and many may take up to two thirds of the width."""
    share = min(round(columns * _SINCE_SHARE), points * _WIDEST_POINT)
    return max(share, min(points, columns * 2 // 3), 1)


def _starts(window: range, split: int, columns: int) -> list[int]:
    """Each point's first column. The points on either side of `split` are spread evenly."""
    before, after = split - window.start, window.stop - split
    even = min(columns * after // len(window), columns - before)
    room = max(_since_columns(after, columns), even) if after else 0
    left = columns - room
    return [at * left // before for at in range(before)] + [
        left + at * room // after for at in range(after)
    ]


def _line(
    heights: Sequence[int], starts: Sequence[int], rows: int, columns: int
) -> dict[tuple[int, int], str]:
    """Join the points. A column with several spans them all; an arrow is a point off the scale."""
    signs = {}
    entry = min(max(heights[0], 0), rows - 1)
    for x in range(columns):
        here = heights[bisect_left(starts, x) : bisect_left(starts, x + 1)]
        visited = [entry, *(min(max(row, 0), rows - 1) for row in here)]
        top, bottom, way_out = min(visited), max(visited), visited[-1]
        for row in range(top, bottom + 1):
            sides = _LEFT * (row == entry) + _RIGHT * (row == way_out)
            signs[row, x] = _JOINTS[sides + _UP * (row > top) + _DOWN * (row < bottom)]
        if -1 in here:
            signs[0, x] = "↑"
        if rows in here:
            signs[rows - 1, x] = "↓"
        entry = way_out
    return signs


def _joined(gutter: str, cells: Sequence[tuple[str, str]]) -> Text:
    line = Text.assemble((gutter, look.QUIET))
    for style, run in itertools.groupby(cells, key=lambda cell: cell[1]):
        line.append("".join(sign for sign, _ in run), style)
    return line


def _ruler(
    series: Series,
    window: range,
    columns: int,
    since: int,
    later: str,
    ticks: dict[int, tuple[str, str]],
) -> list[tuple[str, str]]:
    """The first and last dates, and between them the number of points from the filed one on."""
    first, last = (
        format_date(series.dates[at]) if series.dates else f"point {at + 1}"
        for at in (window[0], window[-1])
    )
    ruler = [("─", look.QUIET)] * columns
    taken = set(ticks)
    for word, start in (
        (f" {first} ", 0),
        (f" {last}", columns - len(last) - 1),
        (f" {later} " if later else "", since + 2),
    ):
        place = range(start, start + len(word))
        if start >= 0 and place.stop <= columns and taken.isdisjoint(place):
            ruler[start : place.stop] = [(letter, look.QUIET) for letter in word]
            taken.update(place)
    return [ticks.get(x, cell) for x, cell in enumerate(ruler)]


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
    low, high = extent(series.values[start:], [series.values[split]])
    bins, rows = max((width - _HISTOGRAM_GUTTER) // 2, 2), (height - 1) // 2
    lines = []
    for name, values, style in halves:
        counts = [0] * bins
        for value in values:
            share = min(max((value - low) / (high - low), 0), 1)
            counts[min(int(share * bins), bins - 1)] += 1
        labels = [name, f"n {len(values)}", _short_value(median(values), series.unit), *[""] * rows]
        for row in range(rows):
            bars = (_bar(count / max(counts) * rows - (rows - 1 - row)) * 2 for count in counts)
            gutter = f"{labels[row]:>{_HISTOGRAM_GUTTER - 1}}│"[-_HISTOGRAM_GUTTER:]
            lines.append(Text.assemble((gutter, look.QUIET), ("".join(bars), style)))
    first, last = format_value(low, series.unit), format_value(high, series.unit)
    ruler = f"{first} ".ljust(bins * 2 - len(last) - 1, "─") + f" {last}"
    return [*lines, Text(" " * (_HISTOGRAM_GUTTER - 1) + "└" + ruler, look.QUIET)]


def _bar(fill: float) -> str:
    return look.BLOCKS[min(math.ceil(fill * 8), 8) - 1] if fill > 0 else " "


def _short_value(value: float, unit: str | None) -> str:
    """Within the gutter: digits go first, then a long unit."""
    divisor, name = display_scale(value, unit)
    forms = (
        f"{value / divisor:.{digits}g} {shown}" for shown in (name, "") for digits in (4, 3, 2)
    )
    return next((form.rstrip() for form in forms if len(form.rstrip()) < _HISTOGRAM_GUTTER), "")
