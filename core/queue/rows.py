"""An assessment and its plan, boiled down to a row."""

import math

from perftriage.core.model.assessment import Assessment, Spark, TestAssessment
from perftriage.core.model.evidence import Level
from perftriage.core.model.filing import Config
from perftriage.core.model.plan import Rule
from perftriage.core.model.row import Row


def to_row(assessment: Assessment, rule: Rule, action: str, pending: bool) -> Row:
    worst, event = assessment.worst_test, assessment.event
    others = [test for test in assessment.tests if test is not worst]
    records = (record for test in assessment.tests for record in test.evidence)
    config = worst.filed.config if worst else Config()
    return Row(
        key=assessment.key,
        number=assessment.number,
        label=assessment.source if assessment.number is None else assessment.label,
        title=assessment.title,
        platform=assessment.platform,
        config=str(config),
        labels="".join(f"\n{label.lower()}" for label in assessment.labels) + "\n",
        filed_at=assessment.filed_at or 0.0,
        verdict=assessment.verdict,
        closable=assessment.closable,
        test_count=len(assessment.tests),
        test_names="\n".join(test.filed.id for test in ([worst, *others] if worst else [])),
        change=worst.change_percent if worst else None,
        impact=sum(_impact(test) for test in assessment.tests if not test.verdict.closable),
        spark=worst.spark if worst else Spark(),
        later_points=worst.judgement.later_points if worst else 0,
        pending=pending,
        troubled=bool(assessment.problems),
        rule=rule,
        action=action,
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
