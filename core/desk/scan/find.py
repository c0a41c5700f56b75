"""Finding the lasting steps in a lab's own result files."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.analysis.scan.detect import LastingStep, find_lasting_steps
from perftriage.core.analysis.scan.group import ScanHit, machine_warnings
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.histories import locator
from perftriage.core.errors import GitError, InputError
from perftriage.core.history.files.read import Locate, Progress, Results, read_results
from perftriage.core.history.files.series import TestSeries
from perftriage.core.settings.history import DateOrder, DecimalMark, FileSettings
from perftriage.core.text import counted

_FEWEST_POINTS = 10


class ReadingOptions(Struct, frozen=True):
    """What the command line says, which overrides the settings."""

    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    clone: Path | None = None


class Scan(Struct, frozen=True):
    findings: tuple[ScanHit, ...]
    summary: str  # what was read
    notices: tuple[str, ...]
    problems: tuple[str, ...]  # what was left out, and should not have been


def scan(desk: Desk, paths: Sequence[Path], options: ReadingOptions, progress: Progress) -> Scan:
    own = desk.settings.history.files
    settings = FileSettings(
        dates=options.dates or own.dates, decimal=options.decimal or own.decimal
    )
    locate, notices = _clone_order(desk, options)
    results = read_results(paths, settings, locate, progress)
    found = find_lasting_steps(
        [test.series for test in results.tests],
        lambda done, total: progress("Looking for steps", done, total),
    )
    findings = tuple(
        _finding(test, step)
        for test, steps in zip(results.tests, found, strict=True)
        for step in steps
    )
    notices += machine_warnings(findings)
    notices += results.notices
    if short := sum(len(test.series.values) < _FEWEST_POINTS for test in results.tests):
        notices.append(
            f"There are under {_FEWEST_POINTS} points in {counted(short, 'series', 'series')}, "
            "where a step may not show yet."
        )
    return Scan(findings, _summary(results), tuple(notices), results.problems)


def _finding(test: TestSeries, step: LastingStep) -> ScanHit:
    return ScanHit(
        test.name,
        test.counter,
        test.config,
        test.series,
        step.index,
        step.before,
        step.after,
        step.verdict,
        test.measured_at,
    )


def _clone_order(desk: Desk, options: ReadingOptions) -> tuple[Locate | None, list[str]]:
    if options.clone is not None:
        return locator(options.clone), []
    try:
        return locator(Path(clone)) if (clone := desk.settings.code.clone) else None, []
    except (InputError, GitError) as error:
        return None, [f"[code] clone: {error} Until then, results are ordered by date."]


def _summary(results: Results) -> str:
    points = sum(len(test.series.values) for test in results.tests)
    return (
        f"Read {counted(len(results.tests), 'series', 'series')} with {counted(points, 'point')} "
        f"from {counted(sum(results.files.values()), 'file')} ({', '.join(results.files)})."
    )
