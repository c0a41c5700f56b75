"""What people have said and done on an issue, told apart from what programs have."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.actions.outbox.culprit_marker import distrust_note, marked_evidence
from perftriage.core.actions.outbox.markers import (
    is_edited,
    is_generated,
    is_marked,
    is_worded_by_a_console,
)
from perftriage.core.actions.plans import among, outside, same_repo
from perftriage.core.derive.accusations import accusations_in
from perftriage.core.intake.agent_comment import is_only_the_agents
from perftriage.core.markdown import HIDDEN, without_marks
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.evidence import Evidence, Finding
from perftriage.core.model.facts import IssueFacts
from perftriage.core.model.filing import FiledTest, same_commit
from perftriage.core.model.hand_over import Accusation, Acknowledgement, HandOver
from perftriage.core.model.issue import Comment, Issue, IssueSource, is_signed_by
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.thread import IssueVersion, Remark, RemarkKind
from perftriage.core.settings import Settings
from perftriage.core.text import one_line

_BOTS_WITH_USER_ACCOUNTS = frozenset({"egorbot", "dotnet-bot"})
_LONGEST_EXCERPT = 240
_FENCE = re.compile(r"(`{3,}|~{3,})[\w#+ -]*")


def with_thread(
    assessment: Assessment, issue: Issue, facts: IssueFacts, settings: Settings
) -> Assessment:
    """Adds the issue's version, its remarks, whose it is and its hand-over."""
    if issue.source is not IssueSource.GITHUB:
        return assessment  # a file does not say who is a bot
    tests, keys = [test.filed for test in assessment.tests], (issue.key, facts.former_key)
    said = {one: remark for one in issue.comments if (remark := _remark_in(one, keys, tests))}
    version = IssueVersion.of(issue, len(tests))
    me = among([facts.login], issue.assignees)
    evidence = with_marked_evidence(facts.evidence, issue, tests)
    accusations = accusations_in(issue, assessment, evidence, facts.deeds)
    withdrawn = {one.commit.sha[:7] for one in accusations if one.is_withdrawn}
    told = tuple(sha for sha in assessment.dealings.told if sha[:7] not in withdrawn)
    innocent = [name for one in accusations if one.against for name in one.assigned]
    others = [name for name in outside(issue.assignees, [*me, *innocent]) if not _is_bot(name)]
    assigned = (Remark(RemarkKind.ASSIGNED, name) for name in others)
    # In the code repository an assignee is the engineer who got it, not a triager.
    is_claimed = others and not me and same_repo(issue.repo, settings.github.issues)
    ignored = dict.fromkeys(filter(None, (distrust_note(one, tests) for one in issue.comments)))
    return replace(
        assessment,
        version=version,
        remarks=(*reversed(said.values()), *assigned, *_deeds(assessment, version, facts)),
        own_assignee=me[0] if me else "",
        claimant=others[0] if is_claimed and issue.is_open else "",
        hand_over=_hand_over(
            issue, tests, said, facts, accusations, assessment.dealings.told_range
        ),
        accusations=accusations,
        dealings=replace(assessment.dealings, told=told),
        notes=(*assessment.notes, *ignored),
    )


def with_marked_evidence(
    own: Sequence[Evidence], issue: Issue, tests: Sequence[FiledTest]
) -> tuple[Evidence, ...]:
    """Our evidence, with what hand-over comments add to it, in order of time."""
    known = [(r.test, r.commit.sha) for r in own if r.finding is Finding.CULPRIT and r.commit]
    added = []
    for record in (one for comment in issue.comments for one in marked_evidence(comment, tests)):
        sha = record.commit.sha if record.commit else ""
        if record.finding is Finding.CLEARED:  # from here on, naming it is news again
            known = [(test, other) for test, other in known if not same_commit(other, sha)]
        if not any(test in ("", record.test) and same_commit(other, sha) for test, other in known):
            added.append(record)
    return tuple(sorted([*added, *own], key=lambda record: record.at) if added else own)


def _remark_in(comment: Comment, keys: Sequence[str], tests: Sequence[FiledTest]) -> Remark | None:
    """None if a program wrote all of it. In doubt, it is a person's."""
    if _is_by_bot(comment):
        return None
    if is_marked(comment.body):
        if is_generated(comment, filter(None, keys), tests):
            return None
    elif not is_edited(comment) and is_only_the_agents(comment.body):
        return None
    return Remark(RemarkKind.COMMENTED, comment.author, _excerpt(comment))


def _deeds(issue: Assessment, version: IssueVersion, facts: IssueFacts) -> Iterator[Remark]:
    # Older servers give no state_reason, so our own record of a close counts too.
    moves = [deed for deed in facts.deeds if deed.did.keys() & {WriteKind.CLOSE, WriteKind.REOPEN}]
    is_by_correction = bool(moves) and moves[-1].rule is Rule.CORRECTION  # no objection to a close
    if (
        issue.is_open
        and (version.reopened or issue.dealings.watched_close)
        and not is_by_correction
    ):
        yield Remark(RemarkKind.REOPENED)
    elif issue.is_open and facts.was_edited:
        yield Remark(RemarkKind.EDITED)


def _hand_over(
    issue: Issue,
    tests: Sequence[FiledTest],
    said: dict[Comment, Remark],
    facts: IssueFacts,
    accusations: Sequence[Accusation],
    told_range: bool,
) -> HandOver | None:
    """The hand-over that a member's comment, or a transfer in our journal, shows."""
    told = {c: found for c in issue.comments if (found := list(marked_evidence(c, tests)))}
    moves = [(d.by, d.did[WriteKind.TRANSFER]) for d in facts.makers if WriteKind.TRANSFER in d.did]
    if told_range:  # where the queue is the code repository, nothing is transferred
        moves += [
            (deed.by, deed.at)
            for deed in facts.deeds
            if deed.rule is Rule.BY_RANGE and WriteKind.TRANSFER not in deed.did
        ][-1:]
    if first := next(iter(told), None):
        start = HandOver(first.author, first.created_at or 0.0)
        later = [c for c in issue.comments[issue.comments.index(first) + 1 :] if c in said]
    elif moves:
        start = HandOver(*moves[0])
        later = [comment for comment in said if (comment.created_at or 0) >= int(start.at)]
    else:
        return None
    threads: dict[int | None, list[Comment]] = {None: later}
    for pull, thread in facts.pull_comments.items():
        since = (c for c in sorted(thread, key=_order) if (c.created_at or 0) >= int(start.at))
        threads[pull] = [c for c in since if not (_is_by_bot(c) or is_worded_by_a_console(c))]
    standing = tuple(one.commit.sha for one in accusations if not one.is_withdrawn)
    words = [*told, *(comment for thread in threads.values() for comment in thread)]
    hand_over = replace(
        start,
        culprits=standing,
        pulls=tuple(dict.fromkeys(filter(None, (one.commit.pull for one in accusations)))),
        is_withdrawn=bool(accusations) and not standing,
        last_word_at=max([start.at, *(comment.created_at or 0 for comment in words)]),
        closed_as="" if issue.is_open else issue.state_reason.replace("_", " ") or "completed",
        seen=facts.acknowledged or Acknowledgement(),
    )
    # A correction answers what was said before it, on any thread.
    corrections = (_order(c) for c, found in told.items() if found[0].finding is Finding.CLEARED)
    answered = max(corrections, default=(0.0, 0))
    replies = [
        (thread[-1], pull)
        for pull, thread in threads.items()
        if thread and _order(thread[-1]) > answered and not is_signed_by(thread[-1], facts.login)
    ]
    if not replies:
        return hand_over
    reply, where = max(replies, key=lambda one: _order(one[0]))
    remark = Remark(RemarkKind.COMMENTED, reply.author, _excerpt(reply))
    at, number = _order(reply)
    return replace(hand_over, reply=remark, reply_id=number, reply_at=at, reply_on=where)


def _order(comment: Comment) -> tuple[float, int]:
    """Comments on a diff's lines are numbered apart from the others."""
    return comment.created_at or 0.0, comment.id


def _is_by_bot(comment: Comment) -> bool:
    return comment.by_bot or _is_bot(comment.author)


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
