"""What share of a regression a fix takes back.

The regression's ends, the fix and the commit that it starts from are run in the same rounds. So
neither the machine's speed nor what was merged in between counts for the fix. Each is built once,
and a build has an offset of its own, which the intervals allow for.
"""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe, Round
from perftriage.core.lab.search.build_model import expected_spread
from perftriage.core.lab.search.direction import in_own_terms
from perftriage.core.lab.search.model import Problem, Sample
from perftriage.core.lab.search.rank_test import Comparison
from perftriage.core.lab.search.results import unmeasurable
from perftriage.core.lab.search.samples import Samples
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.fix import FIX_PASSES, Fix, Recovery, Share
from perftriage.core.model.job import JobKind, Outcome, Request, Result, Run
from perftriage.core.model.judgement import Effect, with_interval

_ROUND = "round"
_ODDS = 20  # that the regression is there
_WIDEST = 0.2  # an interval of the share that needs no more runs
_FEWEST_IN_ROUND = 2
_Z = 1.96


def commits_of(regression: CommitRange, fix: Fix) -> list[str]:
    ends = (regression.baseline, regression.compare, fix.range.baseline, fix.range.compare)
    return list(dict.fromkeys(ends))


def measure_fix(request: Request, recipe: Recipe, host: Host, observer: JobObserver) -> Result:
    """Runs rounds until the share is known well, or the budget is spent."""
    assert request.fix
    shas = commits_of(request.range, request.fix)
    passes = max(FIX_PASSES, math.ceil(host.min_round / len(shas)))
    scatter = observer.record.job_commits().scatter_percent
    current = observer.recall(_ROUND, Round) or Round(-1, ())
    while True:
        observer.check()
        if skipped := unmeasurable(observer.builds, observer.runs):
            sha, why = next(iter(skipped.items()))
            return Result(Outcome.FAILED, f"At {short_sha(sha)}, {why}.")
        done = {run.position for run in observer.runs if run.round == current.number}
        if left := tuple(launch for launch in current.launches if launch[0] not in done):
            observer.expect(len(left), len({*shas} - {*host.built(recipe)}))
            host.measure(recipe, replace(current, launches=left))
            continue
        result = conclude(in_own_terms(request, observer.runs), observer.runs, scatter)
        budget = observer.record.budget()
        affordable = min(passes, (budget.runs - len(observer.runs)) // len(shas))
        is_spent = affordable < _FEWEST_IN_ROUND or observer.seconds_spent >= budget.seconds
        if is_spent or not result.out_of_budget:
            return result
        shuffler = random.Random(current.number + 1)
        order = (sha for _ in range(affordable) for sha in shuffler.sample(shas, len(shas)))
        current = Round(current.number + 1, tuple(enumerate(order)))
        observer.remember(_ROUND, current)


def conclude(request: Request, runs: Sequence[Run], scatter_percent: float | None = None) -> Result:
    """What the runs say so far. `out_of_budget` is set if more of them would say more.

    `scatter_percent` is that of the test's history, whose every point is another build.
    """
    assert request.fix
    fix, at = request.fix, {sha: n for n, sha in enumerate(commits_of(request.range, request.fix))}
    values = [
        Sample(at[r.commit], r.value, r.round, r.machine) for r in runs if r.value is not None
    ]
    samples = Samples(Problem(JobKind.FIX, len(at) - 1, request.higher_is_better), values)
    good, bad = request.range.baseline, request.range.compare
    base, fixed = fix.range.baseline, fix.range.compare
    step, gain, rest = (
        _Pair.of(samples, at, *ends) for ends in ((good, bad), (fixed, base), (good, fixed))
    )
    if not (step and gain and rest):
        return Result(Outcome.INCONCLUSIVE, "Too few runs were made.", out_of_budget=True)
    noise = step.comparison.noise
    spread = expected_spread(scatter_percent and samples.worsening(scatter_percent), noise)
    regression = step.effect(spread)
    seen = f"{request.range} measured {with_interval(regression)}"
    least, most = step.comparison.interval()
    if most < samples.worsening((request.filed_percent or 0) / 2):
        said = f"This host shows under half of the regression, so it cannot judge a fix: {seen}."
        return Result(Outcome.NOT_REPRODUCED, said, effect=regression)
    if step.comparison.odds < _ODDS or least <= 0:
        said = f"The runs vary too much to show the regression, or a fix of it: {seen}."
        return Result(Outcome.INCONCLUSIVE, said, effect=regression, out_of_budget=True)
    is_linear = any(sample.value <= 0 for sample in values)
    of_runs = _ratio(gain.saving(is_linear), step.saving(is_linear))
    offsets = _Z * spread * _sway(gain, step, of_runs.value)
    share = Share(*_widened(of_runs.value, of_runs.low, of_runs.high, offsets))
    recovery = Recovery(share, gain.effect(spread, backwards=True), rest.effect(spread))
    summary = (
        f"{fix.name} {share.in_words}. It measured {with_interval(recovery.own)} against "
        f"{short_sha(base)}. The regression measured {with_interval(regression)}. Against "
        f"{short_sha(good)}, from before it, the test is now at {with_interval(recovery.left)}."
    )
    # More runs would measure the builds' offsets better, and not remove them.
    is_vague = of_runs.high - of_runs.low > max(_WIDEST * max(abs(share.value), 1), offsets)
    return Result(
        Outcome.MEASURED, summary, effect=regression, out_of_budget=is_vague, recovery=recovery
    )


@dataclass
class _Pair:
    """Two commits, of which the second is thought to be the worse."""

    samples: Samples
    better: int
    worse: int
    comparison: Comparison

    @classmethod
    def of(cls, samples: Samples, at: Mapping[str, int], better: str, worse: str) -> "_Pair | None":
        sides = (
            (tuple(batch.levels.get(at[better], ())), tuple(batch.levels.get(at[worse], ())))
            for batch in samples.batches
        )
        rounds = [pair for pair in sides if min(map(len, pair)) >= _FEWEST_IN_ROUND]
        return cls(samples, at[better], at[worse], Comparison(rounds)) if rounds else None

    def _rises(self) -> tuple[float, float, float]:
        return self.comparison.rise, *self.comparison.interval()

    def effect(self, spread: float, *, backwards: bool = False) -> Effect | None:
        sign, since = (-1, self.worse) if backwards else (1, self.better)
        rises = _widened(*self._rises(), _Z * spread * math.sqrt(2))
        percents = [self.samples.percent(sign * rise, since) for rise in rises]
        known = [percent for percent in percents if percent is not None]
        return Effect(known[0], min(known), max(known)) if known else None

    def saving(self, is_linear: bool) -> Share:
        """How far the better lies from the worse, as a part of the worse one's value."""
        if is_linear:  # a value may be zero, of which there are no parts
            return Share(*self._rises())
        parts = (
            math.copysign(self.samples.percent(-rise, self.worse) or 0.0, rise) / 100
            for rise in self._rises()
        )
        return Share(*parts)


def _sway(gain: _Pair, step: _Pair, share: float) -> float:
    """How far the share moves for each unit of the builds' spread. One may be in both pairs."""
    weights: dict[int, float] = defaultdict(float)
    for pair, weight in ((gain, 1.0), (step, -share)):
        weights[pair.worse] += weight
        weights[pair.better] -= weight
    return math.hypot(*weights.values()) / step.comparison.rise


def _widened(value: float, low: float, high: float, by: float) -> tuple[float, float, float]:
    return value, value - math.hypot(value - low, by), value + math.hypot(high - value, by)


def _ratio(top: Share, bottom: Share) -> Share:
    """The interval of a ratio from those of its terms (MOVER-R). `bottom` lies above zero."""

    def limit(top_end: float, side: int) -> float:
        bottom_end = bottom.low if side * top_end > 0 else bottom.high
        square = bottom_end * (2 * bottom.value - bottom_end)
        if square <= 0:  # so lopsided an interval has only its corner to go by
            return top_end / bottom_end
        product = top.value * bottom.value
        root = math.sqrt(max(product**2 - square * top_end * (2 * top.value - top_end), 0))
        return (product + side * root) / square

    value = top.value / bottom.value
    return Share(value, min(limit(top.low, -1), value), max(limit(top.high, 1), value))
