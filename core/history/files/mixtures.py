"""What is left mixed in a series after identity.py: labels that only their levels tell apart."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from perftriage.core.history.files.identity import FEW_LABELS, Column, Points
from perftriage.core.privacy import is_private_label

_MACHINES = ("Machine", "Host")
_FEWEST_TURNS = 4
_NEARLY_ALL = 0.9
_WIDE_GAP = 0.05  # of the level
_GAP_IN_NOISES = 3
_RECENT_GAPS = 12
_STEADY_POINTS = 3  # on each side of a change

Change = tuple[int, str]  # the first point after it, and what changed


class Mixture(NamedTuple):
    """A column whose labels take turns."""

    name: str
    parts: dict[str, list[int]]  # the results of each label, in order
    neighbours: list[list[tuple[int, int]]]  # by label: its results beside another label's


class Labels(NamedTuple):
    """What the runs of a series say of it. Tests that ran together share this."""

    mixtures: list[Mixture]
    changes: tuple[Change, ...]
    is_pool: bool  # of machines


def read_labels(columns: Sequence[Column], points: Points) -> Labels:
    order = [index for point in points for index in point]
    mixtures = [mixture for column in columns if (mixture := _mixture(column, order))]
    recorded = [column for column in columns if not column.is_path]
    changes = tuple(change for column in recorded for change in _changes(column, points))
    is_pool = any(c.name in _MACHINES and len(set(c.labels)) > FEW_LABELS for c in recorded)
    return Labels(mixtures, changes, is_pool)


def _mixture(column: Column, order: Sequence[int]) -> Mixture | None:
    """A label that comes once and stays may have come with a regression, so it parts nothing."""
    labels = column.labels
    turns = Counter(label for label, _ in groupby(labels[index] for index in order))
    if sum(turns[label] >= _FEWEST_TURNS for label in labels) < _NEARLY_ALL * len(labels):
        return None
    parts, neighbours = defaultdict(list), defaultdict(list)
    for index in order:
        parts[labels[index]].append(index)
    for one, two in pairwise(order):
        if labels[one] != labels[two]:
            neighbours[labels[one]].append((one, two))
            neighbours[labels[two]].append((two, one))
    often = [pairs for label, pairs in neighbours.items() if turns[label] >= _FEWEST_TURNS]
    return Mixture(column.name, parts, often)


def levels_differ(mixture: Mixture, values: Sequence[float]) -> bool:
    """Whether some label is always, or of late, far to one side of the results next to its own."""
    moves = sorted(
        abs(_gap(values[one], values[two]))
        for part in mixture.parts.values()
        for one, two in pairwise(part)
    )
    # The upper quartile, so that a test with two modes is noisy, whatever its labels.
    wide = max(_WIDE_GAP, _GAP_IN_NOISES * moves[len(moves) * 3 // 4])
    for pairs in mixture.neighbours:
        gaps = [_gap(values[own], values[other]) for own, other in pairs]
        for some in (gaps, gaps[-_RECENT_GAPS:]):
            side = 1 if median(some) > 0 else -1
            if sum(side * gap > wide for gap in some) >= _NEARLY_ALL * len(some):
                return True
    return False


def _gap(one: float, two: float) -> float:
    """As a share of the one nearer zero, so that no gap is too large to be wide."""
    return (one - two) / (min(abs(one), abs(two)) or abs(one - two) or 1)


def _changes(column: Column, points: Points) -> Iterator[Change]:
    """Where one label gave way to another. One that differs in every run says nothing."""
    labels = (column.labels[point[0]] for point in points)
    stretches = [(label, len(list(same))) for label, same in groupby(labels)]
    at = 0
    for (old, before), (new, after) in pairwise(stretches):
        at += before
        if old and new and min(before, after) >= _STEADY_POINTS:
            name = "the machine" if column.name in _MACHINES else column.name
            is_private = any(is_private_label(column.name, label) for label in (old, new))
            how = "" if is_private else f", from {old} to {new}"
            yield at, f"{name} changed at the same point{how}"
