"""How high each build lies, with the machine's drift between rounds taken out.

The unit is the change between the ends.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median

import numpy as np
from msgspec import Struct

from perftriage.core.lab.search.samples import Batch, Floats, noise_of

_LEAST_NOISE = 1 / 50
_FARTHEST = 1e3
_UNKNOWN = 1e4  # the variance of what only the runs can tell
# How the machine wanders with each run, and jumps with each round, times the noise; with priors.
_DRIFTS = {(0.0, 0.0): 0.85, (0.3, 0.0): 0.09, (1.0, 0.0): 0.03, (0.0, 4.0): 0.03}
_OF_MEDIAN = 1.3  # the variance of a median of a few runs, over their mean's
_Z_DISTURBED = 3.0
_SLIPS_KEPT = 8
_DISTURBED_ODDS = 0.04


class _Group(Struct, frozen=True):
    """One build's runs in one round."""

    position: int
    time: float  # in runs
    machine: str
    runs: list[float]


class Height(Struct, frozen=True):
    runs: Floats
    level: float
    drift_error: float  # what is not known of the machine's speed when it ran


class Heights(Struct, frozen=True):
    builds: dict[int, Height]  # by position, in order
    noise: float  # of a run
    disturbed: float  # the share of runs that lie far from their build's others
    slips: Floats  # by how much some of them did
    drifting: bool
    repeats: int  # how often a build ran again in a later round, which is what shows drift

    @property
    def run_error(self) -> float:
        """The noise of a run, and more where runs are often disturbed."""
        return math.sqrt(self.noise**2 + max(self.disturbed - _DISTURBED_ODDS, 0))

    def error(self, at: int) -> float:
        build = self.builds[at]
        return math.hypot(self.run_error / math.sqrt(len(build.runs)), build.drift_error)


def measure_heights(batches: Sequence[Batch], good: int, unit: float) -> Heights:
    origin = next(median(batch.levels[good]) for batch in batches if good in batch.levels)
    groups, clock = [], 0
    for batch in batches:
        for at, levels in batch.levels.items():
            runs = [min(max((one - origin) / unit, -_FARTHEST), _FARTHEST) for one in levels]
            groups.append(_Group(at, clock + len(batch.runs) / 2, batch.machine, runs))
        clock += len(batch.runs)
    gaps = [abs(a - b) for group in groups for a, b in combinations(group.runs, 2)]
    noise = max(noise_of(gaps), _LEAST_NOISE)
    # A disturbed run lies far from its fellows, whichever of a pair it is.
    slips = sorted(gap for gap in gaps if gap > _Z_DISTURBED * noise)
    apart = (len(slips) + 1) / (len(gaps) + 10) / 2
    speeds, errors = _fit_drift(groups, noise, max(apart, _DISTURBED_ODDS))
    pooled: dict[int, list[float]] = defaultdict(list)
    for group, speed in zip(groups, speeds, strict=True):
        pooled[group.position] += [run - speed for run in group.runs]
    builds = {
        at: Height(np.array(runs), median(runs), errors.get(at, 0.0))
        for at, runs in sorted(pooled.items())
    }
    strays = [
        abs(run - builds[at].level) > _Z_DISTURBED * noise
        for at, runs in pooled.items()
        if len(runs) > 1
        for run in runs
    ]
    disturbed = max((sum(strays) + 0.4) / (len(strays) + 10), apart)
    some = np.array(slips[:: 1 + len(slips) // _SLIPS_KEPT])
    return Heights(builds, noise, disturbed, some, bool(errors), len(groups) - len(builds))


def _fit_drift(
    groups: list[_Group], noise: float, disturbed: float
) -> tuple[list[float], dict[int, float]]:
    """The machine's level for each group; and if it moves, the error that each build has from it.

    That shows only where one build ran in several rounds.
    """
    positions = sorted({group.position for group in groups})
    is_of = np.array([[group.position == at for group in groups] for at in positions], dtype=float)
    time, machine = np.array([g.time for g in groups]), np.array([g.machine for g in groups])
    levels = np.array([median(group.runs) for group in groups])
    counts = np.array([len(group.runs) for group in groups])
    scatters = np.array(
        [
            fmean((run - level) ** 2 for run in group.runs)
            for group, level in zip(groups, levels.tolist(), strict=True)
        ]
    )
    same_machine, of_builds = machine[:, None] == machine, _UNKNOWN * is_of.T @ is_of
    variances = _OF_MEDIAN * np.maximum(noise**2, scatters) / counts
    fits, width = [], math.hypot(1, _Z_DISTURBED * noise)
    for (wander, jump), weight in _DRIFTS.items():
        moves = wander**2 * np.minimum(time[:, None], time) + jump**2 * (time[:, None] == time)
        walk = same_machine * (_UNKNOWN + noise**2 * moves)
        inverse = np.linalg.inv(of_builds + walk + np.diag(variances))
        fit = math.log(weight)
        for _ in range(2 + len(groups) // 3):
            surprises = abs(inverse @ levels) / np.sqrt(inverse.diagonal())
            if surprises[worst := int(surprises.argmax())] < _Z_DISTURBED:
                break
            # Most of that group's runs were disturbed, so its variance grows (Sherman-Morrison).
            column = inverse[worst]
            inverse = inverse - np.outer(column, column) / (1 / width**2 + column[worst])
            fit += math.log(2 * disturbed) * (counts[worst] + 1) / 2
        fit += (np.linalg.slogdet(inverse)[1] - levels @ inverse @ levels) / 2
        fits.append((fit, wander + jump, walk, inverse))
    _, drift, walk, inverse = max(fits, key=lambda one: one[0])
    if not drift and same_machine.all():
        return [0.0] * len(groups), {}
    # Only differences matter, so each build is set against the one that ran most.
    runs = is_of @ counts
    base = int(runs.argmax())
    against = _UNKNOWN * (is_of - is_of[base])
    doubts = 2 * _UNKNOWN - (against @ inverse * against).sum(axis=1)
    doubts -= _OF_MEDIAN * noise**2 * (1 / runs + 1 / runs[base])
    doubts[base] = 0
    errors = np.sqrt(np.maximum(doubts, 0)).tolist()
    return (walk @ inverse @ levels).tolist(), dict(zip(positions, errors, strict=True))
