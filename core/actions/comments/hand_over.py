"""The comments that hand a culprit over to its author, on the issue and the pull request."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.actions.comments.configurations import as_measured, host_of, unlike_filed
from perftriage.core.actions.comments.parts import Wording
from perftriage.core.actions.comments.reasons import Reasons
from perftriage.core.actions.comments.related import related_issues
from perftriage.core.actions.comments.repro import repro_command
from perftriage.core.actions.comments.sizes import headline, interval, some_tests
from perftriage.core.actions.culprits import BlamedCommit
from perftriage.core.markdown import bullets, code, folded, paragraphs, plain, table
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.event import Cause, RelatedIssue
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import same_commit, short_sha
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted, listed
from perftriage.core.units import format_percent, format_value

_MOST_ROWS = 3
_MOST_ON_PULL = 5
_MOST_UNFOLDED = 2  # culprits
_UNLIKE = 1.5  # sizes that differ by this factor are both told


class HandOverComments(Wording):
    def known_regression(
        self, culprits: Sequence[BlamedCommit], led_elsewhere: Sequence[Cause] = ()
    ) -> str:
        explained = {test.filed.id for blamed in culprits for test in blamed.tests}
        explained |= {test for cause in led_elsewhere for test in cause.tests}
        related = [issue for blamed in culprits for issue in self._related(blamed)]
        sections = [self._section(blamed, culprits[:at]) for at, blamed in enumerate(culprits)]
        return self.public(
            "\n\n---\n\n".join(sections),
            *self.led_elsewhere(led_elsewhere),
            related_issues(self._issue, self._templates, related),
            # The longest come last, as that is where a comment is cut.
            *(self._more_tests(blamed, len(culprits) > 1) for blamed in culprits),
            self.other_tests(explained),
        )

    def on_pull(self, blamed: BlamedCommit) -> str:
        opening = self._templates.pull_comment.format(
            issue=self._issue.ref or "the issue that links here", **self._placeholders(blamed)
        )
        others = [
            f"{code(test.filed.id)}: {format_percent(blamed.percent_of(test))}"
            for test in blamed.tests[1:]
        ]
        related = [str(issue.ref) for issue in self._related(blamed) if issue.ref]
        also = f"Also in {listed(related, _MOST_ON_PULL)}." if related else ""
        is_measured = blamed.measurement_of(blamed.tests[0]) is not None
        return self.public(
            f"{opening.strip()} {self._after_all(blamed)}",
            "" if is_measured else self._measured(blamed),
            bullets("It also shows in:", others, _MOST_ON_PULL),
            self._reasons(blamed).sentences(),
            " ".join(filter(None, (self._filed(blamed), also))),
        )

    def _placeholders(self, blamed: BlamedCommit, again: bool = False) -> dict[str, str]:
        test = blamed.tests[0]
        measured = blamed.measurement_of(test)
        return {
            "headline": headline(test, measured.effect if measured else None, again=again),
            "how": _how(blamed),
            "tests": some_tests([(one, blamed.percent_of(one)) for one in blamed.tests]),
        }

    def _section(self, blamed: BlamedCommit, earlier: Sequence[BlamedCommit]) -> str:
        commit, test, reasons = blamed.commit, blamed.tests[0], self._reasons(blamed)
        title = commit.title.removesuffix(f"(#{commit.pull})").strip()
        title = title and f" ({code(title)})"
        again = any(test in other.tests for other in earlier)
        opening = self._templates.culprit_comment.format(
            culprit="the merge " * commit.merge + self.commits([commit]) + title,
            **self._placeholders(blamed, again),
        )
        others = len(blamed.tests) - 1
        more = f"It also shows in {counted(others, 'other test')}." if others else ""
        ping = self.ping(blamed.people) if blamed.people else ""
        rows = [(one, blamed.measurement_of(one)) for one in blamed.tests[:_MOST_ROWS]]
        framework = next((record.framework for _, record in rows if record), "")
        as_run = replace(test.filed, config=as_measured(test.filed.config, rows[0][1]))
        details = paragraphs(
            self.tests_list(rows, self._head(blamed)),
            reasons.sentences(),
            " ".join(filter(None, (self._measured(blamed), self._filed(blamed), _lasts(blamed)))),
            *_remarks(blamed, earlier),
            repro_command(as_run, blamed.parent, commit.sha, self._settings, framework),
            reasons.folds(),
            "" if again else self._each_commit(blamed),
        )
        is_late = len(earlier) >= _MOST_UNFOLDED
        return paragraphs(
            " ".join(filter(None, (opening.strip(), self._after_all(blamed), more, ping))),
            folded("The evidence for this commit", details) if is_late else details,
        )

    def _after_all(self, blamed: BlamedCommit) -> str:
        return "We were wrong to rule it out." * self._issue.has_taken_back(blamed.commit.sha)

    def _head(self, blamed: BlamedCommit) -> str:
        if not any(map(blamed.measurement_of, blamed.tests)):
            return ""
        parent = "" if "~" in blamed.parent else f", {self.link(blamed.parent)}"
        return f"Against its parent{parent}:"

    def _more_tests(self, blamed: BlamedCommit, is_named: bool) -> str:
        rest = blamed.tests[_MOST_ROWS:]
        who = plain(short_sha(blamed.commit.sha)) if is_named else "it"
        summary = f"{counted(len(rest), 'more test')} that {who} explains"
        return self.folded_tests(summary, rest, blamed.measurement_of, self._head(blamed))

    def _measured(self, blamed: BlamedCommit) -> str:
        """Where, by whom, and what was not."""
        own = [(t, record) for t in blamed.tests if (record := blamed.measurement_of(t))]
        confirmed = blamed.evidence.level is Level.CONFIRMED
        record = own[0][1] if own else blamed.measurement
        if record is None or not record.platform:
            if record is None and confirmed:
                return "A triager named this commit. It has not been measured against its parent."
            return "A measurement found this commit" + ", and a triager agreed" * confirmed + "."
        hosts = listed(list(dict.fromkeys(host_of(r) for _, r in own)) or [host_of(record)])
        if not own:
            what = code(record.stand_in) if record.stand_in else "A test of a related issue"
            size = f" at {interval(record.effect)}" if record.effect else ""
            return f"{what} stepped alike, and was measured{size} on {hosts}. This one was not."
        elsewhere = (
            record.source if "#" in record.source and record.source != self._issue.key else ""
        )
        unmeasured = len(blamed.tests) - len(own)
        return (
            f"Measured{f' for {elsewhere}' * bool(elsewhere)} on {hosts}"
            + unlike_filed(record, own[0][0].filed.config, self._templates)
            + ", and confirmed by a triager" * confirmed
            + "."
            + f" {counted(unmeasured, 'test was', 'tests were')} not measured." * bool(unmeasured)
        )

    def _filed(self, blamed: BlamedCommit) -> str:
        also = (config for issue in self._related(blamed) for config in issue.configs)
        return self.filed_on(blamed.tests, also)

    def _each_commit(self, blamed: BlamedCommit) -> str:
        records = ((test, blamed.measurement_of(test)) for test in blamed.tests)
        lines = ((t, r.levels) for t, r in records if r and r.levels and r.levels.line)
        if (found := next(lines, None)) is None:
            return ""
        test, both = found
        rows = (
            (
                self.link(one.sha) + " ←" * same_commit(one.sha, blamed.commit.sha),
                plain(format_value(one.median, both.unit)),
                str(one.runs),
            )
            for one in both.line
        )
        body = paragraphs(
            f"{code(test.filed.id)}, the oldest commit first:",
            table(("Commit", "Median", "Runs"), rows),
        )
        return folded(f"{len(both.line)} commits that were measured", body)

    def _reasons(self, blamed: BlamedCommit) -> Reasons:
        return Reasons(blamed, self._issue.diagnoses, self._code_repo)

    def _related(self, blamed: BlamedCommit) -> list[RelatedIssue]:
        causes = self._issue.event.causes if self._issue.event else ()
        own = (cause for cause in causes if same_commit(cause.commit.sha, blamed.commit.sha))
        return [issue for cause in own for issue in cause.related]


def _lasts(blamed: BlamedCommit) -> str:
    test = blamed.tests[0]
    return still_there(test, blamed.percent_of(test))


def still_there(test: TestAssessment, told: float | None = None) -> str:
    """What its history shows since. That size is given too if it is unlike the one `told`."""
    later, step = test.judgement.later_points - 1, test.lasting_step
    stands = test.stands if test.judgement.extent else test.judgement.verdict is Verdict.REGRESSION
    if not stands or later < 1:
        is_seen = any(record.finding is Finding.STILL_THERE for record in test.evidence)
        return "A measurement of the newest commit still showed it." if is_seen else ""
    is_unlike = step and told and not 1 / _UNLIKE < step.percent / told < _UNLIKE
    size = f"puts the change at {format_percent(step.percent)}, and " if step and is_unlike else ""
    return f"The history {size}still shows it {counted(later, 'result')} later."


def _remarks(blamed: BlamedCommit, earlier: Sequence[BlamedCommit]) -> list[str]:
    """What else its search found, unless another culprit's section has said it."""

    def of(one: BlamedCommit) -> tuple[str, ...]:
        return (one.measurement_of(one.tests[0]) or one.evidence).remarks

    said = {remark for other in earlier for remark in of(other)}
    return [plain(remark) for remark in of(blamed) if remark not in said]


def _how(blamed: BlamedCommit) -> str:
    confirmed = blamed.evidence.level is Level.CONFIRMED
    record: Evidence | None = blamed.measurement_of(blamed.tests[0])
    if record is None or record.effect is None:
        return "as confirmed in triage" if confirmed else "by measurement"
    measured = f"measured at {interval(record.effect)} against its parent"
    return f"{measured} and confirmed in triage" if confirmed else measured
