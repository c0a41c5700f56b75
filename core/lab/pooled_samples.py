"""Samples from several machines on one scale, for people to look at. The search never pools."""

from collections.abc import Iterable
from statistics import median

from perftriage.core.model.job import Run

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
