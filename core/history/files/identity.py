"""The one rule of what a series is, for every format.

A series is a test's name, counter, unit and configuration. Its results are then kept apart by
whatever else shows that they measure different things.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

from perftriage.core.history.files.collector import RunInfo

Points = Sequence[Sequence[int]]  # in order, each with the indices of its results
Options = tuple[tuple[str, str], ...]

# These are always different things. A machine or a file may instead have replaced another.
_STATED = ("Repository", "Branch", "OS", "Arch", "Parameters")
_CIRCUMSTANCES = ("Variant", "Machine", "Host")
_FEWEST_TURNS = 3
_DEEPEST = 6  # folders above a file
_NO_BRANCH = re.compile(r"\(?(detached|unknown|no branch|HEAD$)")
# What differs between the files of one series: hashes, dates and counts of runs.
_RUN_NAME = re.compile(
    r"(?<![0-9a-z])(?:[0-9a-f]{7,40}|\d{4}-\d\d(?:-\d\d)?(?:[t_ ][\d:.-]+z?)?|\d{4,}"
    r"|(?:run|rep[a-z]*|try|attempt|iter[a-z]*|build)[-_ ]?\d+)(?![0-9a-z])|^\d+(?=\.\w+$|$)"
    r"|(?<=-report)(?:-full|-brief)?(?:-compressed)?",
    re.IGNORECASE,
)
_WIDE_GAP = 0.05  # of the level
_GAP_IN_NOISES = 8
_FEWEST_WIDE = 4
_NEARLY_ALL = 0.9


def split_by_origin(runs: Sequence[RunInfo], points: Points) -> dict[Options, list[int]]:
    """The indices of each series' results, by the options that tell it from the others."""
    parts: dict[Options, list[int]] = {(): [index for point in points for index in point]}
    for name, labels in _labels(runs):
        if len(set(labels)) > 1:
            parts = {
                (*options, *more): part
                for options, indices in parts.items()
                for more, part in _split(name, indices, labels)
            }
    return {options: sorted(indices) for options, indices in parts.items()}


def _split(name: str, indices: list[int], labels: list[str]) -> Iterator[tuple[Options, list[int]]]:
    own = [labels[index] for index in indices]
    if len(set(own)) == 1 or not (name in _STATED or _take_turns(own)):
        yield (), indices
        return
    parts = defaultdict(list)
    for index in indices:
        parts[labels[index]].append(index)
    yield from ((((name, label or "none"),), part) for label, part in parts.items())


def _labels(runs: Sequence[RunInfo]) -> Iterator[tuple[str, list[str]]]:
    """Each thing that could tell results apart, the most telling first, with its value in each."""
    origins = [{"Machine": run.machine} | dict(run.origin) for run in runs]
    for name in (*_STATED, *_CIRCUMSTANCES):
        labels = [origin.get(name, "") for origin in origins]
        yield name, _branches(labels) if name == "Branch" and any(labels) else labels
    paths = [_lasting_parts(run.file) for run in runs]
    for depth in range(_DEEPEST):
        labels = [path[depth] if depth < len(path) else "" for path in paths]
        yield "Folder" if depth else "File", labels


def _branches(names: list[str]) -> list[str]:
    """A run on no branch, as in many CI jobs, belongs to the usual one."""
    names = ["" if _NO_BRANCH.match(name) else name.removeprefix("refs/heads/") for name in names]
    names = ["main" if name == "master" else name for name in names]
    usual = next((name for name, _ in Counter(names).most_common() if name), "")
    return [name or usual for name in names]


def _take_turns(labels: Sequence[str]) -> bool:
    """Whether they ran side by side. Rented machines, which are each seen once, did not."""
    kinds = len(set(labels))
    return len(list(groupby(labels))) - kinds >= _FEWEST_TURNS and kinds <= len(labels) / 3


@lru_cache(maxsize=16_384)
def _lasting_parts(file: str) -> list[str]:
    """The file's name and then its folders, without what changes from run to run."""
    return [_RUN_NAME.sub("", part).strip("-_ ") for part in reversed(Path(file).absolute().parts)]


def split_by_position(values: Sequence[float], points: Points) -> list[list[int]] | None:
    """Tell repetitions from namesakes, when a commit has several results and nothing names them.

    Repetitions give one list of all the indices. Namesakes that keep their order give a list
    each. None means namesakes in no order, which cannot be told apart.
    """
    repeated = [[values[index] for index in point] for point in points if len(point) > 1]
    together = [list(range(len(values)))]
    if len(repeated) < _FEWEST_WIDE:
        return together
    noise = max(
        median(abs(end(one) - end(two)) for one, two in pairwise(repeated)) for end in (min, max)
    )
    wide = [each for each in repeated if _has_gap(each, noise)]
    if len(wide) < _FEWEST_WIDE:
        return together
    width, usual = Counter(map(len, points)).most_common(1)[0]
    keeps_order = any(
        Counter(each.index(end(each)) for each in wide).most_common(1)[0][1]
        >= max(_NEARLY_ALL * len(wide), min(len(repeated), 2 * _FEWEST_WIDE))
        for end in (min, max)
    )
    if keeps_order and width > 1 and usual >= _NEARLY_ALL * len(points):
        whole = [sorted(point) for point in points if len(point) == width]
        return [sorted(column) for column in zip(*whole, strict=True)]
    return None if len(wide) >= _NEARLY_ALL * len(repeated) else together


def _has_gap(values: Sequence[float], noise: float) -> bool:
    gap = max(high - low for low, high in pairwise(sorted(values)))
    return gap > max(_WIDE_GAP * abs(median(values)), _GAP_IN_NOISES * noise)
