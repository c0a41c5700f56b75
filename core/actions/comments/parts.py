"""What every comment about an issue is made of: links, lists, folds and the last guard."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence

from perftriage.core.actions import egorbot
from perftriage.core.actions.comments.configurations import configuration_names
from perftriage.core.actions.comments.repro import commands_in
from perftriage.core.actions.comments.rows import TestRows, change_of, sparkline
from perftriage.core.actions.comments.sizes import interval
from perftriage.core.markdown import (
    bullets,
    code,
    commit_link,
    fit,
    folded,
    inert,
    paragraphs,
    plain,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.event import Cause
from perftriage.core.model.evidence import Blame, Evidence
from perftriage.core.model.filing import Config
from perftriage.core.model.judgement import MAY_BE_WORSE
from perftriage.core.privacy import about_issue
from perftriage.core.settings import Settings
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_percent

MOST_LINKED = 25  # addresses are long, and the issue has them all


class Wording:
    """A comment is built of these pieces, and ends by going through `public`."""

    def __init__(self, assessment: Assessment, settings: Settings) -> None:
        self._issue = assessment
        self._settings = settings
        self._templates = settings.actions
        self._code_repo = settings.github.code_repo
        self._rows = TestRows(assessment, settings)

    def public(self, *blocks: str) -> str:
        """The blocks as one comment. If it is too long, its end goes."""
        text = paragraphs(*(block.strip() for block in blocks))
        return fit(about_issue(text, self._settings, self._issue, commands_in(text)))

    def ping(self, people: Iterable[str]) -> str:
        return self._templates.ping_comment.format(people=mentions(people))

    def link(self, sha: str) -> str:
        return commit_link(sha, self._code_repo, self._issue.url)

    def commits(self, commits: Iterable[Blame]) -> str:
        return " and ".join(
            f"{self.link(commit.sha)} in {self._code_repo}#{commit.pull}"
            if commit.pull
            else self.link(commit.sha)
            for commit in commits
        )

    def tests_list(
        self, tests: Iterable[tuple[TestAssessment, Evidence | None]], head: str = ""
    ) -> str:
        """Each test with its measurement, or with None for what its history shows."""
        return bullets(head, [self._rows.row(test, record) for test, record in tests])

    def folded_tests(
        self,
        summary: str,
        tests: Sequence[TestAssessment],
        measured: Callable[[TestAssessment], Evidence | None] = lambda test: None,
        head: str = "",
    ) -> str:
        """A fold with the first in full, and a line for each of the rest."""
        items = [self._rows.row(test, measured(test)) for test in tests[:MOST_LINKED]]
        items += [
            f"{code(test.filed.id)}: {', '.join(change_of(test, measured(test)))}"
            for test in tests[MOST_LINKED:]
        ]
        return folded(summary, bullets(head, items)) if tests else ""

    def filed_on(self, tests: Iterable[TestAssessment], also: Iterable[Config] = ()) -> str:
        """Such as "Filed for Linux/arm64 and Linux/x64 (Mono)." Empty if that is unknown."""
        names = configuration_names([*(t.filed.config for t in tests), *also], self._templates)
        return names and f"Filed for {names}."

    def led_elsewhere(self, causes: Iterable[Cause]) -> list[str]:
        template = self._templates.related_comment
        return [template.format(issue=c.lead, culprit=self.commits([c.commit])) for c in causes]

    def evidence(self, tests: Sequence[TestAssessment] | None = None, summary: str = "") -> str:
        """A fold with each test's standing and the reason for it. By default, all the issue's."""
        tests = self._issue.ranked_tests if tests is None else tests
        if not tests:
            return ""
        standings = Counter(map(_standing, tests))
        tally = ", ".join(f"{count} {standing}" for standing, count in standings.items())
        if len(standings) == 1:
            tally = next(iter(standings)) if summary else ""
        summary = summary or "Evidence" + f" for {len(tests)} tests" * (len(tests) > 1)
        items = [self._item(test, at < MOST_LINKED) for at, test in enumerate(tests)]
        return folded(f"{summary}: {tally}" if tally else summary, bullets("", items))

    def other_tests(self, explained: Container[str]) -> str:
        """A fold with the tests that no culprit explains."""
        rest = [test for test in self._issue.ranked_tests if test.filed.id not in explained]
        if not any(_standing(test) in MAY_BE_WORSE for test in rest):
            return self.evidence(rest, counted(len(rest), "other test"))
        return self.evidence(rest, f"{counted(len(rest), 'test')} that it does not explain")

    def _item(self, test: TestAssessment, is_linked: bool) -> str:
        filed = test.filed
        name = self._rows.name(test) if is_linked else code(filed.id)
        size = format_percent(filed.change_percent)
        values = plain(f"{filed.baseline} → {filed.compare}")
        head = " ".join(filter(None, (name, sparkline(test))))
        standing = _standing(test).capitalize()
        as_filed = "" if test.verdict.closable else f" It was filed at {size} ({values})."
        return f"{head}\n  **{standing}.** {_grounds(test)}{as_filed}"


def _standing(test: TestAssessment) -> str:
    """One word for it everywhere, so that a comment cannot give it two."""
    if test.verdict.closable:
        return test.verdict
    return "too small" if test.too_small else "not reproduced" if test.ruled_out else test.verdict


def _grounds(test: TestAssessment) -> str:
    if test.verdict.closable:
        return reason_of(test)
    if test.too_small:
        return what_remains(test)
    return _no_worse(test, test.ruled_out) if test.ruled_out else reason_of(test)


def what_remains(test: TestAssessment) -> str:
    left = test.judgement.remains
    return f"It is {interval(left.size)} over the last {left.points} points." if left else ""


def reason_of(test: TestAssessment) -> str:
    """An override's reason is a triager's note. Any other may quote outside text."""
    return own_words(test.reason) if test.override else plain(test.reason)


def _no_worse(test: TestAssessment, record: Evidence) -> str:
    effect, detectable = record.effect, record.detectable_percent
    if detectable is None and effect:
        detectable = max(abs(effect.low), abs(effect.high))
    span = f" across {code(str(record.range))}" if record.range else ""
    runs = f", in {counted(record.runs, 'run')}" if record.runs else ""
    least = format_percent(detectable).lstrip("+")
    return (
        f"It measured {interval(effect) if effect else 'no worse'}{span}{runs}."
        + f" A change of {least} would have shown." * (detectable is not None)
    )


def own_words(note: str) -> str:
    """A triager's note, which may have come from the team's record. It keeps only its links."""
    return inert(egorbot.disarm(one_line(note)))


def mentions(people: Iterable[str]) -> str:
    return " ".join(f"@{name}" for name in people)
