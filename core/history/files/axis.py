"""The points of a series, and their order."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from perftriage.core.history.files.collector import RunInfo
from perftriage.core.history.files.identity import Points, as_moments


class Position(NamedTuple):
    """A commit in the clone."""

    rank: int  # above those of its ancestors
    date: float
    sha: str


class Axis(NamedTuple):
    """The points of a series. Tests that ran together share one."""

    members: list[list[int]]  # for each point, the results that it stands for
    moments: Points  # the results that were measured together
    dates: tuple[float, ...]
    commits: tuple[str, ...]
    machines: tuple[str, ...]
    harness_commits: tuple[str, ...]
    measured_at: tuple[float, ...]  # empty unless every point has it
    is_undated: bool  # neither dates nor the clone gave the order
    has_ties: bool  # commits share a date, and the clone did not tell them apart


def make_axis(runs: Sequence[RunInfo], positions: Mapping[str, Position]) -> Axis:
    members = _by_point(runs)
    firsts = [runs[group[0]] for group in members]
    known = [positions.get(run.commit) for run in firsts]
    found = [
        position.date if run.date is None and position else run.date
        for run, position in zip(firsts, known, strict=True)
    ]
    dates = [date for date in found if date is not None] if None not in found else []
    order = _by_date(dates, firsts) if dates else list(range(len(firsts)))
    if any(known):
        order = _by_ancestry(order, known)
    points = [firsts[index] for index in order]
    measured = tuple(point.measured_at for point in points if point.measured_at is not None)
    members = [members[index] for index in order]
    return Axis(
        members=members,
        moments=as_moments(runs, members),
        dates=tuple(dates[index] for index in order) if dates else (),
        commits=_column([_name(point.commit, positions) for point in points]),
        machines=_column([point.machine for point in points]),
        harness_commits=_column([point.harness for point in points]),
        measured_at=measured if len(measured) == len(points) else (),
        is_undated=not dates and len(points) > 1,
        has_ties=len(set(dates)) < len(dates) and not all(known),
    )


def _by_point(runs: Sequence[RunInfo]) -> list[list[int]]:
    """Results of one commit are one point, dated by the earliest. Others each stand alone."""
    points: dict[str | int, list[int]] = {}
    for index, run in enumerate(runs):
        points.setdefault(run.commit or index, []).append(index)
    if len(points) < len(runs):
        for group in points.values():
            group.sort(key=lambda index: runs[index].date or 0)
    return list(points.values())


def _by_date(dates: list[float], runs: list[RunInfo]) -> list[int]:
    """Within a date, rows keep their order if the file is sorted by date, either way."""
    indices = list(range(len(dates)))
    if all(earlier <= later for earlier, later in pairwise(dates)):
        return indices
    if all(earlier >= later for earlier, later in pairwise(dates)):
        return indices[::-1]
    return sorted(indices, key=lambda index: (dates[index], runs[index].commit))


def _by_ancestry(order: list[int], known: list[Position | None]) -> list[int]:
    """Commits that the clone lacks stay where their dates put them."""
    ranked = iter(sorted((position, index) for index, position in enumerate(known) if position))
    return [next(ranked)[1] if known[index] else index for index in order]


def _name(commit: str, positions: Mapping[str, Position]) -> str:
    """A tag becomes its commit's hash, since an issue names its range by hashes."""
    position = positions.get(commit)
    return position.sha if position and not position.sha.startswith(commit) else commit


def _column(cells: list[str]) -> tuple[str, ...]:
    return tuple(cells) if any(cells) else ()
