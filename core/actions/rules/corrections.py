"""The rule that takes a culprit back: from its author, and from what was closed on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.actions import plans
from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.actions.outbox.culprit_marker import with_withdrawals
from perftriage.core.actions.rules.case import BaseRule, Case
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.evidence import Blame, Finding, Level
from perftriage.core.model.filing import same_commit, short_sha
from perftriage.core.model.hand_over import Accusation
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Plan, Rule, Write, WriteKind


class CorrectionRule(BaseRule):
    makes = (Rule.CORRECTION,)

    def propose(self, case: Case) -> Plan | None:
        if wrong := [told for told in case.issue.wrongly_accused if not told.is_withdrawn]:
            return _correction(case, wrong)
        if commits := _fallen_grounds(case.issue):
            return _reopening(case, commits)
        return None

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        if plan.has(WriteKind.REOPEN) and issue.is_open:
            return ""  # it has begun, or else the outbox sees who reopened it
        due = [*(told.commit for told in issue.wrongly_accused), *_fallen_grounds(issue)]
        for sha in plan.withdraws:
            if not any(same_commit(sha, commit.sha) for commit in due):
                return f"{short_sha(sha)} is no longer ruled out"
        # Our own comment is the plan's last write, so this one is a colleague's.
        is_done = issue.wrongly_accused and all(t.is_withdrawn for t in issue.wrongly_accused)
        return "it has been corrected already" if is_done else ""


class FoundAgainRule(BaseRule):
    """More measuring would only repeat what a person has ruled out."""

    def propose(self, case: Case) -> Plan | None:
        commits = [told.commit for told in case.issue.wrongly_accused if told.is_found_again]
        if not (commits and case.regressions):
            return None
        return case.wait(
            f"The lab has found {_names(commits)} again, which was ruled out. Confirm it if the "
            "lab is right, or else name another cause."
        )


def _correction(case: Case, wrong: Sequence[Accusation]) -> Plan:
    """The issue's comment comes last: it marks the correction as made."""
    issue, repo, wording = case.issue, case.settings.github.code_repo, case.wording
    commits, templates = [told.commit for told in wrong], case.settings.actions
    standing = [blamed.commit for blamed in blamed_commits(issue)]
    still_blamed = (name for commit in standing for name in commit.authors)
    people = plans.outside(dict.fromkeys(n for told in wrong for n in told.assigned), still_blamed)
    # An area's label is ours only if it came with our transfer.
    areas = [c.area_label for c in commits if issue.dealings.arrived_untold is not None]
    pulls = {c.pull for c in commits if repo} - {c.pull for c in standing}
    on_pull = wording.public(templates.pull_correction_comment.format(issue=issue.ref))
    opening = templates.correction_comment.format(culprit=wording.commits(commits))
    rest = (
        f"What we said of {wording.commits(standing)} stands." if _are_told(issue, standing) else ""
    )
    comment = plans.comment(wording.public(f"{opening} {rest}"))
    writes = (
        *([Write(WriteKind.UNASSIGN, names=people)] if people else ()),
        *(plans.comment(on_pull, IssueRef(repo, pull)) for pull in sorted(filter(None, pulls))),
        *plans.remove_labels(issue, *plans.outside(areas, (c.area_label for c in standing))),
        with_withdrawals(comment, wrong, [test.filed for test in issue.tests]),
    )
    return _plan(
        issue, f"{_names(commits)} was handed over, and has been ruled out.", writes, commits
    )


def _reopening(case: Case, commits: Sequence[Blame]) -> Plan:
    issue, wording, templates = case.issue, case.wording, case.settings.actions
    text = wording.public(templates.not_duplicate_comment.format(culprit=wording.commits(commits)))
    writes = (
        Write(WriteKind.REOPEN),
        plans.comment(text),
        *plans.add_labels([templates.untriaged_label], issue.labels),
    )
    reason = f"It was closed as a duplicate on {_names(commits)}, which has been ruled out."
    return _plan(issue, reason, writes, commits)


def _plan(
    issue: Assessment, reason: str, writes: Sequence[Write], commits: Sequence[Blame]
) -> Plan:
    plan = plans.plan_for(issue, Rule.CORRECTION, reason, writes)
    return replace(plan, withdraws=tuple(commit.sha for commit in commits))


def _fallen_grounds(issue: Assessment) -> list[Blame]:
    """The culprits that it is closed on, and that a person has ruled out for a test that moved."""
    if issue.is_open or not issue.dealings.is_closed_as_duplicate:
        return []
    cleared = {
        record.commit.sha[:7]: Blame(record.commit.sha)
        for test in issue.tests
        for record in (() if test.verdict.closable else test.evidence)
        if record.commit and (record.level, record.finding) == (Level.CONFIRMED, Finding.CLEARED)
    }
    return [cleared[sha[:7]] for sha in issue.dealings.duplicate_on if sha[:7] in cleared]


def _are_told(issue: Assessment, commits: Sequence[Blame]) -> bool:
    told = {one.commit.sha[:7] for one in issue.accusations if not one.is_withdrawn}
    return bool(commits) and all(commit.sha[:7] in told for commit in commits)


def _names(commits: Sequence[Blame]) -> str:
    return " and ".join(short_sha(commit.sha) for commit in commits)
