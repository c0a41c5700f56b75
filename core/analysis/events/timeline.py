"""Commit ranges laid on one line, so that overlap is a comparison of numbers.

A hash gets one date however many machines ran it. Ranges with an end in common therefore
overlap, and ranges that follow each other only touch.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from perftriage.core.analysis.events.digests import ChangeWindow

T = TypeVar("T")
Interval = tuple[float, float]
Places = tuple[Interval, ...]  # where a change may lie: apart from each other, and in order

_INSTANT = 1e-3
_SHORTEST_HASH, _FULL_HASH = 7, 40


def overlap(one: Interval, other: Interval) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def common(one: Places, other: Places) -> Places:
    return tuple((max(a[0], b[0]), min(a[1], b[1])) for a in one for b in other if overlap(a, b))


class Timeline:
    def __init__(self, windows: Sequence[ChangeWindow]) -> None:
        self._full = _full_hashes(windows)
        self._dates: dict[str, float] = {}
        for window in windows:
            if window.span and window.range:
                self._note(window.range.baseline, window.span[0])
                self._note(window.range.compare, window.span[1])
            if window.filed_span and window.filed:
                self._note(window.filed.baseline, window.filed_span[0])
                self._note(window.filed.compare, window.filed_span[1])
        self._lenders: dict[str, Interval] = {}
        self._undated = 0
        if not all(window.span for window in windows):
            for window in windows:
                if window.span:
                    self._lend(window, self.interval(window))

    def date(self, sha: str) -> float | None:
        return self._dates.get(self._full.get(sha, sha))

    def ends(self, window: ChangeWindow) -> list[str]:
        """Two windows that have one of these in common share a commit, as filed or as narrowed."""
        full = self._full
        return [
            end
            for one in (window.range, window.filed)
            if one
            for end in (
                f"{full.get(one.baseline, one.baseline)}..",
                full.get(one.compare, one.compare),
            )
        ]

    def interval(self, window: ChangeWindow) -> Interval:
        start, end = window.span or (None, None)
        if window.range:
            start, end = self.date(window.range.baseline), self.date(window.range.compare)
        if start is None or end is None:
            return self._borrow(window)
        return min(start, end - _INSTANT), end

    def filed_interval(self, window: ChangeWindow) -> Interval | None:
        """None when it has no dates, or a person or a measurement has replaced it."""
        if not (window.filed and window.filed_span):
            return None
        return self.interval(ChangeWindow(window.filed, window.filed, window.filed_span))

    def places(self, window: ChangeWindow, interval: Interval) -> Places:
        """The window's interval, and the filed one: either of them can be a few runs out."""
        if window.filed == window.range or (filed := self.filed_interval(window)) is None:
            return (interval,)
        first, last = sorted((interval, filed))
        return (first, last) if first[1] < last[0] else ((first[0], max(first[1], last[1])),)

    def _note(self, sha: str, date: float) -> None:
        sha = self._full.get(sha, sha)
        if date < self._dates.setdefault(sha, date):
            self._dates[sha] = date

    def _borrow(self, window: ChangeWindow) -> Interval:
        """Without a history, the place of a range with an end in common, or one of its own."""
        lent = next((self._lenders[end] for end in self.ends(window) if end in self._lenders), None)
        if lent is None:
            self._undated += 1
            lent = (-self._undated - 1.0, -float(self._undated))
        self._lend(window, lent)
        return lent

    def _lend(self, window: ChangeWindow, interval: Interval) -> None:
        for end in self.ends(window):
            self._lenders.setdefault(end, interval)


def _full_hashes(windows: Iterable[ChangeWindow]) -> dict[str, str]:
    """Each shortened hash with the longest spelling of it."""
    ranges = [one for window in windows for one in (window.range, window.filed) if one]
    hashes = {one.baseline for one in ranges} | {one.compare for one in ranges}
    lengths = {size for size in set(map(len, hashes)) if _SHORTEST_HASH <= size < _FULL_HASH}
    if not lengths:
        return {}
    ordered = sorted(hashes, key=lambda sha: (len(sha), sha))
    return {sha[:size]: sha for sha in ordered for size in lengths if sha[:size] in hashes}


class IntervalIndex(Generic[T]):
    """Finds, under a name, one entry that overlaps an interval. Add everything before asking."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[Interval, T]]] = {}
        self._sorted: dict[str, tuple[list[float], list[tuple[Interval, T]]]] = {}

    def add(self, names: Iterable[str], interval: Interval, value: T) -> None:
        entry = (interval, value)
        for name in names:
            self._entries.setdefault(name, []).append(entry)

    def find(self, name: str, interval: Interval) -> T | None:
        if name not in self._entries:
            return None
        ends, earliest = self._sorted.get(name) or self._sort(name)
        place = bisect_right(ends, interval[0])
        if place < len(ends) and earliest[place][0][0] < interval[1]:
            return earliest[place][1]
        return None

    def _sort(self, name: str) -> tuple[list[float], list[tuple[Interval, T]]]:
        """The ends in order, and beside each the entry that starts first from there on."""
        entries = sorted(self._entries[name], key=lambda entry: entry[0][1])
        earliest = entries.copy()
        for place in reversed(range(len(entries) - 1)):
            if earliest[place + 1][0] < earliest[place][0]:
                earliest[place] = earliest[place + 1]
        self._sorted[name] = [entry[0][1] for entry in entries], earliest
        return self._sorted[name]
