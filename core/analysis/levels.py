"""The level and the noise of a stretch of runs, in ways that outliers do not move.

The stretches are short, so plain lists are several times faster than arrays.
"""

import math
from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.model.judgement import Effect

MAD_TO_SIGMA = 1.4826
_MEDIAN_ERROR = math.sqrt(math.pi / 2)  # a median's standard error, over a mean's
_Z_95 = 1.96


class Level(Struct, frozen=True):
    value: float  # the median
    noise: float  # the scatter of one run, as a standard deviation
    count: int

    @property
    def error(self) -> float:
        return _MEDIAN_ERROR * self.noise / math.sqrt(self.count)


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    middle = len(ordered) // 2
    return (ordered[middle] + ordered[~middle]) / 2


def level_of(values: Sequence[float]) -> Level:
    centre = median(values)
    return Level(centre, MAD_TO_SIGMA * median([abs(v - centre) for v in values]), len(values))


def effect(before: Sequence[float], after: Sequence[float]) -> Effect | None:
    """The change of the median. None when there is nothing to take a percentage of."""
    old, new = level_of(before), level_of(after)
    if old.value == 0:
        return Effect(0.0, 0.0, 0.0) if new.value == 0 else None
    # A few runs can agree by chance; they are taken to be as noisy as the runs before.
    new = Level(new.value, max(new.noise, old.noise), new.count)
    percent = (new.value - old.value) / abs(old.value) * 100
    error = math.hypot(new.error, old.error * new.value / old.value) / abs(old.value) * 100
    # Student's t for so few runs, by the first term of its expansion.
    margin = error * (_Z_95 + (_Z_95**3 + _Z_95) / (4 * min(old.count, new.count)))
    return Effect(percent, percent - margin, percent + margin) if math.isfinite(margin) else None
