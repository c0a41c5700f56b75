"""From collected results to a series for each test and configuration."""

import statistics
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.history.files.axis import Axis, Position, make_axis
from perftriage.core.history.files.collector import Collector, Measure, RunInfo, Track, located
from perftriage.core.history.files.identity import (
    Change,
    Column,
    Labels,
    Options,
    levels_differ,
    other_columns,
    read_labels,
    split_by_origin,
    split_by_position,
    unstated_columns,
    with_option,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.series import Series
from perftriage.core.text import counted, one_line
from perftriage.core.units import NANOSECONDS, is_duration, is_rate

T = TypeVar("T")

_USE_A_CLONE = "pass --clone, or set [code] clone"
_POSITION = "Position"


class TestSeries(Struct, frozen=True):
    __test__ = False

    name: str
    counter: str
    config: Config
    series: Series
    measured_at: tuple[float, ...]  # may be empty
    pooled: Config  # `config` without what tells it from its namesakes
    changes: tuple[Change, ...]  # of the machine, or of anything else that the files record

    @property
    def id(self) -> str:
        """That of the test in an issue."""
        return f"{self.name} - {self.counter}" if self.counter else self.name


def assemble(
    collector: Collector, positions: Mapping[str, Position], names: Sequence[str] | None
) -> Iterator[TestSeries]:
    """Sorted by test. What a reader should know of the order is added to the collector.

    `names` are the fields of the configuration, where the settings give them.
    """
    assembly = _Assembly(collector, positions, names)
    for measure, track in _distinct(collector):
        yield from assembly.series_of(measure, track)
    _explain(assembly.tally, collector)
    if zeros := assembly.zeros:
        first, *others = zeros
        collector.notices.append(
            "A duration of zero or less is no result. Left out: "
            f"{counted(zeros.total(), 'value')} of {first}"
            + (f" and {counted(len(others), 'other test')}." if others else ".")
        )
    collector.notices += _misspellings(collector.tracks)


class _Assembly:
    """Tests that ran together have the same runs, so what follows from runs is worked out once."""

    def __init__(
        self, collector: Collector, positions: Mapping[str, Position], names: Sequence[str] | None
    ) -> None:
        self._collector, self._positions, self._names = collector, positions, names
        firsts: dict[RunInfo, int] = {}
        self._alike = [  # for each run, the first that differs from it only in unknown columns
            firsts.setdefault(run._replace(others=()), index) if run.others else index
            for index, run in enumerate(collector.runs)
        ]
        self._axis_of = self._shared(self._make_axis)
        self._parts_of = self._shared(self._make_parts)
        self._columns_of = self._shared(self._make_columns)
        self._labels_of = lru_cache(maxsize=64)(self._make_labels)
        self.tally: Counter[str] = Counter()
        self.zeros: Counter[str] = Counter()  # by test, the durations that were left out

    def series_of(self, measure: Measure, track: Track) -> Iterator[TestSeries]:
        parts = self._parts_of(track.runs.tobytes())
        self.tally["dirty"] += sum(map(len, parts.values())) < len(track.runs)
        for options, indices in sorted(parts.items()):
            for part, own in self._unmixed(measure, track.part(indices), options):
                if (part := self._with_results(measure, part)).values:
                    self.tally.update(
                        split=self._names is None and any(name != _POSITION for name, _ in own)
                    )
                    yield self._series(measure, part, own)

    def _unmixed(
        self, measure: Measure, track: Track, options: Options
    ) -> Iterator[tuple[Track, Options]]:
        """Parts what only the values show to be different things."""
        runs = track.runs.tobytes()
        namesakes = split_by_position(track.values, self._axis_of(runs).moments)
        if namesakes and len(namesakes) > 1:
            self.tally.update(numbered=len(namesakes))
            for number, own in enumerate(namesakes, 1):
                yield track.part(own), (*options, (_POSITION, str(number)))
            return
        mixtures = self._labels_of(runs).mixtures if self._names is None else []
        if mixture := next((m for m in mixtures if levels_differ(m, track.values)), None):
            for label, own in sorted(mixture.parts.items()):
                named = with_option(options, mixture.name, label)
                yield from self._unmixed(measure, track.part(sorted(own)), named)
        elif namesakes:
            yield track, options
        else:
            self._collector.complain(
                f"{located(track.path, track.line)}: {measure.test} has far different results "
                "in one run, and nothing tells them apart, so it is left out. Name each one."
            )

    def _with_results(self, measure: Measure, track: Track) -> Track:
        """A benchmark that took no time is broken, or was optimised away."""
        if not is_duration(measure.unit) or min(track.values) > 0:
            return track
        kept = [index for index, value in enumerate(track.values) if value > 0]
        self.zeros[measure.test] += len(track.values) - len(kept)
        return track.part(kept)

    def _series(self, measure: Measure, track: Track, options: Options) -> TestSeries:
        axis, labels = self._axis_of(track.runs.tobytes()), self._labels_of(track.runs.tobytes())
        self.tally.update(
            pooled=labels.is_pool,
            uncommitted=not axis.commits or not all(axis.commits),
            repeated=len(axis.members) < len(track.values),
            tied=axis.has_ties,
            in_row_order=axis.is_undated and track.in_one_file,
            in_name_order=axis.is_undated and not track.in_one_file,
        )
        config = replace(measure.config, options=(*measure.config.options, *options))
        series = _series(measure, track, axis)
        return TestSeries(
            measure.test,
            measure.counter,
            config,
            series,
            axis.measured_at,
            measure.config,
            labels.changes,
        )

    def _shared(self, make: Callable[[bytes], T]) -> Callable[[bytes], T]:
        made = lru_cache(maxsize=64)(make)
        return lru_cache(maxsize=64)(
            lambda runs: made(array("I", [self._alike[run] for run in array("I", runs)]).tobytes())
        )

    def _runs(self, runs: bytes) -> list[RunInfo]:
        return [self._collector.runs[index] for index in array("I", runs)]

    def _make_axis(self, runs: bytes) -> Axis:
        return make_axis(self._runs(runs), self._positions)

    def _make_labels(self, runs: bytes) -> Labels:
        columns = [*self._columns_of(runs), *other_columns(self._runs(runs))]
        return read_labels(columns, self._axis_of(runs).members)

    def _make_columns(self, runs: bytes) -> list[Column]:
        return unstated_columns(self._runs(runs))

    def _make_parts(self, runs: bytes) -> dict[Options, list[int]]:
        """Results of a tree with changes count only where there are no others."""
        own, moments = self._runs(runs), self._axis_of(runs).moments
        clean = [moment for moment in moments if not own[moment[0]].is_dirty]
        return split_by_origin(own, clean or moments, self._names)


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
        "split": "Results of one name come from several machines, branches, files or variants. "
        "They are kept apart, as {}.",
        "pooled": "Five or more machines are pooled as one in {}. If they differ in speed, that "
        "can hide a step or pass for one.",
        "numbered": "One name has several unlike results in each run. They are told apart by their "
        "position, as {}. Give each a name.",
        "dirty": "Results of a work tree with uncommitted changes are left out of {}.",
        "uncommitted": "The commit is missing from results in {}, so there are no suspects. "
        "Name its field as `commit` in [history.files], or keep each run in a folder named after "
        "its commit.",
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
