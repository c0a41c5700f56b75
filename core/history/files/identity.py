"""The one rule of what a series is, for every format.

A series is a test's name, counter, unit and configuration. Where the settings name the fields of
the configuration, those are all of it. Otherwise results are also kept apart by whatever shows that
they measure different things: their origin, or labels that take turns at different levels. A hash
or a time names a run, and never a configuration. Namesakes in one run are never averaged.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, zip_longest
from pathlib import Path
from statistics import median
from typing import NamedTuple

from perftriage.core.history.files.collector import (
    Collector,
    Measure,
    RunInfo,
    field_key,
    without_addresses,
)
from perftriage.core.model.filing import Config
from perftriage.core.privacy import is_private_label

Points = Sequence[Sequence[int]]  # in order, each with the indices of its results
Options = tuple[tuple[str, str], ...]

# These are always different things. A machine or a file may instead have replaced another.
_STATED = ("Repository", "Branch", "OS", "Arch", "Parameters")
_ORIGINS = (*_STATED, "Variant", "Machine", "Host", "Python")
_PLACES = ("File", "Folder")
_FEW_LABELS = 4
_RESULTS_A_LABEL = 10  # with more labels than that, they are a pool of rented machines
_DEEPEST = 6  # folders above a file
_NO_BRANCH = re.compile(r"\(?(detached|unknown|no branch|HEAD$)")
_TIME_OF_DAY = (
    r"(?:[-_ .]?t\d\d(?:[-_:.h]?\d\d){0,2}|[-_ .]\d\d[-_:h]\d\d(?:[-_:m]\d\d)?|[-_ .]\d{6})"
    r"(?:[.,]\d+)?(?:[-_ ]?(?:[ap]m|utc)|[zs]|\+\d\d:?\d\d)?"
)
_DAY = r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.](?:19|20)\d\d"
_STAMP = rf"(?:{_DAY}){_TIME_OF_DAY}|\d{{4}}-[01]\d-\d\d[_ ][\d:.-]+|{_DAY}|[0-9a-f]{{7,40}}"
_RUN_STAMP = re.compile(rf"(?<![0-9a-z])(?:{_STAMP})(?![0-9a-z])", re.IGNORECASE)
# What differs between the files of one series: hashes, dates, times and counts of runs.
_RUN_NAME = re.compile(
    rf"(?<![0-9a-z])(?:{_STAMP}|\d{{4}}-[01]\d|t\d\d(?:[-_:.]\d\d){{1,2}}|\d\d?h\d\d"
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
    is_stated: bool = False  # so each label is a series


def as_moments(runs: Sequence[RunInfo], points: Points) -> Points:
    """The results that were measured together: those of a commit, or else of a date."""

    def moment(point: Sequence[int]) -> object:
        run = runs[point[0]]
        return run.commit or (run.date or point, run.is_dirty)

    if all(run.commit for run in runs):
        return points
    return [[index for point in same for index in point] for _, same in groupby(points, moment)]


def split_by_origin(
    runs: Sequence[RunInfo], moments: Points, names: Sequence[str] | None
) -> dict[Options, list[int]]:
    """The indices of each series' results, by the options that tell it from the others.

    `names` are the fields of the configuration, where the settings give them.
    """
    times = {index: time for time, moment in enumerate(moments) for index in moment}
    parts: dict[Options, list[int]] = {(): list(times)}
    for column in _columns(runs) if names is None else _named_columns(runs, names):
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
    return [c for c in _columns(runs) if not c.is_stated and len(set(c.labels)) > 1]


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
    if column.is_stated:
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
        own = _branches(labels) if name == "Branch" and any(labels) else labels
        yield Column(name, own, is_stated=name in _STATED)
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


def _named_columns(runs: Sequence[RunInfo], names: Sequence[str]) -> Iterator[Column]:
    for name in names:
        key = field_key(name)
        labels = [dict(run.fields).get(key, "") for run in runs]
        if any(labels):
            yield Column(name, labels, is_stated=True)
        elif key in map(field_key, _PLACES):
            paths = [_lasting_names(run.file) for run in runs]
            depths = zip_longest(*(p[:1] if key == "file" else p[1:] for p in paths), fillvalue="")
            yield from (Column(key.title(), own, is_stated=True) for own in depths)
        else:
            yield from (c._replace(is_stated=True) for c in _columns(runs) if c.name.lower() == key)


def is_built_in(name: str, configs: Collection[Config], of_commit: bool) -> bool:
    """Whether the settings may give this name, though it is no field of a file."""
    others = (*_ORIGINS, *(key for config in configs for key in parts_of(config)))
    return field_key(name) in map(field_key, _PLACES if of_commit else (*_PLACES, *others))


def parts_of(config: Config) -> dict[str, str]:
    return {"OS": config.os, "Arch": config.arch, "Config": config.queue, **dict(config.options)}


def named_configurations(
    collector: Collector, names: Sequence[str] | None
) -> dict[Measure, Measure]:
    """Drops what a format takes for a test's configuration, where it varies and is not named.

    What tells two results of one run apart, such as a job or a package, always stays.
    """
    by_test: defaultdict[Measure, list[Measure]] = defaultdict(list)
    for measure in collector.tracks if names is not None else ():
        by_test[measure._replace(config=Config())].append(measure)
    joined = {}
    for measures in (each for each in by_test.values() if len(each) > 1):
        parts = {measure: parts_of(measure.config) for measure in measures}
        by_run = defaultdict(list)
        for measure in measures:
            for run in set(collector.tracks[measure].runs):
                by_run[run].append(measure)
        together = {tuple(same) for same in by_run.values() if len(same) > 1}
        needed = {key for same in together for key in varying([parts[m] for m in same])}
        wanted = set(map(field_key, names or ()))
        dropped = {k for k in varying(parts.values()) - needed if field_key(k) not in wanted}
        for measure in measures if dropped else ():
            own = measure.config
            kept = ("" if key in dropped else parts[measure][key] for key in parts_of(Config()))
            system, arch, queue = kept
            options = tuple(option for option in own.options if option[0] not in dropped)
            joined[measure] = measure._replace(config=Config(system, arch, queue, options))
    return joined


def varying(parts: Collection[dict[str, str]]) -> set[str]:
    """The keys whose values are not the same in all."""
    keys = {key for each in parts for key in each}
    return {key for key in keys if len({each.get(key, "") for each in parts}) > 1}


@lru_cache(maxsize=1024)
def _origin(machine: str, origin: Options) -> tuple[str, ...]:
    labels = {"Machine": machine} | {name: label for name, label in origin if label}
    return tuple(without_addresses(labels.get(name, "")) for name in _ORIGINS)


def _branches(names: Sequence[str]) -> list[str]:
    """A run on no branch, as in many CI jobs, belongs to the usual one."""
    names = [name.removeprefix("refs/heads/").removeprefix("origin/") for name in names]
    lasting = {name: _RUN_STAMP.sub("", name).strip("-_./ ") for name in set(names)}
    names = ["" if _NO_BRANCH.match(name) else lasting[name] for name in names]
    names = ["main" if name == "master" else name for name in names]
    usual = next((name for name, _ in Counter(names).most_common() if name), "")
    return [name or usual for name in names]


def _lasting_names(file: str) -> list[str]:
    """The file's name and then its folders, without what names a run."""
    path = Path(file).absolute()
    names = (path.stem, *reversed(path.parent.parts))[:_DEEPEST]
    return [_RUN_NAME.sub("", name).strip("-_ ") for name in names]


@lru_cache(maxsize=16_384)
def _lasting_parts(file: str) -> list[tuple[str, ...]]:
    """Each of its lasting names without numbers, that name's first word, and its numbers."""
    parts = []
    for name in _lasting_names(file):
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
