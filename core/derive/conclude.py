"""The third stage: the history's word, corrected by measurements, people and siblings."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.confidence import with_confidence
from perftriage.core.analysis.events.digests import leaning
from perftriage.core.analysis.evidence import (
    culprits,
    guess,
    reproduction,
    standing,
)
from perftriage.core.analysis.remainder import with_too_small
from perftriage.core.analysis.whole_issue import issue_chance, issue_verdict, weigh_together
from perftriage.core.derive.standards import Lab, admit, with_lab_results
from perftriage.core.lab.requirements import current_setup
from perftriage.core.model.assessment import Assessment, Judged, TestAssessment
from perftriage.core.model.event import Event
from perftriage.core.model.evidence import Evidence, Finding, Level, Override
from perftriage.core.model.filing import FiledTest, same_range, short_sha
from perftriage.core.model.issue import short_key
from perftriage.core.model.judgement import Judgement, Verdict
from perftriage.core.settings import Settings


def conclude(judged: Judged, settings: Settings, event: Event | None = None) -> Assessment:
    if event is None:
        return in_event(weigh(judged, settings), None)
    return in_event(weigh(judged, settings, event.borrowed, event.doubts), event)


def weigh(
    judged: Judged,
    settings: Settings,
    borrowed: Sequence[Evidence] = (),
    doubted: Container[str] = (),
) -> Assessment:
    """The issue by its evidence, before any sibling's step is considered."""
    issue = judged.assessment
    evidence = [record for record in judged.evidence if not record.source]
    if borrowed:
        evidence = sorted([*evidence, *borrowed], key=lambda record: record.at)
    tests, counted = list(issue.tests), {}
    setup = current_setup(settings) if evidence else ""
    lab = Lab(settings, setup, judged.vouched, doubted, judged.retired)
    for place, test in enumerate(tests if evidence or judged.overrides or issue.shortlists else ()):
        about_it = [record for record in evidence if record.test in (test.filed.id, "")]
        test, records = admit(test, about_it, lab)
        tests[place] = _weighed(test, records, judged)
        counted[place] = [record for record in records if record.test]
    tests = weigh_together(tests, settings.actions.closable_chance)
    for place, own in counted.items():
        tests[place] = with_lab_results(tests[place], own, lab)
    if issue.draft_body is None:  # a scan has its own threshold
        tests = with_too_small(tests, settings.actions.smallest_change)
    notes = issue.notes + _unused_attributions(evidence, tests)
    return replace(issue, tests=tuple(tests), verdict=issue_verdict(tests), notes=notes)


def in_event(issue: Assessment, event: Event | None) -> Assessment:
    """The final assessment. The same step on another configuration decides an unclear test."""
    witnesses = dict(event.corroborations) if event else {}
    larger = dict(event.larger_elsewhere) if event else {}
    own = (replace(t, too_small=False) if t.filed.id in larger else t for t in issue.tests)
    tests = tuple(
        with_confidence(_corroborated(test, witnesses.get(test.filed.id, ""), issue.repo))
        for test in own
    )
    return replace(
        issue,
        event=event,
        tests=tests,
        verdict=issue_verdict(tests) if witnesses else issue.verdict,
        chance=issue_chance(tests),
        hand_over=issue.hand_over and replace(issue.hand_over, recovered=_has_recovered(tests)),
    )


def _weighed(test: TestAssessment, evidence: Sequence[Evidence], judged: Judged) -> TestAssessment:
    test_id, override = test.filed.id, judged.overrides.get(test.filed.id)
    own = standing(record for record in evidence if record.test == test_id)
    if override and override.is_overtaken_by(test.judgement.verdict):
        override = override.replaces
    closable = _verdict(test.filed, test.judgement, own, override)[0].closable
    subjects = (test_id,) if closable else (test_id, "")
    records = standing(record for record in evidence if record.test in subjects)
    verdict, reason = _verdict(test.filed, test.judgement, records, override)
    narrowed = [record.range for record in records if record.finding is Finding.NARROWED]
    settled = test.range if test.range_is_settled else narrowed[-1] if narrowed else None
    if not verdict.closable:
        # A ranking of any other range may name a commit that is now ruled out.
        shortlists = judged.assessment.shortlists
        current = (one for one in shortlists if not settled or same_range(one.range, settled))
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


def _corroborated(test: TestAssessment, sibling: str, repo: str) -> TestAssessment:
    if not (sibling and (verdict := leaning(test))):
        return test
    name = short_key(sibling, repo)
    reason = f"Unclear alone, but the same test steps at these commits in {name}."
    return replace(test, verdict=verdict, reason=reason, corroborated_by=sibling)


def _unused_attributions(
    evidence: Sequence[Evidence], tests: Sequence[TestAssessment]
) -> tuple[str, ...]:
    if not all(test.verdict is Verdict.NOISE for test in tests):
        return ()
    return tuple(
        f"{short_sha(record.commit.sha)} was named as the culprit, but every test is noise. "
        "Override a test's verdict to use it."
        for record in culprits(standing(record for record in evidence if not record.test))
        if record.commit
    )


def _has_recovered(tests: Sequence[TestAssessment]) -> bool:
    """Whether the histories of the tests that were blamed, or else of all, are back."""
    blamed = [test for test in tests if test.firm_culprits]
    verdicts = [test.judgement.verdict for test in blamed or tests]
    return Verdict.RECOVERED in verdicts and all(verdict.closable for verdict in verdicts)
