"""Which functions' time changed by more than the recordings' own noise (pure)."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, stdev

from msgspec.structs import replace
from scipy.special import ndtri, stdtrit

from perftriage.core.lab.pooled_runs import change_between
from perftriage.core.lab.profiling.caveats import find_caveats
from perftriage.core.lab.profiling.recording import Pair, Recording
from perftriage.core.lab.profiling.symbols import function_name
from perftriage.core.model.profile import Change, Function, Profile, Spread
from perftriage.core.units import (
    BYTES,
    is_rate,
)

_FALSE_ALARMS = 0.002  # the chance that a profile of equal code highlights anything
_LEAST_OF_TOTAL = 0.01
_LEAST_OF_ITSELF = 0.03
_STEADYING_SAMPLES = 10  # added to each count, so that a count of 0 has a logarithm
_WIDEST_MARGIN = math.log(1e6)
_MOST_FUNCTIONS = 300

Weigh = Callable[[Recording], float]
Values = Sequence[tuple[float, float]]  # (good, bad) of each pair


def compare(pairs: Sequence[Pair], *, higher_is_better: bool = False) -> Profile:
    """Compares absolute times: as shares, one function's growth would make the rest look faster."""
    plain = _profile(pairs, lambda recording: 1.0)
    weigh = _by_work(pairs, higher_is_better)
    if weigh and (pairs[0].good.is_excerpt or _fills_a_set_time(plain, higher_is_better)):
        return replace(_profile(pairs, weigh), equal_work=True)
    return plain


def _profile(pairs: Sequence[Pair], weigh: Weigh) -> Profile:
    weights = [(weigh(good), weigh(bad)) for good, bad in pairs]
    period = fmean(one.period * weigh(one) for pair in pairs for one in pair)
    times = [(_times(good, weigh(good)), _times(bad, weigh(bad))) for good, bad in pairs]
    totals = [(math.fsum(good.values()), math.fsum(bad.values())) for good, bad in times]
    total = _change(totals, period=period)
    rows = {
        key: [(good.get(key, 0.0), bad.get(key, 0.0)) for good, bad in times]
        for key in sorted({key for pair in times for side in pair for key in side})
    }
    # For Bonferroni's correction. A function below the least change cannot raise an alarm.
    least = _LEAST_OF_TOTAL * total.good.mean
    tests = sum(max(map(fmean, zip(*row, strict=True))) > least for row in rows.values())
    functions = [Function(*key, _change(row, tests, period, least)) for key, row in rows.items()]
    counters = {
        name: _change(
            [
                (good.counters[name] * of_good, bad.counters[name] * of_bad)
                for (good, bad), (of_good, of_bad) in zip(pairs, weights, strict=True)
            ],
            len(pairs[0].good.counters),
        )
        for name in pairs[0].good.counters
        if all(name in one.counters for pair in pairs for one in pair)
    }
    samples = _samples(pairs)
    return Profile(
        len(pairs),
        total,
        _shortlisted(functions, period),
        find_caveats(pairs, functions, total, period),
        counters,
        _change(samples) if samples else None,
        pairs[0].good.sample.unit if pairs[0].good.sample else None,
        allocation=change_between(
            *([one.allocation for one in side] for side in zip(*pairs, strict=True))
        ),
    )


def _times(recording: Recording, weight: float) -> dict[tuple[str, str], float]:
    times = defaultdict[tuple[str, str], float](float)
    for spent in recording.spent:
        samples = (spent.samples - spent.start_up) * weight + spent.start_up
        times[function_name(spent.symbol), spent.module] += samples * recording.period
    return times


def _change(values: Values, tests: int = 1, period: float = 0.0, least: float = 0.0) -> Change:
    """Measures a change. For sampled values, `period` is the time that one sample stands for."""
    good, bad = (Spread(fmean(side), stdev(side)) for side in zip(*values, strict=True))
    level = 1 - _FALSE_ALARMS / 2 / max(tests, 1)
    observed = _observed_noise(values, level, _STEADYING_SAMPLES * period)
    # A few recordings can agree by luck more closely than counting samples allows.
    counting = math.sqrt((good.mean + bad.mean) * period / len(values)) if period else 0.0
    floors = (counting * float(ndtri(level)), least, _LEAST_OF_ITSELF * abs(good.mean))
    return Change(good, bad, max(observed, *floors))


def _observed_noise(values: Values, level: float, offset: float) -> float:
    """A paired t test, which cancels drift, of logarithms, since a busy machine multiplies."""
    reach = float(stdtrit(len(values) - 1, level)) / math.sqrt(len(values))
    if min(map(min, values)) + offset <= 0:
        return reach * stdev(bad - good for good, bad in values)
    ratios = [math.log((bad + offset) / (good + offset)) for good, bad in values]
    margin = reach * stdev(ratios)
    lower, higher = sorted(fmean(side) for side in zip(*values, strict=True))
    noise = (lower + offset) * math.expm1(min(margin, _WIDEST_MARGIN))
    # One wild run can move the means further apart than the typical pair is.
    return noise if abs(fmean(ratios)) > margin else max(noise, higher - lower)


def _shortlisted(functions: Sequence[Function], period: float) -> tuple[Function, ...]:
    """Leaves out the functions that most recordings never saw."""

    def size(function: Function) -> float:
        return max(function.time.good.mean, function.time.bad.mean)

    def order(function: Function) -> tuple[bool, bool, float]:
        time = function.time
        return not time.is_real, time.is_real and time.delta < 0, -abs(time.delta)

    largest = sorted(functions, key=size, reverse=True)[:_MOST_FUNCTIONS]
    return tuple(sorted([f for f in largest if size(f) >= period] or largest, key=order))


def _samples(pairs: Sequence[Pair]) -> Values:
    """The benchmark's own numbers, if every run gave one, all in one unit."""
    values = [
        (good.sample.value, bad.sample.value) for good, bad in pairs if good.sample and bad.sample
    ]
    units = {one.sample.unit for pair in pairs for one in pair if one.sample}
    return values if len(values) == len(pairs) and len(units) == 1 else ()


def _by_work(pairs: Sequence[Pair], higher_is_better: bool) -> Weigh | None:
    """Scales a recording to the time that it would need for a good run's work."""

    def cost(recording: Recording) -> float:
        sample = recording.sample
        if sample is None or sample.value <= 0 or sample.unit == BYTES:
            return 0.0
        return 1 / sample.value if higher_is_better or is_rate(sample.unit) else sample.value

    if not _samples(pairs) or not all(
        cost(one) and one.working_time for pair in pairs for one in pair
    ):
        return None
    work = fmean(good.working_time for good, _ in pairs)
    work /= fmean(cost(good) for good, _ in pairs)
    return lambda recording: work * cost(recording) / recording.working_time


def _fills_a_set_time(plain: Profile, higher_is_better: bool) -> bool:
    """Such a benchmark gets worse and takes no longer, while one function crowds out others."""
    sample = plain.sample
    if sample is None or not sample.is_real or plain.total.is_real:
        return False
    is_worse = (sample.delta < 0) == (higher_is_better or is_rate(plain.sample_unit))
    return is_worse and any(f.time.is_real and f.time.delta < 0 for f in plain.functions)
