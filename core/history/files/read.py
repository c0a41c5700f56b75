"""Reading result files and folders into series."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.history.files.aliases import join_aliases
from perftriage.core.history.files.axis import Position
from perftriage.core.history.files.collector import AmbiguityError, Collector
from perftriage.core.history.files.detect import collect_text, known_kinds, without_copies
from perftriage.core.history.files.documents import DOCUMENT_MEGABYTES
from perftriage.core.history.files.folders import files_under, result_file
from perftriage.core.history.files.formats import asv
from perftriage.core.history.files.memo import Memo, Stamp, put_in_file_order, stamp_of
from perftriage.core.history.files.result_format import ResultText
from perftriage.core.history.files.series import TestSeries, assemble
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import counted, read_text

Locate = Callable[[Collection[str]], Mapping[str, Position]]  # those that the clone has
Progress = Callable[[str, float, float | None], None]  # what, done, total

_ROWS_MEGABYTES = 1024
_LISTED = 3
_FORMATS = (
    f"{known_kinds()} A table needs a header with test, commit, date, value and unit; "
    "docs/your-data.md describes them all."
)


class Results(Struct, frozen=True):
    tests: tuple[TestSeries, ...]
    files: dict[str, int]  # how many were read, by format
    notices: tuple[str, ...]
    problems: tuple[str, ...]  # what should have been read and was not


def no_progress(what: str, done: float, total: float | None) -> None:
    pass


def read_results(
    paths: Sequence[Path],
    options: FileSettings,
    locate: Locate | None = None,
    progress: Progress = no_progress,
    memo: Memo | None = None,
) -> Results:
    """Read files and folders. Raises InputError on an ambiguous table, or if nothing is read.

    Files that `memo` has as they are now are not read again, and it is brought up to date.
    """
    collector, memo = Collector(), memo or Memo()
    files = _find_files(paths, collector)
    stamps = {str(path): stamp_of(path) for path in files}
    units = [asv.units_in(path.parent) for path in files if path.name == asv.CATALOGUE]
    clean = memo.restore(collector, stamps, repr((options.dates, options.decimal, units)))
    formats = Counter(found for _, found in clean.values())
    unread = [path for path in files if str(path) not in clean]
    for done, path in enumerate(unread):
        progress(f"Reading {path.name}", done, len(unread) if len(unread) > 1 else None)
        messages = collector.message_count
        if found := _collect(path, options, collector, was_named=path in paths):
            formats[found] += 1
            if collector.message_count == messages:
                clean[str(path)] = stamps[str(path)], found
    if len(unread) < len(files):
        put_in_file_order(collector, list(stamps))
    memo.keep(collector, clean)
    if not collector.tracks:
        nothing = f"There are no results in {', '.join(map(str, paths))}. {_FORMATS}"
        raise InputError([*collector.problems(), *collector.failures(), nothing][0])
    progress("Ordering", 0, None)
    if join_aliases(collector):
        put_in_file_order(collector, list(stamps))
    tests = tuple(
        _directed(test, options.higher_is_better)
        for test in assemble(collector, _positions(collector, locate))
    )
    notices = (
        *(
            f'No test matches "{pattern}", which was given as higher-is-better.'
            for pattern in options.higher_is_better
            if not any(_matches(test, pattern) for test in tests)
        ),
        *collector.notices,
        *first_few(
            collector.failures(),
            "test has no result in some runs",
            "tests have no result in some runs",
        ),
        *first_few(collector.skipped, "file was skipped", "files were skipped"),
    )
    notices += (known_kinds(),) if collector.skipped else ()
    return Results(tests, dict(formats), notices, collector.problems())


def stamps_under(paths: Sequence[Path]) -> list[tuple[str, Stamp]]:
    """Changes whenever a result file does, or comes, or goes."""
    return [(str(path.absolute()), stamp_of(path)) for path in _find_files(paths, Collector())]


def first_few(lines: Sequence[str], one_more: str, many_more: str) -> list[str]:
    """The first lines of a kind, and a count of the rest."""
    rest = len(lines) - _LISTED
    more = [f"... and {counted(rest, f'more {one_more}', f'more {many_more}')}."] * (rest > 0)
    return [*lines[:_LISTED], *more]


def _matches(test: TestSeries, pattern: str) -> bool:
    return fnmatchcase(test.id, pattern) or pattern in test.id


def _directed(test: TestSeries, higher_is_better: Sequence[str]) -> TestSeries:
    if any(_matches(test, pattern) for pattern in higher_is_better):
        return replace(test, series=replace(test.series, higher_is_better=True))
    return test


def _find_files(paths: Sequence[Path], collector: Collector) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        for file in files_under(path, collector) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    return without_copies(files.values())


def _collect(path: Path, options: FileSettings, into: Collector, was_named: bool) -> str | None:
    is_companion = path.name in asv.COMPANIONS and not was_named
    try:
        is_document = path.suffix.lower() in (".json", ".js")
        text = read_text(path, DOCUMENT_MEGABYTES if is_document else _ROWS_MEGABYTES)
    except InputError as error:
        into.complain(str(error))
        return None
    try:
        found = collect_text(ResultText(text, result_file(path), options), into)
    except AmbiguityError:
        raise
    except InputError as error:
        if path.name != asv.SETTINGS:  # which may hold comments
            into.complain(f"{path}: {error}")
        return None
    if found is None and was_named:
        into.complain(f"{path} holds no results in a known format. {_FORMATS}")
    elif found is None and not is_companion:
        into.skipped.append(f"Skipped {path}: it holds no results in a known format.")
    return found.name if found else None


def _positions(collector: Collector, locate: Locate | None) -> Mapping[str, Position]:
    commits = {run.commit for run in collector.runs if run.commit}
    if locate is None or not commits:
        return {}
    positions = locate(commits)
    if missing := len(commits) - len(positions):
        collector.notices.append(
            f"The clone lacks {missing:,} of {counted(len(commits), 'commit')}, "
            "which are ordered by date. Run `git fetch` there."
        )
    return positions
