"""The first stage: what an issue's histories and its thread say, and what we have done to it."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.judge import judge_test
from perftriage.core.analysis.spark import spark
from perftriage.core.derive.thread import with_marked_evidence, with_thread
from perftriage.core.derive.unread import describe_kept, unread_histories
from perftriage.core.lab.platforms import can_be_tried, has_declared_host, lacks_a_host
from perftriage.core.lab.requirements import why_unmeasurable
from perftriage.core.model.approval import WATCHED_AFTER_CLOSE
from perftriage.core.model.assessment import Assessment, Dealings, Judged, Spark, TestAssessment
from perftriage.core.model.deed import Deed
from perftriage.core.model.evidence import account_setup
from perftriage.core.model.facts import IssueFacts
from perftriage.core.model.filing import CommitRange, FiledTest, Filing, same_range
from perftriage.core.model.issue import Issue, IssueSource
from perftriage.core.model.judgement import Judgement, worst
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.model.series import NOT_FETCHED, History, NoHistory, Series
from perftriage.core.settings import Settings
from perftriage.core.text import counted


def judge(
    issue: Issue,
    filing: Filing,
    histories: Mapping[str, History],
    facts: IssueFacts,
    settings: Settings,
    now: float,
) -> Judged:
    histories = {test.id: histories.get(test.id, NOT_FETCHED) for test in filing.tests}
    unread = unread_histories(settings, issue, filing, histories)
    labs = {
        config: (
            why_unmeasurable(settings, config),
            lacks_a_host(settings, config),
            has_declared_host(settings, config),
        )
        for config in {test.config for test in filing.tests}
    }
    tests = tuple(
        replace(
            _from_history(test, histories[test.id], facts.picked, settings.actions.closable_chance),
            history_unread=test.id in unread,
            why_unmeasurable=labs[test.config][0],
            lacks_a_host=labs[test.config][1],
            has_declared_host=labs[test.config][2],
            can_be_tried=can_be_tried(settings, test),
        )
        for test in filing.tests
    )
    kept = describe_kept(histories.values(), now)
    assessment = Assessment(
        key=issue.key,
        title=issue.title,
        verdict=worst(test.verdict for test in tests),
        tests=tests,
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
        notes=tuple(filter(None, (*filing.cautions, kept, *filing.notes))),
        cautions=filing.cautions,
        second_opinion=filing.second_opinion,
        diagnoses=facts.diagnoses,
        shortlists=facts.shortlists,
        explanations=facts.explanations,
        dealings=_dealings(facts, now),
        draft_body=issue.body if issue.source is IssueSource.DRAFT else None,
    )
    return Judged(
        with_thread(assessment, issue, facts, settings),
        with_marked_evidence(facts.evidence, issue, filing.tests),
        facts.overrides,
        facts.joined_to,
        facts.former_key,
        facts.vouched & {record.conditions.setup for record in facts.evidence},
        facts.retired & {account_setup(r.colleague, r.conditions.setup) for r in facts.evidence},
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
    return (series.dates[first], series.dates[last]) if same_range(found, filed.range) else None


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
    if odd := filing.odd_names:
        problems.append(f"The row {odd[0]} was misread: that cannot be a test's name.")
    return tuple(problems)


def _dealings(facts: IssueFacts, now: float) -> Dealings:
    own, watched = facts.deeds, None
    for deed in own:
        if (deed.watched_since or 0) >= now - WATCHED_AFTER_CLOSE:
            watched = deed.grounds
        elif WriteKind.REOPEN in deed.did:
            watched = None
    pending = [facts.staged, *(one.plan for one in facts.approvals if not one.state.ended)]
    posted = _posted(facts.former_deeds + own)
    is_draft = any(IssueSource.of_key(deed.issue) is IssueSource.DRAFT for deed in own)
    moves = [deed for deed in own if deed.did.keys() & {WriteKind.CLOSE, WriteKind.REOPEN}]
    duplicates = [deed for deed in moves if deed.rule is Rule.DUPLICATE]
    untold = [deed.was_skipped or not deed.culprits for deed in facts.makers]
    return Dealings(
        duplicate_on=duplicates[-1].culprits if duplicates else (),
        is_closed_as_duplicate=bool(duplicates) and moves[-1] is duplicates[-1],
        watched_close=watched,
        told=tuple(sha for plan in posted if plan.hands_over for sha in plan.culprits),
        told_range=any(plan.rule is Rule.BY_RANGE for plan in posted),
        told_outside_cause=any(plan.rule is Rule.OUTSIDE_CAUSE for plan in _posted(own)),
        will_hand_over=any(plan and plan.hands_over for plan in pending),
        moved_to=next((deed.became for deed in own if WriteKind.TRANSFER in deed.did), None),
        filed_as=next((deed.became for deed in own if is_draft and deed.became), None),
        arrived_untold=any(untold) if untold else None,
    )


def _posted(deeds: Sequence[Deed]) -> list[Plan]:
    """The plans whose comment was posted, and not undone."""
    undone = {deed.undoes for deed in deeds if WriteKind.DELETE_COMMENT in deed.did}
    return [d.grounds for d in deeds if WriteKind.COMMENT in d.did and d.token not in undone]
