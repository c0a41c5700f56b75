"""Is a test back where it was? The bulk close rests on this. Higher values are worse here."""

import math
from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.analysis.changepoints.levels import (
    OUTLIER_NOISES,
    RobustLevel,
    level_of,
    median,
    persistence,
    shift_error,
)

BASELINE_RUNS = 20
ENOUGH_RUNS = 10  # with fewer since the filed point, closing gets stricter
FEWEST_RUNS = 3
LONG_RUNS = 60
# Fractions of the level. Reports are filed at 5%; a little over half of that may remain.
TOLERANCE = 0.0275
# One run counts for no more than this, so that an outlier can neither close nor block.
_LOWEST, _HIGHEST = -0.03, 0.08
_FADE = 0.9  # each run weighs this much of the one after it


class Baseline(Struct, frozen=True):
    level: RobustLevel
    long_level: RobustLevel  # over more runs, where the level held that long
    top: float  # what nine in ten of those runs stayed under
    home: float  # what to be back at: a level too young to be the usual one does not count
    wander: float  # the part of the noise that lasts from run to run, and does not average out
    jump: float  # how far the filed point is above the level

    @property
    def scale(self) -> float:
        """What percentages are taken of."""
        return abs(self.level.value) or abs(self.jump) or 1.0


def baseline_of(values: Sequence[float], held: slice, filed: int) -> Baseline:
    """`held` is the whole stretch for which the level before the filed point held."""
    start = max(held.start, held.stop - BASELINE_RUNS)
    level = level_of(values[start : held.stop])
    earlier = values[max(0, held.stop - LONG_RUNS) : held.stop]
    ordered = sorted(values[max(held.start, held.stop - LONG_RUNS) : held.stop])
    return Baseline(
        level,
        level_of(ordered),
        ordered[len(ordered) * 9 // 10],
        min(level.value, median(earlier[-BASELINE_RUNS:])),
        level.noise * (persistence(earlier) if len(earlier) >= BASELINE_RUNS else 1),
        values[filed] - level.value,
    )


def excess(baseline: Baseline, runs: Sequence[float]) -> float:
    """How far the latest runs may be above the baseline, as a fraction of it."""
    home, scale = baseline.home, baseline.scale
    latest = runs[-ENOUGH_RUNS:]
    total = weights = 0.0
    for value in latest:
        total = total * _FADE + min(max((value - home) / scale, _LOWEST), _HIGHEST)
        weights = weights * _FADE + 1
    fewness = ENOUGH_RUNS / len(latest)
    doubt = baseline.wander * fewness + baseline.level.noise * (math.sqrt(fewness) - 1)
    return total / weights + doubt / scale


def strength(baseline: Baseline, runs: Sequence[float]) -> float:
    """The excess on a scale from 0 to 1."""
    above = max(excess(baseline, runs) - _LOWEST, 0)
    return above / (above + _HIGHEST - _LOWEST)


def is_back(baseline: Baseline, runs: Sequence[float]) -> bool:
    if len(runs) < FEWEST_RUNS or _reaches_new_highs(baseline, runs):
        return False
    tolerance = TOLERANCE * min(len(runs) / ENOUGH_RUNS, 1)
    if baseline.jump > 0:
        # A small filed change has to be gone, not merely small.
        visible = max(baseline.jump / 2, 2 * baseline.level.noise)
        tolerance = min(tolerance, visible / baseline.scale)
    return excess(baseline, runs) < tolerance or _is_back_on_average(baseline, runs)


def _reaches_new_highs(baseline: Baseline, runs: Sequence[float]) -> bool:
    """Low runs cannot outvote many that are higher than the test used to go.

    While the report is young they cannot outvote the latest either, which may begin a level.
    """
    limit = baseline.top + TOLERANCE * baseline.scale
    if len(runs) < BASELINE_RUNS and runs[-1] > limit:
        return True
    recent = runs[-BASELINE_RUNS:]
    return sum(value > limit for value in recent) > max(len(recent), ENOUGH_RUNS) / 3


def _is_back_on_average(baseline: Baseline, runs: Sequence[float]) -> bool:
    """Ten runs cannot place a very noisy test within the tolerance, but many can show no shift."""
    old = baseline.long_level
    if min(len(runs), old.count) < BASELINE_RUNS:
        return False
    if min(runs[-2:]) > old.value + OUTLIER_NOISES * old.noise:
        return False
    stretches = level_of(runs[-LONG_RUNS:]), level_of(runs[-ENOUGH_RUNS:])
    return all(new.value - old.value < 1.5 * shift_error(old, new) for new in stretches)
