"""Where in a span its step probably lies. This steers the search; it never blames."""

from itertools import product
from statistics import median

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from perftriage.core.lab.search.model import Problem, Span
from perftriage.core.lab.search.rank_test import Comparison
from perftriage.core.lab.search.samples import Batch, Floats, Samples

_TRUST_IN_RANKING = 0.5
_TRUST_IN_HINT = 0.9
_LEAST_NOISE = 1 / 12  # of the step; so that no single run is ever decisive

# The conditions under which the samples may have been taken, each with its prior weight.
_STEP_ERRORS = {-1.2: 0.3, 0.0: 0.4, 1.2: 0.3}  # the true step, in the comparison's standard errors
_NOISE_FACTORS = {0.8: 0.5, 1.4: 0.5}  # times the comparison's noise
_DISTURBED_SHARES = {0.02: 0.6, 0.25: 0.4}  # of runs: outliers, or a second mode
_DRIFTS = {0.0: 0.85, 0.3: 0.12, 1.0: 0.03}  # of the machine per run, times the noise
_CONDITIONS = (_STEP_ERRORS, _NOISE_FACTORS, _DISTURBED_SHARES, _DRIFTS)
_STEP_ERROR, _NOISE_FACTOR, _DISTURBED, _DRIFT = np.array(list(product(*_CONDITIONS))).T
_LOG_WEIGHT = np.log(list(product(*(weights.values() for weights in _CONDITIONS)))).sum(axis=1)


class Posterior(Struct, frozen=True):
    probabilities: Floats  # by position: that the step is there
    drifting: bool

    def likely_span(self, mass: float) -> Span:
        below = np.cumsum(self.probabilities)
        first, last = np.searchsorted(below, [(1 - mass) / 2, (1 + mass) / 2])
        return int(first) - 1, int(last)


def prior(problem: Problem) -> Floats:
    """Guesses leave some weight on every commit, so that samples can overrule them."""
    weights = np.full(problem.last + 1, 1 / problem.last)
    weights[0] = 0
    ranked = np.array([0.0] + [problem.prior.get(at, 0.0) for at in range(1, problem.last + 1)])
    ranked = np.where(np.isfinite(ranked) & (ranked > 0), ranked, 0.0)
    weights = _blend(weights, ranked, _TRUST_IN_RANKING)
    if problem.hint is not None:
        positions = np.arange(problem.last + 1)
        hinted = weights * ((problem.hint[0] < positions) & (positions <= problem.hint[1]))
        weights = _blend(weights, hinted, _TRUST_IN_HINT)
    return weights


def _blend(weights: Floats, guess: Floats, trust: float) -> Floats:
    total = float(guess.sum())
    return (1 - trust) * weights + trust * guess / total if total else weights


def relative_noise(comparison: Comparison) -> float:
    """The noise of a run, as a multiple of the step."""
    return max(comparison.noise / comparison.rise, _LEAST_NOISE)


def locate(problem: Problem, samples: Samples, span: Span, comparison: Comparison) -> Posterior:
    """The posterior of a single step in a span whose later end has lost its comparison."""
    good, bad = span
    measured = np.array(sorted(at for at in samples.by_position if good <= at <= bad))
    # The samples cannot tell apart the commits between two measured ones.
    fit = _log_likelihoods(samples.batches, span, comparison, first_bad=measured[1:]) + _LOG_WEIGHT
    likelihood = np.exp(fit - fit.max())
    weights = prior(problem)[good + 1 : bad + 1]
    joint = np.repeat(likelihood, np.diff(measured), axis=0) * weights[:, None]
    joint /= joint.sum()
    probabilities = np.zeros(problem.last + 1)
    probabilities[good + 1 : bad + 1] = joint.sum(axis=1)
    return Posterior(probabilities, drifting=bool(joint[:, _DRIFT > 0].sum() > 0.3))


def _log_likelihoods(
    batches: list[Batch], span: Span, comparison: Comparison, first_bad: NDArray[np.int64]
) -> Floats:
    """Replays the runs for each place of the step (rows) and each condition (columns)."""
    step = 1 + _STEP_ERROR * min(max(comparison.error / comparison.rise, 0.03), 0.5)
    variance = (relative_noise(comparison) * _NOISE_FACTOR) ** 2
    total = np.zeros((len(first_bad), len(step)))
    machines: dict[str, _Machine] = {}
    for batch in batches:
        runs = [(at, level) for at, level in batch.runs if span[0] <= at <= span[1]]
        if not runs:
            continue
        positions, levels = np.array(runs).T
        is_bad = positions[:, None] >= first_bad
        # With the step taken out, what remains is the machine's own level, and noise.
        remains = (levels / comparison.rise)[:, None, None] - is_bad[:, :, None] * step
        if batch.machine not in machines:
            start = [median(column) for column in (levels / comparison.rise - is_bad.T).tolist()]
            middle = np.array(start)[:, None] + is_bad.mean(axis=0)[:, None] * (1 - step)
            machines[batch.machine] = _Machine(middle, variance)
        for remainder in remains:
            total += np.log(machines[batch.machine].observe(remainder))
    return total


class _Machine:
    """Follows one machine's level: a Kalman filter that disturbed runs do not move."""

    def __init__(self, level: Floats, noise_variance: Floats) -> None:
        self._level = level
        self._doubt = noise_variance  # the variance of the level
        self._noise = noise_variance
        self._drift = noise_variance * _DRIFT**2

    def observe(self, value: Floats) -> Floats:
        """Takes in a run, and returns the density that it had."""
        doubt = self._doubt + self._drift
        spread = doubt + self._noise
        surprise = value - self._level
        usual = _USUAL_PEAK * np.exp(surprise * surprise / (-2 * spread)) / np.sqrt(spread)
        # Disturbances mostly slow a run down, by an amount that may well mimic the step.
        density = usual + _DISTURBED_PEAK / (1 + (surprise - 0.8) ** 2)
        gain = usual / density * doubt / spread
        self._level = self._level + gain * surprise
        self._doubt = doubt - gain * doubt
        return np.asarray(density)


_USUAL_PEAK = (1 - _DISTURBED) / np.sqrt(2 * np.pi)
_DISTURBED_PEAK = _DISTURBED / np.pi
