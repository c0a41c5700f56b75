"""Statements that every format of a report makes, so that no two can disagree."""

from collections import Counter
from collections.abc import Iterable, Iterator

from perftriage.core.model.assessment import Assessment, CloseBlocker, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.text import counted
from perftriage.core.units import format_percent

_SEARCHED = (Finding.CULPRIT, Finding.NARROWED)
_PREDICATES = {
    Verdict.REGRESSION: "regressed",
    Verdict.UNCLEAR: "are unclear",
    Verdict.IMPROVEMENT: "improved",
    Verdict.RECOVERED: "have recovered",
    Verdict.NOISE: "are noise",
}


def measurements(test: TestAssessment) -> list[Evidence]:
    return [record for record in test.evidence if record.level is Level.MEASURED]


def is_verified(test: TestAssessment) -> bool:
    return any(r.finding in (*_SEARCHED, Finding.REPRODUCED) for r in measurements(test))


def bisection(test: TestAssessment) -> Evidence | None:
    return next((r for r in reversed(measurements(test)) if r.finding in _SEARCHED), None)


def range_size(assessment: Assessment, commits: CommitRange | None) -> int | None:
    return next((one.range_size for one in assessment.shortlists if one.range == commits), None)


def tally(assessment: Assessment) -> str:
    tests = assessment.tests
    if len(tests) < 2:
        return tests[0].reason if tests else "No test could be read."
    counts = Counter(test.verdict for test in tests)
    if len(counts) == 1:
        subject = "Both" if len(tests) == 2 else f"All {len(tests)}"
        return f"{subject} tests {_PREDICATES[tests[0].verdict]}."
    parts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return f"Of {len(tests)} tests: {parts}."


def history_note(assessment: Assessment) -> str:
    points = sorted(test.points for test in assessment.tests if test.points)
    if not points:
        return "None."
    least = f"{points[0]} to " if points[0] < points[-1] else ""
    each = " a test" if len(assessment.tests) > 1 else ""
    sources = ", ".join(sorted({test.history_source for test in assessment.tests} - {""}))
    missing = len(assessment.tests) - len(points)
    return (
        f"{least}{counted(points[-1], 'point')}{each}"
        + (f" ({sources})" if sources else "")
        + (f"; none for {counted(missing, 'test')}." if missing else ".")
    )


def describe_effect(effect: Effect) -> str:
    low, high = format_percent(effect.low), format_percent(effect.high)
    return f"{format_percent(effect.percent)} (95% interval {low} to {high})"


def open_questions(assessment: Assessment) -> list[tuple[str, list[str]]]:
    """Each once, with the tests that it concerns; with none when it concerns them all."""
    concerns: dict[str, list[str]] = {}
    for test in assessment.tests:
        for question in dict.fromkeys(_questions_about(test)):
            concerns.setdefault(question, []).append(test.filed.id)
    for test_id, sibling in assessment.event.contradictions if assessment.event else ():
        question = f"{sibling} shows a lasting step in a test that looks closable here."
        concerns.setdefault(question, []).append(test_id)
    # A ranking repeats its test's caveats.
    outside = (s for one in assessment.shortlists for s in one.outside if s not in concerns)
    general = dict.fromkeys([*assessment.problems, *assessment.notes, *outside])
    if assessment.close_blocker is CloseBlocker.PERSON and assessment.verdict.closable:
        general["A person has had a say on this issue, so only a person can close it."] = None
    everything = len(assessment.tests)
    return [(text, []) for text in general] + [
        (text, tests if len(tests) < everything else []) for text, tests in concerns.items()
    ]


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text[-1] in ".?!" else f"{text}."


def sentences(parts: Iterable[str]) -> str:
    return " ".join(filter(None, map(sentence, parts)))


def _questions_about(test: TestAssessment) -> Iterator[str]:
    if test.history_problem and test.history_problem.rstrip(".") not in test.reason:
        yield sentence(f"No history: {test.history_problem}")
    if test.verdict is Verdict.UNCLEAR and test.judgement.would_settle:
        yield sentence(f"What would decide it: {test.judgement.would_settle}")
    if not test.verdict.closable:
        yield from (caveat.text for caveat in test.judgement.caveats)
    if test.verdict is not Verdict.REGRESSION:
        return
    if not test.culprits:
        yield "No commit is known to be the cause."
    for record in test.culprits:
        if record.commit and record.level is Level.GUESSED:
            yield f"{record.commit.sha[:7]} is only a guess until it is measured or confirmed."
