"""Whom the evidence points at, and for which tests."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Blame, Evidence, Finding
from perftriage.core.model.filing import same_commit
from perftriage.core.model.judgement import Verdict

_HANDLE = re.compile(r"[A-Za-z0-9][\w-]{0,38}(/[\w.-]{1,100})?", re.ASCII)


class BlamedCommit(NamedTuple):
    """A measured or confirmed culprit."""

    commit: Blame
    evidence: Evidence
    tests: list[TestAssessment]

    @property
    def people(self) -> tuple[str, ...]:
        return handles(self.commit.authors) or handles(self.commit.area_owners)

    @property
    def measurement(self) -> Evidence | None:
        """A measurement against its parent, which a later confirmation does not replace."""
        measured = (
            record
            for test in self.tests
            for record in test.evidence
            if record.finding is Finding.CULPRIT and record.effect and record.commit
            if same_commit(record.commit.sha, self.commit.sha)
        )
        return min(measured, key=lambda record: bool(record.stand_in), default=None)


def blamed_commits(
    assessment: Assessment, inherited: Sequence[Evidence] = ()
) -> list[BlamedCommit]:
    """The culprits of its regressions, each once. A guess is never among them.

    `inherited` are a sibling's, for the tests that have none of their own.
    """
    found: list[BlamedCommit] = []
    for test in assessment.tests:
        records = test.firm_culprits or [one for one in inherited if one.test == test.filed.id]
        for record in records if test.verdict is Verdict.REGRESSION else ():
            if record.commit is None:
                continue
            known = next((c for c in found if same_commit(c.commit.sha, record.commit.sha)), None)
            if known:
                known.tests.append(test)
            else:
                found.append(BlamedCommit(_best_known(record.commit, test), record, [test]))
    return found


def _best_known(commit: Blame, test: TestAssessment) -> Blame:
    """A confirmation made offline lacks the people that an earlier measurement looked up."""
    named = (record.commit for record in test.evidence if record.commit)
    same = [commit, *(other for other in named if same_commit(other.sha, commit.sha))]
    return max(same, key=lambda one: (bool(one.authors), bool(one.area_owners), bool(one.pull)))


def handles(names: Iterable[str]) -> tuple[str, ...]:
    """Those that are a login or an org/team, without the @, each once."""
    bare = (name.strip().removeprefix("@") for name in names)
    return tuple({name.lower(): name for name in bare if _HANDLE.fullmatch(name)}.values())


def is_team(handle: str) -> bool:
    return "/" in handle
