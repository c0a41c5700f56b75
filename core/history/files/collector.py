"""What every format's reader fills: results by test, and what could not be read."""

import re
from array import array
from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from perftriage.core.errors import InputError
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import counted
from perftriage.core.units import BYTES, canonical_unit

LARGEST_VALUE = 1e100  # the statistics square values, and must not overflow
ALLOCATED, ALLOCATIONS = "B/op", "allocs/op"  # the counters of every tool, as Go calls them
_LISTED_PROBLEMS = 1000
_LONGEST_QUOTE = 40
# As Python, C, Go, Ruby and Java print an object. It differs in every process.
_ADDRESS = re.compile(
    r" at 0x[0-9a-fA-F]{6,16}|(?<=[\w>]):0x0[0-9a-f]{13,15}(?=[ >@(])"
    r"|\b0x(?:7f|5[56]|60)[0-9a-f]{10}\b|\b0xc0[0-9a-f]{8}\b"
    r"|\$\$Lambda[$\d]*/\w+@\w+|(?P<type>\b[A-Z][\w$]{0,99};?)@(?!\d+000\b)[0-9a-f]{6,8}\b"
)
_DIRTY_MARKS = ("dirty", "(dirty)", "+")  # the last is Mercurial's
_HASH = re.compile(r"[0-9a-fA-F]{7,64}")


class AmbiguityError(InputError):
    """A table can be read two ways. It stops a whole scan, since an option settles it."""

    def __init__(self, problem: str, key: str, one: str, other: str) -> None:
        super().__init__(
            f"{problem} Pass --{key} {one} or --{key} {other}, or set `{key}` in [history.files]."
        )


class RunInfo(NamedTuple):
    """When a result was measured, and on what."""

    commit: str = ""
    date: float | None = None
    machine: str = ""
    harness: str = ""  # the version of the benchmark's own code
    measured_at: float | None = None  # where the format has it apart from the commit's date
    origin: tuple[tuple[str, str], ...] = ()  # what may tell series apart; see identity.py
    is_dirty: bool = False  # the work tree had changes, so `commit` is not what was measured
    file: str = ""
    others: tuple[tuple[str, str], ...] = ()  # a table's cells in columns of unknown meaning
    fields: tuple[
        tuple[str, str], ...
    ] = ()  # by `field_key`; those that the settings name are kept


class Measure(NamedTuple):
    """What was measured. Results with the same measure make one series."""

    test: str
    config: Config
    unit: str | None
    counter: str = ""


class ResultFile(NamedTuple):
    """A file, and what its path and its fields say of results that do not say it themselves."""

    path: Path
    commit: str = ""
    date: float | None = None
    is_dirty: bool = False
    origin: tuple[tuple[str, str], ...] = ()
    fields: Mapping[str, str] = {}  # by `field_key`


class Track:
    """A measure's results as they were read, in arrays because there can be millions."""

    def __init__(self, file: ResultFile, line: int | None) -> None:
        self.path = file.path
        self.line = line
        self.in_one_file = True
        self.higher_is_better: bool | None = None
        self.runs = array("I")  # indices into Collector.runs
        self.values = array("d")
        self.allocations: dict[int, Allocation] = {}  # by index into `values`

    def part(self, indices: Sequence[int]) -> "Track":
        """The results at these indices, without their allocations."""
        if len(indices) == len(self.values):
            return self
        part = copy(self)
        part.runs = array("I", [self.runs[index] for index in indices])
        part.values = array("d", [self.values[index] for index in indices])
        part.allocations = {}
        return part


class Collector:
    def __init__(self, options: FileSettings | None = None) -> None:
        options = options or FileSettings()
        self._commit_field = field_key(options.commit)
        self._wanted = list(map(field_key, options.fields))
        self.runs: list[RunInfo] = []
        self.tracks: dict[Measure, Track] = {}
        self.notices: list[str] = []
        self.skipped: list[str] = []  # files that are something else
        self._run_indices: dict[RunInfo, int] = {}
        self.failed: dict[str, list[Path]] = {}  # by test, the runs that gave no result
        self._problems: list[str] = []
        self._unlisted = 0

    def run_index(self, run: RunInfo, file: ResultFile) -> int:
        """Takes what the run does not say from its file."""
        commit, fields = run.commit or file.commit, {}
        if self._wanted:
            own, path = dict(run.fields), file.path.absolute()
            known = ((key, own.get(key) or file.fields.get(key)) for key in self._wanted)
            fields = {key: value for key, value in known if value}
            named = {"file": path.stem, "folder": path.parent.name} | fields
            commit = named.get(self._commit_field, commit)
        is_dirty = run.is_dirty or file.is_dirty or commit.lower().endswith(_DIRTY_MARKS)
        if not commit.islower() and _HASH.fullmatch(commit):
            commit = commit.lower()
        run = RunInfo(
            "" if is_dirty else commit,
            file.date if run.date is None else run.date,
            run.machine,
            run.harness,
            run.measured_at,
            (*file.origin, *run.origin),
            is_dirty,
            str(file.path),
            run.others,
            tuple(fields.items()),
        )
        index = self._run_indices.setdefault(run, len(self.runs))
        if index == len(self.runs):
            self.runs.append(run)
        return index

    def track(self, measure: Measure, file: ResultFile, line: int | None = None) -> Track:
        if (test := without_addresses(measure.test)) != measure.test:
            measure = measure._replace(test=test)
        track = self.tracks.get(measure)
        if track is None:
            track = self.tracks[measure] = Track(file, line)
        elif track.path is not file.path:
            track.in_one_file = False
        return track

    def add(
        self,
        file: ResultFile,
        run: RunInfo,
        measure: Measure,
        value: float | None,
        higher_is_better: bool | None = None,
        allocation: Allocation | None = None,
    ) -> None:
        """One result, in its unit as the file spells it. None is a benchmark that failed."""
        unit, factor = canonical_unit(measure.unit)
        if value is None or not abs(value * factor) < LARGEST_VALUE:
            if not measure.counter:
                self.failed.setdefault(measure.test, []).append(file.path)
            return
        track = self.track(Measure(measure.test, measure.config, unit, measure.counter), file)
        if higher_is_better is not None:
            track.higher_is_better = higher_is_better
        track.runs.append(self.run_index(run, file))
        track.values.append(value * factor)
        if allocation:
            track.allocations[len(track.values) - 1] = allocation
            # A fraction of a byte is the harness's own, spread over the operations.
            size = None if allocation.bytes is None else round(allocation.bytes, 0)
            self.add(file, run, measure._replace(unit=BYTES, counter=ALLOCATED), size)
            count = measure._replace(unit=ALLOCATIONS, counter=ALLOCATIONS)
            self.add(file, run, count, allocation.count)

    def join(self, names: Mapping[Measure, Measure]) -> None:
        """Moves the results of each measure to another, after those that it has."""
        moved = [(measure, self.tracks.pop(alias)) for alias, measure in names.items()]
        for measure, track in moved:
            if (joined := self.tracks.setdefault(measure, track)) is not track:
                joined.runs += track.runs
                joined.values += track.values

    def failures(self) -> list[str]:
        """A line for each test, since a broken benchmark fails in every run."""
        return [
            f"{first}: {test} has no result"
            + (f", nor in {counted(len(later), 'other run')}" if later else "")
            + ". Run it again."
            for test, (first, *later) in self.failed.items()
        ]

    def complain(self, problem: str) -> None:
        if len(self._problems) < _LISTED_PROBLEMS:
            self._problems.append(problem)
        else:
            self._unlisted += 1

    @property
    def message_count(self) -> int:
        return len(self.notices) + len(self._problems) + self._unlisted

    def problems(self) -> tuple[str, ...]:
        rest = [f"... and {self._unlisted:,} more. Mend those above to see them."]
        return tuple(self._problems + rest if self._unlisted else self._problems)


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """GIT_SHA, git-sha and gitSha are one field."""
    return re.sub(r"[\W_]", "", name.lower())


def without_addresses(name: str) -> str:
    return _ADDRESS.sub(r"\g<type>", name) if "0x" in name or "@" in name else name


def located(path: Path, line: int | None) -> str:
    return str(path) if line is None else f"{path}, line {line}"


def quoted(cell: object) -> str:
    text = str(cell)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}..."'
