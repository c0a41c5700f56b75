"""The comments that close an issue, reopen it or leave it: a sentence, then the evidence."""

from collections.abc import Sequence

from perftriage.core.actions.comments.configurations import host_of
from perftriage.core.actions.comments.parts import Wording, own_words, reason_of, what_remains
from perftriage.core.actions.comments.related import related_issues
from perftriage.core.actions.comments.sizes import headline
from perftriage.core.clock import format_date
from perftriage.core.markdown import bullets, code, plain
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.event import Cause
from perftriage.core.model.evidence import Finding, Level
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted, listed

_MOST_GROWN = 3


class CloseComments(Wording):
    def noise(self) -> str:
        count = len(self._issue.tests)
        none = "Neither test" if count == 2 else f"None of the {count} tests"
        why = self._why(f"{none} shows a lasting change.")
        return self.public(self._templates.noise_comment.format(why=why), self.evidence())

    def recovered(self) -> str:
        opening = self._templates.recovered_comment.format(when=self._when_recovered())
        return self.public(opening, self.evidence())

    def improvement(self) -> str:
        opening = self._templates.improvement_comment.format(why=self._why(self._worst()))
        return self.public(opening, self.evidence(), related_issues(self._issue, self._templates))

    def not_reproduced(self) -> str:
        records = [t.ruled_out for t in self._issue.tests if t.ruled_out and not t.verdict.closable]
        hosts = listed(list(dict.fromkeys(map(host_of, records))))
        is_gone = [record.finding is Finding.GONE for record in records]
        where = "at the newest commit" if all(is_gone) else "at both ends of the range"
        where += " or at the newest commit" * (any(is_gone) and not all(is_gone))
        why = (
            f"Measuring {counted(len(records), 'test')} {where}, on {hosts}, "
            "shows that any change here is less than half of what was filed."
        )
        return self.public(self._templates.not_reproduced_comment.format(why=why), self.evidence())

    def too_small(self) -> str:
        why = f"What remains is under {self._templates.smallest_change:g}%."
        return self.public(self._templates.too_small_comment.format(why=why), self.evidence())

    def grown(self, tests: Sequence[TestAssessment]) -> str:
        why = f"It is no longer under {self._templates.smallest_change:g}%."
        grown = bullets("", [f"{code(t.filed.id)}: {what_remains(t)}" for t in tests], _MOST_GROWN)
        return self.public(self._templates.grown_comment.format(why=why), grown, self.evidence())

    def duplicate(self, lead: IssueRef, causes: Sequence[Cause]) -> str:
        if not causes:
            return f"Duplicate of {lead}"
        commits = self.commits(cause.commit for cause in causes if cause.lead == lead)
        return self.public(
            self._templates.duplicate_comment.format(lead=lead, culprit=commits),
            *self.led_elsewhere(cause for cause in causes if cause.lead != lead),
            self._explained(causes),
            self.other_tests({test for cause in causes for test in cause.tests}),
        )

    def partly_explained(self, causes: Sequence[Cause], rest: Sequence[TestAssessment]) -> str:
        unexplained = self.other_tests({t.filed.id for t in self._issue.tests if t not in rest})
        return self.public(*self.led_elsewhere(causes), self._explained(causes), unexplained)

    def outside_cause(self, why: str) -> str:
        records = (record for test in self._issue.tests for record in test.evidence)
        is_typed = any(one.level is Level.CONFIRMED and one.note == why for one in records)
        said = own_words(why) if is_typed else plain(why)
        return self.public(self._templates.outside_cause_comment.format(why=said), self.evidence())

    def reopen(self, was_fixed: bool) -> str:
        templates = self._templates
        template = templates.not_fixed_comment if was_fixed else templates.reopen_comment
        return self.public(template.format(why=self._why(self._worst())), self.evidence())

    def _explained(self, causes: Sequence[Cause]) -> str:
        explained = {test for cause in causes for test in cause.tests}
        tests = [test for test in self._issue.ranked_tests if test.filed.id in explained]
        return self.folded_tests(f"{counted(len(tests), 'test')} that it explains", tests)

    def _why(self, of_several: str) -> str:
        tests = self._issue.tests
        return reason_of(tests[0]) if len(tests) == 1 else of_several

    def _worst(self) -> str:
        test = self._issue.worst_test
        return f"{headline(test)}." if test and (test.lasting_step or test.measured_effect) else ""

    def _when_recovered(self) -> str:
        judged = [t.judgement for t in self._issue.tests if t.verdict is Verdict.RECOVERED]
        last = max(judged, key=lambda judgement: judgement.recovered_at or 0)
        parts = []
        if last.recovered_at is not None:
            parts.append(f"by {format_date(last.recovered_at)}")
        if last.recovered_commit:
            parts.append(f"as of {self.link(last.recovered_commit)}")
        return ", ".join(parts) or "in the latest points"
