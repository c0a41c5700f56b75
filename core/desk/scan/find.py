"""Finding the lasting steps in a lab's own result files."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.analysis.scan.detect import FEWEST_POINTS, LastingStep, find_lasting_steps
from perftriage.core.analysis.scan.group import ScanHit, machine_warnings, without_restatements
from perftriage.core.commits.environment import are_many_and_unrelated, environment_change
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.sources.histories import locator
from perftriage.core.errors import GitError, InputError, PerftriageError
from perftriage.core.history.files.memo import Memo
from perftriage.core.history.files.read import (
    Locate,
    Progress,
    Results,
    first_few,
    read_results,
    stamps_under,
)
from perftriage.core.history.files.series import TestSeries
from perftriage.core.history.files.too_short import why_too_short
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.scan import ScanOptions
from perftriage.core.settings.history import FileSettings
from perftriage.core.store import issues, notes
from perftriage.core.text import counted

_MEMOS = notes.Namespace("result files", Memo)  # by scope
_MOST_KEPT_BYTES = 500_000_000  # SQLite takes a record of up to twice this


class Scan(Struct, frozen=True):
    findings: tuple[ScanHit, ...]
    summary: str  # what was read
    notices: tuple[str, ...]
    problems: tuple[str, ...]  # what was left out, and should not have been
    has_failed: bool = False  # its series are too short, so finding no step says nothing


def scope_of(paths: Sequence[Path]) -> str:
    """Where the drafts of these paths are stored."""
    names = ascii(sorted({str(path.resolve()) for path in paths}))
    return f"drafts:{hashlib.sha256(names.encode()).hexdigest()[:12]}"


def inputs_of(desk: Desk, paths: Sequence[Path]) -> bytes:
    """A hash of the files, the settings, and the synced issues that may hold a step already."""
    synced = issues.extent(desk.cache, desk.settings.github.issues)
    inputs = (stamps_under(paths), desk.settings.history, desk.settings.code.clone, synced)
    return hashlib.sha256(ascii(inputs).encode()).digest()


def scan(desk: Desk, paths: Sequence[Path], options: ScanOptions, progress: Progress) -> Scan:
    own = desk.settings.history.files
    settings = replace(
        own,
        dates=options.dates or own.dates,
        decimal=options.decimal or own.decimal,
        higher_is_better=(*options.higher_is_better, *own.higher_is_better),
    )
    locate, notices = _clone_order(desk, options)
    results = _read_changed(desk, paths, settings, locate, progress)
    found = find_lasting_steps(
        [test.series for test in results.tests],
        lambda done, total: progress("Looking for steps", done, total),
        options.min_change_percent / 100,
    )
    every = [
        _finding(test, step)
        for test, steps in zip(results.tests, found, strict=True)
        for step in steps
    ]
    every = without_restatements(every)
    every = _with_environments(desk, every) if locate else every
    findings = tuple(finding for finding in every if _is_wanted(finding, options))
    if left_out := len(every) - len(findings):
        notices.append(f"--since and --min-change leave out {counted(left_out, 'step')}.")
    notices += first_few(machine_warnings(findings), "such range", "such ranges")
    notices += results.notices
    if failure := why_too_short(results.tests, FEWEST_POINTS):
        return Scan(findings, _summary(results), tuple(notices), (failure, *results.problems), True)
    if short := sum(len(test.series.values) < FEWEST_POINTS for test in results.tests):
        notices.append(
            f"There are under {FEWEST_POINTS} points in {counted(short, 'series', 'series')}, "
            "where a step cannot show yet."
        )
    return Scan(findings, _summary(results), tuple(notices), results.problems)


def _read_changed(
    desk: Desk,
    paths: Sequence[Path],
    settings: FileSettings,
    locate: Locate | None,
    progress: Progress,
) -> Results:
    memo = _MEMOS.get(desk.cache, scope_of(paths)) or Memo()
    before = memo.files
    results = read_results(paths, settings, locate, progress, memo)
    if memo.files != before and sum(len(t.values) for t in memo.tracks) < _MOST_KEPT_BYTES:
        with suppress(UnicodeEncodeError):  # a file's name that is no text is read every time
            _MEMOS.put(desk.cache, scope_of(paths), memo)
    return results


def _is_wanted(finding: ScanHit, options: ScanOptions) -> bool:
    """A step without a date, or from zero, is never left out."""
    dates, since = finding.series.dates, options.since or -math.inf
    size = math.inf if finding.percent is None else abs(finding.percent)
    return (not dates or dates[finding.last] >= since) and size >= options.min_change_percent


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
        test.pooled,
        step.latest,
        step.until,
        tuple(text for at, text in test.changes if abs(at - step.index) <= 1 and not step.until),
    )


def _with_environments(desk: Desk, findings: Sequence[ScanHit]) -> list[ScanHit]:
    """Notes a commit that changed what the benchmarks run on, where many unrelated ones moved."""
    moved, changes = defaultdict(list), dict[CommitRange, str]()
    for finding in findings:
        moved[finding.range].append(finding.test)
    source = CommitSource(desk, "", CommitSource.of_code(desk).clone)
    for span in (span for span, tests in moved.items() if span and are_many_and_unrelated(tests)):
        with suppress(PerftriageError):  # the clone may lack the range
            for commit in source.with_files(source.commits(span), ask=False):
                if change := environment_change(commit):
                    changes[span] = f"commit {short_sha(commit.sha)} sets {change}"
    return [
        replace(f, changes=(changes[f.range], *f.changes)) if f.range in changes else f
        for f in findings
    ]


def _clone_order(desk: Desk, options: ScanOptions) -> tuple[Locate | None, list[str]]:
    if options.clone:
        return locator(Path(options.clone)), []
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
