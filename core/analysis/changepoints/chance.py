"""The chance of a lasting change: a logistic model. Higher values are the filed direction.

Heights are above the old level, in units of the least change that counts, which is usually 5%.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import mul, sub
from typing import NamedTuple

from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS, ENOUGH_RUNS, median

PAST_RUNS = 40
LATER_RUNS = 30
FULL_RISK_RUNS = 12
_YOUNGEST_RUNS = 5  # up to here, scatter counts in full against a close
_QUIET = 0.75  # the scatter, as a height, that three runs can see a step through
_FADE = 0.9  # each run weighs this much of the one after it
_SHIFTS = (1, 1.5, 2.2, 3.3, 5, 8)  # the steps that are tried, besides the one that is seen
_RUNS_TO_SIZE = 8
_DOUBLING = 20  # the height of twice the level


class Features(NamedTuple):
    constant: float
    height: float  # the mean of the latest runs, each capped so that no outlier decides
    fit: float  # how much better they fit the past runs shifted up, than the past runs as they were
    stands: float  # 1 if the fitted levels show a step that stands, or modes that moved
    fewness: float  # 1 with one run to go by, and nearly 0 with ten
    length: float  # 0 up to ten runs, and 1 from thirty
    long_height: float  # the median of all those runs, counting as much as `length`


# Printed by `python -m tests.benchmarks.fit_chance`.
WEIGHTS = Features(
    constant=-3.75,
    height=2.71,
    fit=0.56,
    stands=0.86,
    fewness=-0.81,
    length=-1.81,
    long_height=3.02,
)


def chance_of(features: Features) -> float:
    log_odds: float = sum(map(mul, WEIGHTS, features))
    return 1 / (1 + math.exp(-log_odds))


def allowed_chance(risk: float, points: int, scatter: float = 0.0) -> float:
    """The chance under which a test is closable, `points` runs from the filed one on.

    Labs differ most in what their first few runs mean, so a young report gets a share of the risk.
    It gets less the more its runs scatter, because a few of them can then be low by luck.
    """
    youth = _within((FULL_RISK_RUNS - points) / (FULL_RISK_RUNS - _YOUNGEST_RUNS), 0, 1)
    return risk * min(points / FULL_RISK_RUNS, 1) / math.pow(max(scatter / _QUIET, 1), youth)


def features_of(past: Sequence[float], later: Sequence[float], stands: bool) -> Features:
    """Both are heights: of the runs before the change, and of the runs that speak for today."""
    latest = later[-ENOUGH_RUNS:]
    fades = [_FADE**age for age in reversed(range(len(latest)))]
    capped = [_within(height, -0.3, 1.4) for height in latest]
    length = (len(later) - len(latest)) / (LATER_RUNS - ENOUGH_RUNS)
    return Features(
        constant=1,
        height=sum(map(mul, fades, capped)) / sum(fades),
        fit=math.asinh(_log_odds_of_shift(_as_ratios(past), _as_ratios(latest)) / 2),
        stands=stands,
        fewness=1 / len(latest),
        length=length,
        long_height=length * _within(median(later), -0.3, 1.4),
    )


def is_plainly_above(
    past: Sequence[float], later: Sequence[float], last_few: Sequence[float]
) -> bool:
    """Whether the heights show a raised level by any simple reading."""
    latest, ordered = sorted(later[-ENOUGH_RUNS:]), sorted(later)
    # Among many runs, ten high ones that are mixed with low ones are only a bad patch.
    bad_patch = len(later) >= BASELINE_RUNS and latest[len(latest) // 4] < 0.5
    far_above = median(latest) > 1.5 and not bad_patch
    seldom_back = median(ordered) > 1 and ordered[len(ordered) // 8] > 0.5
    new_highs = min(last_few[-2:]) > max(past) + 1
    still_up = min(last_few) > 1 or min(last_few[-3:]) > 2
    return still_up or far_above or seldom_back or new_highs


def _log_odds_of_shift(past: Sequence[float], latest: Sequence[float]) -> float:
    """A run is as likely as the share of past runs near it, so modes and outliers are expected."""
    moves: list[float] = [*map(abs, map(sub, past[1:], past))]
    near = 0.15 + 0.4 * min(median(moves or [0]), 2)
    ordered, far, seldom = sorted(past), 2.5 * near, 0.03 * len(past)
    lowest, highest = min(latest), max(latest)

    def log_likelihood(shift: float) -> float:
        if highest - shift < ordered[0] - far or lowest - shift > ordered[-1] + far:
            return len(latest) * math.log(seldom)  # no run is near any past one
        likelihood = 1.0
        for run in latest:
            at = run - shift
            close = bisect_right(ordered, at + near) - bisect_left(ordered, at - near)
            about = bisect_right(ordered, at + far) - bisect_left(ordered, at - far)
            likelihood *= close + about / 3 + seldom
        return math.log(likelihood)

    # A quiet step can fall between the others. With few runs, this one would flatter any bad patch.
    seen = max(median(latest), _SHIFTS[0 if len(latest) >= _RUNS_TO_SIZE else -1])
    shifts, unmoved = (*_SHIFTS, seen), log_likelihood(0)
    return math.log(sum(math.exp(log_likelihood(s) - unmoved) for s in shifts) / len(shifts))


def _as_ratios(heights: Sequence[float]) -> list[float]:
    """Noise grows with the level, so large heights are compared on a logarithmic scale."""
    return [h if h < 0 else _DOUBLING * math.log1p(h / _DOUBLING) for h in heights]


def _within(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
