"""Runs' values and allocations, pooled for people to look at. The search never pools."""

from collections.abc import Iterable
from statistics import median, median_low

from perftriage.core.model.job import Run
from perftriage.core.model.reading import Allocation, AllocationChange

_Values = dict[tuple[str, bool], list[float]]  # by `Run.side`


def pooled_values(runs: Iterable[Run]) -> _Values:
    """Pools each commit's values. A machine is scaled by shared commits, or else left out."""
    by_machine: dict[str, _Values] = {}
    for run in runs:
        if run.value is not None:
            own = by_machine.setdefault(run.machine, {})
            own.setdefault(run.side, []).append(run.value)
    pooled, *waiting = list(by_machine.values()) or [{}]
    while linked := next((own for own in waiting if own.keys() & pooled.keys()), None):
        waiting.remove(linked)
        factor = _factor(pooled, linked)
        for commit, values in linked.items():
            pooled.setdefault(commit, []).extend(value * factor for value in values)
    return pooled


def _factor(pooled: _Values, own: _Values) -> float:
    pairs = [(median(pooled[commit]), median(own[commit])) for commit in own if commit in pooled]
    return median([ours / theirs for ours, theirs in pairs if ours * theirs > 0] or [1.0])


def typical(allocations: Iterable[Allocation | None]) -> Allocation | None:
    """The median, since a tool's own work can spill into one run's figure."""
    known = [allocation for allocation in allocations if allocation]
    sizes = [each.bytes for each in known if each.bytes is not None]
    counts = [each.count for each in known if each.count is not None]
    found = Allocation(median_low(sizes) if sizes else None, median_low(counts) if counts else None)
    return found if sizes or counts else None


def change_between(
    good: Iterable[Allocation | None], bad: Iterable[Allocation | None]
) -> AllocationChange | None:
    before, after = typical(good), typical(bad)
    return AllocationChange(before, after) if before and after else None
