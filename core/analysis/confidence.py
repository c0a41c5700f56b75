"""The two scores from 1 to 5, by the rubric in docs/rules.md. A guess raises neither."""

from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.analysis.evidence import reproduction
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.evidence import Finding, Level
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted

_AMPLE_BEFORE = 20
_AMPLE_AFTER = 8


class Score(NamedTuple):
    value: int
    rationale: str


def with_confidence(test: TestAssessment) -> TestAssessment:
    finding, regression = finding_confidence(test), regression_confidence(test)
    return replace(
        test,
        finding_confidence=finding.value,
        finding_rationale=finding.rationale,
        regression_confidence=regression.value,
        regression_rationale=regression.rationale,
    )


def finding_confidence(test: TestAssessment) -> Score:
    """How far the verdict, and the cause where one is named, can be trusted."""
    if test.override:
        return Score(5, "A triager set the verdict.")
    if level := _firm_level(test):
        return Score(5, f"The culprit is {level}.")
    if reproduction(test.evidence):
        return Score(4, "A measurement reproduced the change; no culprit is measured.")
    if not test.points:
        return Score(1, "There is no history, and no measurement shows the change.")
    if test.verdict is Verdict.UNCLEAR:
        return Score(2, "The history does not decide.")
    if test.corroborated_by:
        return Score(3, "The history does not decide alone; another configuration agrees.")
    if not test.verdict.closable and _has(test, Finding.NOT_REPRODUCED):
        return Score(3, "The history shows a change that a measurement did not reproduce.")
    before, after = test.judgement.classic.count, test.judgement.later_points
    basis = f"{counted(before, 'earlier point')} and {after} from the filed one on"
    if before >= _AMPLE_BEFORE and after >= _AMPLE_AFTER:
        return Score(4, f"The history decides, on {basis}.")
    return Score(3, f"The history decides, but on only {basis}.")


def regression_confidence(test: TestAssessment) -> Score:
    """How likely it is that the code got worse and still is."""
    doubted = _has(test, Finding.NOT_REPRODUCED) or _has(test, Finding.OUTSIDE_CAUSE)
    if test.verdict is Verdict.REGRESSION:
        if level := _firm_level(test):
            return Score(5, f"The culprit is {level}.")
        if reproduction(test.evidence):
            return Score(5, "A measurement reproduced it.")
        if doubted:
            return Score(3, "The step lasts, but the cause may lie outside the code.")
        if test.override:
            return Score(4, "A triager calls it a regression; no measurement confirms it.")
        return Score(4, "The history shows a lasting change; no measurement confirms it.")
    if test.verdict is Verdict.UNCLEAR:
        if doubted:
            return Score(2, "The history does not decide, and other evidence speaks against it.")
        return Score(3, "It could be either.")
    if test.verdict is Verdict.RECOVERED:
        return Score(2, "It was worse for a while, and no longer is.")
    return Score(1, "It is noise." if test.verdict is Verdict.NOISE else "It got better.")


def _firm_level(test: TestAssessment) -> Level | None:
    return next((record.level for record in test.firm_culprits), None)


def _has(test: TestAssessment, finding: Finding) -> bool:
    return any(record.finding is finding for record in test.evidence)
