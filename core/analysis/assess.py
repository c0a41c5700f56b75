"""An issue's one record: what its histories say, corrected by measurements and people."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.confidence import with_confidence
from perftriage.core.analysis.evidence import culprits, guess, reproduction, standing
from perftriage.core.analysis.issue_verdict import issue_chance, issue_verdict
from perftriage.core.analysis.judge import judge_test
from perftriage.core.analysis.spark import spark
from perftriage.core.analysis.whole_issue import weigh_together
from perftriage.core.model.assessment import Assessment, Spark, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level, Override
from perftriage.core.model.filing import CommitRange, FiledTest, Filing, same_commit
from perftriage.core.model.issue import Issue
from perftriage.core.model.judgement import RISK, Judgement, Verdict
from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.model.suspects import Shortlist
from perftriage.core.text import counted

_NOT_FETCHED = NoHistory("its history has not been fetched", transient=True)


def assess(
    issue: Issue,
    filing: Filing,
    histories: Mapping[str, History],
    *,
    evidence: Sequence[Evidence] = (),
    overrides: Mapping[str, Override] | None = None,
    picked: CommitRange | None = None,
    shortlists: Sequence[Shortlist] = (),
    risk: float = RISK,
) -> Assessment:
    tests = []
    for filed in filing.tests:
        test = _from_history(filed, histories.get(filed.id, _NOT_FETCHED), picked, risk)
        override = overrides.get(filed.id) if overrides else None
        if evidence or override or shortlists:
            test = _weighed(test, evidence, override, picked, shortlists)
        tests.append(test)
    tests = [with_confidence(test) for test in weigh_together(tests, risk)]
    return Assessment(
        key=issue.key,
        title=issue.title,
        verdict=issue_verdict(tests),
        chance=issue_chance(tests),
        tests=tuple(tests),
        source=issue.source,
        repo=issue.repo,
        number=issue.number,
        url=issue.url,
        platform=filing.platform,
        filed_at=filing.filed_at or issue.created_at or None,
        is_open=issue.is_open,
        locked=issue.locked,
        labels=issue.labels,
        assignees=issue.assignees,
        last_comment_id=max((comment.id for comment in issue.comments), default=0),
        problems=_problems(issue, filing),
        notes=filing.notes + _unused_attributions(evidence, tests),
        second_opinion=filing.second_opinion,
        shortlists=tuple(shortlists),
    )


def _from_history(
    filed: FiledTest, history: History, picked: CommitRange | None, risk: float
) -> TestAssessment:
    judgement = judge_test(filed, history, picked, risk)
    series = history if isinstance(history, Series) else Series(())
    return TestAssessment(
        filed,
        judgement,
        judgement.verdict,
        judgement.reason,
        range=picked or judgement.range or filed.range,
        spark=spark(series.values, judgement.filed_index) if series.values else Spark(),
        history_source=series.source,
        history_problem=history.reason if isinstance(history, NoHistory) else "",
        points=len(series.values),
        filed_span=None if picked else _filed_span(filed, judgement, series),
        range_is_settled=picked is not None,
    )


def _filed_span(
    filed: FiledTest, judgement: Judgement, series: Series
) -> tuple[float, float] | None:
    first, last = judgement.baseline_index, judgement.filed_index
    if first is None or last is None or not (filed.range and series.dates and series.commits):
        return None
    found = CommitRange(series.commits[first], series.commits[last])
    return (series.dates[first], series.dates[last]) if _same_range(found, filed.range) else None


def _weighed(
    test: TestAssessment,
    evidence: Sequence[Evidence],
    override: Override | None,
    picked: CommitRange | None,
    shortlists: Sequence[Shortlist],
) -> TestAssessment:
    test_id = test.filed.id
    own = standing(record for record in evidence if record.test == test_id)
    if override and override.is_overtaken_by(test.judgement.verdict):
        override = override.replaces
    closable = _verdict(test.filed, test.judgement, own, override)[0].closable
    subjects = (test_id,) if closable else (test_id, "")
    records = standing(record for record in evidence if record.test in subjects)
    verdict, reason = _verdict(test.filed, test.judgement, records, override)
    narrowed = [record.range for record in records if record.finding is Finding.NARROWED]
    settled = picked or (narrowed[-1] if narrowed else None)
    if not verdict.closable:
        # A ranking of any other range may name a commit that is now ruled out.
        current = (one for one in shortlists if not settled or _same_range(one.range, settled))
        records = standing([*records, *filter(None, (guess(one, test_id) for one in current))])
    return replace(
        test,
        verdict=verdict,
        reason=reason,
        range=settled or test.range,
        range_is_settled=settled is not None,
        evidence=records,
        culprits=culprits(records),
        override=override,
    )


def _verdict(
    filed: FiledTest, judgement: Judgement, records: Sequence[Evidence], override: Override | None
) -> tuple[Verdict, str]:
    """Evidence only ever keeps an issue open: failing to reproduce a step does not undo it."""
    if override:
        return override.verdict, f"Set by a triager: {override.note or override.verdict}"
    of_filed_change = judgement.held or judgement.verdict
    if of_filed_change in (Verdict.UNCLEAR, Verdict.NOISE):
        if measured := reproduction(records):
            verdict = _direction(filed, measured)
            return verdict, f"A measurement reproduced the {verdict}."
        if named := [record for record in culprits(records) if record.level is Level.CONFIRMED]:
            if of_filed_change is Verdict.NOISE:
                return Verdict.UNCLEAR, "A triager named a culprit, but the history shows noise."
            verdict = _direction(filed, named[0])
            return verdict, f"A triager named the commit behind the {verdict}."
    return judgement.verdict, judgement.reason


def _direction(filed: FiledTest, record: Evidence) -> Verdict:
    change = record.effect.percent if record.effect else filed.compare.value - filed.baseline.value
    better = change > 0 if filed.higher_is_better else change < 0
    return Verdict.IMPROVEMENT if better else Verdict.REGRESSION


def _same_range(one: CommitRange, other: CommitRange) -> bool:
    return same_commit(one.baseline, other.baseline) and same_commit(one.compare, other.compare)


def _problems(issue: Issue, filing: Filing) -> tuple[str, ...]:
    problems = list(filing.problems)
    found = len(filing.tests)
    if filing.announced is not None and filing.announced != found:
        problems.append(
            f"The title announces {counted(filing.announced, 'test')}, but {found} could be read."
        )
    elif not found and not problems:
        problems.append("No test could be read.")
    if (unread := issue.comment_count - len(issue.comments)) > 0:
        problems.append(f"{unread} of {counted(issue.comment_count, 'comment')} could not be read.")
    return tuple(problems)


def _unused_attributions(
    evidence: Sequence[Evidence], tests: Sequence[TestAssessment]
) -> tuple[str, ...]:
    if not all(test.verdict is Verdict.NOISE for test in tests):
        return ()
    return tuple(
        f"{record.commit.sha[:7]} was named as the culprit, but every test is noise. "
        "Override a test's verdict to use it."
        for record in culprits(standing(record for record in evidence if not record.test))
        if record.commit
    )
