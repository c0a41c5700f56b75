"""The text of comments: a sentence or two, short lists, and the details folded.

A text depends on the assessment and the settings alone, never on the time or the triager, because
the outbox recognises a comment that was already posted by its text.
"""

from collections.abc import Iterable, Sequence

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
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Blame, Level
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.settings import Settings
from perftriage.core.text import counted
from perftriage.core.units import format_percent

_MOST_LISTED = 10


class CommentWriter:
    """The comments about one issue."""

    def __init__(self, assessment: Assessment, settings: Settings) -> None:
        self._issue = assessment
        self._templates = settings.actions
        self._code_repo = settings.github.code_repo

    def noise(self) -> str:
        why = self._why(f"None of the {len(self._issue.tests)} tests shows a lasting change.")
        return self._comment(self._templates.noise_comment.format(why=why), self._verdicts())

    def overruled(self, reason: str) -> str:
        """A person closes as noise what the evidence does not."""
        return fit(self._templates.noise_comment.format(why=plain(reason)))

    def recovered(self) -> str:
        opening = self._templates.recovered_comment.format(when=self._when_recovered())
        return self._comment(opening, self._verdicts())

    def improvement(self) -> str:
        opening = self._templates.improvement_comment.format(why=self._why(""))
        return self._comment(opening, self._verdicts(), self._related())

    def duplicate(self, lead: IssueRef, culprits: Sequence[Blame]) -> str:
        if not culprits:
            return f"Duplicate of {lead}"
        opening = self._templates.duplicate_comment.format(
            lead=lead, culprit=self._commits(culprits)
        )
        return self._comment(opening, self._verdicts())

    def partly_explained(
        self, lead: IssueRef, culprits: Sequence[Blame], rest: Sequence[TestAssessment]
    ) -> str:
        opening = self._templates.related_comment.format(
            issue=lead, culprit=self._commits(culprits)
        )
        return fit(paragraphs(opening, _listed("Not explained by it:", rest)))

    def back_link(self, culprits: Sequence[Blame]) -> str:
        """The comment on the lead issue that links back to this one."""
        if not culprits:
            return f"Related to {self._self()}."
        template = self._templates.related_comment
        return fit(template.format(issue=self._self(), culprit=self._commits(culprits)))

    def known_regression(self, culprits: Sequence[BlamedCommit]) -> str:
        explained = {test.filed.id for blamed in culprits for test in blamed.tests}
        rest = [test for test in self._issue.tests if test.filed.id not in explained]
        open_tests = [t for t in rest if t.verdict in (Verdict.REGRESSION, Verdict.UNCLEAR)]
        harmless = [t for t in rest if t.verdict not in (Verdict.REGRESSION, Verdict.UNCLEAR)]
        return self._comment(
            *(self._culprit(blamed) for blamed in culprits),
            _listed("Not explained yet:", open_tests),
            _listed("Not regressions:", harmless),
            self._related(),
        )

    def on_pull(self, blamed: BlamedCommit) -> str:
        opening = self._templates.pull_comment.format(
            issue=self._self(), how=_how(blamed), tests=_some(blamed.tests)
        )
        return fit(paragraphs(opening, self._related()))

    def outside_cause(self, why: str) -> str:
        opening = self._templates.outside_cause_comment.format(why=plain(why))
        return self._comment(opening, self._verdicts())

    def reopen(self) -> str:
        opening = self._templates.reopen_comment.format(why=self._why(""))
        return self._comment(opening, self._verdicts())

    def ping(self, people: Iterable[str]) -> str:
        return self._templates.ping_comment.format(people=mentions(people))

    def _comment(self, *blocks: str) -> str:
        rows = (
            (
                code(test.filed.id),
                plain(f"{test.filed.baseline} → {test.filed.compare}"),
                format_percent(test.filed.change_percent),
                test.verdict,
                plain(test.reason),
            )
            for test in self._issue.tests
        )
        details = table(("Test", "Filed", "Change", "Verdict", "Why"), rows)
        return fit(paragraphs(*(block.strip() for block in blocks), folded("Evidence", details)))

    def _why(self, of_several: str) -> str:
        tests = self._issue.tests
        return plain(tests[0].reason) if len(tests) == 1 else of_several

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
        return ", ".join(parts) or "in the latest runs"

    def _culprit(self, blamed: BlamedCommit) -> str:
        title = f" ({code(blamed.commit.title)})" if blamed.commit.title else ""
        sentence = self._templates.culprit_comment.format(
            culprit=self._commits([blamed.commit]) + title,
            how=_how(blamed),
            tests=_some(blamed.tests),
        )
        opening = f"{sentence} {self.ping(blamed.people)}" if blamed.people else sentence
        needs_list = 1 < len(blamed.tests) < len(self._issue.tests)
        return paragraphs(opening, _listed("", blamed.tests) if needs_list else "")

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

    def _related(self) -> str:
        siblings = [s for s in self._issue.event.siblings if s.ref] if self._issue.event else []
        worse = [str(s.ref) for s in siblings if s.verdict in (Verdict.REGRESSION, Verdict.UNCLEAR)]
        better = [str(s.ref) for s in siblings if s.verdict is Verdict.IMPROVEMENT]
        return paragraphs(
            bullets("Related regressions:", worse), bullets("Related improvements:", better)
        )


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
    if blamed.evidence.level is Level.CONFIRMED:
        return "as confirmed in triage"
    if (effect := blamed.evidence.effect) is None:
        return "by measurement"
    low, high = format_percent(effect.low), format_percent(effect.high)
    return f"measured at {format_percent(effect.percent)} ({low} to {high}) against its parent"
