"""The comments of a hand-over with only a range. They name no person and no pull request."""

import re

from perftriage.core.actions import egorbot
from perftriage.core.actions.comments.configurations import host_of
from perftriage.core.actions.comments.hand_over import still_there
from perftriage.core.actions.comments.parts import Wording
from perftriage.core.actions.comments.related import related_issues
from perftriage.core.actions.comments.repro import repro_command
from perftriage.core.actions.comments.sizes import headline, interval
from perftriage.core.errors import InputError
from perftriage.core.markdown import bullets, code
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.event import RangeCause
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, is_among, short_sha
from perftriage.core.text import counted

_MOST_ROWS = 3
_MOST_SUSPECTS = 3
_PULL_NUMBER = re.compile(r"\s*\(#\d+\)")


class RangeComments(Wording):
    def by_range(self, cause: RangeCause) -> str:
        tests = [test for test in self._issue.ranked_tests if test.filed.id in cause.tests]
        test, event = tests[0], self._issue.event
        span = (event and event.range) or test.range
        where = f"after {self.link(span.baseline)}, up to {self.link(span.compare)}" if span else ""
        more = f"It also shows in {counted(len(tests) - 1, 'other test')}." * (len(tests) > 1)
        opening = self._templates.range_comment.format(headline=headline(test), range=where)
        also = (config for issue in cause.related for config in issue.configs)
        seen = (self.filed_on(tests, also), still_there(test), _what_the_lab_saw(tests))
        return self.public(
            f"{opening} {more}",
            self.tests_list((one, None) for one in tests[:_MOST_ROWS]),
            " ".join(filter(None, seen)),
            bullets("Suspects, which are only guesses:", self._suspects(tests)),
            repro_command(test.filed, span.baseline, span.compare, self._settings) if span else "",
            self._bot_offer(test, span),
            related_issues(self._issue, self._templates, cause.related, "With the same step:"),
            self.folded_tests(counted(len(tests[_MOST_ROWS:]), "more test"), tests[_MOST_ROWS:]),
            self.other_tests(cause.tests),
        )

    def same_range(self, cause: RangeCause) -> str:
        tests = [test for test in self._issue.ranked_tests if test.filed.id in cause.tests]
        return self.public(
            f"Duplicate of {cause.lead}",
            "It steps at the same commits. No culprit is known yet.",
            self.folded_tests(f"{counted(len(tests), 'test')} that stepped", tests),
            self.other_tests(cause.tests),
        )

    def _suspects(self, tests: list[TestAssessment]) -> list[str]:
        """What the lab saw slow a test a little, then the ranking's. A bare hash links nothing."""
        records = [record for test in tests for record in test.evidence if record.commit]
        cleared = [r.commit.sha for r in records if r.commit and r.finding is Finding.CLEARED]
        lines = {
            record.commit.sha: f"{_named(record.commit.sha, record.commit.title)}: "
            f"{interval(record.effect)} on {host_of(record)}, which is too little to go by"
            for record in records
            if record.finding is Finding.SUSPECT and record.commit and record.effect
        }
        for shortlist in (s for s in self._issue.shortlists if tests[0].filed.id in s.tests):
            for suspect in shortlist.suspects:
                lines.setdefault(suspect.sha, _named(suspect.sha, suspect.title))
        left = (t for sha, t in lines.items() if not is_among(sha, cleared))
        return list(left)[:_MOST_SUSPECTS]

    def _bot_offer(self, test: TestAssessment, span: CommitRange | None) -> str:
        if self._templates.bot_repo.lower() != self._code_repo.lower():
            return ""
        try:
            arguments = egorbot.arguments(test, span)
        except InputError:
            return ""
        return f"EgorBot can measure both ends on such a machine, if asked with {code(arguments)}."


def _named(sha: str, title: str) -> str:
    return code(f"{short_sha(sha)} {_PULL_NUMBER.sub('', title)}".strip())


def _what_the_lab_saw(tests: list[TestAssessment]) -> str:
    records = (record for test in tests for record in test.evidence)
    measured: list[Evidence] = [r for r in records if r.level is Level.MEASURED and r.effect]
    of_range = next((record for record in reversed(measured) if not record.commit), None)
    if of_range is None or of_range.effect is None:
        return "" if measured else "We could not measure it on a machine of our own."
    what = "" if of_range.test == tests[0].filed.id else f" of {code(of_range.test)}"
    return (
        f"On our {host_of(of_range)}, measuring the range{what} gave {interval(of_range.effect)}, "
        "and no commit could be named."
    )
