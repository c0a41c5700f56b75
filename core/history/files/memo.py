"""What was read from files last time, so that only those that changed are read again."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo

Stamp = tuple[int, int, int]


def stamp_of(path: Path) -> Stamp:
    """Changes whenever the file does. Unlike the time of modification, no tool can set ctime."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0, 0  # reading it will say what is wrong
    return status.st_ino, status.st_size, status.st_ctime_ns


class _StoredTrack(Struct, array_like=True):
    measure: Measure
    line: int | None
    higher_is_better: bool | None
    runs: bytes
    values: bytes


class Memo(Struct):
    context: str = ""  # whatever else decides how a file reads
    files: dict[str, tuple[Stamp, str]] = {}  # those read without a message, with their format
    runs: list[RunInfo] = []
    tracks: list[_StoredTrack] = []
    failed: dict[str, list[str]] = {}

    def keep(self, collector: Collector, files: dict[str, tuple[Stamp, str]]) -> None:
        self.files, self.runs = files, collector.runs
        self.failed = {test: list(map(str, paths)) for test, paths in collector.failed.items()}
        self.tracks = [
            _StoredTrack(m, t.line, t.higher_is_better, t.runs.tobytes(), t.values.tobytes())
            for m, t in collector.tracks.items()
        ]

    def restore(
        self, into: Collector, stamps: Mapping[str, Stamp], context: str
    ) -> dict[str, tuple[Stamp, str]]:
        """Fill an empty collector from the files that are unchanged, and return those."""
        known = self.files if context == self.context else {}
        same = {name: read for name, read in known.items() if stamps.get(name) == read[0]}
        self.context = context
        changed = {index for index, run in enumerate(self.runs) if run.file not in same}
        for stored in self.tracks if changed else ():
            # A direction is not kept by file, so all that may have stated it are read again.
            runs = array("I", stored.runs)
            if stored.higher_is_better is not None and not changed.isdisjoint(runs):
                stored.higher_is_better = None
                for index in runs:
                    same.pop(self.runs[index].file, None)
        if not same:
            return {}
        into.runs += (run if run.file in same else RunInfo() for run in self.runs)
        for stored in self.tracks:
            track = into.track(stored.measure, ResultFile(Path()), stored.line)
            track.higher_is_better = stored.higher_is_better
            track.runs.frombytes(stored.runs)
            track.values.frombytes(stored.values)
        for test, names in self.failed.items():
            if paths := [Path(name) for name in names if name in same]:
                into.failed[test] = paths
        return same


def put_in_file_order(collector: Collector, files: Sequence[str]) -> None:
    """Leave the collector as if it had read just these files, in this order."""
    ranks = {name: rank for rank, name in enumerate(files)}
    run_ranks = [ranks.get(run.file) for run in collector.runs]
    order_of: Callable[[bytes], list[int]] = lru_cache(maxsize=64)(
        lambda runs: _order([run_ranks[index] for index in array("I", runs)])
    )
    for measure, track in list(collector.tracks.items()):
        order = order_of(track.runs.tobytes())
        if not order:
            del collector.tracks[measure]
            continue
        if order != list(range(len(track.runs))):
            track.runs = array("I", [track.runs[index] for index in order])
            track.values = array("d", [track.values[index] for index in order])
        first, last = (collector.runs[track.runs[end]].file for end in (0, -1))
        track.path, track.in_one_file = Path(first), first == last
    for paths in collector.failed.values():
        paths.sort(key=lambda path: ranks[str(path)])


def _order(ranks: Sequence[int | None]) -> list[int]:
    return [index for _, index in sorted((r, i) for i, r in enumerate(ranks) if r is not None)]
