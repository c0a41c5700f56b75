"""What a plan says in public about a commit and its people, for whoever approves it."""

import re

from msgspec import Struct

from perftriage.core.actions.culprits import blamed_commits, handles
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import same_commit, short_sha
from perftriage.core.model.plan import Plan, Rule, WriteKind

MENTION = re.compile(r"(?<![\w`/])@([A-Za-z0-9][\w-]*(?:/[\w.-]*\w)?)")


class BlamePreview(Struct, frozen=True):
    commits: tuple[str, ...]  # short hashes; or the range, if no commit is named
    people: tuple[str, ...]  # as its writes have them, which a triager may have edited
    percent: float | None
    test: str
    is_withdrawal: bool = False


def preview_blame(plan: Plan, issue: Assessment) -> BlamePreview | None:
    """None unless the plan hands the issue over, or takes that back."""
    is_withdrawal = bool(plan.withdraws) and not plan.has(WriteKind.REOPEN)
    test = issue.worst_test
    if test is None or not (plan.hands_over or plan.has(WriteKind.TRANSFER) or is_withdrawal):
        return None
    shas, percent = plan.withdraws or plan.culprits, test.change_percent
    for blamed in blamed_commits(issue) if shas else ():
        if same_commit(blamed.commit.sha, shas[0]):
            test, percent = blamed.tests[0], blamed.percent_of(blamed.tests[0])
    changes = WriteKind.UNASSIGN if is_withdrawal else WriteKind.ASSIGN
    people = [name for write in plan.steps for name in MENTION.findall(write.text)]
    people += (name for write in plan.steps if write.kind is changes for name in write.names)
    span = (plan.rule is Rule.BY_RANGE and issue.event and issue.event.range) or test.range
    commits = tuple(map(short_sha, shas)) or ((str(span),) if span else ())
    return BlamePreview(commits, handles(people), percent, test.filed.id, is_withdrawal)
