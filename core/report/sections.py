"""What a report says, apart from its format. A section with nothing to say is left out.

A bare string is outside text like any other.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perftriage.core.clock import format_date
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.explanation import BY_A_MODEL
from perftriage.core.model.filing import CommitRange, SecondOpinion
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import MAY_BE_WORSE, Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.suspects import as_sentence
from perftriage.core.report import facts
from perftriage.core.report.chance import beside_verdict, chance_in_words
from perftriage.core.text import counted
from perftriage.core.units import format_percent, format_value

_HEADER = ("Baseline", "Compare", "Δ%", "μ", "σ", "n", "z", "Thresh%")
_LEGEND = (
    "μ, σ and n describe all earlier points; z and Thresh% follow from them. "
    "They are shown because they are familiar, and decide nothing."
)
_ABSENT = "-"
_MOST_CANDIDATES = 5
_MOST_NAMED = 3
_MOST_CAUSES = 10
_CAUSES = {
    Level.GUESSED: "Suspect (a guess)",
    Level.MEASURED: "Culprit (measured)",
    Level.CONFIRMED: "Culprit (confirmed by a person)",
}
_OUTCOMES = {
    Finding.CULPRIT: "Found",
    Finding.CLEARED: "Cleared",
    Finding.REPRODUCED: "Reproduced",
    Finding.NARROWED: "Narrowed",
    Finding.NOT_REPRODUCED: "Not reproduced",
    Finding.INCONCLUSIVE: "Inconclusive",
    Finding.OUTSIDE_CAUSE: "Outside cause",
    Finding.SUSPECT: "Not blamed",
    Finding.STILL_THERE: "Still there",
    Finding.GONE: "Gone",
}


class Code(NamedTuple):
    """Shown verbatim, as code."""

    text: str


class Prose(NamedTuple):
    """A paragraph that is never shortened, and may have code spans."""

    text: str


class CommitLink(NamedTuple):
    sha: str


Part = str | Code | Prose | CommitLink | IssueRef
Line = Sequence[Part]


class Item(NamedTuple):
    line: Line
    details: Sequence[Line] = ()


class TestRow(NamedTuple):
    test: str
    verdict: str
    figures: Sequence[str]


class Figures(NamedTuple):
    header: Sequence[str]
    rows: Sequence[TestRow]


class Section(NamedTuple):
    title: str
    items: Sequence[Item] = ()
    figures: Figures | None = None
    note: str = ""


class Document(NamedTuple):
    title: str
    summary: Line
    sections: Sequence[Section]


class Proposal(NamedTuple):
    """The proposed plan, in words."""

    rule: Rule
    reason: str
    steps: Sequence[str] = ()


def compose(assessment: Assessment, proposal: Proposal) -> Document:
    def having(*verdicts: Verdict) -> list[TestAssessment]:
        return [test for test in assessment.tests if test.verdict in verdicts]

    def by_reason(verdict: Verdict) -> list[Item]:
        return _by_reason(having(verdict), len(assessment.tests))

    rows = [_row(test) for test in assessment.tests]
    sections = (
        Section("Overview", list(_overview(assessment))),
        Section("Tests", figures=Figures(_HEADER, rows) if rows else None, note=_LEGEND),
        Section("Confirmed regressions", [_in_depth(t) for t in having(Verdict.REGRESSION)]),
        Section("Unclear", by_reason(Verdict.UNCLEAR)),
        Section("Improvements", [_in_depth(test) for test in having(Verdict.IMPROVEMENT)]),
        Section("Recovered", by_reason(Verdict.RECOVERED)),
        Section("Noise", by_reason(Verdict.NOISE)),
        Section("Candidates", list(_candidates(assessment))),
        Section("Bisection", list(_bisection(assessment))),
        Section(f"Explanation ({BY_A_MODEL.lower()}; not evidence)", _explanations(assessment)),
        Section("Related issues", list(_related(assessment))),
        Section("Open questions", [_about(*one) for one in facts.open_questions(assessment)]),
        Section("Next actions", [_next_actions(proposal)]),
        _second_opinion(assessment.second_opinion),
    )
    title = assessment.title or assessment.key
    if assessment.number is not None:
        title = f"{assessment.label} {title}"
    return Document(title, _summary(assessment), [s for s in sections if s.items or s.figures])


def _summary(assessment: Assessment) -> Line:
    line: list[Part] = [f"Verdict: {assessment.verdict}. {facts.tally(assessment)}"]
    line += (f" {caution}" for caution in assessment.cautions[:1])
    causes = {
        (record.commit.sha, record.level): record
        for test in assessment.tests
        for record in test.culprits
        if record.commit and not test.verdict.closable
    }
    for record in list(causes.values())[:_MOST_CAUSES]:
        line += (" ", *_cause(record), ".")
    if assessment.verdict.closable and not assessment.closable:
        line.append(" It cannot be closed yet; see the open questions.")
    return line


def _overview(assessment: Assessment) -> Iterator[Item]:
    tests = assessment.tests
    if assessment.filed_at is not None:
        yield Item([f"Filed: {format_date(assessment.filed_at)}"])
    for config in dict.fromkeys(str(test.filed.config) for test in tests):
        if config:
            yield Item([f"Configuration: {config}"])
    for commits in dict.fromkeys(test.filed.range for test in tests):
        if commits:
            yield Item(["Filed range: ", *_range(assessment, commits)])
    if assessment.labels:
        yield Item([f"Labels: {', '.join(assessment.labels)}"])
    yield Item([f"History: {facts.history_note(assessment)}"])
    if any(test.judgement.has_chance for test in tests) and (
        chance := beside_verdict(assessment.chance, assessment.verdict)
    ):
        yield Item([f"Chance of a lasting change: {chance}"])
    if worst := assessment.worst_test:
        yield from map(Item, _confidence(worst))


def _range(assessment: Assessment, commits: CommitRange) -> Line:
    size = facts.range_size(assessment, commits)
    return Code(str(commits)), f" ({counted(size, 'commit')})" if size else ""


def _confidence(test: TestAssessment) -> list[Line]:
    return [
        [f"Finding confidence {test.finding_confidence}/5: {test.finding_rationale}"],
        [f"Regression confidence {test.regression_confidence}/5: {test.regression_rationale}"],
    ]


def _row(test: TestAssessment) -> TestRow:
    filed, classic = test.filed, test.judgement.classic

    def value(number: float | None) -> str:
        return _ABSENT if number is None else format_value(number, filed.compare.unit)

    figures = (
        str(filed.baseline),
        str(filed.compare),
        _ABSENT if filed.change_percent is None else f"{filed.change_percent:+.2f}%",
        value(classic.mean),
        value(classic.deviation),
        str(classic.count or _ABSENT),
        _ABSENT if classic.z is None else f"{classic.z:.2f}",
        f"{classic.threshold_percent:.2f}%",
    )
    return TestRow(filed.id, test.verdict, figures)


def _in_depth(test: TestAssessment) -> Item:
    judgement = test.judgement
    details: list[Line] = [[test.reason]]
    if judgement.size:
        details.append(
            [f"In the history: {judgement.shape}, {facts.describe_effect(judgement.size)}."]
        )
    if chance := chance_in_words(test, unit=""):
        details.append([f"Chance of a lasting change: {chance}."])
    if test.range and test.range != test.filed.range:
        details.append(["Range: ", Code(str(test.range)), ", in place of the filed one."])
    details += ([*_cause(record, titled=False), "."] for record in test.culprits)
    finding, regression = test.finding_confidence, test.regression_confidence
    details.append([f"Confidence: finding {finding}/5, regression {regression}/5."])
    return Item([Code(test.filed.id)], details)


def _cause(record: Evidence, *, titled: bool = True) -> Line:
    if (commit := record.commit) is None:
        return ()
    title: Line = (" ", Code(commit.title)) if titled and commit.title else ()
    return f"{_CAUSES[record.level]}: ", CommitLink(commit.sha), *title


def _by_reason(tests: Sequence[TestAssessment], everything: int) -> list[Item]:
    """A reason that holds for every test of the issue needs no names."""
    alike: dict[str, list[Line]] = {}
    for test in tests:
        change = f" ({format_percent(test.filed.change_percent)})"
        alike.setdefault(test.reason, []).append([Code(test.filed.id), change])
    return [
        Item([reason], lines if len(lines) < everything else ()) for reason, lines in alike.items()
    ]


def _about(text: str, tests: Sequence[str]) -> Item:
    return Item([text], _names(tests))


def _names(tests: Sequence[str]) -> list[Line]:
    lines: list[Line] = [[Code(test)] for test in tests[:_MOST_NAMED]]
    more = len(tests) - len(lines)
    return [*lines, [f"and {more} more"]] if more else lines


def _candidates(assessment: Assessment) -> Iterator[Item]:
    for shortlist in assessment.shortlists:
        tests = [test for test in assessment.tests if test.filed.id in shortlist.tests]
        levels = [record.level for test in tests for record in test.culprits]
        # A ranking is a guess, and must not stand beside the answer that replaced it.
        if all(t.verdict.closable for t in tests) or any(v is not Level.GUESSED for v in levels):
            continue
        cleared = {
            record.commit.sha
            for test in tests
            for record in test.evidence
            if record.finding is Finding.CLEARED and record.commit
        }
        suspects = [one for one in shortlist.suspects if one.sha not in cleared]
        lines: list[Line] = [
            [CommitLink(s.sha), " ", Code(s.title), f". {as_sentence(s.reasons)}".rstrip()]
            for s in suspects[:_MOST_CANDIDATES]
        ]
        if lines:
            heading = ["Ranked, not measured, in ", *_range(assessment, shortlist.range), ":"]
            yield Item(heading, lines)


def _bisection(assessment: Assessment) -> Iterator[Item]:
    measured: dict[Evidence, list[str]] = {}
    for test in assessment.tests:
        for record in facts.measurements(test):
            measured.setdefault(record, []).append(test.filed.id)
    for record, tests in measured.items():
        line: list[Part] = [_OUTCOMES[record.finding]]
        line += [" ", CommitLink(record.commit.sha)] if record.commit else []
        if record.range:
            line += (
                " to " if record.finding is Finding.NARROWED else " in ",
                Code(str(record.range)),
            )
        if record.effect:
            line.append(f": {facts.describe_effect(record.effect)}")
        if record.share is not None:
            line.append(f", {record.share:.0%} of the filed change")
        job = "" if record.job is None else f" (job {record.job})"
        yield Item([*line, f"{job}. {facts.sentence(record.note)}".rstrip()], _names(tests))
    if not measured and assessment.verdict in MAY_BE_WORSE:
        yield Item(["Nothing has been measured."])


def _explanations(assessment: Assessment) -> list[Item]:
    items = []
    for one in assessment.explanations:
        about: Line = (", about ", CommitLink(one.suspect)) if one.suspect else ()
        heading = [BY_A_MODEL, *about, f". {assessment.caution_about(one)}".rstrip()]
        items.append(Item(heading, [[Prose(text)] for text in one.text.split("\n\n")]))
    return items


def _related(assessment: Assessment) -> Iterator[Item]:
    if event := assessment.event:
        for sibling in event.siblings:
            lead = ", the lead" if sibling.key == event.lead else ""
            facts_of_it = f" {sibling.platform}: {sibling.verdict}{lead}"
            yield Item([sibling.ref or Code(sibling.key), facts_of_it])


def _next_actions(proposal: Proposal) -> Item:
    rule = proposal.rule.traits.title.capitalize()
    return Item([f"{rule}: {proposal.reason}"], [[step] for step in proposal.steps])


def _second_opinion(opinion: SecondOpinion | None) -> Section:
    title = "Second opinion (the earlier agent's; not evidence)"
    if opinion is None:
        return Section(title)
    items = []
    if opinion.finding_confidence and opinion.regression_confidence:
        finding, regression = opinion.finding_confidence, opinion.regression_confidence
        items.append(Item([f"Its confidence: finding {finding}/5, regression {regression}/5."]))
    if opinion.rows:
        noise = sum(bool(row.is_noise) for row in opinion.rows)
        items.append(Item([f"It calls {noise} of {counted(len(opinion.rows), 'test')} noise."]))
    if opinion.likely_commit:
        items.append(Item(["It suspects ", CommitLink(opinion.likely_commit), "."]))
    for (status, sha), count in Counter((b.status, b.culprit) for b in opinion.bisections).items():
        named: Line = (", naming ", CommitLink(sha)) if sha else ()
        items.append(Item([f"Its bisection of {counted(count, 'test')}: {status}", *named, "."]))
    return Section(title, items)
