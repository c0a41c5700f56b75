"""Finding result files in folders, and what their names say of the commit and the date."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector, ResultFile
from perftriage.core.history.files.detect import result_suffixes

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
_DATE = re.compile(r"(?<![0-9A-Za-z])(20\d\d)-?(\d\d)-?(\d\d)(?![0-9a-z])")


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
        wanted = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
        found += (path for name in wanted if (path := folder / name).is_file())
    return sorted(found, key=_natural)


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
        for day in _DATE.findall(part):
            with suppress(ValueError):
                yield parse_iso("-".join(day))
