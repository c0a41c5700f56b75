"""A report as JSON: perf-triage-v1, and more. docs/json.md lists the keys."""

import math

from perftriage.core.clock import format_iso
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.event import Event
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.filing import CommitRange, SecondOpinion
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.suspects import Shortlist
from perftriage.core.report import facts
from perftriage.core.report.sections import Proposal

Json = dict[str, object]


def to_json(assessment: Assessment, proposal: Proposal) -> Json:
    tests = assessment.tests
    filed = next((test.filed.range for test in tests if test.filed.range), None)
    return {
        "schemaVersion": "perf-triage-v1",
        "issue": assessment.number,
        "repo": assessment.repo or None,
        "title": assessment.title,
        "verdict": assessment.verdict,
        "closable": assessment.closable,
        "chance": assessment.chance,
        "stepped": assessment.stepped,
        **_ends(filed),
        "commitRangeSize": facts.range_size(assessment, filed),
        "historicalContext": {
            "runsExamined": sum(test.points for test in tests) or None,
            "missing": not tests or not all(test.points for test in tests),
            "notes": facts.history_note(assessment),
        },
        "regressions": [_test(test) for test in tests],
        "candidates": [_shortlist(shortlist) for shortlist in assessment.shortlists],
        "explanations": [
            {
                "text": one.text,
                "sha": one.suspect or None,
                "writtenBy": "model",
                "caution": assessment.caution_about(one) or None,
                "at": format_iso(one.at),
            }
            for one in assessment.explanations
        ],
        "event": _event(assessment.event) if assessment.event else None,
        "problems": list(assessment.problems),
        "openQuestions": [
            {"text": text, "tests": about} for text, about in facts.open_questions(assessment)
        ],
        "rule": proposal.rule,
        "nextActions": list(proposal.steps or [proposal.reason]),
        "generationNotes": facts.sentences([facts.tally(assessment), *assessment.notes]),
        "secondOpinion": _opinion(assessment.second_opinion) if assessment.second_opinion else None,
    }


def _test(test: TestAssessment) -> Json:
    filed, judgement, classic = test.filed, test.judgement, test.judgement.classic
    culprits = [record.commit.sha for record in test.culprits if record.commit]
    bisection = facts.bisection(test)
    searched = bisection.range or test.range if bisection else None
    return {
        "test": filed.name,
        "counter": filed.counter or None,
        "baseline": filed.baseline.value,
        "compare": filed.compare.value,
        "unit": filed.compare.unit or filed.baseline.unit,
        "percentDelta": _rounded(filed.change_percent),
        "verdict": test.verdict,
        "isNoise": test.verdict is Verdict.NOISE,
        "chance": judgement.chance,
        "shape": judgement.shape,
        "reason": test.reason,
        "size": _effect(judgement.size),
        "overridden": test.override is not None,
        "histMean": _finite(classic.mean),
        "histStdDev": _finite(classic.deviation),
        "histCount": classic.count,
        "zScore": _rounded(classic.z),
        "thresholdPercent": _rounded(classic.threshold_percent),
        **_ends(test.range),
        "filedRange": _ends(filed.range) if filed.range else None,
        "recoveredAt": None
        if judgement.recovered_at is None
        else format_iso(judgement.recovered_at),
        "caveats": [{"kind": caveat.kind, "text": caveat.text} for caveat in judgement.caveats],
        "likelyCommit": culprits[0] if culprits else None,
        "evidenceLevel": test.culprits[0].level if culprits else None,
        "evidence": [_evidence(record) for record in test.evidence],
        "findingConfidence": test.finding_confidence,
        "findingConfidenceRationale": test.finding_rationale,
        "regressionConfidence": test.regression_confidence,
        "regressionConfidenceRationale": test.regression_rationale,
        "verified": facts.is_verified(test),
        "bisected": bisection is not None,
        "bisectionRange": f"{searched.baseline}..{searched.compare}" if searched else None,
    }


def _evidence(record: Evidence) -> Json:
    return {
        "level": record.level,
        "finding": record.finding,
        "sha": record.commit.sha if record.commit else None,
        "title": record.commit.title if record.commit else None,
        "pull": record.commit.pull if record.commit else None,
        "size": _effect(record.effect),
        "share": _rounded(record.share),
        "note": record.note,
        "job": record.job,
    }


def _shortlist(shortlist: Shortlist) -> Json:
    commits = [
        {"sha": s.sha, "title": s.title, "score": _finite(s.score), "reasons": list(s.reasons)}
        for s in shortlist.suspects
    ]
    return {**_ends(shortlist.range), "tests": list(shortlist.tests), "commits": commits}


def _event(event: Event) -> Json:
    siblings = [
        {"issue": one.key, "platform": one.platform, "verdict": one.verdict}
        for one in event.siblings
    ]
    return {"id": event.id, "name": event.name, "lead": event.lead or None, "siblings": siblings}


def _opinion(opinion: SecondOpinion) -> Json:
    return {
        "findingConfidence": opinion.finding_confidence,
        "regressionConfidence": opinion.regression_confidence,
        "likelyCommit": opinion.likely_commit or None,
        "rule": opinion.rule or None,
        "tests": [{"test": row.test, "isNoise": row.is_noise} for row in opinion.rows],
        "bisections": [
            {"test": one.test, "status": one.status, "sha": one.culprit or None}
            for one in opinion.bisections
        ],
    }


def _ends(commits: CommitRange | None) -> Json:
    return {
        "baselineCommit": commits.baseline if commits else None,
        "compareCommit": commits.compare if commits else None,
    }


def _effect(effect: Effect | None) -> Json | None:
    if effect is None:
        return None
    return {name: _rounded(getattr(effect, name)) for name in ("percent", "low", "high")}


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _rounded(number: float | None) -> float | None:
    return None if number is None else _finite(round(number, 2))
