"""Finding result files, and reading them into series."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.history.files.axis import Position
from perftriage.core.history.files.collector import (
    AmbiguityError,
    Collector,
    Measure,
    ResultFile,
    field_key,
)
from perftriage.core.history.files.detect import (
    beside_reports,
    collect_text,
    known_kinds,
    result_suffixes,
    without_copies,
)
from perftriage.core.history.files.formats import asv, benchmark_dotnet_summary, go_test
from perftriage.core.history.files.identity import is_built_in, named_configurations
from perftriage.core.history.files.memo import Memo, Stamp, put_in_file_order, stamp_of
from perftriage.core.history.files.result_format import DOCUMENT_MEGABYTES, ResultText
from perftriage.core.history.files.series import TestSeries, assemble
from perftriage.core.model.filing import same_commit
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import counted, read_text

Locate = Callable[[Collection[str]], Mapping[str, Position]]  # those that the clone has
Progress = Callable[[str, float, float | None], None]  # what, done, total

_ROWS_MEGABYTES = 1024
_LISTED = 3
_MOST_FILES = 200_000
_DEEPEST = 32
_HIDDEN_RESULTS = (".asv", ".benchmarks")
_NOT_RESULTS = ("node_modules", "__MACOSX")
# COMMIT/BenchmarkDotNet.Artifacts/results/FILE is the deepest usual layout.
_NAMING_PARTS = 4
_CRITERION_FILE = "estimates.json"
_HASH = re.compile(r"(?<![0-9A-Za-z])[0-9a-fA-F]{7,40}(?![0-9A-Za-z])")
_DIRTY_HASH = re.compile(r"[0-9a-f]{7}(?:[\W_]{1,2}dirty|\+$)", re.IGNORECASE)
_TIMESTAMP = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?|1\d{9}(?:\d{3})?")
_DATE = re.compile(
    r"(?<![0-9A-Za-z])(20\d\d)-?(\d\d)-?(\d\d)"
    r"(?:(?:[-_ ]?T|[-_ ](?=\d\d[-_:.h]\d\d|\d{6}))([01]\d|2[0-3])[-_:.h]?([0-5]\d)"
    r"(?:[-_:.m]?([0-5]\d))?s?)?(?![0-9a-z])"
)
_HASH_IN_NAME = re.compile(r"(?<![0-9a-f])[0-9a-f]{7,64}")
_ANY_COMMIT = "{commit}"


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
    collector, memo = Collector(options), memo or Memo()
    files = _find_files(paths, collector)
    stamps = {str(path): stamp_of(path) for path in files}
    units = [asv.units_in(path.parent) for path in files if path.name == asv.CATALOGUE]
    logs = beside_reports(files)
    context = (options.dates, options.decimal, options.commit, options.fields, units, len(logs) > 0)
    clean = memo.restore(collector, stamps, repr(context))
    formats = Counter(found for _, found in clean.values())
    unread = [path for path in files if str(path) not in clean]
    for done, path in enumerate(unread):
        progress(f"Reading {path.name}", done, len(unread) if len(unread) > 1 else None)
        messages = collector.message_count
        if found := _collect(path, options, collector, path in paths, path in logs):
            formats[found] += 1
            if collector.message_count == messages:
                clean[str(path)] = stamps[str(path)], found
    if len(unread) < len(files):
        put_in_file_order(collector, list(stamps))
    memo.keep(collector, clean)
    if not collector.tracks:
        nothing = f"There are no results in {', '.join(map(str, paths))}. {known_kinds()}"
        raise InputError([*collector.problems(), *collector.failures(), nothing][0])
    progress("Ordering", 0, None)
    for aliases in (_aliases, partial(named_configurations, names=options.configuration)):
        if names := aliases(collector):
            collector.join(names)
            put_in_file_order(collector, list(stamps))
    _check_fields(collector, options)
    tests = tuple(
        _directed(test, options.higher_is_better)
        for test in assemble(collector, _positions(collector, locate), options.configuration)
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


def _check_fields(collector: Collector, options: FileSettings) -> None:
    """A misspelt name would otherwise join what it was meant to keep apart."""
    found = {key for run in collector.runs for key, _ in run.fields}
    configs = {measure.config for measure in collector.tracks}
    for name in options.fields:
        if field_key(name) not in found and not is_built_in(name, configs, name == options.commit):
            raise InputError(
                f"No result has the field {name!r}, which [history.files] names. Give a table's "
                "column, a key of the JSON, or the key of a `key: value` line."
            )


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


def _collect(
    path: Path, options: FileSettings, into: Collector, was_named: bool, has_report: bool
) -> str | None:
    # Any other Markdown is prose, which may quote results.
    is_markdown = path.suffix.lower() == benchmark_dotnet_summary.MARKDOWN and not was_named
    is_companion = path.name in asv.COMPANIONS and not was_named or is_markdown
    try:
        is_document = path.suffix.lower() in (".json", ".js")
        text = read_text(path, DOCUMENT_MEGABYTES if is_document else _ROWS_MEGABYTES)
    except InputError as error:
        into.complain(str(error))
        return None
    source = ResultText(text, result_file(path), options, has_report)
    try:
        found = collect_text(source, into, [benchmark_dotnet_summary.FORMAT] if is_markdown else [])
    except AmbiguityError:
        raise
    except InputError as error:
        if path.name != asv.SETTINGS:  # which may hold comments
            into.complain(f"{path}: {error}")
        return None
    if found is None and was_named:
        into.complain(f"{path} holds no results in a known format. {known_kinds()}")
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


def files_under(root: Path, into: Collector) -> list[Path]:
    """The files that may hold results, in order. Links to folders are not followed."""
    found: list[Path] = []
    seen, suffixes = 0, result_suffixes()
    for folder, names in _walk(root, into):
        seen += len(names)
        if seen > _MOST_FILES:
            raise InputError(
                f"{root} holds more than the limit of {_MOST_FILES:,} files. Give a smaller folder."
            )
        wanted = (name for name in names if name.lower().endswith(suffixes) and not _is_aside(name))
        found += (path for name in wanted if (path := folder / name).is_file())
    return sorted(found, key=_natural)


def _is_aside(name: str) -> bool:
    return name.lower().startswith((".", "readme.", "changelog."))


def _walk(root: Path, into: Collector) -> Iterator[tuple[Path, list[str]]]:
    def complain(error: OSError) -> None:
        into.complain(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    for name, subfolders, names in os.walk(root, onerror=complain):
        folder = Path(name)
        if len(folder.parts) - len(root.parts) > _DEEPEST:
            raise InputError(f"{root} is over {_DEEPEST} folders deep. Give a folder further in.")
        subfolders[:] = [each for each in subfolders if _may_hold_results(folder, each)]
        yield folder, names


def _may_hold_results(parent: Path, name: str) -> bool:
    if parent.name == ".asv":
        return name == "results"  # beside it are whole environments and a web site
    return name in _HIDDEN_RESULTS or not (name.startswith(".") or name in _NOT_RESULTS)


def _natural(path: Path) -> list[str]:
    """run9 comes before run10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def result_file(path: Path) -> ResultFile:
    """The file, with the commit and the date that its nearest folders or its own name give."""
    whole = path.absolute()
    if whole.name == _CRITERION_FILE:  # its nearest folders are the benchmark's name
        whole = next((each for each in whole.parents if each.name == "criterion"), whole)
    *folders, name = whole.parts[-_NAMING_PARTS:]
    parts = [*reversed(folders), name]
    hashes = (word for part in parts for word in _HASH.findall(part))
    commit = next((word.lower() for word in hashes if not _TIMESTAMP.fullmatch(word)), "")
    date = next(_dates([name, *reversed(folders)]), None)
    return ResultFile(path, commit, date, any(map(_DIRTY_HASH.search, parts)))


def _dates(parts: list[str]) -> Iterator[float]:
    for part in parts:
        for stamp in _DATE.findall(part):
            with suppress(ValueError):
                yield parse_iso("{}-{}-{}T{}:{}:{}".format(*(each or "00" for each in stamp)))


def _aliases(collector: Collector) -> dict[Measure, Measure]:
    """The one measure of each test whose name differs between runs."""
    return dict(_with_own_commits(collector)) | dict(go_test.misread(collector.tracks))


def _with_own_commits(collector: Collector) -> Iterator[tuple[Measure, Measure]]:
    """As in ./builds/b3f0c7f/app. A reference, which other commits ran too, keeps its name."""
    for measure, track in collector.tracks.items():
        commit = collector.runs[track.runs[0]].commit
        if len(commit) < 7 or commit[:7] not in measure.test:
            continue
        if all(collector.runs[run].commit == commit for run in track.runs):
            yield measure, measure._replace(test=_without(commit, measure.test))


def _without(commit: str, name: str) -> str:
    return _HASH_IN_NAME.sub(lambda m: _ANY_COMMIT if same_commit(m[0], commit) else m[0], name)
