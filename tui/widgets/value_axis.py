"""A chart's vertical axis: which row a value falls on, and round values to label rows with."""

import math
from collections.abc import Sequence
from itertools import count

from perftriage.core.units import display_scale

_ROUND = (1, 2, 5)
_LONGEST_LABEL = 9
# Without a floor on the span, a steady test's last digit would fill the chart.
_LEAST_SPAN = 0.04
_LARGEST = 1e300  # so that a span is finite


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
    steps = (digits * 10.0**power for power in count(first) for digits in _ROUND)
    return next(s for s in steps if round(high / s * every) - round(low / s * every) < rows)
