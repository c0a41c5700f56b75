"""The level and the noise of a stretch of runs, in ways that outliers do not move.

The stretches are short, so plain lists are several times faster than arrays.
"""

import math
from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.model.judgement import Effect

OUTLIER_NOISES = 3.0  # a run further than this from its level is an outlier
_MAD_TO_SIGMA = 1.4826
_MEDIAN_ERROR = math.sqrt(math.pi / 2)  # a median's standard error, over a mean's
_Z_95 = 1.96
BASELINE_RUNS = 20
ENOUGH_RUNS = 10  # to know a level by
LONG_RUNS = 60


class RobustLevel(Struct, frozen=True):
    value: float  # the median
    noise: float  # the scatter of one run, as a standard deviation
    count: int


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] / 2 + ordered[~middle] / 2


def level_of(values: Sequence[float]) -> RobustLevel:
    ordered = sorted(values)  # the deviations then come in two runs, which sort at once
    centre = median(ordered)
    return RobustLevel(
        centre, _MAD_TO_SIGMA * median([abs(v - centre) for v in ordered]), len(values)
    )


def shift_error(old: RobustLevel, new: RobustLevel) -> float:
    """The standard error of the difference between two levels."""
    # A few runs can agree by chance; they are taken to be as noisy as the runs before.
    new_noise = max(new.noise, old.noise)
    return _MEDIAN_ERROR * math.hypot(old.noise / old.count**0.5, new_noise / new.count**0.5)


def effect(before: Sequence[float], after: Sequence[float]) -> Effect | None:
    """The change of the median. None when there is nothing to take a percentage of."""
    old, new = level_of(before), level_of(after)
    if old.value == 0:
        return Effect(0.0, 0.0, 0.0) if new.value == 0 else None
    ratio = new.value / old.value
    percent = (new.value - old.value) / abs(old.value) * 100
    # In a ratio, the error of the old level counts in proportion to the new one.
    scaled = RobustLevel(old.value, old.noise * max(abs(ratio), 1), old.count)
    # Student's t for so few runs, by the first term of its expansion.
    quantile = _Z_95 + (_Z_95**3 + _Z_95) / (4 * min(old.count, new.count))
    margin = quantile * shift_error(scaled, new) / abs(old.value) * 100
    if not math.isfinite(abs(percent) + margin):
        return None
    return Effect(percent, percent - margin, percent + margin)


class Baseline(Struct, frozen=True):
    level: RobustLevel
    long_level: RobustLevel  # over more runs, where the level held that long
    home: float  # what to be back at: a level too young to be the usual one does not count
    jump: float  # how far the filed point is above the level

    @property
    def scale(self) -> float:
        """What percentages are taken of."""
        return abs(self.level.value) or abs(self.jump) or 1.0


def baseline_of(values: Sequence[float], held: slice, filed: int) -> Baseline:
    """`held` is the whole stretch for which the level before the filed point held."""
    level = level_of(values[max(held.start, held.stop - BASELINE_RUNS) : held.stop])
    return Baseline(
        level,
        level_of(values[max(held.start, held.stop - LONG_RUNS) : held.stop]),
        min(level.value, median(values[max(0, held.stop - BASELINE_RUNS) : held.stop])),
        values[filed] - level.value,
    )
