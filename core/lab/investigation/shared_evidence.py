"""What one test's measurement says of other tests, so that they need no runs of their own."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.lab.investigation.open_tests import (
    LIKELY,
    Reach,
    chance_of,
    event_of,
    family_of,
    is_cleared,
    likely_percent,
    may_be_cause,
    open_tests,
    own_measurements,
)
from perftriage.core.lab.investigation.standards import step_to_seek
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding
from perftriage.core.model.filing import Config
from perftriage.core.model.judgement import Verdict

_TESTS_TO_A_STAND_IN = 6
_FEWEST_STAND_INS = 2  # one alone cannot show that its class has two causes
_MOST_STAND_INS = 3
_LIKE_SIZE = 3.0  # steps within this factor of each other
_ENOUGH_OF_STEP = 0.5  # a culprit that explains less leaves something to search for

_Placed = tuple[Assessment, TestAssessment]


def shared_evidence(
    issues: Sequence[Assessment],
    known: Sequence[Assessment],
    reach: Reach,
    alike: Callable[[Config, Config], bool],
) -> Iterator[tuple[str, Evidence]]:
    """Yields new records for the open tests of `issues`, each with its issue's key.

    `alike` says whether a host would build and run the same for two configurations.
    """
    by_family: dict[str, list[_Placed]] = defaultdict(list)
    for other in known:
        for test in other.tests:
            if test.evidence:
                by_family[family_of(test)].append((other, test))
    for issue in issues:
        for test in open_tests(issue):
            family = [
                (place, other)
                for place, other in by_family.get(family_of(test), [])
                if alike(other.filed.config, test.filed.config)
            ]
            same = [other for _, other in family if other.filed.id == test.filed.id]
            like = [other for place, other in family if event_of(place) == event_of(issue)]
            records = _from_same_test(test, same, reach) or _from_like(test, issue, like, reach)
            yield from ((issue.key, record) for record in records)


def _causes(source: TestAssessment, test: TestAssessment, reach: Reach) -> list[Evidence]:
    """The measured culprits of `source` that could be those of `test`."""
    if source.filed.is_improvement != test.filed.is_improvement:
        return []
    return [
        record
        for record in own_measurements(source, Finding.CULPRIT)
        if record.commit and reach.counts(record, test.filed.config)
        if may_be_cause(record.commit.sha, test, reach, since=record.at)
    ]


def _from_same_test(
    test: TestAssessment, same: Sequence[TestAssessment], reach: Reach
) -> list[Evidence]:
    """The same benchmark, commits and host are the same measurement, whichever issue asked."""
    for source in same:
        if causes := _causes(source, test, reach):
            explained = sum(abs(record.effect.percent) for record in causes if record.effect)
            # Where the histories differ as much as that, this one has more to explain.
            if likely_percent(test) * _ENOUGH_OF_STEP <= max(explained, likely_percent(source)):
                return [replace(record, share=_share(record, test)) for record in causes]
    for source in same:
        if cleared := _cleared_by(source, test, reach):
            return cleared
        if (source.range, source.filed.range) != (test.range, test.filed.range):
            continue
        for record in own_measurements(source, Finding.NOT_REPRODUCED):
            alike = source.filed.is_improvement == test.filed.is_improvement
            if alike and _is_sharp(record, test) and reach.counts(record, test.filed.config):
                return [record]
    return []


def _cleared_by(source: TestAssessment, test: TestAssessment, reach: Reach) -> list[Evidence]:
    """The commits that `source` cleared of a change no larger than this test's."""
    if source.filed.is_improvement != test.filed.is_improvement:
        return []
    return [
        record
        for record in own_measurements(source, Finding.CLEARED)
        if record.commit and reach.counts(record, test.filed.config)
        if _is_sharp(record, test) and may_be_cause(record.commit.sha, test, reach)
    ]


def _is_sharp(record: Evidence, test: TestAssessment) -> bool:
    """Whether it would have seen half of this test's change."""
    sought = step_to_seek(test) or abs(test.filed.change_percent or 0.0)
    return record.detectable_percent is not None and record.detectable_percent <= sought / 2


def _share(record: Evidence, test: TestAssessment) -> float | None:
    filed = test.filed.change_percent
    return record.effect.percent / filed if record.effect and filed else None


def _from_like(
    test: TestAssessment, issue: Assessment, like: Sequence[TestAssessment], reach: Reach
) -> list[Evidence]:
    """A few measured tests stand for their class, unless one of them cleared the commit.

    Only a lasting step of about their size is stood for. An unclear test may be noise. So may a
    whole issue that only coincides with the event, so one of its own tests must show the commit.
    """
    if test.judgement.verdict is not Verdict.REGRESSION or chance_of(test) <= LIKELY:
        return []
    own = (record for t in issue.tests for record in own_measurements(t, Finding.CULPRIT))
    shown = {record.commit.sha for record in own if record.commit}
    peers = sum(family_of(t) == family_of(test) and not t.verdict.closable for t in issue.tests)
    needed = min(max(1 + (peers - 1) // _TESTS_TO_A_STAND_IN, _FEWEST_STAND_INS), _MOST_STAND_INS)
    witnesses: dict[str, dict[str, tuple[TestAssessment, Evidence]]] = defaultdict(dict)
    for source in like:
        for record in _causes(source, test, reach):
            if record.commit and record.commit.sha in shown and source.filed.id != test.filed.id:
                witnesses[record.commit.sha][source.filed.id] = source, record
    size, found = likely_percent(test), []
    for sha, measured in witnesses.items():
        if len(measured) < needed or any(is_cleared(other, sha) for other in like):
            continue
        source, record = min(measured.values(), key=lambda one: abs(likely_percent(one[0]) - size))
        if size / _LIKE_SIZE <= likely_percent(source) <= size * _LIKE_SIZE:
            note = f"It stepped like {source.filed.id}, which was measured."
            unmeasured = replace(record, effect=None, share=None, runs=0, note=note)
            found.append(replace(unmeasured, test=test.filed.id, stand_in=source.filed.id))
    return found
