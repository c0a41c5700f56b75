"""The distribution of a history before the filed point, above its distribution since."""

import math
from statistics import median

from rich.text import Text

from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.series import Series
from perftriage.core.units import display_scale, format_value
from perftriage.tui import look
from perftriage.tui.widgets.value_axis import extent

_GUTTER = 10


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
    bins, rows = max((width - _GUTTER) // 2, 2), (height - 1) // 2
    lines = []
    for name, values, style in halves:
        counts = [0] * bins
        for value in values:
            share = min(max((value - low) / (high - low), 0), 1)
            counts[min(int(share * bins), bins - 1)] += 1
        labels = [name, f"n {len(values)}", _short_value(median(values), series.unit), *[""] * rows]
        for row in range(rows):
            bars = (_bar(count / max(counts) * rows - (rows - 1 - row)) * 2 for count in counts)
            gutter = f"{labels[row]:>{_GUTTER - 1}}│"[-_GUTTER:]
            lines.append(Text.assemble((gutter, look.QUIET), ("".join(bars), style)))
    first, last = format_value(low, series.unit), format_value(high, series.unit)
    ruler = f"{first} ".ljust(bins * 2 - len(last) - 1, "─") + f" {last}"
    return [*lines, Text(" " * (_GUTTER - 1) + "└" + ruler, look.QUIET)]


def _bar(fill: float) -> str:
    return look.BLOCKS[min(math.ceil(fill * 8), 8) - 1] if fill > 0 else " "


def _short_value(value: float, unit: str | None) -> str:
    """Within the gutter: digits go first, then a long unit."""
    divisor, name = display_scale(value, unit)
    forms = (
        f"{value / divisor:.{digits}g} {shown}" for shown in (name, "") for digits in (4, 3, 2)
    )
    return next((form.rstrip() for form in forms if len(form.rstrip()) < _GUTTER), "")
