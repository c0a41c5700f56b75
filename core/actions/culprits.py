"""Whom the evidence points at, and for which tests."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import same_commit
from perftriage.core.model.judgement import Verdict

_HANDLE = re.compile(r"[A-Za-z0-9][\w-]{0,38}(/[\w.-]{1,100})?", re.ASCII)


class BlamedCommit(NamedTuple):
    """A measured or confirmed culprit."""

    commit: Blame
    evidence: Evidence
    tests: list[TestAssessment]  # the one that stands for them first

    @property
    def parent(self) -> str:
        """The commit that it was measured against, or else a name for its first parent."""
        compared = (r.levels for t in self.tests if (r := self.measurement_of(t)))
        measured = next((both.good.sha for both in compared if both), "")
        return measured or self.commit.parent or f"{self.commit.sha}~1"

    @property
    def people(self) -> tuple[str, ...]:
        return handles(self.commit.authors) or handles(self.commit.area_owners)

    @property
    def measurement(self) -> Evidence | None:
        """A measurement against its parent, which a later confirmation does not replace."""
        records = [self.evidence, *(record for test in self.tests for record in test.evidence)]
        return min(filter(self._blames, records), key=lambda r: bool(r.stand_in), default=None)

    def measurement_of(self, test: TestAssessment) -> Evidence | None:
        """That of this very test, on this issue or another. A stand-in's is none."""
        own = (r for r in reversed(test.evidence) if self._blames(r) and not r.stand_in)
        return next((record for record in own if record.effect or record.levels), None)

    def percent_of(self, test: TestAssessment) -> float | None:
        """What it measured for the test, or else the test's lasting change."""
        record = self.measurement_of(test)
        return record.effect.percent if record and record.effect else test.change_percent

    def surely_large_first(self, test: TestAssessment) -> tuple[bool, float]:
        """By the least that was measured, as the noisiest tests give the largest estimates."""
        record = self.measurement_of(test)
        if record and record.effect:
            return False, -min(map(test.worse_by, (record.effect.low, record.effect.high)))
        return record is None, -abs(test.change_percent or 0)

    def _blames(self, record: Evidence) -> bool:
        is_measured = record.level is Level.MEASURED and record.finding is Finding.CULPRIT
        return is_measured and bool(
            record.commit and same_commit(record.commit.sha, self.commit.sha)
        )


def blamed_commits(
    assessment: Assessment, inherited: Sequence[Evidence] = ()
) -> list[BlamedCommit]:
    """The culprits of its regressions, each once. A guess is never among them.

    `inherited` are a sibling's, for the tests that have none of their own.
    """
    found: list[BlamedCommit] = []
    for test in assessment.ranked_tests:
        records = test.firm_culprits or [one for one in inherited if one.test == test.filed.id]
        for record in records if test.verdict is Verdict.REGRESSION else ():
            if record.commit is None:
                continue
            known = next((c for c in found if same_commit(c.commit.sha, record.commit.sha)), None)
            if known:
                known.tests.append(test)
            else:
                found.append(BlamedCommit(_best_known(record.commit, test), record, [test]))
    for blamed in found:
        blamed.tests[1:] = sorted(blamed.tests[1:], key=blamed.surely_large_first)
    return found


def _best_known(commit: Blame, test: TestAssessment) -> Blame:
    """A confirmation made offline lacks the people that an earlier measurement looked up."""
    named = (record.commit for record in test.evidence if record.commit)
    same = [commit, *(other for other in named if same_commit(other.sha, commit.sha))]
    return max(
        same,
        key=lambda one: (
            bool(one.authors),
            bool(one.area_owners),
            bool(one.pull),
            bool(one.parent),
        ),
    )


def handles(names: Iterable[str]) -> tuple[str, ...]:
    """Those that are a login or an org/team, without the @, each once."""
    bare = (name.strip().removeprefix("@") for name in names)
    return tuple({name.lower(): name for name in bare if _HANDLE.fullmatch(name)}.values())


def is_team(handle: str) -> bool:
    return "/" in handle
