"""Finding a filed test in its history: the usable runs, and the two that were compared."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

from msgspec import Struct, structs

from perftriage.core.analysis.changepoints.levels import median
from perftriage.core.model.filing import CommitRange, FiledTest, same_commit
from perftriage.core.model.series import Series

_T = TypeVar("_T")
_SHORTEST_HASH = 7
_PRINTED_PRECISION = 0.005  # "1.01 μs" stands for anything within half a percent


class FiledPoint(Struct, frozen=True):
    baseline: int | None  # None when the filed point is the first
    filed: int

    @property
    def first(self) -> int:
        """The first run that the range covers."""
        return 0 if self.baseline is None else self.baseline + 1


def usable_runs(series: Series, filed: CommitRange | None) -> tuple[Series, list[int]]:
    """The runs in order, without missing values or copies, and where each stood in `series`."""
    values, dates = series.values, series.dates
    kept = [index for index, value in enumerate(values) if math.isfinite(value)]
    if dates and len(set(dates)) < len(dates) and series.commits:
        runs = {(dates[i], series.commits[i], values[i]): i for i in reversed(kept)}
        kept = sorted(runs.values())
    if list(dates) != sorted(dates) and not _in_commit_order(series, filed):
        kept.sort(key=dates.__getitem__)
    if kept == list(range(len(values))):
        return series, kept

    def pick(column: Sequence[_T]) -> tuple[_T, ...]:
        return tuple(column[index] for index in kept) if column else ()

    usable = structs.replace(
        series,
        values=pick(values),
        dates=pick(dates),
        commits=pick(series.commits),
        harness_commits=pick(series.harness_commits),
        machines=pick(series.machines),
    )
    return usable, kept


def _in_commit_order(series: Series, filed: CommitRange | None) -> bool:
    """Old commits can be measured late. The filed pair, side by side, vouches for the order."""
    return filed is not None and any(
        same_commit(one, filed.baseline) and same_commit(other, filed.compare)
        for one, other in pairwise(series.commits)
    )


def runs_of(series: Series, commit: str) -> list[int]:
    prefix = commit[:_SHORTEST_HASH]
    return [
        index
        for index, other in enumerate(series.commits)
        if other.startswith(prefix) and same_commit(other, commit)
    ]


def locate(series: Series, test: FiledTest) -> FiledPoint | None:
    """By the filed commits; failing that, by the filed values."""
    place = locate_range(series, test.range, test) if test.range else None
    return place or _locate_values(series, test)


def locate_range(series: Series, commits: CommitRange, test: FiledTest) -> FiledPoint | None:
    """By the compare commit; failing that, the run after the baseline commit's."""
    baselines = runs_of(series, commits.baseline)
    compares = runs_of(series, commits.compare)
    if compares:
        # Of several runs of the commit, the first that shows the filed change.
        filed = next((i for i in compares if _shows_change(series.values[i], test)), compares[0])
        earlier = [index for index in baselines if index < filed]
        return FiledPoint(
            earlier[-1] if earlier else compares[0] - 1 if compares[0] else None, filed
        )
    if not baselines or baselines[-1] + 1 == len(series.values):
        return None
    return FiledPoint(baselines[-1], baselines[-1] + 1)


def _locate_values(series: Series, test: FiledTest) -> FiledPoint | None:
    """The only place where the filed values stand next to each other."""
    matches = [
        index
        for index, (one, other) in enumerate(pairwise(series.values))
        if math.isclose(other, test.compare.value, rel_tol=_PRINTED_PRECISION)
        and math.isclose(one, test.baseline.value, rel_tol=_PRINTED_PRECISION)
    ]
    return FiledPoint(matches[0], matches[0] + 1) if len(matches) == 1 else None


def _shows_change(value: float, test: FiledTest) -> bool:
    return abs(value - test.compare.value) < abs(value - test.baseline.value)


def thousandfold(series: Series, test: FiledTest, place: FiledPoint | None) -> int:
    """The power of 1,000 by which the history exceeds the filed values, or 0."""
    if place is None:
        pairs = [(median(series.values), filed.value) for filed in (test.baseline, test.compare)]
    else:
        before = series.values[: place.filed][-5:] or series.values[:1]
        pairs = [
            (median(before), test.baseline.value),
            (series.values[place.filed], test.compare.value),
        ]
    powers = [
        (math.log10(abs(seen)) - math.log10(abs(filed))) / 3
        for seen, filed in pairs
        if seen and filed
    ]
    # One value that agrees shows that the units do: the other is the change itself.
    nearest = min(powers, key=abs, default=0.0)
    return round(nearest) if abs(nearest - round(nearest)) < 1 / 3 else 0


def is_foreign(series: Series, test: FiledTest) -> bool:
    """Whether both filed values are far outside anything that the history has seen."""
    low, high = min(series.values), max(series.values)
    return all(
        not low - abs(low) / 2 <= filed.value <= high + abs(high)
        for filed in (test.baseline, test.compare)
    )
