"""What one test's evidence says of others. Each record names its source, and falls with it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.analysis.events.digests import leaning
from perftriage.core.derive.standards import NEGATIVE
from perftriage.core.lab.investigation.open_tests import (
    LIKELY,
    Reach,
    chance_of,
    family_of,
    is_cleared,
    likely_percent,
    may_be_cause,
    open_tests,
    own_measurements,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding
from perftriage.core.model.filing import Config
from perftriage.core.model.judgement import Verdict

_TESTS_TO_A_STAND_IN = 6
_FEWEST_STAND_INS = 2  # one alone cannot show that its class has two causes
_MOST_STAND_INS = 3
_LIKE_SIZE = 1.3  # steps within this factor of each other, on one configuration
_LIKE_SIZE_ELSEWHERE = 3.0
_ENOUGH_OF_STEP = 0.5  # a culprit that explains less leaves something to search for


class _Source(NamedTuple):
    key: str
    test: TestAssessment


class Lenders:
    """The measured tests of a queue, each with only its own evidence.

    `alike` says whether a host would build and run the same for two configurations.
    """

    def __init__(
        self, issues: Sequence[Assessment], reach: Reach, alike: Callable[[Config, Config], bool]
    ) -> None:
        self._reach, self._alike = reach, alike
        self._by_family: dict[str, list[_Source]] = defaultdict(list)
        for issue in issues:
            for test in (test for test in issue.tests if test.evidence):
                self._by_family[family_of(test)].append(_Source(issue.key, test))

    def lend_to(self, issue: Assessment) -> list[Evidence]:
        """Records for the tests of the issue that have no answer of their own."""
        if issue.verdict is Verdict.IMPROVEMENT:
            return []
        waiting = open_tests(issue)
        found = [r for test in waiting for r in self._from_same_test(test, self._same(issue, test))]
        for test in (
            t for t in issue.tests if (t.verdict.closable or t.is_held) and not t.override
        ):
            # Only a step that lasts elsewhere puts a closable test in doubt.
            lasting = [s for s in self._same(issue, test) if s.test.verdict is Verdict.REGRESSION]
            found += self._from_same_test(test, lasting)
        answered = {record.test for record in found if record.finding is not Finding.CLEARED}
        own = [record for t in issue.tests for record in own_measurements(t, Finding.CULPRIT)]
        shown = {r.commit.sha for r in (*own, *found) if r.commit and r.finding is Finding.CULPRIT}
        for test in (test for test in waiting if test.filed.id not in answered):
            found += self._from_its_class(test, issue, shown)
        return found

    def _family(self, test: TestAssessment) -> list[_Source]:
        return [
            source
            for source in self._by_family.get(family_of(test), ())
            if source.test.filed.is_improvement == test.filed.is_improvement
            if self._alike(source.test.filed.config, test.filed.config)
        ]

    def _same(self, issue: Assessment, test: TestAssessment) -> list[_Source]:
        family = self._family(test)
        return [s for s in family if s.test.filed.id == test.filed.id and s.key != issue.key]

    def _records(self, source: _Source, kind: Finding, test: TestAssessment) -> Iterator[Evidence]:
        """The source's measurements that count for the test, and may name its cause."""
        for record in own_measurements(source.test, kind):
            since = record.at if kind is Finding.CULPRIT else 0.0
            # Any host may find a culprit. Where none covers the test, its own history must agree.
            is_the_best = (
                test.lacks_a_host and kind not in NEGATIVE and _steps_with(test, source.test)
            )
            if (is_the_best or self._reach.counts(record, test.filed.config)) and (
                not record.commit or may_be_cause(record.commit.sha, test, self._reach, since)
            ):
                # Its source has vouched for its level, which may be another configuration's.
                yield replace(record, source=source.key, typical=None)

    def _from_same_test(self, test: TestAssessment, same: Sequence[_Source]) -> list[Evidence]:
        """The same benchmark, commits and host are the same measurement, whichever issue asked."""
        for source in same:
            if causes := list(self._records(source, Finding.CULPRIT, test)):
                explained = sum(abs(record.effect.percent) for record in causes if record.effect)
                # Where the histories differ as much as that, this one has more to explain.
                enough = likely_percent(test) * _ENOUGH_OF_STEP
                if enough <= max(explained, likely_percent(source.test)):
                    lasts = self._records(source, Finding.STILL_THERE, test)
                    return [replace(one, share=_share(one, test)) for one in (*causes, *lasts)]
        ranges = test.range, test.filed.range
        alike = [s for s in same if (s.test.range, s.test.filed.range) == ranges]
        cleared = [r for s in same for r in self._records(s, Finding.CLEARED, test)]
        unseen = [r for s in alike for r in self._records(s, Finding.NOT_REPRODUCED, test)]
        return [record for record in (*cleared, *unseen) if _is_sharp(record, test)]

    def _from_its_class(
        self, test: TestAssessment, issue: Assessment, shown: set[str]
    ) -> Iterator[Evidence]:
        """A few measured tests stand for their class, unless one of them cleared the commit.

        Only a lasting step of about their size is stood for. An unclear test may be noise. So may a
        whole issue that only coincides, so one of its own tests must have `shown` the commit.
        """
        if test.judgement.verdict is not Verdict.REGRESSION or chance_of(test) <= LIKELY:
            return
        family, name = self._family(test), family_of(test)
        peers = sum(family_of(t) == name and not t.verdict.closable for t in issue.tests)
        needed = min(
            max(1 + (peers - 1) // _TESTS_TO_A_STAND_IN, _FEWEST_STAND_INS), _MOST_STAND_INS
        )
        witnesses: dict[str, dict[str, tuple[TestAssessment, Evidence]]] = defaultdict(dict)
        for source in (source for source in family if _is_another_alike(source.test, test)):
            for record in self._records(source, Finding.CULPRIT, test):
                if record.commit and record.commit.sha in shown:
                    witnesses[record.commit.sha][source.test.filed.id] = source.test, record
        size = likely_percent(test)
        for sha, measured in witnesses.items():
            if len(measured) < needed or any(is_cleared(other.test, sha) for other in family):
                continue
            like, record = min(
                measured.values(), key=lambda one: abs(likely_percent(one[0]) - size)
            )
            if size / _LIKE_SIZE <= likely_percent(like) <= size * _LIKE_SIZE and test.stands:
                note = f"It stepped like {like.filed.id}, which was measured."
                unmeasured = replace(record, effect=None, share=None, runs=0, note=note)
                yield replace(unmeasured, test=test.filed.id, stand_in=like.filed.id)


def _steps_with(test: TestAssessment, source: TestAssessment) -> bool:
    has_stepped = test.stands and Verdict.REGRESSION in (test.verdict, leaning(test))
    return has_stepped and likely_percent(test) <= _LIKE_SIZE_ELSEWHERE * likely_percent(source)


def _is_another_alike(source: TestAssessment, test: TestAssessment) -> bool:
    """On one configuration, two histories that step alike do so at the same point."""
    is_elsewhere = source.filed.config != test.filed.config
    return source.filed.id != test.filed.id and (is_elsewhere or source.range == test.range)


def _is_sharp(record: Evidence, test: TestAssessment) -> bool:
    """Whether it would have seen half of this test's change."""
    seen = record.detectable_percent
    return seen is not None and seen <= test.lasting_percent / 2


def _share(record: Evidence, test: TestAssessment) -> float | None:
    filed = test.filed.change_percent
    return record.effect.percent / filed if record.effect and filed else None
