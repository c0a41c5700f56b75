"""The results of one launch of a benchmark, read as a scan would read them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector, ResultFile
from perftriage.core.history.files.detect import beside_reports, collect_text, without_copies
from perftriage.core.history.files.result_format import ResultText
from perftriage.core.model.reading import Reading
from perftriage.core.settings.history import FileSettings


def read_launch(texts: Mapping[str, str], options: FileSettings | None = None) -> list[Reading]:
    """Reads texts by file name. Raises InputError if none gives a result and one is damaged."""
    by_path = {Path(name): text for name, text in texts.items()}
    readings: list[Reading] = []
    problems: list[str] = []
    logs = beside_reports(by_path)
    for path in without_copies(by_path):
        collector = Collector()
        source = ResultText(
            by_path[path], ResultFile(path), options or FileSettings(), path in logs
        )
        try:
            if found := collect_text(source, collector):
                readings += _readings(collector, found.names_tests)
        except InputError as error:
            problems.append(f"{path}: {error}")
        problems += collector.problems()
    if problems and not readings:
        raise InputError(problems[0])
    # A full and a compressed report of one run say the same thing twice.
    return list(dict.fromkeys(readings))


def _readings(collector: Collector, is_named: bool) -> Iterator[Reading]:
    runs = [run._replace(others=()) for run in collector.runs]
    for measure, track in collector.tracks.items():
        # A file that a run adds to has older commits' results before its own.
        own = [at for at, run in enumerate(track.runs) if runs[run] == runs[track.runs[-1]]]
        config = measure.config
        yield Reading(
            measure.test,
            median(track.values[at] for at in own),
            measure.unit,
            measure.counter,
            config.options + ((("Config", config.queue),) if config.queue else ()),
            track.higher_is_better,
            track.allocations.get(own[-1]),
            is_named,
        )
    measured = {measure.test for measure in collector.tracks}
    for test in collector.failed:
        if test not in measured:
            yield Reading(test, None, is_named=is_named)
