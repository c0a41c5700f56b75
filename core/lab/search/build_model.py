"""Where the level of the builds steps up for good, given that each has an offset of its own.

More runs of two builds only measure their offsets better. So here a build is one observation, of a
level that now and then jumps: a hidden Markov model on a grid of levels. How much builds differ is
learnt along with the jumps, starting from the history's scatter.
"""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct

from perftriage.core.lab.search.build_heights import Height, Heights
from perftriage.core.lab.search.model import Problem, Span
from perftriage.core.lab.search.samples import Floats

_CELLS = 64
_REACH = 3.0  # a build that lies further outside the ends' levels is taken to lie this far
_UNSEEN_SLIPS = 3  # the weight of any disturbance, beside those that were seen
_LEAST_RISE = 0.33  # of a step, for a jump to count as that step

# The spread of builds is lognormal, unless they are alike.
_ALIKE = 0.5
_USUAL_SPREAD, _USUAL_DOUBT = 0.012, 0.8
_TRUST_IN_HISTORY, _HISTORY_DOUBT = 0.6, 0.6  # it ran on another machine, and holds run noise too
_TWO_MODES = 0.15  # the share of cases in which a few builds lie apart, and the rest are alike

# A range is quiet, or busy with changes that undo one another, or it creeps.
_KINDS = np.array([0.98, 0.015, 0.005])
_JUMPS = np.array([0.15, 1.5, 0.15])  # in a range, besides the one that is sought
_MOST_JUMPS = np.array([0.01, 0.1, 0.01])  # at one commit
_JUMPS_OUTSIDE = np.array([0.03, 0.1, 0.03])
_CREEP_COMMITS = 14

_SPREADS = 0.8 * 1.45 ** np.arange(10)  # in cells
_RISES = np.arange(1.0 - _CELLS, _CELLS)


def _matrix(by_rise: Floats) -> Floats:
    """Lays out what holds for each rise, from the row's cell to the column's."""
    windows = np.lib.stride_tricks.sliding_window_view(by_rise, _CELLS, axis=-1)
    return np.ascontiguousarray(windows[..., ::-1, :])


def _bell(distance: Floats, width: float) -> Floats:
    squares = np.minimum((distance / width) ** 2, 100)  # tinier numbers are slow to multiply
    return np.asarray(np.exp(-squares / 2) / (width * math.sqrt(2 * math.pi)))


def _offset_kernels() -> Floats:
    """The chance of each offset: for builds that are alike, spread out, or in two modes."""
    rises, blur = _RISES, 0.6
    spread = [0.95 * _bell(rises, one) + 0.05 * _bell(rises, 2 * one) for one in _SPREADS]
    modes = [
        0.7 * _bell(rises, max(blur, one / 5)) + 0.15 * _bell(abs(rises) - 2 * one, blur + one / 3)
        for one in _SPREADS
    ]
    return _matrix(np.array([_bell(rises, blur), *spread, *modes]))


_KERNELS = _offset_kernels()
_KERNEL_SPREADS = np.array([0.0, *_SPREADS, *_SPREADS])


def _left_to_builds(scatter: float, noise: float) -> float:
    """The share of the history's variance that the noise of runs does not explain."""
    return max(1 - (noise / scatter) ** 2, 0.1)


def expected_spread(scatter: float | None, noise: float) -> float:
    """How much builds may differ, where too few were measured to learn it from them."""
    return scatter * math.sqrt(_left_to_builds(scatter, noise)) if scatter else _USUAL_SPREAD


class Places(Struct, frozen=True):
    chances: dict[Span, float]  # that a lasting step lies between two measured builds of the range
    spreads: Floats  # how much builds may differ, as standard deviations of their levels
    weights: Floats  # the chance of each

    @property
    def spread(self) -> float:
        return float(self.spreads @ self.weights)

    def chance_of_spread(self, least: float) -> float:
        return float(self.weights[self.spreads >= least].sum())


class BuildModel:
    """`unit` is the rise between the ends, and `scatter` that of the history's points."""

    def __init__(
        self, problem: Problem, heights: Heights, ends: Span, unit: float, scatter: float | None
    ) -> None:
        self.heights = heights
        self._problem, self._ends, self._unit = problem, ends, unit
        start = heights.builds[ends[0]].level
        self._levels = {
            at: min(max(build.level, start - _REACH), start + 1 + _REACH)
            for at, build in heights.builds.items()
        }
        low, high = min(self._levels.values()), max(self._levels.values())
        margin = 0.25 * max(high - low, 1) + min(heights.noise, 1)
        self._grid = np.linspace(low - margin, high + margin, _CELLS)
        self._cell = float(self._grid[1] - self._grid[0])
        self._gaps = list(pairwise(heights.builds))
        self._prior = _KINDS[:, None] * self._spread_prior(scatter)
        runs = np.array([self._likelihood(*build) for build in heights.builds.items()])
        self._seen = (_KERNELS @ runs.T).transpose(2, 0, 1) + 1e-12  # by build, kernel and level
        self._places: dict[float, Places] = {}

    def places(self, step: Span | None = None) -> Places:
        """Of a step that is about as large as this one, or as the change between the ends."""
        rise = self._levels[step[1]] - self._levels[step[0]] if step else 1.0
        if rise not in self._places:
            self._places[rise] = self._locate(max(rise, 2 * self._cell))
        return self._places[rise]

    def _locate(self, rise: float) -> Places:
        least = _LEAST_RISE * min(rise, 1.0) / self._cell
        is_step, undoes = least <= _RISES, rise / self._cell - least < -_RISES
        forward, scales = self._forward
        backward, found = np.ones_like(forward[0]), {}
        for index, gap in reversed(list(enumerate(self._gaps))):
            jumps, moves = self._moves[index]
            later = backward * self._seen[index + 1] / scales[index + 1][..., None]
            if self._ends[0] <= gap[0] and gap[1] <= self._ends[1]:
                found[gap] = (forward[index] @ _matrix(jumps * is_step) * later).sum(axis=2)
                moves = moves - jumps * undoes
            backward = later @ _matrix(moves[:, ::-1])
        # One step is as likely as none. Only further ones are as rare as `_JUMPS` says.
        boost = (2 / (self._problem.last * self._rates))[:, None]
        some = np.minimum(sum(found.values()), 1)
        fit = np.log(scales).sum(axis=0)
        weights = self._prior * np.exp(fit - fit.max())
        total = weights * (1 - some + boost * some)
        chances = {gap: float((weights * boost * found[gap]).sum() / total.sum()) for gap in found}
        spreads = _KERNEL_SPREADS * self._cell * self._unit
        return Places(dict(sorted(chances.items())), spreads, total.sum(axis=0) / total.sum())

    @cached_property
    def _forward(self) -> tuple[list[Floats], Floats]:
        """Each build's level given the builds up to it, by kind and kernel; and how well it fit."""
        levels: list[Floats] = []
        scales = []
        for seen, moves in zip(self._seen, [None, *self._moves], strict=True):
            anywhere = np.ones((len(_KINDS), 1, 1))
            expected = anywhere if moves is None else levels[-1] @ _matrix(moves[1])
            scales.append((expected * seen).sum(axis=2))
            levels.append(expected * seen / scales[-1][..., None])
        return levels, np.array(scales)

    @property
    def _rates(self) -> Floats:
        return np.asarray(np.minimum(_JUMPS / self._problem.last, _MOST_JUMPS))

    @cached_property
    def _moves(self) -> list[Floats]:
        """For each gap and kind of range: the chance of each rise by a jump, and by any means."""
        sizes, stay = abs(_RISES) * self._cell, _RISES == 0
        anyhow = self._cell / (2 * (1 + sizes / 2) ** 3)
        alike = self._cell * _bell(sizes - 1, max(0.1, self._cell)) / 2
        shapes, moves = np.array([anyhow, (anyhow + alike) / 2, anyhow]), []
        for good, bad in self._gaps:
            is_inside = good >= 0 and bad <= self._problem.last
            still = (1 - (self._rates if is_inside else _JUMPS_OUTSIDE)[:, None]) ** (bad - good)
            jumps = (1 - still) * shapes
            jumps += self._undoing((good, bad)) * (_RISES < 0) * (anyhow + alike)
            slope = (_RISES >= 0) * _bell(sizes, (bad - good) / _CREEP_COMMITS)
            creep = 0.3 * stay + 0.7 * slope / slope.sum()
            moves.append(np.array([jumps, jumps + still * np.array([stay, stay, creep])]))
        return moves

    def _undoing(self, gap: Span) -> float:
        """How strongly the repository suggests that a step is taken back here."""
        weights = (w for later in self._problem.rewrites.values() for w in later.items())
        return max((weight for at, weight in weights if gap[0] < at <= gap[1]), default=0.0) / 2

    def _likelihood(self, at: int, build: Height) -> Floats:
        """Of a build's runs, for each level that it may have. Disturbances mostly slow a run."""
        noise, share = max(1.1 * self.heights.noise, self._cell / 2), self.heights.disturbed
        surprises = (build.runs + self._levels[at] - build.level)[:, None] - self._grid
        width = max(1.0, 2 * noise)
        disturbed = 1 / (math.pi * width * (1 + (surprises / width - 0.8) ** 2))
        if len(slips := self.heights.slips):  # runs may have a second mode
            seen = _bell(surprises[..., None] - slips, noise).sum(axis=2)
            disturbed = (_UNSEEN_SLIPS * disturbed + seen) / (_UNSEEN_SLIPS + len(slips))
        fit = np.log((1 - share) * _bell(surprises, noise) + share * disturbed).sum(axis=0)
        likelihood = np.exp(np.maximum(fit - fit.max(), -50))
        if build.drift_error:
            likelihood = likelihood @ _matrix(_bell(_RISES * self._cell, build.drift_error))
        return np.asarray(likelihood / likelihood.max())

    def _spread_prior(self, scatter: float | None) -> Floats:
        def chances(typical: float, doubt: float, alike: float) -> Floats:
            edges = _SPREADS / 1.2 * self._cell * self._unit
            above = [math.erfc(math.log(edge / typical) / doubt / 2**0.5) / 2 for edge in edges]
            bins = (1 - alike) * -np.diff([*above, 0.0])
            return np.array([1 - bins.sum(), *(1 - _TWO_MODES) * bins, *_TWO_MODES * bins])

        usual = chances(_USUAL_SPREAD, _USUAL_DOUBT, _ALIKE)
        if not scatter:
            return usual + 1e-12
        unexplained = _left_to_builds(scatter, self.heights.noise * self._unit)
        own = chances(scatter * math.sqrt(unexplained), _HISTORY_DOUBT, 1 - 0.9 * unexplained)
        return _TRUST_IN_HISTORY * own + (1 - _TRUST_IN_HISTORY) * usual + 1e-12
