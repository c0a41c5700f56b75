"""From collected results to a series for each test and configuration."""

import statistics
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec import Struct

from perftriage.core.history.files.collecting import Collector, Measure, Track, located
from perftriage.core.history.files.ordering import Axis, Position, make_axis
from perftriage.core.model.filing import Config
from perftriage.core.model.series import Series
from perftriage.core.text import counted, one_line
from perftriage.core.units import NANOSECONDS, is_rate

_USE_A_CLONE = "pass --clone, or set [code] clone"


class TestSeries(Struct, frozen=True):
    __test__ = False

    name: str
    counter: str
    config: Config
    series: Series
    measured_at: tuple[float, ...]  # may be empty

    @property
    def id(self) -> str:
        """That of the test in an issue."""
        return f"{self.name} - {self.counter}" if self.counter else self.name


def assemble(collector: Collector, positions: Mapping[str, Position]) -> Iterator[TestSeries]:
    """Sorted by test. What a reader should know of the order is added to the collector."""

    @lru_cache(maxsize=64)
    def axis_of(runs: bytes) -> Axis:
        return make_axis([collector.runs[index] for index in array("I", runs)], positions)

    tally: Counter[str] = Counter()
    for measure, track in _distinct(collector):
        axis = axis_of(track.runs.tobytes())
        tally.update(
            uncommitted=not axis.commits or not all(axis.commits),
            repeated=len(axis.members) < len(track.values),
            tied=axis.has_ties,
            in_row_order=axis.is_undated and track.in_one_file,
            in_name_order=axis.is_undated and not track.in_one_file,
        )
        series = _series(measure, track, axis)
        yield TestSeries(measure.test, measure.counter, measure.config, series, axis.measured_at)
    _explain(tally, collector)
    collector.notices += _misspellings(collector.tracks)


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
