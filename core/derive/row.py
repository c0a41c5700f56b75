"""The last stage: whether the queue shows an issue, and its row."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.actions.rules.drafts import is_covered
from perftriage.core.analysis.events.digests import Clarity, clarity_of
from perftriage.core.lab.investigation.open_tests import open_tests
from perftriage.core.model.assessment import Assessment, Spark, TestAssessment
from perftriage.core.model.evidence import Level
from perftriage.core.model.filing import Config
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.model.row import Row

_SUSPECTED = "suspect machine"


def row_of(assessment: Assessment, plan: Plan, scope: str, pending: bool, now: float) -> Row | None:
    """None if it has left the queue. The row of one that is only followed has its hand-over."""
    # Some issues stay open where they are, once we have said what there is to say.
    is_dealt_with = plan.rule is Rule.OUTSIDE_CAUSE and assessment.dealings.told_outside_cause
    is_dealt_with |= assessment.dealings.told_range and not plan.steps
    in_queue = assessment.is_open and assessment.repo == scope and not is_dealt_with
    in_queue |= plan.rule is Rule.CORRECTION and assessment.repo == scope
    if assessment.source is IssueSource.DRAFT and is_covered(assessment):
        return None
    is_local = assessment.source is not IssueSource.GITHUB
    is_back = assessment.repo != scope and _awaits_its_culprit(assessment, plan)
    is_queued = in_queue or is_back or is_local or plan.has(WriteKind.REOPEN)
    needs_us = plan.steps or plan.rule is Rule.IMPLAUSIBLE
    hand_over = None if is_queued and needs_us else assessment.hand_over
    if hand_over and not hand_over.is_finished(now):
        return replace(to_row(assessment, plan, pending), is_transferred=True, hand_over=hand_over)
    if not is_queued:
        return None
    waiting = [] if plan.steps else open_tests(assessment)
    is_for_tonight = any(map(_is_clear_and_untried, waiting))
    no_host = bool(waiting) and all(test.lacks_a_host for test in waiting) and not is_for_tonight
    # Whatever a person has said, or there is to send, needs somebody's attention now.
    awaited = None if plan.steps or assessment.remarks or is_for_tonight else plan.awaited
    is_spent = plan.rule is Rule.WAIT and not is_for_tonight and _is_spent(assessment, waiting)
    row = replace(to_row(assessment, plan, pending), is_transferred=is_back)
    return replace(row, no_host=no_host, is_spent=is_spent, awaited=awaited)


def _is_spent(issue: Assessment, waiting: Sequence[TestAssessment]) -> bool:
    """Whether a sound lab has searched for its regression in vain."""
    if any(test.odd for test in waiting) or (issue.event and issue.event.doubts):
        return False
    steps = (test for test in waiting if test.verdict is Verdict.REGRESSION)
    return any(test.tried and not test.is_tried_again for test in steps)


def _is_clear_and_untried(test: TestAssessment) -> bool:
    """Such a step needs no more points. A night tries it on any host, and then hands it over."""
    is_untried = test.can_be_tried and not (test.tried or test.odd)
    return is_untried and clarity_of(test, 0.0) is Clarity.CLEAR


def _awaits_its_culprit(assessment: Assessment, plan: Plan) -> bool:
    """Whether it has yet to be told its cause, after another's transfer or our skipped plan."""
    if assessment.ref is None:
        return False
    if plan.rule in (Rule.CORRECTION, Rule.IMPLAUSIBLE):
        return True
    if not plan.hands_over:
        return False
    if any(one.is_withdrawn for one in assessment.accusations):
        return True
    if (untold := assessment.dealings.arrived_untold) is not None:
        return untold
    return bool(assessment.event and any(cause.related for cause in assessment.event.causes))


def to_row(assessment: Assessment, plan: Plan, pending: bool) -> Row:
    tests, event = assessment.ranked_tests, assessment.event
    worst = tests[0] if tests else None
    records = (record for test in assessment.tests for record in test.evidence)
    config = worst.filed.config if worst else Config()
    return Row(
        key=assessment.key,
        number=assessment.number,
        label=assessment.label,
        title=assessment.title,
        platform=assessment.platform,
        config=str(config),
        labels="".join(f"\n{label.lower()}" for label in assessment.labels) + "\n",
        filed_at=assessment.filed_at or 0.0,
        verdict=assessment.verdict,
        closable=assessment.closable,
        test_count=len(assessment.tests),
        test_names="\n".join(test.filed.id for test in tests),
        change=worst.change_percent if worst else None,
        impact=sum(_impact(test) for test in assessment.tests if not test.verdict.closable),
        spark=worst.spark if worst else Spark(),
        later_points=worst.judgement.later_points if worst else 0,
        pending=pending,
        troubled=bool(assessment.problems),
        hands_over=plan.hands_over,
        rule=plan.rule,
        action=_SUSPECTED if assessment.cautions and not plan.culprits else summarise(plan),
        event=event.id if event else assessment.key,
        event_name=event.name if event else "",
        event_detail=_event_detail(assessment),
        is_lead=event is not None and event.lead == assessment.key,
        assignees=assessment.assignees,
        is_mine=bool(assessment.own_assignee),
        claimant=assessment.claimant,
        remark=next(iter(assessment.remarks), None),
        measured_at=max((r.at for r in records if r.level is Level.MEASURED), default=None),
        chance=assessment.chance,
        stepped=assessment.stepped,
        is_largest=event is not None and event.largest == assessment.key,
        queue=config.queue,
        options="\n".join(f"{name}:{value}" for name, value in config.options),
    )


def _impact(test: TestAssessment) -> float:
    # On a log scale, so that ten tests at +30% outweigh one at +700%.
    return math.log1p(abs(test.change_percent or 0) / 100)


def _event_detail(assessment: Assessment) -> str:
    event = assessment.event
    parts = [str(event.range)] if event and event.range else []
    culprits = [culprit for test in assessment.tests for culprit in test.culprits]
    best = max(culprits, key=lambda culprit: culprit.level.rank, default=None)
    if best and best.commit:
        parts.append(f"{best.level} {best.commit.sha[:7]}")
    return " · ".join(parts)
