"""A history in the cells of the widest sparkline."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median, median_low

from perftriage.core.model.assessment import Spark

_CELLS_BEFORE = 18
_CELLS_AFTER = 12
_TOP = 7
# The full height stands for at least this many typical moves between runs, so jitter stays low.
_MOVES_IN_FULL_HEIGHT = 10
_RUNS_FOR_JITTER = 40


def spark(values: Sequence[float], filed_index: int | None) -> Spark:
    """The runs just before the filed point; then that point, the time since, and the last run.

    Without a filed point, all cells are the latest runs and count as `before`.
    """
    split = len(values) if filed_index is None else filed_index
    prior = values[max(0, split - _RUNS_FOR_JITTER) : split]
    before, after = prior[-_CELLS_BEFORE:], _condense(values[split:])
    cells = [*before, *after]
    if not cells:
        return Spark()
    jitter = median(abs(b - a) for a, b in pairwise(prior)) if len(prior) > 2 else 0
    low = min(cells)
    height = max(max(cells) - low, _MOVES_IN_FULL_HEIGHT * jitter) or 1
    heights = bytes(round((cell / height - low / height) * _TOP) for cell in cells)
    return Spark(heights[: len(before)], heights[len(before) :])


def _condense(later: Sequence[float]) -> Sequence[float]:
    if len(later) <= _CELLS_AFTER:
        return later
    inner, cells = later[1:-1], _CELLS_AFTER - 2
    edges = (len(inner) * at // cells for at in range(cells + 1))
    return [later[0], *(median_low(inner[a:b]) for a, b in pairwise(edges)), later[-1]]
