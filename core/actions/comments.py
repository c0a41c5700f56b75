"""The text of comments: a sentence or two, short lists, and the details folded.

A text depends on the assessment and the settings alone, never on the time or the triager, because
the outbox recognises a comment that was already posted by its text.
"""

from collections.abc import Container, Iterable, Sequence

from perftriage.core.actions import egorbot
from perftriage.core.actions.culprits import BlamedCommit
from perftriage.core.clock import format_date
from perftriage.core.markdown import (
    bullets,
    code,
    commit_link,
    fit,
    folded,
    paragraphs,
    plain,
    table,
)
from perftriage.core.model.assessment import (
    Assessment,
    Cause,
    RelatedIssue,
    RelatedTest,
    TestAssessment,
)
from perftriage.core.model.evidence import Blame, Evidence, Level
from perftriage.core.model.filing import same_commit
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.privacy import about_issue, measured_on
from perftriage.core.settings import Settings
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_percent

_MOST_LISTED = 10
_MAY_BE_WORSE = (Verdict.REGRESSION, Verdict.UNCLEAR)


class CommentWriter:
    """The comments about one issue."""

    def __init__(self, assessment: Assessment, settings: Settings) -> None:
        self._issue = assessment
        self._settings = settings
        self._templates = settings.actions
        self._code_repo = settings.github.code_repo

    def noise(self) -> str:
        why = self._why(f"None of the {len(self._issue.tests)} tests shows a lasting change.")
        return self._comment(self._templates.noise_comment.format(why=why), self._verdicts())

    def recovered(self) -> str:
        opening = self._templates.recovered_comment.format(when=self._when_recovered())
        return self._comment(opening, self._verdicts())

    def improvement(self) -> str:
        opening = self._templates.improvement_comment.format(why=self._why(""))
        return self._comment(opening, self._verdicts(), self._related())

    def not_reproduced(self) -> str:
        measured = [
            (t, t.ruled_out) for t in self._issue.tests if t.ruled_out and not t.verdict.closable
        ]
        hosts = dict.fromkeys(_where(record) for _, record in measured)
        why = (
            f"Measuring {counted(len(measured), 'test')} at both ends of the range, on "
            f"{' and '.join(hosts)}, shows that any change here is less than half of "
            "what was filed."
        )
        rows = (
            (
                code(test.filed.id),
                format_percent(test.filed.change_percent),
                _interval(record.effect) if record.effect else "no worse",
                format_percent(_detectable(record)).lstrip("+"),
                code(str(record.range)) if record.range else "",
                str(record.runs or ""),
            )
            for test, record in measured
        )
        heads = ("Test", "Filed", "Measured", "Smallest change it could detect", "Commits", "Runs")
        opening = self._templates.not_reproduced_comment.format(why=why)
        rest = [test for test in self._issue.tests if test.verdict.closable]
        odd = [
            f"{code(test.filed.id)}: {plain(f'{test.odd_level}, not {test.filed.baseline}')}"
            for test, _ in measured
            if test.odd_level
        ]
        return self._comment(
            opening,
            bullets("Measured far from its filed level:", odd, _MOST_LISTED),
            table(heads, rows),
            _listed("Decided by history:", rest),
        )

    def too_small(self) -> str:
        tests = self._issue.tests
        small, rest = [t for t in tests if t.too_small], [t for t in tests if not t.too_small]
        why = f"What remains is under {self._templates.smallest_change:g}%."
        opening = self._templates.too_small_comment.format(why=why)
        unseen = [code(t.filed.id) for t in rest if t.ruled_out and t.verdict in _MAY_BE_WORSE]
        return self._comment(
            opening,
            _remains(small),
            bullets("Did not reproduce:", unseen, _MOST_LISTED),
            _listed("Not regressions:", [t for t in rest if t.verdict not in _MAY_BE_WORSE]),
        )

    def grown(self, tests: Sequence[TestAssessment]) -> str:
        why = f"It is no longer under {self._templates.smallest_change:g}%."
        return self._comment(self._templates.grown_comment.format(why=why), _remains(tests))

    def duplicate(self, lead: IssueRef, causes: Sequence[Cause]) -> str:
        if not causes:
            return f"Duplicate of {lead}"
        commits = self._commits(cause.commit for cause in causes if cause.lead == lead)
        opening = self._templates.duplicate_comment.format(lead=lead, culprit=commits)
        explained = {test for cause in causes for test in cause.tests}
        return self._comment(
            opening, *self._links(c for c in causes if c.lead != lead), *self._rest(explained)
        )

    def partly_explained(self, causes: Sequence[Cause], rest: Sequence[TestAssessment]) -> str:
        return self._public(paragraphs(*self._links(causes), _listed("Not explained by it:", rest)))

    def known_regression(
        self, culprits: Sequence[BlamedCommit], led_elsewhere: Sequence[Cause] = ()
    ) -> str:
        own = [cause for blamed in culprits for cause in self._causes(blamed)]
        explained = {test.filed.id for blamed in culprits for test in blamed.tests}
        explained |= {test for cause in led_elsewhere for test in cause.tests}
        related = [issue for cause in own for issue in cause.related]
        return self._comment(
            *(self._culprit(blamed) for blamed in culprits),
            self._remarks(),
            *self._links(led_elsewhere),
            *self._rest(explained),
            self._related(related),
            more=_related_tests(related),
        )

    def on_pull(self, blamed: BlamedCommit) -> str:
        opening = self._templates.pull_comment.format(
            issue=self._self(), how=_how(blamed), tests=_some(blamed.tests)
        )
        related = [issue for cause in self._causes(blamed) for issue in cause.related]
        return self._public(paragraphs(opening, self._related(related)))

    def outside_cause(self, why: str) -> str:
        records = (record for test in self._issue.tests for record in test.evidence)
        is_typed = any(one.level is Level.CONFIRMED and one.note == why for one in records)
        said = _own_words(why) if is_typed else plain(why)
        opening = self._templates.outside_cause_comment.format(why=said)
        return self._comment(opening, self._verdicts())

    def reopen(self, was_fixed: bool) -> str:
        templates = self._templates
        template = templates.not_fixed_comment if was_fixed else templates.reopen_comment
        opening = template.format(why=self._why(""))
        return self._comment(opening, self._verdicts())

    def ping(self, people: Iterable[str]) -> str:
        return self._templates.ping_comment.format(people=mentions(people))

    def _comment(self, *blocks: str, more: str = "") -> str:
        rows = (
            (
                code(test.filed.id),
                plain(f"{test.filed.baseline} → {test.filed.compare}"),
                format_percent(test.filed.change_percent),
                test.verdict,
                _reason_in_markdown(test, _reason(test)),
            )
            for test in self._issue.tests
        )
        details = table(("Test", "Filed", "Change", "Verdict", "Why"), rows)
        return self._public(
            paragraphs(*(block.strip() for block in blocks), folded("Evidence", details), more)
        )

    def _public(self, text: str) -> str:
        return fit(about_issue(text, self._settings, self._issue))

    def _why(self, of_several: str) -> str:
        tests = self._issue.tests
        return _reason_in_markdown(tests[0]) if len(tests) == 1 else of_several

    def _verdicts(self) -> str:
        tests = self._issue.tests
        return _listed("", tests) if len({test.verdict for test in tests}) > 1 else ""

    def _when_recovered(self) -> str:
        judged = [t.judgement for t in self._issue.tests if t.verdict is Verdict.RECOVERED]
        last = max(judged, key=lambda judgement: judgement.recovered_at or 0)
        parts = []
        if last.recovered_at is not None:
            parts.append(f"by {format_date(last.recovered_at)}")
        if last.recovered_commit:
            parts.append(f"as of {self._link(last.recovered_commit)}")
        return ", ".join(parts) or "in the latest points"

    def _culprit(self, blamed: BlamedCommit) -> str:
        title = f" ({code(blamed.commit.title)})" if blamed.commit.title else ""
        kind = "the merge " if blamed.commit.merge else ""
        sentence = self._templates.culprit_comment.format(
            culprit=kind + self._commits([blamed.commit]) + title,
            how=_how(blamed),
            tests=_some(blamed.tests),
        )
        opening = f"{sentence} {self.ping(blamed.people)}" if blamed.people else sentence
        needs_list = 1 < len(blamed.tests) < len(self._issue.tests)
        return paragraphs(opening, _listed("", blamed.tests) if needs_list else "")

    def _remarks(self) -> str:
        records = (record for test in self._issue.tests for record in test.evidence)
        remarks = dict.fromkeys(plain(remark) for record in records for remark in record.remarks)
        return bullets("The measurement also showed:", list(remarks), _MOST_LISTED)

    def _commits(self, commits: Iterable[Blame]) -> str:
        return " and ".join(
            f"{self._link(commit.sha)} in {self._code_repo}#{commit.pull}"
            if commit.pull
            else self._link(commit.sha)
            for commit in commits
        )

    def _link(self, sha: str) -> str:
        return commit_link(sha, self._code_repo, self._issue.url)

    def _self(self) -> str:
        return str(self._issue.ref or "the report")

    def _links(self, causes: Iterable[Cause]) -> list[str]:
        template = self._templates.related_comment
        return [template.format(issue=c.lead, culprit=self._commits([c.commit])) for c in causes]

    def _causes(self, blamed: BlamedCommit) -> list[Cause]:
        causes = self._issue.event.causes if self._issue.event else ()
        return [cause for cause in causes if same_commit(cause.commit.sha, blamed.commit.sha)]

    def _rest(self, explained: Container[str]) -> tuple[str, ...]:
        """Lists the tests that no culprit explains."""
        rest = [test for test in self._issue.tests if test.filed.id not in explained]
        moved = [test for test in rest if test.verdict in _MAY_BE_WORSE]
        small, moved = [t for t in moved if t.too_small], [t for t in moved if not t.too_small]
        return (
            _listed("Not explained yet:", [test for test in moved if not test.ruled_out]),
            bullets("Too small to pursue:", [code(t.filed.id) for t in small], _MOST_LISTED),
            bullets(
                "Did not reproduce:", [code(t.filed.id) for t in moved if t.ruled_out], _MOST_LISTED
            ),
            _listed("Not regressions:", [t for t in rest if t.verdict not in _MAY_BE_WORSE]),
        )

    def _related(self, explained: Sequence[RelatedIssue] = ()) -> str:
        """Lists the issues that the culprit explains, then the rest of the event."""
        known = {issue.ref for issue in explained}
        siblings = self._issue.event.siblings if self._issue.event else ()
        others = [one for one in siblings if one.ref and one.ref not in known]
        worse = [str(o.ref) for o in others if o.verdict in _MAY_BE_WORSE and not o.ruled_out]
        unseen = [str(o.ref) for o in others if o.verdict in _MAY_BE_WORSE and o.ruled_out]
        better = [str(one.ref) for one in others if one.verdict is Verdict.IMPROVEMENT]
        return paragraphs(
            bullets("Related regressions:", [*map(_tally, explained), *worse]),
            bullets("Related, but did not reproduce:", unseen),
            bullets("Related improvements:", better),
        )


def _reason_in_markdown(test: TestAssessment, reason: str = "") -> str:
    """An override's reason is a triager's note. Any other may quote outside text."""
    return _own_words(test.reason) if test.override else plain(reason or test.reason)


def _own_words(note: str) -> str:
    """A line that a triager typed. Unlike outside text, it keeps its links."""
    return egorbot.disarm(one_line(note))


def _reason(test: TestAssessment) -> str:
    stand_in = next((record.stand_in for record in test.culprits if record.stand_in), "")
    return f"{test.reason} Not measured itself: {stand_in} stood in." if stand_in else test.reason


def _tally(issue: RelatedIssue) -> str:
    explained = sum(test.explained for test in issue.tests)
    where = f" ({plain(issue.platform)})" if issue.platform else ""
    return f"{issue.ref}{where}: explains {explained} of {counted(len(issue.tests), 'test')}"


def _related_tests(issues: Sequence[RelatedIssue]) -> str:
    rows = [(str(one.ref), code(t.id), _standing(t)) for one in issues for t in one.tests]
    return (
        folded("Tests of the related issues", table(("Issue", "Test", "Verdict"), rows))
        if rows
        else ""
    )


def _standing(test: RelatedTest) -> str:
    if test.explained:
        return "explained by this commit"
    if test.verdict not in _MAY_BE_WORSE:
        return test.verdict
    return "did not reproduce" if test.ruled_out else f"{test.verdict}, not explained by it"


def _where(record: Evidence) -> str:
    return plain(measured_on(record.platform, record.processor))


def _detectable(record: Evidence) -> float | None:
    if record.detectable_percent is None and record.effect:
        return max(abs(record.effect.low), abs(record.effect.high))
    return record.detectable_percent


def _interval(effect: Effect) -> str:
    low, high = format_percent(effect.low), format_percent(effect.high)
    return f"{format_percent(effect.percent)} ({low} to {high})"


def _remains(tests: Sequence[TestAssessment]) -> str:
    found = [(test.filed, left) for test in tests if (left := test.judgement.remains)]
    items = [
        f"{code(filed.id)}: {_interval(left.size)} over the last {left.points} points, "
        f"filed at {format_percent(filed.change_percent)}"
        for filed, left in sorted(found, key=lambda pair: -pair[1].at_most)
    ]
    return bullets("", items, _MOST_LISTED)


def mentions(people: Iterable[str]) -> str:
    return " ".join(f"@{name}" for name in people)


def _listed(heading: str, tests: Sequence[TestAssessment]) -> str:
    items = [
        f"{code(test.filed.id)}: {test.verdict} ({format_percent(test.filed.change_percent)})"
        for test in sorted(tests, key=lambda test: test.verdict.rank)
    ]
    return bullets(heading, items, _MOST_LISTED)


def _some(tests: Sequence[TestAssessment]) -> str:
    changes = sorted(filter(None, (test.filed.change_percent for test in tests)), key=abs)
    if len(tests) == 1:
        name = code(tests[0].filed.id)
        return f"{name} ({format_percent(changes[0])})" if changes else name
    size = f" (up to {format_percent(changes[-1])})" if changes else ""
    return counted(len(tests), "test") + size


def _how(blamed: BlamedCommit) -> str:
    confirmed = blamed.evidence.level is Level.CONFIRMED
    is_inherited = not any(blamed.evidence in test.culprits for test in blamed.tests)
    record = blamed.evidence if is_inherited else blamed.measurement
    where = " for a related issue" if is_inherited else ""
    if record is None or record.effect is None:
        return ("as confirmed in triage" if confirmed else "by measurement") + where
    measured = f"measured at {_interval(record.effect)} against its parent{where}"
    if (allocation := record.allocation) and allocation.grew:
        measured += f" (allocating {allocation.bad} an operation, up from {allocation.good})"
    return f"{measured} and confirmed in triage" if confirmed else measured
