"""Whether the assessment and the account's rights allow a plan, at approval and before writing."""

from collections.abc import Iterator, Mapping

from perftriage.core.actions.plans import outside
from perftriage.core.model.approval import Permissions
from perftriage.core.model.assessment import Assessment, CloseBlocker
from perftriage.core.model.evidence import Blame, Evidence, Level
from perftriage.core.model.filing import method_of, same_commit
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.model.thread import IssueVersion


def objection(plan: Plan, assessment: Assessment, lead: Assessment | None) -> str:
    """Why the plan no longer follows from the assessment, or "". `lead` is its original's."""
    if plan.is_undo:
        return ""
    if plan.has(WriteKind.CLOSE) and (why := _against_closing(plan, assessment, lead)):
        return why
    blamed = [
        record.commit.sha
        for record in _culprits(assessment, lead)
        if record.commit and record.level is not Level.GUESSED
    ]
    for sha in plan.culprits:
        if not any(same_commit(sha, other) for other in blamed):
            return f"{sha[:7]} is no longer a measured or confirmed culprit"
    turned_closable = assessment.verdict.closable and not plan.verdict.closable
    if plan.rule.traits.needs_lasting_step and turned_closable:
        return f"its verdict is now {assessment.verdict}"
    return ""


def other_leads(plan: Plan, assessment: Assessment) -> list[IssueRef]:
    """The issues that now hand over a culprit which this plan was to hand over."""
    is_hand_over = plan.rule is Rule.KNOWN_REGRESSION
    causes = assessment.event.causes if assessment.event and is_hand_over else ()
    return [
        cause.lead
        for cause in causes
        if cause.lead and any(same_commit(cause.commit.sha, sha) for sha in plan.culprits)
    ]


def why_not_closable(assessment: Assessment) -> str:
    if not assessment.verdict.closable:
        return f"its verdict is {assessment.verdict}"
    return _blocker_besides_verdict(assessment)


def why_not_closable_by(plan: Plan, assessment: Assessment) -> str:
    """Like `why_not_closable`, but a plan that rests on measurements may close over the verdict."""
    if plan.rule is not Rule.NOT_REPRODUCED or assessment.verdict.closable:
        return why_not_closable(assessment)
    if assessment.verdict.rank < plan.verdict.rank:
        return f"its verdict is now {assessment.verdict}"
    if assessment.not_reproduced:
        return ""
    if assessment.seen_in_lab:
        return f"a measurement of {assessment.seen_in_lab} shows a change"
    return _blocker_besides_verdict(assessment) or "not every open test is ruled out by the lab"


def overtaken(plan: Plan, assessment: Assessment) -> str:
    """What has happened on the issue since its close was staged, as a sentence, or ""."""
    if plan.is_undo or not plan.has(WriteKind.CLOSE):
        return ""
    unseen = [remark for remark in assessment.remarks if remark not in plan.remarks]
    if unseen and (plan.version or not plan.override_reason):
        return str(unseen[0])
    version = assessment.version
    return change_since(plan, version, assessment.own_assignee) if version else ""


def change_since(plan: Plan, now: IssueVersion, login: str) -> str:
    """How the issue differs from the one that the plan was made for, or "".

    New comments are left to the caller. What the plan itself changes does not count, nor does a
    claim by `login`, the triager.
    """
    if (then := plan.version) is None:
        return ""
    if now.reopened and not then.reopened and not plan.has(WriteKind.REOPEN):
        return "Someone closed and reopened it."
    if now.text != then.text:
        return "Its title or body was edited."
    if now.rewrites_a_comment_of(then):
        return "A comment on it was edited."
    if not set(then.comments) <= set(now.comments):
        return "A comment on it was deleted."
    planned = [name for write in plan.steps for name in write.names]
    if names := outside(now.assignees, [*then.assignees, *planned, login]):
        return f"{names[0]} was assigned to it."
    if names := outside(then.assignees, [*now.assignees, *planned, login]):
        return f"{names[0]} was unassigned from it."
    if plan.has(WriteKind.CLOSE):
        if names := outside(now.labels, [*then.labels, *planned]):
            return f"Someone added the label {names[0]}."
        if names := outside(then.labels, [*now.labels, *planned]):
            return f"Someone removed the label {names[0]}."
    return ""


def _against_closing(plan: Plan, assessment: Assessment, lead: Assessment | None) -> str:
    if plan.version or plan.override_reason:
        # The thread is read before each write, where the plan's own comments can be told apart.
        assessment = assessment.without_remarks()
    if plan.override_reason:
        worse = assessment.verdict.rank < plan.verdict.rank and not assessment.closable
        return f"its verdict is now {assessment.verdict}" if worse else ""
    if plan.rule is Rule.DUPLICATE:
        contradicted = assessment.close_blocker is CloseBlocker.CONTRADICTED
        blocker = "" if contradicted else _blocker_besides_verdict(assessment)
        return blocker or _unexplained(plan, assessment, lead)
    if plan.rule is Rule.IMPROVEMENT and assessment.verdict is Verdict.IMPROVEMENT:
        return _blocker_besides_verdict(assessment)
    return why_not_closable_by(plan, assessment)


def _blocker_besides_verdict(assessment: Assessment) -> str:
    match assessment.close_blocker:
        case CloseBlocker.UNREAD:
            return "not all of it could be read"
        case CloseBlocker.HISTORY if unread := assessment.unread_history:
            return f"the history of {unread.filed.id} could not be read"
        case CloseBlocker.CONTRADICTED if assessment.event:
            test, sibling = assessment.event.contradictions[0]
            return f"{sibling} shows a lasting step in {test}"
        case CloseBlocker.PERSON:
            return str(assessment.remarks[0]).removesuffix(".")
    return ""


def _unexplained(plan: Plan, assessment: Assessment, lead: Assessment | None) -> str:
    def is_planned(commit: Blame) -> bool:
        return any(same_commit(commit.sha, sha) for sha in plan.culprits)

    causes = assessment.event.causes if assessment.event else ()
    gone = lead is not None and not lead.is_open
    explained = {
        test
        for cause in causes
        if is_planned(cause.commit) and (cause.lead or gone)
        for test in cause.tests
    }
    if lead and gone:
        # A lead that was closed or moved away leaves its event, and its culprits stand.
        blamed = {method_of(test.filed.id) for test in lead.tests if test.culprits}
        explained |= {t.filed.id for t in assessment.tests if method_of(t.filed.id) in blamed}
    elif not explained:
        return "its lead's culprit no longer explains it"
    rest = assessment.unexplained(explained)
    return f"its lead's culprit does not explain {rest[0].filed.id}" if rest else ""


def _culprits(assessment: Assessment, lead: Assessment | None) -> Iterator[Evidence]:
    for test in assessment.tests + (lead.tests if lead else ()):
        yield from test.culprits
    if assessment.event:
        yield from assessment.event.lead_culprits


_LABELLING = (WriteKind.ADD_LABELS, WriteKind.REMOVE_LABEL)
_CLOSING = (WriteKind.CLOSE, WriteKind.REOPEN)


def repos_needing_rights(plan: Plan) -> list[str]:
    """The issue's own first. Anyone may comment and file, and a refused assignee stops nothing."""
    # An undo may close an issue that we filed, which its author can do without any role.
    guarded = _LABELLING if plan.is_undo else _LABELLING + _CLOSING
    targets = [write.repo for write in plan.steps if write.kind is WriteKind.TRANSFER]
    needs_role = any(write.kind in guarded and not write.target for write in plan.steps)
    return [plan.issue.repo, *targets] if plan.issue and (targets or needs_role) else []


def missing_right(plan: Plan, rights: Mapping[str, Permissions | None]) -> str:
    """Why GitHub would refuse the plan, or "". Rights that are not known are assumed."""
    for repo in repos_needing_rights(plan):
        if (held := rights.get(repo)) is None:
            continue
        if plan.has(WriteKind.TRANSFER) and not held.push:
            return (
                f"The transfer needs write access to {repo}, which you lack. "
                "Ask for it, or drop the transfer from the plan."
            )
        if not held.triage:
            return f"Closing and labelling need triage access to {repo}, which you lack."
    return ""
