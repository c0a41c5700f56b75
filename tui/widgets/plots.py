"""A history as a joined line. The wall, an issue, the preview and Review all draw it here."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.text import Text

from perftriage.core.analysis.recent import earlier_level
from perftriage.core.clock import format_date
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.series import Series
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.widgets.value_axis import ValueAxis, extent

LEGEND = Text(" ┊ filed  ┄ earlier level", look.QUIET)
MOST_ROWS = 18  # a taller chart only stretches the jitter
_USUAL_GUTTER = 9
_SINCE_SHARE = 0.4  # of the width, for the points from the filed one on
_WIDEST_POINT = 8
_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_JOINTS = "────╵╯╰┴╷╮╭┬│┤├┼"  # by the sum of the sides that a cell joins

Cells = dict[tuple[int, int], tuple[str, str]]  # (row, column): (sign, style)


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
    for style, run in groupby(cells, key=lambda cell: cell[1]):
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
