"""What the same test shows in other issues: against a closable verdict, or for an unclear one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from perftriage.core.analysis.events.clusters import Member
from perftriage.core.analysis.events.digests import TestDigest
from perftriage.core.analysis.events.timeline import Interval, IntervalIndex, Timeline, overlap
from perftriage.core.model.judgement import CLOSABLE, Verdict

_MOST_WITNESSES = 8  # for each test, which keeps a huge event linear


def regressed_in(issues: Sequence[Member]) -> dict[str, str]:
    """Each test that regressed, with the first issue in which it did."""
    return {
        test.id: member.digest.key
        for member in reversed(issues)
        for test in member.digest.tests
        if test.verdict is Verdict.REGRESSION and not (test.too_small or test.ruled_out)
    }


def corroborations(issues: Sequence[Member]) -> dict[str, list[tuple[TestDigest, str]]]:
    """By issue of one event: its unclear tests whose step lasts in a sibling, with that sibling."""
    leaning = [(member, t) for member in issues for t in member.digest.tests if t.leaning]
    asked = {(test.id, test.leaning) for _, test in leaning}
    steps: dict[tuple[str, Verdict | None], list[tuple[Member, Interval]]] = {}
    for member in issues if asked else ():
        for test in member.digest.tests:
            if (test.id, test.verdict) in asked:
                seen = steps.setdefault((test.id, test.verdict), [])
                if len(seen) < _MOST_WITNESSES:
                    seen.append((member, member.intervals[test.window]))
    found: dict[str, list[tuple[TestDigest, str]]] = {}
    for member, test in leaning:
        for other, interval in steps.get((test.id, test.leaning), ()):
            if other is not member and overlap(interval, member.intervals[test.window]):
                found.setdefault(member.digest.key, []).append((test, other.digest.key))
                break
    return found


class LastingSteps:
    """Every lasting step that matters, in a test that some issue would close, in any event."""

    def __init__(self, members: Sequence[Member], timeline: Timeline, home: str) -> None:
        self._timeline = timeline
        self._by_time: IntervalIndex[str] = IntervalIndex()
        self._by_hash: dict[str, dict[str, str]] = {}
        # The tests with a likely step whose cause has reached nobody yet.
        self._pressing = {
            test.id
            for one in (member.digest for member in members)
            if one.is_open and not one.is_transferred(home)
            for test in one.tests
            if test.clarity or test.culprits
        }
        closable = [t for m in members for t in m.digest.tests if t.verdict in CLOSABLE]
        # A gain elsewhere is no reason to keep the report of a gain open.
        doubted = {(test.id, Verdict.REGRESSION) for test in closable}
        doubted |= {(test.id, Verdict.IMPROVEMENT) for test in closable if not test.filed_better}
        small = (t for m in members for t in m.digest.tests if t.too_small)
        doubted |= {(test.id, Verdict.REGRESSION) for test in small}
        for member in members:
            one = member.digest
            for test in one.tests:
                if (test.id, test.verdict) in doubted and not (test.too_small or test.ruled_out):
                    self._by_time.add((test.id,), member.intervals[test.window], one.key)
                    seen = self._by_hash.setdefault(test.id, {})
                    for end in timeline.ends(one.windows[test.window]):
                        seen.setdefault(end, one.key)

    def contradictions(
        self, member: Member, in_event: Mapping[str, str]
    ) -> Iterator[tuple[str, str]]:
        closable = (t for t in member.digest.tests if t.verdict in CLOSABLE and not t.overridden)
        doubted = (t for t in closable if not t.is_long_quiet or t.id in self._pressing)
        return self._witnessed(member, doubted, in_event)

    def larger_elsewhere(
        self, member: Member, in_event: Mapping[str, str]
    ) -> Iterator[tuple[str, str]]:
        return self._witnessed(member, (t for t in member.digest.tests if t.too_small), in_event)

    def _witnessed(
        self, member: Member, tests: Iterable[TestDigest], in_event: Mapping[str, str]
    ) -> Iterator[tuple[str, str]]:
        for test in tests:
            if test.id in self._by_hash:
                key = in_event.get(test.id) or self._elsewhere(member, test)
                if key:
                    yield test.id, key

    def _elsewhere(self, member: Member, test: TestDigest) -> str | None:
        if key := self._by_time.find(test.id, member.intervals[test.window]):
            return key
        seen = self._by_hash[test.id]
        ends = self._timeline.ends(member.digest.windows[test.window])
        return next((seen[end] for end in ends if end in seen), None)
