"""Samples on one scale, where more is worse and equal ratios are equal distances."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean, median

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from perftriage.core.lab.search.model import Problem, Sample

Floats = NDArray[np.float64]

_LARGEST_LOG = 700.0  # exp() overflows beyond it
_GAPS_FOR_A_QUARTILE, _LEEWAY = 20, 1.5
_COLD_SPREADS = 2.5  # by which a first run must exceed the later ones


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
        self.launched = {sample.position for sample in usable}
        usable = self._without_cold_probes(usable)
        batches: dict[tuple[int, str], Batch] = {}
        for sample in usable:
            key = sample.round, sample.machine
            if key not in batches:
                batches[key] = Batch(sample.machine, [], {})
            level = self._level(sample.value)
            batches[key].runs.append((sample.position, level))
            batches[key].levels.setdefault(sample.position, []).append(level)
        self.with_outside = list(batches.values())
        # All else speaks of the range alone.
        self.batches = [own for one in self.with_outside if (own := _within(one, problem)).runs]
        self.by_position: dict[int, list[float]] = {}
        for batch in self.batches:
            for at, levels in batch.levels.items():
                self.by_position.setdefault(at, []).extend(levels)

    def runs_of(self, position: int) -> int:
        return sum(len(batch.levels.get(position, ())) for batch in self.with_outside)

    @cached_property
    def heights(self) -> dict[int, float]:
        """Each position's level, with the rounds brought into line by the commits they share.

        It is good only for choosing what to measure.
        """
        pooled: dict[int, list[float]] = defaultdict(list)
        offset = 0.0
        for batch in self.batches:
            shared = batch.levels.keys() & pooled.keys()
            if len(shared) > 1:
                offset = fmean(median(batch.levels[at]) - median(pooled[at]) for at in shared)
            for at, level in batch.runs:
                pooled[at].append(level - offset)
        return {at: median(levels) for at, levels in pooled.items()}

    @cached_property
    def scatter(self) -> float:
        """The standard deviation of a commit's runs across rounds, so with the machine's drift."""
        repeated = [np.array(levels) for levels in self.by_position.values() if len(levels) > 1]
        squares = sum(float(np.square(levels - levels.mean()).sum()) for levels in repeated)
        return math.sqrt(squares / max(sum(len(levels) - 1 for levels in repeated), 1))

    def _without_cold_probes(self, samples: list[Sample]) -> list[Sample]:
        """If both ends' first runs were far the slowest, a probe's first run is not to be trusted.

        A checkout that was warmed by one test can still be cold for another.
        """
        opening: dict[int, list[float]] = defaultdict(list)
        for sample in samples:
            if sample.round == samples[0].round:
                opening[sample.position].append(self._level(sample.value))
        if len(opening) != 2 or not all(map(_starts_cold, opening.values())):
            return samples
        firsts = {sample.position: sample for sample in reversed(samples)}
        return [s for s in samples if s.position in opening or s is not firsts[s.position]]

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


def noise_of(gaps: Sequence[float]) -> float:
    """A run's standard deviation, outliers aside, from the gaps between runs of one build.

    Once a third of the runs are disturbed, so are most gaps, and only the smallest still tell.
    """
    usual = 1.05 * median(gaps)
    if len(gaps) < _GAPS_FOR_A_QUARTILE:
        return usual
    of_smallest = 2.22 * sorted(gaps)[len(gaps) // 4]
    return min(usual, _LEEWAY * of_smallest) or usual


def _within(batch: Batch, problem: Problem) -> Batch:
    levels = {at: own for at, own in batch.levels.items() if 0 <= at <= problem.last}
    return Batch(batch.machine, [run for run in batch.runs if run[0] in levels], levels)


def _starts_cold(levels: list[float]) -> bool:
    first, *rest = levels
    return len(rest) > 2 and first - max(rest) > _COLD_SPREADS * (max(rest) - min(rest))


def _unit(samples: Sequence[Sample]) -> float:
    first = min(sample.position for sample in samples if sample.position >= 0)
    typical = median(sample.value for sample in samples if sample.position == first)
    return abs(typical) or max(abs(sample.value) for sample in samples) or 1.0
