"""What people have said and done on an issue, told apart from what programs have."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from perftriage.core.actions.outbox.markers import is_edited, is_generated, is_marked
from perftriage.core.actions.plans import among, outside, same_repo
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.proposals import was_closed_as_noise
from perftriage.core.intake.agent_comment import is_only_the_agents
from perftriage.core.markdown import HIDDEN, without_marks
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import Comment, Issue, IssueSource
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.model.thread import IssueVersion, Remark, RemarkKind
from perftriage.core.store import notes
from perftriage.core.store.decisions import STAGED
from perftriage.core.text import one_line

_BOTS_WITH_USER_ACCOUNTS = frozenset({"egorbot", "dotnet-bot"})
_LONGEST_EXCERPT = 240
_FENCE = re.compile(r"(`{3,}|~{3,})[\w#+ -]*")


def with_remarks(desk: Desk, assessment: Assessment, issue: Issue) -> Assessment:
    """Add the issue's version, its remarks and whose it is. A file does not say who is a bot."""
    if issue.source is not IssueSource.GITHUB:
        return assessment
    version = IssueVersion.of(issue, len(assessment.tests))
    me = among([audit.known_login(desk)], issue.assignees) if issue.assignees else ()
    others = [name for name in outside(issue.assignees, me) if not _is_bot(name)]
    comments = filter(None, (remark_in(desk, assessment, one) for one in reversed(issue.comments)))
    assigned = (Remark(RemarkKind.ASSIGNED, name) for name in others)
    # In the code repository an assignee is the engineer who got it, not a triager.
    is_claimed = others and not me and same_repo(issue.repo, desk.settings.github.issues)
    return replace(
        assessment,
        version=version,
        remarks=(*comments, *assigned, *_deeds(desk, issue, version)),
        own_assignee=me[0] if me else "",
        claimant=others[0] if is_claimed and issue.is_open else "",
    )


def remark_in(desk: Desk, assessment: Assessment, comment: Comment) -> Remark | None:
    """None if a program wrote all of it. In doubt, it is a person's."""
    if comment.by_bot or _is_bot(comment.author):
        return None
    if is_marked(comment.body):
        keys = filter(None, (assessment.key, audit.former_key(desk, assessment.ref)))
        if is_generated(comment, keys, [test.filed for test in assessment.tests]):
            return None
    elif not is_edited(comment) and is_only_the_agents(comment.body):
        return None
    return Remark(RemarkKind.COMMENTED, comment.author, _excerpt(comment))


def _deeds(desk: Desk, issue: Issue, version: IssueVersion) -> Iterator[Remark]:
    if not issue.is_open:
        return
    # Older servers give no state_reason, so our own record of a close counts too.
    if version.reopened or was_closed_as_noise(desk, issue.key):
        yield Remark(RemarkKind.REOPENED)
    elif _edited_under_a_close(desk, issue.key, version):
        yield Remark(RemarkKind.EDITED)


def _edited_under_a_close(desk: Desk, key: str, now: IssueVersion) -> bool:
    """An edit that stops one close must stop the next too, though its author is not known."""
    staged = STAGED.get(desk.journal, key)
    if staged and _is_overtaken(staged, now):
        notes.EDITED.put(desk.cache, key, True)  # unstaging would forget it
    approved = (approval.plan for approval in audit.entries_of(desk, key))
    return notes.EDITED.get(desk.cache, key) or any(_is_overtaken(plan, now) for plan in approved)


def _is_overtaken(plan: Plan, now: IssueVersion) -> bool:
    if (then := plan.version) is None or plan.is_undo or not plan.has(WriteKind.CLOSE):
        return False
    has_grown = now.test_count > then.test_count
    return has_grown or now.text != then.text or now.rewrites_a_comment_of(then)


def _is_bot(login: str) -> bool:
    return login.endswith("[bot]") or login.lower() in _BOTS_WITH_USER_ACCOUNTS


def _excerpt(comment: Comment) -> str:
    """The author's own words, without what they quote."""
    shown = (line.strip() for line in HIDDEN.sub("", comment.body).splitlines())
    lines = [line for line in shown if line and not _FENCE.fullmatch(line)]
    own = [line for line in lines if not line.startswith(">")]
    text = one_line(" ".join(" ".join(map(without_marks, own or lines)).split()))
    text = text or ("(an image)" if "<img" in comment.body else "")
    return text if len(text) <= _LONGEST_EXCERPT else f"{text[: _LONGEST_EXCERPT - 1]}…"
