"""Samples on one scale, where more is worse and equal ratios are equal distances."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from perftriage.core.lab.search.model import Problem, Sample

Floats = NDArray[np.float64]

_LARGEST_LOG = 700.0  # exp() overflows beyond it


class Batch(Struct, frozen=True):
    """What one round measured on one machine."""

    machine: str
    runs: list[tuple[int, float]]  # position and level, in order
    levels: dict[int, list[float]]  # the same, by position


class Samples:
    """Levels are logarithms; or, if any value is zero or less, multiples of the good end's."""

    def __init__(self, problem: Problem, samples: Sequence[Sample]) -> None:
        usable = [
            sample
            for sample in samples
            if sample.position not in problem.unmeasurable and math.isfinite(sample.value)
        ]
        self._sign = -1.0 if problem.higher_is_better else 1.0
        self._unit = None if all(sample.value > 0 for sample in usable) else _unit(usable)
        self.by_position: dict[int, list[float]] = defaultdict(list)
        batches: dict[tuple[int, str], Batch] = {}
        for sample in usable:
            key = sample.round, sample.machine
            if key not in batches:
                batches[key] = Batch(sample.machine, [], {})
            level = self._level(sample.value)
            batches[key].runs.append((sample.position, level))
            batches[key].levels.setdefault(sample.position, []).append(level)
            self.by_position[sample.position].append(level)
        self.by_position = dict(self.by_position)
        self.batches = list(batches.values())

    def _level(self, value: float) -> float:
        return self._sign * (math.log(value) if self._unit is None else value / self._unit)

    def worsening(self, percent: float) -> float:
        """The rise in level of a change for the worse by this many percent."""
        fraction = abs(percent) / 100
        if self._unit is not None:
            return fraction
        return math.log1p(fraction) if self._sign > 0 else -math.log1p(-min(fraction, 0.999))

    def percent(self, rise: float, since: int) -> float | None:
        """A rise in level as a change of the value at a position. None if that value is zero."""
        if self._unit is None:
            return 100 * math.expm1(min(self._sign * rise, _LARGEST_LOG))
        base = abs(median(self.by_position[since]))
        return 100 * self._sign * rise / base + 0.0 if base else None


def _unit(samples: Sequence[Sample]) -> float:
    first = min(sample.position for sample in samples)
    typical = median(sample.value for sample in samples if sample.position == first)
    return abs(typical) or max(abs(sample.value) for sample in samples) or 1.0
