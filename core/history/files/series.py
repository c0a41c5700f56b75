"""From collected results to a series for each test and configuration."""

import statistics
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.history.files.collector import Collector, Measure, RunInfo, Track, located
from perftriage.core.history.files.identity import (
    Options,
    Points,
    as_moments,
    split_by_origin,
    split_by_position,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.series import Series
from perftriage.core.text import counted, one_line
from perftriage.core.units import NANOSECONDS, is_rate


class Position(NamedTuple):
    """A commit in the clone."""

    rank: int  # above those of its ancestors
    date: float
    sha: str


class Axis(NamedTuple):
    """The points of a series. Tests that ran together share one."""

    members: list[list[int]]  # for each point, the results that it stands for
    moments: Points  # the results that were measured together
    dates: tuple[float, ...]
    commits: tuple[str, ...]
    machines: tuple[str, ...]
    harness_commits: tuple[str, ...]
    measured_at: tuple[float, ...]  # empty unless every point has it
    is_undated: bool  # neither dates nor the clone gave the order
    has_ties: bool  # commits share a date, and the clone did not tell them apart


def make_axis(runs: Sequence[RunInfo], positions: Mapping[str, Position]) -> Axis:
    members = _by_point(runs)
    firsts = [runs[group[0]] for group in members]
    known = [positions.get(run.commit) for run in firsts]
    found = [
        position.date if run.date is None and position else run.date
        for run, position in zip(firsts, known, strict=True)
    ]
    dates = [date for date in found if date is not None] if None not in found else []
    order = _by_date(dates, firsts) if dates else list(range(len(firsts)))
    if any(known):
        order = _by_ancestry(order, known)
    points = [firsts[index] for index in order]
    measured = tuple(point.measured_at for point in points if point.measured_at is not None)
    members = [members[index] for index in order]
    return Axis(
        members=members,
        moments=as_moments(runs, members),
        dates=tuple(dates[index] for index in order) if dates else (),
        commits=_column([_name(point.commit, positions) for point in points]),
        machines=_column([point.machine for point in points]),
        harness_commits=_column([point.harness for point in points]),
        measured_at=measured if len(measured) == len(points) else (),
        is_undated=not dates and len(points) > 1,
        has_ties=len(set(dates)) < len(dates) and not all(known),
    )


def _by_point(runs: Sequence[RunInfo]) -> list[list[int]]:
    """Results of one commit are one point, dated by the earliest. Others each stand alone."""
    points: dict[str | int, list[int]] = {}
    for index, run in enumerate(runs):
        points.setdefault(run.commit or index, []).append(index)
    if len(points) < len(runs):
        for group in points.values():
            group.sort(key=lambda index: runs[index].date or 0)
    return list(points.values())


def _by_date(dates: list[float], runs: list[RunInfo]) -> list[int]:
    """Within a date, rows keep their order if the file is sorted by date, either way."""
    indices = list(range(len(dates)))
    if all(earlier <= later for earlier, later in pairwise(dates)):
        return indices
    if all(earlier >= later for earlier, later in pairwise(dates)):
        return indices[::-1]
    return sorted(indices, key=lambda index: (dates[index], runs[index].commit))


def _by_ancestry(order: list[int], known: list[Position | None]) -> list[int]:
    """Commits that the clone lacks stay where their dates put them."""
    ranked = iter(sorted((position, index) for index, position in enumerate(known) if position))
    return [next(ranked)[1] if known[index] else index for index in order]


def _name(commit: str, positions: Mapping[str, Position]) -> str:
    """A tag becomes its commit's hash, since an issue names its range by hashes."""
    position = positions.get(commit)
    return position.sha if position and not position.sha.startswith(commit) else commit


def _column(cells: list[str]) -> tuple[str, ...]:
    return tuple(cells) if any(cells) else ()


_USE_A_CLONE = "pass --clone, or set [code] clone"


class TestSeries(Struct, frozen=True):
    __test__ = False

    name: str
    counter: str
    config: Config
    series: Series
    measured_at: tuple[float, ...]  # may be empty
    pooled: Config  # `config` without what tells it from its namesakes

    @property
    def id(self) -> str:
        """That of the test in an issue."""
        return f"{self.name} - {self.counter}" if self.counter else self.name


def assemble(collector: Collector, positions: Mapping[str, Position]) -> Iterator[TestSeries]:
    """Sorted by test. What a reader should know of the order is added to the collector."""
    assembly = _Assembly(collector, positions)
    for measure, track in _distinct(collector):
        yield from assembly.series_of(measure, track)
    _explain(assembly.tally, collector)
    collector.notices += _misspellings(collector.tracks)


class _Assembly:
    """Tests that ran together have the same runs, so what follows from runs is worked out once."""

    def __init__(self, collector: Collector, positions: Mapping[str, Position]) -> None:
        self._collector, self._positions = collector, positions
        self._axis_of = lru_cache(maxsize=64)(self._make_axis)
        self._parts_of = lru_cache(maxsize=64)(self._make_parts)
        self.tally: Counter[str] = Counter()

    def series_of(self, measure: Measure, track: Track) -> Iterator[TestSeries]:
        parts = self._parts_of(track.runs.tobytes())
        self.tally["dirty"] += sum(map(len, parts.values())) < len(track.runs)
        for options, indices in sorted(parts.items()):
            part = track.part(indices)
            namesakes = split_by_position(part.values, self._axis_of(part.runs.tobytes()).moments)
            if namesakes is None:
                self._collector.complain(
                    f"{located(track.path, track.line)}: {measure.test} has far different results "
                    "in one run, and nothing tells them apart, so it is left out. Name each one."
                )
            for number, own in enumerate(namesakes or (), 1):
                place = (("Position", str(number)),) if len(own) < len(indices) else ()
                self.tally.update(split=bool(options), numbered=bool(place))
                yield self._series(measure, part.part(own), (*options, *place))

    def _series(self, measure: Measure, track: Track, options: Options) -> TestSeries:
        axis = self._axis_of(track.runs.tobytes())
        self.tally.update(
            uncommitted=not axis.commits or not all(axis.commits),
            repeated=len(axis.members) < len(track.values),
            tied=axis.has_ties,
            in_row_order=axis.is_undated and track.in_one_file,
            in_name_order=axis.is_undated and not track.in_one_file,
        )
        config = replace(measure.config, options=(*measure.config.options, *options))
        series = _series(measure, track, axis)
        return TestSeries(
            measure.test, measure.counter, config, series, axis.measured_at, measure.config
        )

    def _runs(self, runs: bytes) -> list[RunInfo]:
        return [self._collector.runs[index] for index in array("I", runs)]

    def _make_axis(self, runs: bytes) -> Axis:
        return make_axis(self._runs(runs), self._positions)

    def _make_parts(self, runs: bytes) -> dict[Options, list[int]]:
        """Results of a tree with changes count only where there are no others."""
        own, moments = self._runs(runs), self._axis_of(runs).moments
        clean = [moment for moment in moments if not own[moment[0]].is_dirty]
        return split_by_origin(own, clean or moments)


def _distinct(collector: Collector) -> Iterator[tuple[Measure, Track]]:
    """A test with several kinds of unit, such as time and memory, gets a counter for each."""
    by_test: defaultdict[tuple[str, str, str], list[Measure]] = defaultdict(list)
    for measure in collector.tracks:
        by_test[measure.test, measure.counter, repr(measure.config)].append(measure)
    for _, measures in sorted(by_test.items()):
        main, *others = sorted(measures, key=lambda m: (m.unit != NANOSECONDS, not m.unit, m.unit))
        yield main, collector.tracks[main]
        for measure in others:
            track = collector.tracks[measure]
            where = located(track.path, track.line)
            if measure.unit is None:
                collector.complain(
                    f"{where}: {measure.test} has no unit in {counted(len(track.values), 'row')} "
                    "from here on, but has one elsewhere. Fill it in."
                )
                continue
            collector.notices.append(
                f"{where}: {measure.test} is in {measure.unit} as well as {main.unit}. "
                "They are kept apart."
            )
            yield measure._replace(counter=f"{measure.counter} {measure.unit}".strip()), track


def _misspellings(tracks: Mapping[Measure, Track]) -> Iterator[str]:
    """Names that look alike and never share a run are likely one series, split by a typing slip."""
    alike: defaultdict[str, list[tuple[str, Track]]] = defaultdict(list)
    for measure, track in tracks.items():
        parts = (measure.test, measure.counter, str(measure.config))
        folded = (unicodedata.normalize("NFKC", part).casefold().rstrip(".") for part in parts)
        alike["\n".join(folded)].append((" ".join(filter(None, parts)), track))
    for group in alike.values():
        (usual, longest), *others = sorted(group, key=lambda each: -len(each[1].values))
        for name, track in others:
            if name != usual and set(track.runs).isdisjoint(longest.runs):
                yield (
                    f'{located(track.path, track.line)}: "{name}" is kept apart from "{usual}". '
                    "If they are one series, spell them alike."
                )


def _series(measure: Measure, track: Track, axis: Axis) -> Series:
    read = track.values
    values = [
        read[group[0]] if len(group) == 1 else statistics.median(read[index] for index in group)
        for group in axis.members
    ]
    stated = track.higher_is_better
    return Series(
        values=tuple(values),
        unit=measure.unit,
        dates=axis.dates,
        commits=axis.commits,
        harness_commits=axis.harness_commits,
        machines=axis.machines,
        higher_is_better=is_rate(measure.unit) if stated is None else stated,
        source=one_line(track.path.name) if track.in_one_file else "result files",
    )


def _explain(tally: Counter[str], collector: Collector) -> None:
    notices = {
        "split": "Results of one name come from several machines, branches or files. They are kept "
        "apart, as {}.",
        "numbered": "One name has several unlike results in each run. They are told apart by their "
        "position, as {}. Give each a name.",
        "dirty": "Results of a work tree with uncommitted changes are left out of {}.",
        "uncommitted": "The commit is missing from results in {}, so there are no suspects. "
        "Add a commit column, or keep each run in a folder named after its commit.",
        "repeated": "Commits were measured more than once in {}; each counts once, by its median.",
        "tied": "Points share a date in {}, so their order may be wrong. "
        f"Add times of day, {_USE_A_CLONE}.",
        "in_row_order": "Dates are missing from {}, so rows are taken as oldest first. "
        f"Add dates, {_USE_A_CLONE}.",
    }
    for kind, text in notices.items():
        if tally[kind]:
            collector.notices.append(text.format(counted(tally[kind], "series", "series")))
    if count := tally["in_name_order"]:
        collector.complain(
            f"Dates are missing from {counted(count, 'series', 'series')}, so files are taken in "
            f"the order of their names, which may be wrong. Add dates, {_USE_A_CLONE}."
        )
