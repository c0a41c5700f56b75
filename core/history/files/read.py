"""Reading result files and folders into series."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import AmbiguityError, Collector
from perftriage.core.history.files.detect import collect_text, known_kinds, without_copies
from perftriage.core.history.files.documents import DOCUMENT_MEGABYTES
from perftriage.core.history.files.folders import files_under, result_file
from perftriage.core.history.files.formats import asv
from perftriage.core.history.files.result_format import (
    ResultText,
)
from perftriage.core.history.files.series import Position, TestSeries, assemble
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import counted, read_text

Locate = Callable[[Collection[str]], Mapping[str, Position]]  # those that the clone has
Progress = Callable[[str, float, float | None], None]  # what, done, total

_ROWS_MEGABYTES = 1024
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
) -> Results:
    """Read files and folders. Raises InputError on an ambiguous table, or if nothing is read."""
    collector = Collector()
    files = _find_files(paths, collector)
    formats: Counter[str] = Counter()
    for done, path in enumerate(files):
        progress(f"Reading {path.name}", done, len(files) if len(files) > 1 else None)
        if found := _collect(path, options, collector, was_named=path in paths):
            formats[found] += 1
    if not collector.tracks:
        nothing = f"There are no results in {', '.join(map(str, paths))}. {_FORMATS}"
        raise InputError([*collector.problems(), *collector.failures(), nothing][0])
    progress("Ordering", 0, None)
    tests = tuple(assemble(collector, _positions(collector, locate)))
    notices = (*collector.notices, *collector.failures(), *collector.skipped)
    notices += (known_kinds(),) if collector.skipped else ()
    return Results(tests, dict(formats), notices, collector.problems())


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
