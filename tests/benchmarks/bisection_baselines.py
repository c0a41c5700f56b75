"""The two ways of bisecting that ours is compared with. Each returns the positions it blames."""

import math
from collections import defaultdict
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import kolmogorov, ndtr

from tests.benchmarks.bisection_machines import Lab

_ONE_SAMPLE_THRESHOLD = 1.02
_ATTEMPTS = (10, 20, 40, 80, 160)
_DIFFERENT = 0.01
_MOST_BUILDS = 60
_NORMAL_IQR = 1.349


def _buildable_middle(lab: Lab, good: int, bad: int) -> int | None:
    nearest_first = sorted(range(good + 1, bad), key=lambda at: abs(2 * at - good - bad))
    return next((at for at in nearest_first if lab.build(at)), None)


def one_sample(lab: Lab) -> set[int]:
    """Launches each commit once, and calls it bad if it is nearer to the bad end."""

    def measure(position):
        lab.build(position)
        lab.start_round()
        return lab.launch(position)

    good, bad = 0, lab.last
    fast, slow = measure(good), measure(bad)
    if slow < fast * _ONE_SAMPLE_THRESHOLD:
        return set()
    while (middle := _buildable_middle(lab, good, bad)) is not None:
        good, bad = (good, middle) if measure(middle) > (fast + slow) / 2 else (middle, bad)
    return {bad} if bad - good == 1 else set()


def pinpoint(lab: Lab, change: float) -> set[int]:
    """After Chromium's Pinpoint: splits every adjacent pair that differs. It is told the change."""
    values = defaultdict(list)
    wanted = {0: _ATTEMPTS[0], lab.last: _ATTEMPTS[0]}
    blamed = set()
    while any(len(values[at]) < count for at, count in wanted.items()):
        lab.start_round()
        while due := [at for at, count in wanted.items() if len(values[at]) < count]:
            for at in due:
                lab.build(at)
                values[at].append(lab.launch(at))
        blamed = set()
        for good, bad in pairwise(sorted(wanted)):
            verdict = _compare(np.array(values[good]), np.array(values[bad]), change)
            if verdict == "unknown":
                fewer = min(good, bad, key=wanted.get)
                wanted[fewer] = min(2 * len(values[fewer]), _ATTEMPTS[-1])
            elif verdict == "different" and bad - good == 1:
                blamed.add(bad)
            elif verdict == "different" and len(lab.built) < _MOST_BUILDS:
                middle = _buildable_middle(lab, good, bad)
                if middle is not None:
                    wanted[middle] = _ATTEMPTS[0]
    return blamed


def _compare(before, after, change):
    p = _p_value(before, after)
    if p <= _DIFFERENT:
        return "different" if np.median(after) > np.median(before) else "same"
    iqr = max(np.subtract(*np.percentile(side, [75, 25])) for side in (before, after))
    magnitude = min(max(change * np.median(before) / max(iqr, 1e-9), 0.3), 4)
    count = min(len(before), len(after))
    return "same" if p > _high_threshold(round(magnitude, 1), count) else "unknown"


def _p_value(before, after):
    """The smaller of the Mann-Whitney and Kolmogorov-Smirnov p-values, both asymptotic."""
    m, n = len(before), len(after)
    u = np.sign(after[:, None] - before).sum() / 2
    mann_whitney = 2 * ndtr(-max(abs(u) - 0.5, 0) / math.sqrt(m * n * (m + n + 1) / 12))
    pooled = np.concatenate([before, after])
    first, second = (np.searchsorted(np.sort(side), pooled, "right") for side in (before, after))
    size = math.sqrt(m * n / (m + n))
    distance = np.abs(first / m - second / n).max()
    return min(mann_whitney, kolmogorov((size + 0.12 + 0.11 / size) * distance))


@cache
def _high_threshold(magnitude, count):
    """The p-value that a real change of this many IQRs exceeds once in a hundred times."""
    draws = np.random.default_rng(0).normal(size=(500, 2, count))
    shifted = [_p_value(before, after + magnitude * _NORMAL_IQR) for before, after in draws]
    return np.percentile(shifted, 99)
