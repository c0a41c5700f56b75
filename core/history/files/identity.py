"""The one rule of what a series is, for every format.

A series is a test's name, counter, unit and configuration. Its results are then kept apart by
whatever else shows that they measure different things: their origin, their position in a run, or
labels that take turns at different levels.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, zip_longest
from pathlib import Path
from statistics import median
from typing import NamedTuple

from perftriage.core.history.files.collector import RunInfo, without_addresses
from perftriage.core.privacy import is_private_label

Points = Sequence[Sequence[int]]  # in order, each with the indices of its results
Options = tuple[tuple[str, str], ...]

# These are always different things. A machine or a file may instead have replaced another.
_STATED = ("Repository", "Branch", "OS", "Arch", "Parameters")
_ORIGINS = (*_STATED, "Variant", "Machine", "Host", "Python")
_FEW_LABELS = 4
_RESULTS_A_LABEL = 10  # with more labels than that, they are a pool of rented machines
_DEEPEST = 6  # folders above a file
_NO_BRANCH = re.compile(r"\(?(detached|unknown|no branch|HEAD$)")
# What differs between the files of one series: hashes, dates and counts of runs.
_RUN_NAME = re.compile(
    r"(?<![0-9a-z])(?:[0-9a-f]{7,40}|\d{4}-[01]\d(?:-\d\d)?(?:[t_ ][\d:.-]+z?)?"
    r"|(?:run|rep[a-z]*|try|attempt|iter[a-z]*|build|trial|round|sample)[-_ ]?\d+"
    r"|(?:results?|out(?:put)?)[-_ ]?\d|bench(?:marks?)?[-_.]\d)(?![0-9a-z])"
    r"|^0*\d$|(?<=-report)(?:-full|-brief)?(?:-compressed)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<![0-9A-Za-z.])\d+(?![0-9A-Za-z.])")
_WIDE_GAP = 0.05  # of the level
_GAP_IN_MEDIAN_MOVES = 8
_FEWEST_WIDE = 4
_NEARLY_ALL = 0.9
_MACHINES = ("Machine", "Host")
_FEWEST_TURNS = 4
_GAP_IN_LARGE_MOVES = 3
_RECENT_GAPS = 12
_STEADY_POINTS = 3  # on each side of a change

Change = tuple[int, str]  # the first point after it, and what changed


class Column(NamedTuple):
    """One thing that could tell results apart, with its value in each."""

    name: str
    labels: Sequence[str]
    is_path: bool = False
    may_count_runs: bool = False  # as the 17 of linux-17.json may, unlike that of jdk-17.json


def as_moments(runs: Sequence[RunInfo], points: Points) -> Points:
    """The results that were measured together: those of a commit, or else of a date."""

    def moment(point: Sequence[int]) -> object:
        run = runs[point[0]]
        return run.commit or (run.date or point, run.is_dirty)

    if all(run.commit for run in runs):
        return points
    return [[index for point in same for index in point] for _, same in groupby(points, moment)]


def split_by_origin(runs: Sequence[RunInfo], moments: Points) -> dict[Options, list[int]]:
    """The indices of each series' results, by the options that tell it from the others."""
    times = {index: time for time, moment in enumerate(moments) for index in moment}
    parts: dict[Options, list[int]] = {(): list(times)}
    for column in _columns(runs):
        if len(set(column.labels)) > 1:
            parts = {
                with_option(options, column.name, label) if len(split) > 1 else options: part
                for options, indices in parts.items()
                for split in [_split(column, indices, times)]
                for label, part in split.items()
            }
    return {options: sorted(indices) for options, indices in parts.items()}


def unstated_columns(runs: Sequence[RunInfo]) -> list[Column]:
    """Those that vary, and need not mean different things."""
    return [c for c in _columns(runs) if c.name not in _STATED and len(set(c.labels)) > 1]


def other_columns(runs: Sequence[RunInfo]) -> Iterator[Column]:
    """A table's columns of unknown meaning, where they vary."""
    cells = {others: dict(others) for others in dict.fromkeys(run.others for run in runs)}
    for name in dict.fromkeys(name for row in cells.values() for name in row):
        if len({row.get(name, "") for row in cells.values()}) > 1:
            yield Column(name, [cells[run.others].get(name, "") for run in runs])


def with_option(options: Options, name: str, label: str) -> Options:
    inner, label = dict(options).get(name), label or "none"
    if inner and not label.startswith(f"{inner}-"):
        label = f"{label}/{inner}"
    return tuple((dict(options) | {name: label}).items())


def _split(column: Column, indices: list[int], times: dict[int, int]) -> dict[str, list[int]]:
    parts = defaultdict(list)
    for index in indices:
        parts[column.labels[index]].append(index)
    if column.name in _STATED:
        return parts
    most = _FEW_LABELS if column.may_count_runs else len(indices) // _RESULTS_A_LABEL
    seen = {label: [times[index] for index in part] for label, part in parts.items()}
    at_once = max(Counter(time for own in seen.values() for time in set(own)).values())
    if len(parts) > max(_FEW_LABELS, 2 * at_once, most) or column.may_count_runs and at_once == 1:
        return {"": indices}
    return {
        line[0]: sorted((index for label in line for index in parts[label]), key=times.__getitem__)
        for line in _successions(seen)
    }


def _successions(seen: dict[str, list[int]]) -> list[list[str]]:
    """Labels that replaced one another, perhaps with a short overlap, from when each was seen."""
    lines: list[list[str]] = []
    for label, own in seen.items():
        ended = sorted(
            (before[-1], at)
            for at, before in enumerate(seen[line[-1]] for line in lines)
            if median(before) < own[0] and before[-1] < median(own)
        )
        # When two end together, nothing says which of them this one continues.
        if ended and (len(ended) == 1 or ended[-2][0] < ended[-1][0]):
            lines[ended[-1][1]].append(label)
        else:
            lines.append([label])
    return lines


def _columns(runs: Sequence[RunInfo]) -> Iterator[Column]:
    """The most telling first."""
    origins = zip(*(_origin(run.machine, run.origin) for run in runs), strict=True)
    *firsts, last = zip(_ORIGINS, origins, strict=True)
    for name, labels in firsts:
        yield Column(name, _branches(labels) if name == "Branch" and any(labels) else labels)
    paths = [_lasting_parts(run.file) for run in runs]
    varying = [
        ("Folder" if depth else "File", list(zip_longest(*parts, fillvalue="")))
        for depth, parts in enumerate(zip_longest(*paths, fillvalue=("",)))
        if parts.count(parts[0]) < len(parts)
    ]
    yield from (Column(name, words, is_path=True) for name, (words, *_) in varying)
    for name, (_, *pieces) in varying:
        yield from (Column(name, labels, is_path=True, may_count_runs=True) for labels in pieces)
    yield Column(*last)


@lru_cache(maxsize=1024)
def _origin(machine: str, origin: Options) -> tuple[str, ...]:
    labels = {"Machine": machine} | dict(origin)
    return tuple(without_addresses(labels.get(name, "")) for name in _ORIGINS)


def _branches(names: Sequence[str]) -> list[str]:
    """A run on no branch, as in many CI jobs, belongs to the usual one."""
    names = [name.removeprefix("refs/heads/").removeprefix("origin/") for name in names]
    names = ["" if _NO_BRANCH.match(name) else name for name in names]
    names = ["main" if name == "master" else name for name in names]
    usual = next((name for name, _ in Counter(names).most_common() if name), "")
    return [name or usual for name in names]


@lru_cache(maxsize=16_384)
def _lasting_parts(file: str) -> list[tuple[str, ...]]:
    """The file's name and then its folders: each without numbers, its first word, its numbers."""
    path = Path(file).absolute()
    parts = []
    for part in (path.stem, *reversed(path.parent.parts))[:_DEEPEST]:
        name = _RUN_NAME.sub("", part)
        words = _NUMBER.sub("", name).strip("-_ ")
        numbered = (f"{words}-{number}".lstrip("-") for number in _NUMBER.findall(name))
        parts.append((words, re.split("[-_ ]", words)[0], *numbered))
    return parts


def split_by_position(values: Sequence[float], moments: Points) -> list[list[int]] | None:
    """Tell repetitions from namesakes, when a commit has several results and nothing names them.

    Repetitions give one list of all the indices. Namesakes that keep their order give a list
    each. None means namesakes in no order, which cannot be told apart.
    """
    together = [list(range(len(values)))]
    if len(moments) == len(values):
        return together
    repeated = [[values[index] for index in moment] for moment in moments if len(moment) > 1]
    if len(repeated) < _FEWEST_WIDE:
        return together
    noise = max(
        median(abs(end(one) - end(two)) for one, two in pairwise(repeated)) for end in (min, max)
    )
    under = [_under_gap(each, noise) for each in repeated]
    wide = [each for each, count in zip(repeated, under, strict=True) if count]
    if len(wide) < _FEWEST_WIDE:
        return together
    width, usual = Counter(map(len, moments)).most_common(1)[0]
    # A few can agree by chance, unless they are all those since some commit.
    fewest = _FEWEST_WIDE if all(under[-len(wide) :]) else 2 * _FEWEST_WIDE
    keeps_order = any(
        Counter(each.index(end(each)) for each in wide).most_common(1)[0][1]
        >= max(_NEARLY_ALL * len(wide), fewest)
        for end in (min, max)
    )
    if keeps_order and width > 1 and usual >= _NEARLY_ALL * len(moments):
        whole = [sorted(moment) for moment in moments if len(moment) == width]
        return [sorted(column) for column in zip(*whole, strict=True)]
    # Repetitions of a test with two modes fall into them in ever different numbers.
    alike = [one == two != 0 for one, two in pairwise(under)]
    is_clash = all(alike[-2 * _FEWEST_WIDE :]) or sum(alike) >= _NEARLY_ALL * len(alike)
    return None if is_clash else together


def _under_gap(values: Sequence[float], noise: float) -> int:
    """How many of the values are under the first wide gap between them, if there is one."""
    wide = max(_WIDE_GAP * abs(median(values)), _GAP_IN_MEDIAN_MOVES * noise)
    gaps = (high - low for low, high in pairwise(sorted(values)))
    return next((count for count, gap in enumerate(gaps, 1) if gap > wide), 0)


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
    is_pool = any(c.name in _MACHINES and len(set(c.labels)) > _FEW_LABELS for c in recorded)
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
    wide = max(_WIDE_GAP, _GAP_IN_LARGE_MOVES * moves[len(moves) * 3 // 4])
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
